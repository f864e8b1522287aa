"""Makes a new session of the first turns of another, as DSH's own fork does."""

import re
import time
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import uuid4

from dsh_triage.analysis.facts import FactFinder
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.changes.actions import Action, Create, Seen, look_at
from dsh_triage.changes.checkpoints import checkpoint_for_list
from dsh_triage.changes.transfer import registry_to_edit, registry_write
from dsh_triage.conversation.rewinds import is_turn_rewind, mark_of
from dsh_triage.errors import TriageError
from dsh_triage.log.event import EVERY, Event, Handler
from dsh_triage.log.reader import open_log
from dsh_triage.log.writer import encode_row
from dsh_triage.operations.cut_point import STOPPED_BY_USER, Appendix, require_in_store, require_sound, require_turn
from dsh_triage.operations.splice import spliced
from dsh_triage.repair.loose_ends import LooseEnds, NewEvent
from dsh_triage.schema.formats import Format, format_of
from dsh_triage.schema.values import Object
from dsh_triage.store.checkpoints import single_file_counts
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.store.paths import session_dir
from dsh_triage.system.places import is_folder_here
from dsh_triage.text import plural, safe_line

_COPY_NUMBER = re.compile(r"(?<=\()[0-9]+(?=\)$)|(?<=（)[0-9]+(?=）$)")
_TITLE_CHARACTERS = 120


@dataclass(frozen=True, slots=True)
class Fork:
    """The new session `id` gets turns 1 to `turn` of the `turns` that `source_id` has."""

    store: Store
    source_id: str
    id: str
    title: str
    cwd: str | None
    directory: Path
    turn: int
    turns: int
    remarks: tuple[str, ...]
    actions: tuple[Action, ...] = field(repr=False)
    seen: tuple[Seen, ...] = field(repr=False)


class _Cut:
    """Where DSH would cut: after the turn's end, before anything that belongs to the next prompt."""

    def __init__(self, turn: int, ends: LooseEnds) -> None:
        self.ends = ends
        """As they are at the cut."""
        self.first_left_out: Event | None = None
        self.time = 0
        self.has_later_rewind = False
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
        if self.first_left_out and event.type == "user/message" and (mark := mark_of(event.data)):
            self.has_later_rewind |= mark.kind == "hidden" and mark.number < self.first_left_out.stored_seq


def _begins_more(event: Event) -> bool:
    if event.type == "user/message":
        return event.value.get("surfaceOp") == "append" or is_turn_rewind(event.data)
    # The end of a restarted turn in an old log has no row of its own, but that of the next turn's start.
    return event.type in ("turn/start", "agent/inbox/spliced") or event.row.type == "turn/start"


def plan_fork(store: Store, session: Session, turn: int | None = None, title: str | None = None) -> Fork:
    """Without a `turn`, all of them. The source is only read, and may be damaged after the cut."""
    require_in_store(session)
    if title is not None and not title.strip():
        raise TriageError("the title is empty")
    file, ends = session.current, LooseEnds()
    cut, seen = _Cut(turn or -1, ends), look_at(file.path)
    registry, registry_seen = registry_to_edit(store)
    with open_log(file) as log:
        finder = FactFinder(log.faults, log.version)
        judged = Pass(log, observers=[cut, ends, finder], rules_only=True).run()
        analysis = replace(judged, facts=finder.facts())
        stored_header = log.header_row.value
    stop = cut.first_left_out
    stop_line = stop.line if stop else None
    require_sound(session, analysis, stop_line)
    turn = ends.turn if turn is None else turn
    require_turn(session, turn, ends.turn, lowest=1)
    header, form = analysis.header, format_of(analysis.version or 0)
    assert header is not None
    title = safe_line(title, _TITLE_CHARACTERS) if title else _next_title(analysis.facts.title or session.id)
    new_id, now = f"session-{uuid4()}", time.time_ns() // 1_000_000
    inherited = stop.stored_seq if stop else analysis.event_count or 0
    added = Appendix(inherited, cut.time or analysis.facts.last_time or now)
    _end_seed(added, form, cut.ends)
    added.time = now
    added.add(NewEvent("session/title", {"title": title, "messageSeqs": [], "source": {"kind": "user"}}))

    seeded: Object = {"isSeeded": True} if form.has_seed_marker else {"seedLength": inherited}
    own = {"id": new_id, "createdAt": now, "parentSession": header.id, **seeded, "delegationDepth": 0}
    new_header = encode_row({key: value for key, value in (stored_header | own).items() if key != "origin"})
    directory = session_dir(store.whole_root, header.cwd, new_id)
    write = spliced(log, directory / file.path.name, new_header, stop_line, added.lines)
    actions: list[Action] = [Create(directory, (write,))]
    # A first checkpoint would keep DSH from taking over those in the single file of earlier releases.
    if not single_file_counts(store.home):
        listed = replace(
            analysis,
            header=replace(header, id=new_id, created_at=now, is_seeded=True),
            facts=replace(analysis.facts, title=title, last_time=now),
        )
        actions += checkpoint_for_list(store.home, listed, header.cwd)
    if registry and header.cwd and is_folder_here(header.cwd):
        registry.list_in(header.cwd, new_id)
    actions += registry_write(registry)
    remarks = _remarks(analysis, cut, turn)
    source_id, watched = session.id_given(header), (seen, registry_seen)
    return Fork(store, source_id, new_id, title, header.cwd, directory, turn, ends.turn, remarks, (*actions,), watched)


def _next_title(title: str) -> str:
    """As DSH's web UI numbers it."""
    title = safe_line(title, _TITLE_CHARACTERS)
    numbered, count = _COPY_NUMBER.subn(lambda match: str(int(match[0]) + 1), title)
    return numbered if count else f"{title} (1)"


def _end_seed(added: Appendix, form: Format, ends: LooseEnds) -> None:
    added.add(NewEvent("session/end-seed", {"inherited": True} if form.has_seed_marker else {}))
    added.add(*ends.answers(form, added.next_seq, forked=not form.is_converted))
    added.add(*ends.closers(STOPPED_BY_USER if form.is_converted else {"kind": "forked"}), *ends.cancellations())


def _remarks(analysis: Analysis, cut: _Cut, turn: int) -> tuple[str, ...]:
    cwd, queued = analysis.header and analysis.header.cwd, sum(cut.ends.queued.values())
    remarks = []
    if format_of(analysis.version or 0).is_converted:
        remarks.append(f"The fork is in format v{analysis.version}, like its source. DSH converts it on opening it.")
    if cut.ends.is_in_turn:
        remarks.append(f"Turn {turn} has no end, so the fork closes it.")
    if queued:
        remarks.append(f"The fork does not send the {plural(queued, 'message')} that had been queued by then.")
    if cut.has_later_rewind:
        remarks.append("A message of these turns was rewound after them. The model sees it again in the fork.")
    if not (cwd and is_folder_here(cwd)):
        remarks.append("Its folder is not here. DSH can go on with the fork once `dsh-triage move` gives it one.")
    return tuple(remarks)
