"""The pages before and after the plan that repairs a whole store."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from dsh_triage.analysis.check import CheckReport
from dsh_triage.analysis.checked import Checked
from dsh_triage.catalogue.kind import ProblemKind
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.render.phrases import sessions_counted, short_id
from dsh_triage.render.report import more
from dsh_triage.reports.check_text import answer_lines
from dsh_triage.text import safe_line, short_path
from dsh_triage.tui.actions import Action, Keymap
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.store import title_in
from dsh_triage.tui.views.parts import BLANK, hanging, heading, labelled, marked

if TYPE_CHECKING:
    from dsh_triage.changes.change import Made

_TITLES_SHOWN = 5


def _is_sub_agent(entry: Checked) -> bool:
    return bool(entry.analysis.header and entry.analysis.header.is_subagent)


def _title(entry: Checked) -> str:
    return title_in(entry.analysis) or short_id(entry.session.id)


def folder_page(folder: str, entries: Sequence[Checked]) -> Iterator[Paragraph]:
    sessions = sessions_counted(list(map(_is_sub_agent, entries)))
    if folder:
        yield from (Paragraph(tr("This project's folder is not here. Where is it now?")), BLANK)
        yield from (Paragraph(short_path(folder[:500]), "command heading"), BLANK)
    else:
        yield from (Paragraph(tr("These sessions name no folder. Where should they work?")), BLANK)
    yield Paragraph(tr("It is needed by {sessions}:", sessions=sessions))
    titles = [_title(each) for each in entries if not _is_sub_agent(each)] or list(map(_title, entries))
    yield from (Paragraph(label=(("    " + title, "dim"),)) for title in titles[:_TITLES_SHOWN])
    yield from hanging(more(len(titles) - _TITLES_SHOWN))


def outcome_page(
    made: "Made | None", now: CheckReport, keys: Keymap, see_to: Callable[[Problem, LogFile | None], None]
) -> Iterator[Paragraph]:
    """What is usable, and a link to each thing that is left."""
    if made and made.error:
        yield marked("✗", "error", safe_line(tr("Not all was done: {error}", error=made.error)))
    if made and made.undo:
        done = tr("Done. Restart DSH if it is running. To take all of this back, press {key}.", key=keys[Action.UNDO])
        yield marked("✓", "ok", done)
    elif made:
        yield Paragraph(tr("Nothing has been changed."))
    if now.entries:
        yield heading(next(answer_lines(now)))
    left: dict[ProblemKind, list[Paragraph]] = {}
    for problem in now.store_issues:
        place = short_path(problem.path)
        left.setdefault(problem.kind, []).append(marked("  →", "link", place, partial(see_to, problem, None)))
    for entry in sorted(now.entries, key=_is_sub_agent):
        if own := next((problem for problem in entry.pressing if not problem.is_shared), None):
            go = partial(see_to, own, entry.session.current)
            left.setdefault(own.kind, []).append(marked("  →", "link", _title(entry), go))
    if left:
        yield from (BLANK, Paragraph(tr("What is left is for you to decide. Choose a line to see to it.")))
    elif made is None:
        yield Paragraph(tr("There is nothing to repair."))
    for kind, links in left.items():
        yield from (BLANK, marked("!", "warning", kind.summary), *links)
    gaps = dict.fromkeys([*now.not_looked_at, *(note for entry in now.entries for note in entry.notes)])
    if gaps:
        yield from (BLANK, *(labelled(tr("Not checked"), safe_line(gap), "dim") for gap in list(gaps)[:_TITLES_SHOWN]))
