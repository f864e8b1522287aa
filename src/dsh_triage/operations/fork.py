"""Makes a new session of the first turns of another, as DSH's own fork does."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace

from dsh_triage.analysis.facts import FactFinder
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.changes.actions import look_at
from dsh_triage.changes.change import Change
from dsh_triage.conversation.rewinds import is_turn_rewind, mark_of
from dsh_triage.language import tr, trn
from dsh_triage.log.appendix import Appendix, NewEvent
from dsh_triage.log.event import EVERY, Event, Handler
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import Row
from dsh_triage.log.writer import encode_row
from dsh_triage.operations.cut_point import STOPPED_BY_USER, require_in_store, require_sound, require_turn
from dsh_triage.operations.later_repairs import SELECTIONS, carried_over, changes_earlier_messages
from dsh_triage.operations.new_session import NewSession, next_title
from dsh_triage.operations.splice import spliced
from dsh_triage.render.phrases import named
from dsh_triage.render.report import line
from dsh_triage.repair.loose_ends import LooseEnds
from dsh_triage.schema.event_types import DIRECTORY_CHANGES
from dsh_triage.schema.formats import Format, format_of
from dsh_triage.schema.values import Object, as_string
from dsh_triage.store.folders import below
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session


class _Cut:
    """Where DSH would cut: after the turn's end, before anything that belongs to the next prompt."""

    def __init__(self, turn: int, ends: LooseEnds) -> None:
        self.ends = ends
        """As they are at the cut."""
        self.first_left_out: Event | None = None
        self.time = 0
        self.has_later_rewind = False
        self.later_repairs: list[Row] = []
        self.later_selections: dict[str, NewEvent] = {}
        self.moved_by = ""
        self.directory = self.last_directory = ""
        """Where the session had gone to work by the cut, and by its end."""
        self._turn = turn
        self._has_ended = False

    def handlers(self) -> Mapping[str, Handler]:
        return {EVERY: self._see}

    def _see(self, event: Event) -> None:
        if self.first_left_out is None:
            if event.type == "turn/end" and event.data.get("turn") == self._turn:
                self._has_ended = True
            if self._has_ended:
                if _begins_more(event):
                    self.first_left_out, self.ends = event, deepcopy(self.ends)
                else:
                    self.time = event.time or self.time
        if event.type in DIRECTORY_CHANGES:
            self.moved_by = event.type
            self.last_directory = as_string(event.data.get("cwd"))
            self.directory = self.directory if self.first_left_out else self.last_directory
        if self.first_left_out:
            self._see_later(event, self.first_left_out.stored_seq)

    def _see_later(self, event: Event, inherited: int) -> None:
        if event.type in SELECTIONS:
            self.later_selections[event.type] = NewEvent(event.type, event.data)
        elif event.type in ("user/message", "image/offload") and changes_earlier_messages(event.row):
            self.later_repairs.append(event.row)
        elif event.type == "user/message" and (mark := mark_of(event.data)):
            self.has_later_rewind |= mark.kind == "hidden" and mark.number < inherited


def _begins_more(event: Event) -> bool:
    if event.type == "user/message":
        return event.value.get("surfaceOp") == "append" or is_turn_rewind(event.data)
    # The end of a restarted turn in an old log has no row of its own, but that of the next turn's start.
    return event.type in ("turn/start", "agent/inbox/spliced") or event.row.type == "turn/start"


