"""The problems of many sessions, grouped by kind, each with the command that puts it right."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from dsh_triage.analysis.checked import Checked
from dsh_triage.catalogue.kind import Fix, ProblemKind, Severity
from dsh_triage.language import tr, trn
from dsh_triage.problem import Problem
from dsh_triage.render.report import failure, line, more, typed, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.system.shell import command_line
from dsh_triage.text import safe_line

_EXAMPLES = 3
_TITLE_WIDTH = 30


@dataclass(slots=True)
class Cause:
    kind: ProblemKind
    entries: list[Checked] = field(default_factory=list)

    @property
    def is_warning(self) -> bool:
        return self.kind.severity is Severity.WARNING


def own_problems(entry: Checked) -> list[Problem]:
    """A report tells once for all of what a whole home shares, and of being archived."""
    return [one for one in entry.problems if not one.is_shared and one.kind.severity is not Severity.ARCHIVED]


def causes_of(entries: Sequence[Checked]) -> list[Cause]:
    """The gravest first, and then the most frequent. A session counts under each of its causes."""
    causes: dict[str, Cause] = {}
    for entry in entries:
        for code, kind in {problem.code: problem.kind for problem in own_problems(entry)}.items():
            causes.setdefault(code, Cause(kind)).entries.append(entry)
    return sorted(causes.values(), key=lambda cause: (cause.kind.severity.rank, -len(cause.entries), cause.kind.id))


def id_and_title(entry: Checked, width: int = _TITLE_WIDTH) -> str:
    name = entry.analysis.facts.name
    return entry.session.id + (f' "{safe_line(name, width)}"' if name else "")


def cause_blocks(cause: Cause, next_steps: Iterable[str]) -> Iterator[Block]:
    kind, count = cause.kind, len(cause.entries)
    heading = trn("{count} session: {summary}", "{count} sessions: {summary}", count, summary=kind.summary)
    yield warning(heading, 0) if cause.is_warning else failure(heading)
    yield line(f"{kind.fix.words} ({kind.id})", indent=1)
    yield from (line(id_and_title(entry), Style.DIM, 2) for entry in cause.entries[:_EXAMPLES])
    yield from more(count - _EXAMPLES)
    yield from (typed(step, Style.COMMAND, 1) for step in next_steps)


def explain_step(kind: ProblemKind) -> str:
    return tr("explain: {command}", command=command_line("dsh-triage", "explain", kind.id))


def repair_step(*words: str) -> str:
    return tr("repair:  {command}", command=command_line("dsh-triage", "repair", *words))


def _move_step(*words: str) -> str:
    return tr("move:    {command}", command=command_line("dsh-triage", "move", *words, "--to", "NEW_FOLDER"))


def remedies(cause: Cause, store_flags: Sequence[str], is_whole: bool) -> Iterator[str]:
    """`is_whole` says whether the entries come from a whole root, so that `--all` means no more than them."""
    stored = [entry for entry in cause.entries if entry.session.directory is not None]
    if stored and cause.kind.fix is Fix.MOVE:
        folders = Counter(header.cwd for entry in stored if (header := entry.analysis.header) and header.cwd)
        if homeless := [each.session.id for each in stored if each.analysis.header and not each.analysis.header.cwd]:
            yield _move_step(*store_flags, *homeless)
        for folder, _ in folders.most_common(_EXAMPLES):
            yield _move_step(*store_flags, "--from", folder)
        if (rest := len(folders) - _EXAMPLES) > 0:
            yield " " * 9 + trn("… and likewise {count} more folder", "… and likewise {count} more folders", rest)
    elif stored and cause.kind.fix is Fix.REHEARSAL:
        yield repair_step(*store_flags, stored[0].session.id, "--rehearse")
    elif stored and cause.kind.fix.is_repair:
        # `--all` leaves what blocks an archived session alone.
        is_all = is_whole and len(stored) > 1 and not all(entry.archived for entry in stored)
        yield repair_step(*store_flags, *(["--all"] if is_all else dict.fromkeys(each.session.id for each in stored)))
    else:
        yield explain_step(cause.kind)
