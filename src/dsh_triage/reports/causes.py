"""The troubles of many sessions, grouped by cause, each with the command that mends it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from dsh_triage.analysis.check import Checked
from dsh_triage.catalogue.blockers import BLOCKERS, FAMILIES
from dsh_triage.catalogue.surroundings import MENDED_BY_MOVE, OF_THE_WHOLE_STORE
from dsh_triage.render.styles import Block, Style
from dsh_triage.system.shell import command_line
from dsh_triage.text import plural, safe_line

_EXAMPLES = 3
_TITLE_WIDTH = 30
_NOT_OURS_TO_MEND = ("unsupported-version", "limit-exceeded", "unreadable")
_SAID_BY_A_BLOCKER = {
    "foreign-cwd": "foreign-folder",
    "lone-surrogate": "half-character",
    "turn-end-reason": "not-shown",
    "web-view": "not-shown",
}


class Weight(IntEnum):
    ISSUE = 0
    BLOCKER = 1
    WARNING = 2


@dataclass(slots=True)
class Cause:
    code: str
    weight: Weight
    entries: list[Checked] = field(default_factory=list)

    @property
    def meaning(self) -> str:
        from dsh_triage.catalogue import RULES  # most checks need none of it

        declared = BLOCKERS[self.code] if self.weight is Weight.BLOCKER else RULES[self.code]
        return declared.meaning


def own_blockers(entry: Checked) -> list[str]:
    """The codes of those that are not the whole store's."""
    return [blocker.code for blocker in entry.blockers if blocker.kind not in OF_THE_WHOLE_STORE]


def causes_of(entries: Sequence[Checked]) -> list[Cause]:
    """The gravest first, and then the most frequent. A session counts under each of its causes."""
    causes: dict[tuple[str, Weight], Cause] = {}
    for entry in entries:
        blockers = own_blockers(entry)
        warnings = (each.code for each in entry.analysis.warnings if not is_said_by_a_blocker(each.code, entry))
        for weight, codes in zip(
            Weight, ((each.code for each in entry.analysis.issues), blockers, warnings), strict=True
        ):
            for code in dict.fromkeys(codes):
                causes.setdefault((code, weight), Cause(code, weight)).entries.append(entry)
    return sorted(causes.values(), key=lambda cause: (cause.weight, -len(cause.entries), cause.code))


def is_said_by_a_blocker(warning: str, entry: Checked) -> bool:
    return _SAID_BY_A_BLOCKER.get(warning, warning) in own_blockers(entry)


def named(entry: Checked, width: int = _TITLE_WIDTH) -> str:
    title = entry.analysis.facts.title
    return entry.session.id + (f' "{safe_line(title, width)}"' if title else "")


def cause_blocks(cause: Cause, next_steps: Iterable[str]) -> Iterator[Block]:
    is_warning = cause.weight is Weight.WARNING
    heading = f"{'!' if is_warning else '✗'} {plural(len(cause.entries), 'session')}: {cause.code}"
    yield Block(heading, Style.WARNING if is_warning else Style.ERROR)
    yield Block(f"  {cause.meaning}")
    yield from (Block(safe_line(f"    {named(entry)}"), Style.DIM) for entry in cause.entries[:_EXAMPLES])
    if more := len(cause.entries[_EXAMPLES:]):
        yield Block(f"    … {more:,} more", Style.DIM)
    yield from (Block(safe_line(f"  {line}"), Style.COMMAND) for line in next_steps)


def is_mended_by_move(cause: Cause) -> bool:
    return any(cause.code == kind.id for kind in MENDED_BY_MOVE)


def remedies(cause: Cause, store_flags: Sequence[str], is_whole: bool) -> Iterator[str]:
    """`is_whole` says whether the entries come from a whole root, so that `--all` means no more than them."""
    stored = [entry for entry in cause.entries if entry.session.directory is not None]
    if cause.weight is Weight.WARNING or cause.code in _NOT_OURS_TO_MEND or not stored:
        yield f"explain: dsh-triage explain {cause.code}"
    elif is_mended_by_move(cause):
        folders = Counter(header.cwd for entry in stored if (header := entry.analysis.header) and header.cwd)
        if homeless := [each.session.id for each in stored if each.analysis.header and not each.analysis.header.cwd]:
            yield f"mend:    {command_line('dsh-triage', 'move', *store_flags, *homeless, '--to', 'NEW_FOLDER')}"
        for folder, _ in folders.most_common(_EXAMPLES):
            yield f"mend:    {move_command(folder, store_flags)}"
        if len(folders) > _EXAMPLES:
            yield f"         … and likewise {plural(len(folders) - _EXAMPLES, 'more folder')}"
    else:
        # `--all` leaves what blocks an archived session alone.
        is_all = is_whole and len(stored) > 1 and not all(entry.archived for entry in stored)
        targets = ["--all"] if is_all else list(dict.fromkeys(entry.session.id for entry in stored))
        yield f"mend:    {command_line('dsh-triage', 'repair', *store_flags, *targets)}"


def move_command(folder: str, store_flags: Sequence[str]) -> str:
    return command_line("dsh-triage", "move", *store_flags, "--from", folder, "--to", "NEW_FOLDER")


def blockers_markdown() -> str:
    """The reference at the end of `docs/blockers.md`."""
    lines = []
    for family, kinds in FAMILIES.items():
        lines += [f"### {family}", "", "| Blocker | What it means | Remedy |", "|---|---|---|"]
        lines += [*(f"| `{kind.id}` | {kind.meaning} {kind.cause} | {kind.remedy} |" for kind in kinds), ""]
    return "\n".join(lines)