def plan_fork(store: Store, session: Session, turn: int | None = None, title: str | None = None) -> Change:
    """Without a `turn`, all of them. The source is only read, and may be damaged after the cut."""
    require_in_store(session)
    file, ends = session.current, LooseEnds()
    cut, seen = _Cut(turn or -1, ends), look_at(file.path)
    with open_log(file) as log:
        finder = FactFinder(log.faults, log.version)
        judged = Pass(log, observers=[cut, ends, finder], rules_only=True).run()
    analysis, stop = replace(judged, facts=finder.facts()), cut.first_left_out
    stop_line = stop.line if stop else None
    require_sound(session, analysis, stop_line)
    turn = ends.turn if turn is None else turn
    require_turn(session, turn, ends.turn, lowest=1)
    header, form = analysis.header, format_of(analysis.version or 0)
    assert header is not None
    title = next_title(analysis.facts.title or session.id) if title is None else title
    new = NewSession.named(store, title, header.cwd, form.version, bool(file.compressed))
    inherited = stop.stored_seq if stop else analysis.event_count or 0
    seeded: Object = {"isSeeded": True} if form.has_seed_marker else {"seedLength": inherited}
    own = {"id": new.id, "createdAt": new.created_at, "parentSession": header.id, **seeded, "delegationDepth": 0}
    new_header = encode_row({key: value for key, value in (log.header_row.value | own).items() if key != "origin"})

    added = Appendix(inherited, cut.time or analysis.facts.last_time or new.created_at)
    _end_seed(added, form, cut.ends)
    added.time = new.created_at
    repairs = list(carried_over(cut.later_repairs, form, inherited, added.next_seq)) if analysis.passes else []
    added.add(*repairs, *_back_into_project(cut, header.cwd), new.title_event)
    draft = new.drafted(spliced(log, new_header, stop_line, [*added.lines]), file)
    if selections := [each for kind, each in cut.later_selections.items() if draft.is_stopped_by(SELECTIONS[kind])]:
        added.add(*selections)
        draft = new.drafted(spliced(log, new_header, stop_line, added.lines), file)

    source_id, body = session.id_given(header), []
    if turn < ends.turn:
        body.append(trn("It leaves out the last turn.", "It leaves out the last {count} turns.", ends.turn - turn))
    if repairs or selections:
        body.append(tr("It keeps the later repairs that these turns need."))
    if (directory := draft.analysis.ending.changed_directory) and directory != header.cwd:
        body.append(tr("The agent goes on working in {folder}", folder=directory))
    source = named(analysis.facts.title, source_id)
    return draft.as_change(
        headline=trn("Fork turn 1 of {session}", "Fork turns 1 to {count} of {session}", turn, session=source),
        body=[line(text, indent=1) for text in body],
        remarks=_remarks(form, cut, turn),
        fields={"parentSession": source_id, "turn": turn, "turns": ends.turn},
        note=f"of {source_id} at turn {turn}",
        seen=[seen],
    )


def _back_into_project(cut: _Cut, project: str | None) -> list[NewEvent]:
    """A move leads a session out of the old project with a row at its end, which the cut would leave out."""
    if project and cut.directory != cut.last_directory and cut.directory and below(cut.directory, project) is None:
        inside = cut.last_directory if below(cut.last_directory, project) is not None else project
        return [NewEvent(cut.moved_by, {"cwd": inside})]
    return []


def _end_seed(added: Appendix, form: Format, ends: LooseEnds) -> None:
    added.add(NewEvent("session/end-seed", {"inherited": True} if form.has_seed_marker else {}))
    added.add(*ends.answers(form, added.next_seq, forked=not form.is_converted))
    added.add(*ends.closers(STOPPED_BY_USER if form.is_converted else {"kind": "forked"}), *ends.cancellations())


def _remarks(form: Format, cut: _Cut, turn: int) -> list[str]:
    remarks = []
    if form.is_converted:
        remarks.append(
            tr(
                "The fork is in format v{version}, like its source. DSH converts it on opening it.",
                version=form.version,
            )
        )
    if cut.ends.is_in_turn:
        remarks.append(tr("Turn {turn} has no end, so the fork closes it.", turn=turn))
    if queued := sum(cut.ends.queued.values()):
        remarks.append(
            trn(
                "The fork does not send the {count} message that had been queued by then.",
                "The fork does not send the {count} messages that had been queued by then.",
                queued,
            )
        )
    if cut.has_later_rewind:
        remarks.append(tr("A message of these turns was rewound after them. The model sees it again in the fork."))
    return remarks
