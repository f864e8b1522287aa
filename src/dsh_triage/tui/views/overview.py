"""The first screen: whether DSH starts, how the sessions are, and what to press."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import set_cell_size

from dsh_triage.analysis.home_problems import Start
from dsh_triage.analysis.standing import Standing
from dsh_triage.catalogue import KINDS
from dsh_triage.catalogue.kind import Fix
from dsh_triage.language import tr, trn
from dsh_triage.query.badges import FAILED, INTERRUPTED, LOOPING, WAITING
from dsh_triage.render.columns import cut, widest
from dsh_triage.render.phrases import sessions_counted
from dsh_triage.reports.judge import judge_of_all
from dsh_triage.text import safe_line, short_path
from dsh_triage.tui.actions import Action
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.links import ToDemo, ToSession, ToSessions
from dsh_triage.tui.model.state import ExplorerState
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views.parts import BLANK, heading, labelled, marked
from dsh_triage.tui.views.signs import SIGNS, tally_line

_WAITING_LISTED = 5
_TITLE_CELLS = 30
_OF_NOTE = {
    INTERRUPTED: tr("The work was cut off in mid-turn."),
    FAILED: tr("The last turn failed."),
    LOOPING: tr("The agent went in circles."),
}


def summary(state: ExplorerState) -> Iterator[Paragraph]:
    """For a screen that has no room for the overview beside the list."""
    entries = list(state.store.entries.values())
    yield from _start(state)
    if entries and not state.store.scanning:
        total = trn("{count} session", "{count} sessions", len(entries))
        yield Paragraph(label=((f"  {total}  ", "heading"), *tally_line(state.store.tally)))
    yield from _next_step(state, entries)


def overview_page(state: ExplorerState, entries: Sequence[SessionItem], within: str = "") -> Iterator[Paragraph]:
    """Each count narrows the list to its sessions. `within` are the words that narrow it to `entries`."""

    def counted(count: int, sign: tuple[str, str], text: str, tag: str) -> Paragraph:
        return Paragraph(text, "plain", ((f"{count:>4} ", "heading"), sign), ToSessions(f"is:{tag} {within}"))

    yield from (*_start(state), *_next_step(state, entries), BLANK, heading(_counted(entries)))
    cells = widest(sign.word for sign in SIGNS.values()) + 2
    for standing, count in _standings(entries):
        glyph, tone, word, meaning = SIGNS[standing]
        yield counted(count, (f"{glyph} {set_cell_size(word, cells)}", tone), meaning, standing)._replace(tone="dim")
    yield from _waiting(state, entries)
    if kinds := _kinds(entry.pressing_codes for entry in entries):
        yield from (BLANK, heading(tr("What is wrong")))
        yield from (counted(count, ("✗ ", "error"), KINDS[code].summary, code) for code, count in kinds)
    badges = Counter(badge for entry in entries for badge in entry.badges)
    notable = [(badges[badge], text, badge.name) for badge, text in _OF_NOTE.items() if badges[badge]]
    warnings = _kinds({one.code for one in each.checked.problems if one.is_warning} for each in entries if each.checked)
    notable += ((count, KINDS[code].summary, code) for code, count in warnings)
    if notable:
        yield from (BLANK, heading(tr("Also worth a look")))
        yield from (counted(count, ("", "plain"), text, tag) for count, text, tag in notable)
    yield BLANK
    if entries[0].checked:
        judges = judge_of_all(entry.analysis for entry in entries if entry.analysis)
        yield from (Paragraph(safe_line(sentence), "dim") for sentence in judges)
    yield from (labelled(tr("Not checked"), safe_line(gap), "dim") for gap in state.store.home.not_looked_at)


def empty_page(state: ExplorerState) -> Iterator[Paragraph]:
    setup = state.setup
    yield from (*_start(state), *_next_step(state, ()), BLANK, heading(tr("There are no sessions here.")))
    places = [tr("{folder}, which does not exist", folder=short_path(root)) for root in setup.looked_in]
    yield from (labelled(tr("Looked in"), place) for place in places or [short_path(setup.selection.label)])
    advice = tr(
        "Sessions appear as DSH writes them. If yours are elsewhere, start with --home DIR or --sessions-root DIR, "
        "or give the path of a log."
    )
    yield from (BLANK, Paragraph(advice, "dim"), BLANK)
    label = ((f"{state.keys[Action.OPEN]} ", "key"), ("→ ", "link"))
    yield Paragraph(tr("Look around a store of examples"), "link", label, ToDemo())


def _counted(entries: Sequence[SessionItem]) -> str:
    return sessions_counted([bool(entry.works_for) for entry in entries])


def _standings(entries: Iterable[SessionItem]) -> list[tuple[Standing, int]]:
    counts = Counter(entry.standing for entry in entries)
    return [(standing, counts[standing]) for standing in SIGNS if counts[standing]]


def _kinds(codes: Iterable[set[str]]) -> list[tuple[str, int]]:
    """With the number of sessions that have each."""
    return Counter(code for own in codes for code in sorted(own)).most_common()


def _start(state: ExplorerState) -> Iterator[Paragraph]:
    store = state.store
    grave = [fault.kind.summary for fault in store.faults if not fault.is_warning]
    if store.home.starts is None:
        yield marked("·", "dim", tr("Looking at whether DSH starts…"))
    elif grave and store.home.starts is Start.FAILS:
        yield marked("✗", "error heading", grave[0])
    elif grave:
        yield marked("✗", "error heading", tr("DSH as a whole has a problem. {why}", why=grave[0]))
    elif store.home.starts is Start.DOUBTFUL:
        words = tr("DSH's own files do not show whether it starts. {key} tests it.", key=state.keys[Action.REHEARSE])
        yield marked("!", "warning", words)
    elif store.home.starts is Start.NOT_LOOKED_AT:
        yield marked("·", "dim", tr("Whether DSH starts is not known: its own files are not here."))
    else:
        words = tr(
            "DSH should start: its own files look right. Press {key} to test it.", key=state.keys[Action.REHEARSE]
        )
        yield marked("✓", "ok", words)
    yield from (marked("!", "warning", sentence) for sentence in store.home.hidden)


def _next_step(state: ExplorerState, entries: Sequence[SessionItem]) -> Iterator[Paragraph]:
    store, keys = state.store, state.keys
    standings = {entry.standing for entry in entries}
    grave = [fault.kind.fix for fault in store.faults if not fault.is_warning]
    if store.scanning:
        yield marked("·", "dim", tr("Reading the sessions…"))
    elif grave and set(grave) == {Fix.BY_USER}:
        yield marked("→", "key", tr("Open the first line of the list to see what to do."))
    elif grave or any(entry.is_stuck and entry.session.directory for entry in entries):
        words = tr("Press {key} to repair. You see the plan first, and can undo it.", key=keys[Action.REPAIR_ALL])
        yield marked("→", "key", words)
    elif any(entry.is_stuck for entry in entries):
        yield marked("→", "key", tr("Press {key} to see the problem.", key=keys[Action.NEXT_PROBLEM]))
    elif Standing.NEEDS_YOU in standings:
        yield marked("→", "key", tr("DSH waits for you. Press {key} to see where.", key=keys[Action.LIVE]))
    elif any(entry.wants_rehearsal for entry in entries):
        words = tr("A turn failed for no known reason. Press {key} to look for the cause.", key=keys[Action.REHEARSE])
        yield marked("→", "key", words)
    elif entries:
        yield marked("→", "plain", tr("Nothing needs a repair. Choose a session in the list to read it."))


def _waiting(state: ExplorerState, entries: Sequence[SessionItem]) -> Iterator[Paragraph]:
    here = {entry.session: entry for entry in entries if WAITING in entry.badges}
    if here:
        yield from (BLANK, heading(tr("Waiting for you in DSH")))
        waiting = [each for each in state.store.activities(state.setup.clock()) if each.status.session in here]
        for each in waiting[:_WAITING_LISTED]:
            label = (("     ! ", "warning"), (cut(here[each.status.session].title, _TITLE_CELLS) + "  ", "plain"))
            yield Paragraph(safe_line(each.detail, 100), "dim", label, ToSession(each.status.id))
