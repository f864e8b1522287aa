"""The slips by which editors, shells and installers break a YAML file, each with the edit that takes it back."""

import codecs
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from dsh_triage.language import tr
from dsh_triage.setup.found import Correction
from dsh_triage.store.home_files import FileEdit
from dsh_triage.store.yaml_text import decoded, encoded, inline

_MOST_SLIPS = 20
_MOST_CHARACTERS = 2**18
_UNQUOTED = re.compile(r"""(\s*(?:- +)?[\w.-]+: +)(?:"([^"]*\\[^"]*)"|([^\s"'\[{|>#].*?))(\s+#.*|\s*)""", re.DOTALL)


class Edited(NamedTuple):
    """The whole text after one edit."""

    text: str
    says: str
    loss: str = ""


FirstError = Callable[[str], int | None]
"""The line of a text's first error, or None if DSH takes the text."""
Candidates = Callable[[str, int], Iterator[Edited]]
"""The edits to try for an error at a line, the most harmless first."""


def corrected(stored: bytes, first_error: FirstError, candidates: Candidates) -> list[Edited]:
    """Edits, one after another, of which the last gives a text with no error. Empty if none were found."""
    made = [candidate] if (candidate := in_utf8(stored)) else []
    text = made[0].text if made else decoded(stored)
    for _ in range(_MOST_SLIPS if len(text) < _MOST_CHARACTERS else 0):
        line = first_error(text)
        if line is None:
            return made
        helpful = (each for each in candidates(text, line) if _gets_further(text, line, each.text, first_error))
        if (candidate := next(helpful, None)) is None:
            break
        made.append(candidate)
        text = candidate.text
    return []


def _gets_further(before: str, line: int, after: str, first_error: FirstError) -> bool:
    """Lines are counted from the end, since an edit may add or remove one."""
    error = first_error(after)
    return error is None or after.count("\n") - error < before.count("\n") - line


def in_utf8(stored: bytes) -> Edited | None:
    """Windows PowerShell writes UTF-16, also when it appends to a file in UTF-8. A power cut leaves zeros."""
    if b"\0" not in stored:
        return None
    if b"\0" not in stored.rstrip(b"\0"):
        return Edited(decoded(stored.rstrip(b"\0")), tr("Remove the zero bytes that a crash left."))
    marked = re.search(b"|".join((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)), stored)
    start = marked.start() if marked else max(0, stored.index(b"\0") - 1)
    try:
        wide = stored[start:].decode("utf-16" if marked else "utf-16-le")
    except UnicodeDecodeError:
        return None
    if stored.endswith(b"\n") and not wide.endswith("\n"):
        return None  # UTF-8 follows, which would turn into other characters.
    return Edited(decoded(stored[:start]) + wide, tr("Save it as UTF-8 instead of UTF-16."))


def lines_of(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def with_lines(text: str, first: int, last: int, change: Callable[[str], str]) -> str:
    return "".join(change(line) if first <= at <= last else line for at, line in enumerate(lines_of(text), 1))


def as_comment(text: str, first: int, last: int) -> str:
    return with_lines(text, first, last, lambda line: re.sub(r"^\ufeff?", r"\g<0># ", line))


def usual_candidates(text: str, line: int) -> Iterator[Edited]:
    """Those that cannot change what a file means."""
    if "\ufeff" in text[1:]:
        yield Edited(text[0] + text[1:].replace("\ufeff", ""), tr("Remove the byte order mark inside it."))
    lines = lines_of(text)
    written = lines[line - 1] if line <= len(lines) else ""
    if written.rstrip() == "---":
        yield Edited(as_comment(text, line, line), tr("Join its parts, which line {line} divides.", line=line))
    if line > 1 and lines[line - 2].rstrip() == written.rstrip():
        yield Edited(as_comment(text, line, line), tr("Comment out line {line}, which is there twice.", line=line))
    if found := _UNQUOTED.fullmatch(written):
        value = found[3] or found[2].replace("\\\\", "\\")
        quoted = found[1] + inline(value) + found[4]
        if found[2] or re.search(r"^[@`%*]|: ", value):
            says = tr("Quote the value at line {line} as YAML needs it.", line=line)
            yield Edited(with_lines(text, line, line, lambda _: quoted), says)


def indentations(text: str, line: int) -> Iterator[Edited]:
    """Guesses, which the caller has to weigh."""
    if re.search(r"(?m)^[ -]*\t", text):
        for width in (2, 4):
            spaced = re.sub(r"(?m)^[ \t]*(?:-[ \t]+)?", lambda found: found[0].expandtabs(width), text)  # noqa: B023
            yield Edited(spaced, tr("Indent with spaces instead of tabs."))
    for at in range(max(1, line - 1), line + 1):
        above = lines_of(text)[max(0, at - 12) : at + 1]
        columns = {len(each) - len(each.lstrip(marks)) for each in above for marks in (" ", " -")}
        for column in sorted(columns | {column + 2 for column in columns}):
            moved = with_lines(text, at, at, lambda each: " " * column + each.lstrip(" \t"))  # noqa: B023
            yield Edited(moved, tr("Correct the indentation of line {line}.", line=at))


def correction_of(path: Path, stored: bytes, made: list[Edited]) -> Correction | None:
    if not made:
        return None
    text, loss = " ".join(each.says for each in made), " ".join(each.loss for each in made if each.loss)
    return Correction(text, FileEdit(path, stored, encoded(made[-1].text)), loss)
