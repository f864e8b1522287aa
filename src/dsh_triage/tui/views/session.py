"""The Session tab."""

from collections.abc import Iterator
from pathlib import Path

from dsh_triage.analysis.state import State, Status
from dsh_triage.language import tr, trn
from dsh_triage.log.source import LogFile
from dsh_triage.query.badges import verdict_badge
from dsh_triage.render.columns import byte_size
from dsh_triage.render.phrases import joined, moment
from dsh_triage.reports.interrupted import state_words
from dsh_triage.reports.judge import judge_of
from dsh_triage.reports.overview import LABEL_CELLS, overview_blocks
from dsh_triage.text import safe_line, short_path
from dsh_triage.tui.actions import Action, Keymap
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.links import ToSession
from dsh_triage.tui.model.store import SessionItem, title_in
from dsh_triage.tui.views.findings import cut_off_page
from dsh_triage.tui.views.parts import BLANK, hanging, heading, labelled, link
from dsh_triage.tui.views.signs import sign_of

_CHILDREN_LISTED = 200


def session_page(
    document: Document, entry: SessionItem, status: Status | None, width: int, keys: Keymap
) -> Iterator[Paragraph]:
    analysis = document.analysis
    header = analysis and analysis.header
    # The scan, which fills in the entry, may be far behind the reading of this log.
    yield heading(title_in(analysis) or entry.title)
    yield labelled(tr("Id"), safe_line((header and header.id) or entry.id, 300))
    if analysis and document.is_judged:
        badge = verdict_badge(analysis, document.marks.blockers)
        yield labelled(tr("The log"), f"{badge.meaning} ({judge_of(analysis)})", badge.tone)
        if analysis.answer and analysis.answer.error:
            yield labelled(tr("DSH says"), analysis.answer.error, "output")
    if status:
        yield labelled(tr("State"), joined(sign_of([entry.standing]).word, state_words(status)))
    if entry.archived:
        yield labelled(tr("Archived"), tr("DSH's web UI hides it. {key} brings it back.", key=keys[Action.REPAIR]))
    if entry.checked:
        yield from (labelled(tr("Not checked"), safe_line(note), "dim") for note in entry.checked.notes)
    if header:
        yield labelled(tr("Folder"), short_path(header.cwd[:500]) if header.cwd else tr("none recorded"))
        if when := moment(header.created_at):
            yield labelled(tr("Started"), when)
    yield labelled(tr("File"), _in_store(document.file))
    if analysis and analysis.version is not None:
        count = analysis.event_count or 0
        facts = (
            f"v{analysis.version}",
            "zstd" if analysis.compressed else tr("not compressed"),
            trn("{count} event", "{count} events", count)
            if document.is_judged
            else trn("{count} event so far", "{count} events so far", count),
            byte_size(document.stamp.size) if document.stamp else "",
        )
        yield labelled(tr("Format"), joined(*facts))
    if len(generations := entry.session.generations) > 1:
        versions = ", ".join(f"v{file.version}" for file in generations if file.version is not None)
        words = tr("{versions} ({key} compares them)", versions=versions or len(generations), key=keys[Action.COMPARE])
        yield labelled(tr("Generations"), words)
    if entry.parent:
        yield link(
            tr("sub-agent of") if entry.works_for else tr("fork of"), entry.parent.title, ToSession(entry.parent.id)
        )
    for child in entry.children[:_CHILDREN_LISTED]:
        yield link(tr("sub-agent") if child.works_for else tr("fork"), child.title, ToSession(child.id))
    if status and status.state is not State.FINISHED:
        yield from (BLANK, *cut_off_page(status, keys))
    if document.overview:
        yield from (BLANK, *hanging(overview_blocks(document.overview, width), LABEL_CELLS))


def _in_store(file: LogFile) -> str:
    """The top line of the screen has the root."""
    return safe_line(str(Path(*file.path.parts[-3:]))) if file.in_store else short_path(file)
