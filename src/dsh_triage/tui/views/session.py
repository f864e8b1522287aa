"""The Session tab, and the overview of the store."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from dsh_triage.analysis.state import State, Status
from dsh_triage.catalogue import KINDS
from dsh_triage.catalogue.kind import ProblemKind
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.query.badges import BADGES, RUNNING, verdict_badge
from dsh_triage.render.columns import cut
from dsh_triage.render.phrases import moment
from dsh_triage.reports.interrupted import state_words
from dsh_triage.reports.judge import database_sentences, judge_of, judge_of_all
from dsh_triage.reports.overview import LABEL_CELLS, overview_blocks
from dsh_triage.text import plural, safe_line, short_path
from dsh_triage.tui.actions import Action, Keymap
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.board import BOARD_NAMES
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.links import ToDemo, ToSession, ToSessions
from dsh_triage.tui.model.store import SessionItem, StoreModel, title_in
from dsh_triage.tui.setup import Setup
from dsh_triage.tui.views.findings import cut_off_page
from dsh_triage.tui.views.parts import BLANK, hanging, heading, labelled, link

_CHILDREN_LISTED = 200
_URGENT_LISTED = 5


def session_page(
    document: Document, entry: SessionItem, status: Status | None, width: int, keys: Keymap
) -> Iterator[Paragraph]:
    analysis = document.analysis
    header = analysis and analysis.header
    # The scan, which fills in the entry, may be far behind the reading of this log.
    yield heading(title_in(analysis) or entry.title)
    yield labelled("Id", safe_line((header and header.id) or entry.id, 300))
    if analysis and document.is_judged:
        badge = verdict_badge(analysis, document.marks.blockers)
        yield labelled("Verdict", f"{badge.glyph} {badge.meaning} ({judge_of(analysis)})", badge.tone)
        if analysis.answer and analysis.answer.error:
            yield labelled(tr("DSH says"), analysis.answer.error, "output")
    if status:
        yield labelled("State", state_words(status))
    if entry.archived:
        yield labelled("Archived", f"DSH's web UI hides it. {keys[Action.REPAIR]} brings it back.")
    if entry.checked:
        yield from (labelled("Not checked", safe_line(note), "dim") for note in entry.checked.notes)
    if header:
        started = f", started {when}" if (when := moment(header.created_at)) else ""
        yield labelled("Directory", (short_path(header.cwd[:500]) if header.cwd else "none recorded") + started)
    yield labelled("File", _in_store(document.file))
    if analysis and analysis.version is not None:
        packing = "zstd" if analysis.compressed else "plain"
        size = f", {plural(document.stamp.size, 'byte')} stored" if document.stamp else ""
        events = plural(analysis.event_count or 0, "event") + ("" if document.is_judged else " so far")
        yield labelled("Format", f"v{analysis.version}, {packing}, {events}{size}")
    if len(entry.session.generations) > 1:
        versions = ", ".join(f"v{file.version}" for file in entry.session.generations if file.version is not None)
        yield labelled(
            "Generations", f"{versions or len(entry.session.generations)} ({keys[Action.COMPARE]} compares them)"
        )
    if entry.parent:
        yield link(f"{_relation(entry)} of", entry.parent.title, ToSession(entry.parent.id))
    for child in entry.children[:_CHILDREN_LISTED]:
        yield link(_relation(child), child.title, ToSession(child.id))
    if status and status.state is not State.FINISHED:
        yield from (BLANK, *cut_off_page(status, keys))
    if document.overview:
        yield from (BLANK, *hanging(overview_blocks(document.overview, width), LABEL_CELLS))


def _in_store(file: LogFile) -> str:
    """The top line of the screen has the root."""
    return safe_line(str(Path(*file.path.parts[-3:]))) if file.in_store else short_path(file)


def _relation(child: SessionItem) -> str:
    return "sub-agent" if child.analysis and child.analysis.header and child.analysis.header.is_subagent else "fork"


def empty_page(setup: Setup, keys: Keymap) -> Iterator[Paragraph]:
    yield from (heading("There are no sessions here."), BLANK)
    for root in setup.looked_in:
        yield labelled("Looked in", f"{short_path(root)}, which does not exist")
    if not setup.looked_in:
        yield labelled("Looked in", short_path(setup.selection.label))
    elsewhere = "If yours are elsewhere, start with --home DIR or --sessions-root DIR, or give the path of a log."
    yield from (BLANK, Paragraph(f"Sessions appear as DSH writes them. {elsewhere}", "dim"), BLANK)
    yield Paragraph(
        "Look around a store of examples", "link", ((f"{keys[Action.OPEN]} ", "key"), ("→ ", "link")), ToDemo()
    )


def _going_on(store: StoreModel, entries: list[SessionItem], keys: Keymap, now: float) -> Iterator[Paragraph]:
    """The sessions that need the user at this moment, and the ways to look back."""
    here = {entry.session: entry for entry in entries}
    urgent = [each for each in store.activities(now) if each.badge is not RUNNING and each.status.session in here]
    if urgent:
        yield from (BLANK, heading("Now"))
    for status, badge, detail, *_ in urgent[:_URGENT_LISTED]:
        label = (
            (f"   {badge.glyph} {badge.word:<13}", badge.tone),
            (cut(here[status.session].title, 24) + "  ", "plain"),
        )
        yield Paragraph(label=(*label, (safe_line(detail, 100), "dim")), target=ToSession(status.id))
    ways = (((f"{keys[action]} ", "key"), (f"{action.hint}  ", "dim")) for action in BOARD_NAMES)
    yield from (BLANK, Paragraph(label=tuple(span for way in ways for span in way)))


def store_page(
    store: StoreModel, entries: list[SessionItem], bucket: str, keys: Keymap, now: float
) -> Iterator[Paragraph]:
    """Which states, rules and detours affect how many of these sessions. Each line narrows the tree to them."""

    def counted(count: int, glyph: str, tone: str, word: str, meaning: str, cells: int) -> Paragraph:
        label = ((f"{count:>4} ", "heading"), (f"{glyph} {word:<{cells}}", tone))
        return Paragraph(meaning, "dim", label, ToSessions(f"is:{word.replace(' ', '-')} {bucket}"))

    scanned = [entry.analysis for entry in entries if entry.analysis]
    events = plural(sum(analysis.event_count or 0 for analysis in scanned), "event")
    yield heading(f"{plural(len(entries), 'session')}, {events}" + (" so far" if store.scanning else ""))
    yield from (Paragraph(safe_line(sentence), "dim") for sentence in judge_of_all(scanned))
    roots = (entry.session.directory.absolute().parents[1] for entry in entries[:1] if entry.session.directory)
    yield from (Paragraph(sentence, "warning") for sentence in database_sentences(roots))
    if store.faults:
        faults = plural(len(store.faults), "store fault")
        yield Paragraph(f"✗ {faults} at the top of the tree: DSH may list no session at all.", "error")
    if stuck := sum(entry.is_stuck for entry in entries):
        plan = f"Press {keys[Action.REPAIR_ALL]} for a plan."
        yield Paragraph(f"You cannot go on with {plural(stuck, 'session')}. {plan}", "error")
    yield from _going_on(store, entries, keys, now)
    yield BLANK
    badges = Counter(badge for entry in entries for badge in entry.badges)
    for badge in filter(badges.get, BADGES):
        yield counted(badges[badge], badge.glyph, badge.tone, badge.word, badge.meaning, 13)
    sections: tuple[tuple[str, str, str, Mapping[str, ProblemKind], list[set[str]]], ...] = (
        ("Rules broken", "✗", "error", KINDS, [{finding.code for finding in one.issues} for one in scanned]),
        (
            "Blockers",
            "⊗",
            "error",
            KINDS,
            [{blocker.code for blocker in entry.blockers} for entry in entries],
        ),
        ("Warnings", "△", "warning", KINDS, [{finding.code for finding in one.warnings} for one in scanned]),
        ("Detours", "↻", "detour", {}, [set(map(str, one.detours.avoidable)) for one in scanned]),
    )
    for title, glyph, tone, catalogue, found in sections:
        if counts := Counter(code for codes in found for code in sorted(codes)):
            yield from (BLANK, heading(f"{title}, by the number of sessions"))
            cells = max(map(len, counts)) + 2
            for code, count in counts.most_common():
                declared = catalogue.get(code)
                yield counted(count, glyph, tone, code, declared.summary if declared else "", cells)
    advice = f"{keys[Action.NEXT_PROBLEM]} goes to the next problem, and {keys[Action.NEXT_DETOUR]} to the next detour."
    yield from (BLANK, Paragraph(f"{advice} {keys[Action.OPEN]} on a line here lists its sessions.", "dim"))
