"""The user's own patch files. DSH does not start if it cannot read one."""

import re
from collections.abc import Iterator
from pathlib import Path

from dsh_triage.catalogue.startup import PATCH_INVALID
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.schema.values import as_list, as_object
from dsh_triage.setup import slips
from dsh_triage.setup.found import SetupProblem, unreadable
from dsh_triage.setup.slips import Edited, as_comment, lines_of
from dsh_triage.store.home_files import HomeFiles
from dsh_triage.store.layers import BadPatch, Layer, entries_in
from dsh_triage.store.yaml_text import decoded, newline_of

_ROW_KEYS = {"id", "name", "config", "disabled", "inject", "group", "isolate", "intercept"}
_EMPTY_LIST = re.compile(r"(?m)(?<![^\n\ufeff])\[ *\](?:[ \t]*(?:\r?\n|\Z)| *(?=#|- ))")
_GLUED_ENTRY = re.compile(r"^([^#]*[^#\s])(?=- (?:insert:|id: ))")
_CONTENT = re.compile(r"(?m)^\ufeff?[ \t]*(?!---|\.\.\.)[^#\s\ufeff]")


def of_patch(files: HomeFiles, path: Path) -> SetupProblem | None:
    try:
        stored = files.read(path)
    except OSError as error:
        return unreadable(PATCH_INVALID.id, path, error)
    if stored is None or (refusal := _refusal(decoded(stored))) is None:
        return None
    made = slips.corrected(stored, _first_error, _candidates)
    if made:
        detail = tr("DSH cannot read this file: {reason}.", reason=refusal)
    else:
        detail = tr("DSH cannot read this file: {reason}. Correct it, or rename it.", reason=refusal)
    return SetupProblem(
        Problem(PATCH_INVALID.id, detail, line=refusal.line, path=path), slips.correction_of(path, stored, made)
    )


def _refusal(text: str) -> BadPatch | None:
    try:
        entries_in(Layer(Path(), text))
    except BadPatch as refusal:
        return refusal
    return None


def _first_error(text: str) -> int | None:
    return (refusal.line or text.count("\n") + 1) if (refusal := _refusal(text)) else None


def _candidates(text: str, line: int) -> Iterator[Edited]:
    if not _CONTENT.search(text):
        newline = newline_of(text)
        opening = newline if text.lstrip("\ufeff")[-1:] not in ("", "\n") else ""
        yield Edited(f"{text}{opening}[]{newline}", tr("Add the empty list, []."))
        return
    if _CONTENT.search(rest := _EMPTY_LIST.sub("", text, count=1)) and rest != text:
        yield Edited(rest, tr("Remove the empty list, [], which stands beside the entries."))
    # An installer appended to a file whose last line had no end.
    parted = slips.with_lines(text, line, line, lambda each: _GLUED_ENTRY.sub(rf"\1{newline_of(text)}", each))
    if parted != text:
        yield Edited(parted, tr("Begin a new line for the entry at the end of line {line}.", line=line))
    yield from slips.usual_candidates(text, line)
    if re.match(r"-\s*(?:\Z|\n[-#])", "".join(lines_of(text)[line - 1 :])):
        yield Edited(as_comment(text, line, line), tr("Comment out the entry at line {line}.", line=line))
    guesses = [*slips.indentations(text, line), *_missing_dashes(text, line)]
    # Moved to the right, a line may become the end of the text above it.
    written = "".join(lines_of(text)[line - 1 : line]).strip()
    guesses = [guess for guess in guesses if f" {written}'" not in repr(_if_plausible(guess.text))]
    readings = {repr(value): guess for guess in reversed(guesses) if (value := _if_plausible(guess.text))}
    if len(readings) == 1:
        yield from readings.values()
    yield from _without_the_entry(text, line)


def _missing_dashes(text: str, line: int) -> Iterator[Edited]:
    """A mapping stands where a list of them belongs: as the whole file, or under `insert`."""
    lines = lines_of(text)
    for at in range(line, min(line + 1, len(lines)) + 1):
        if opening := re.match(r"(\ufeff? *)(?=\w+:)", lines[at - 1]):
            column = len(opening[1].lstrip("\ufeff"))
            ends = (n for n in range(at, len(lines)) if re.match(rf" {{0,{column}}}-|(?! {{{column}}}) *\w", lines[n]))
            moved = slips.with_lines(text, at + 1, next(ends, len(lines)), "  ".__add__)
            dashed = f"{opening[1]}- {lines[at - 1][opening.end() :]}"
            says = tr("Make a list entry of what begins at line {line}.", line=at)
            yield Edited(slips.with_lines(moved, at, at, lambda _: dashed), says)  # noqa: B023


def _if_plausible(text: str) -> list[object]:
    """The entries, if all their keys mean something to DSH and none has lost its value."""
    try:
        entries = [entry.value for entry in entries_in(Layer(Path(), text))]
    except BadPatch:
        return []
    rows = [as_object(row) for entry in entries for row in as_list(entry.get("insert"))]
    is_plausible = (
        all(entry.keys() <= {"id", "insert"} if "insert" in entry else "id" in entry for entry in entries)
        and all("name" in row for row in rows)
        and all(each.keys() <= {*_ROW_KEYS, "insert"} and None not in each.values() for each in (*entries, *rows))
        and not any(re.search(r"\s", str(each.get("id", ""))) for each in (*entries, *rows))
    )
    return list(entries) if is_plausible else []


def _without_the_entry(text: str, line: int) -> Iterator[Edited]:
    lines = lines_of(text)
    starts = [at for at, written in enumerate(lines, 1) if re.match(r"\ufeff?-(\s|$)", written)]
    if first := max((at for at in starts if at <= line), default=0):
        last = next((at - 1 for at in starts if at > first), len(lines))
        rest = as_comment(text, first, last)
        yield Edited(
            rest if _CONTENT.search(rest) else next(_candidates(rest, line)).text,
            tr("Comment out the entry at lines {first} to {last}.", first=first, last=last),
            tr(
                "What lines {first} to {last} of the patch file set up is off until you correct them.",
                first=first,
                last=last,
            ),
        )
