"""All that the logs of a session and its sub-agents know of its files, in order: edits and readings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

from dsh_triage.conversation import parts
from dsh_triage.conversation.calls import answered_id_of, call_id_of
from dsh_triage.conversation.rewinds import mark_of
from dsh_triage.detours.tools import SHELLS
from dsh_triage.log.event import Event, Handler, merged
from dsh_triage.query.edits import AnsweredCalls, Edit, edit_of, path_of
from dsh_triage.query.file_paths import FilePaths
from dsh_triage.query.gathering import Notes, gather
from dsh_triage.query.spending import with_sub_agents
from dsh_triage.schema.values import Object, as_count, as_list, as_object, as_string
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection
from dsh_triage.text import safe_line

_LINE_CHARACTERS = 900
"""DSH cuts a line that it reads at 2,000 UTF-16 units."""
_COMMAND_CHARACTERS = 200


class LinesRead(NamedTuple):
    """The agent read these `lines` of a file, counted from 0, which then had `total` lines."""

    path: str
    lines: range
    total: int
    checksum: int

    def fits(self, lines: Sequence[str]) -> bool:
        return len(lines) == self.total and _checksum(lines[self.lines.start : self.lines.stop]) == self.checksum


class _Command(NamedTuple):
    text: str


class _TurnMark(NamedTuple):
    """The end of this turn, or a rewind to it."""

    turn: int | None
    is_rewind: bool


_Thing = Edit | LinesRead | _Command | _TurnMark


class Touch(NamedTuple):
    what: Edit | LinesRead
    is_later: bool
    """Whether it came after the turn that was asked about."""
    is_rewound: bool
    """Whether a rewind has taken its turn back, with or without the files."""


@dataclass(frozen=True, slots=True)
class FileHistory:
    folder: str
    touches: list[Touch]
    commands: list[str]
    """The shell commands that came after the turn, safe to show."""
    is_complete: bool
    """Whether every log could be read in full."""


def _checksum(lines: Sequence[str]) -> int:
    text = "\n".join(line.rstrip("\r").removeprefix("\ufeff")[:_LINE_CHARACTERS] for line in lines)
    return crc32(text.encode(errors="replace"))


class _Finder:
    def __init__(self, notes: Notes[_Thing]) -> None:
        self._notes, self._calls = notes, AnsweredCalls(notes.origin.project, self._answered)

    def handlers(self) -> Mapping[str, Handler]:
        own: dict[str, Handler] = dict.fromkeys(parts.CALL_TYPES, self._called)
        return merged(own | {"turn/end": self._turn_ended, "user/message": self._spoke}, self._calls.handlers())

    def _called(self, call: Event) -> None:
        if as_string(call.data.get("name")) in SHELLS:
            command = as_string(as_object(parts.arguments_of(call.data)).get("command"))
            self._notes.add(_Command(safe_line(command, _COMMAND_CHARACTERS)), call, call_id_of(call.data))

    def _answered(self, call: Object, result: Event, paths: FilePaths) -> None:
        meta = as_object(result.data.get("meta"))
        thing: Edit | LinesRead | None = edit_of(call, result.data, paths)
        if call.get("name") == "read" and (total := as_count(meta.get("totalLines"))) is not None:
            lines = [as_string(as_object(line).get("text")) for line in as_list(meta.get("lines"))]
            first = (as_count(meta.get("offset")) or 1) - 1
            thing = LinesRead(
                path_of(call, result.data, paths), range(first, first + len(lines)), total, _checksum(lines)
            )
        if thing:
            self._notes.add(thing, result, (answered_id_of(result.data), thing.path))

    def _turn_ended(self, event: Event) -> None:
        mark = _TurnMark(as_count(event.data.get("turn")), is_rewind=False)
        self._notes.add(mark, event, mark)

    def _spoke(self, event: Event) -> None:
        if (mark := mark_of(event.data)) and mark.kind == "turn":
            self._notes.add(_TurnMark(mark.number, is_rewind=True), event, event.stored_seq)


def file_history(session: Session, turn: int = 0) -> FileHistory:
    """A sub-agent's work is placed among the session's turns by its time. What a fork inherited is a part of it."""
    family = with_sub_agents(Selection(sessions=[session]))
    gathered = gather(_Finder, {each.current: each for each in family})
    touches: list[Touch] = []
    commands: list[str] = []
    counts: dict[int | None, int] = {0: 0}
    """How many touches there had been at the end of each turn."""
    folder = ""
    for found in gathered.found:
        thing, is_own = found.thing, found.origin.session == session
        folder = found.origin.project if is_own else folder
        if isinstance(thing, Edit | LinesRead):
            touches.append(Touch(thing, turn in counts, is_rewound=False))
        elif isinstance(thing, _Command):
            commands += [thing.text] if turn in counts else []
        elif is_own and thing.is_rewind:
            first = counts.get(thing.turn, len(touches))
            touches[first:] = [touch._replace(is_rewound=True) for touch in touches[first:]]
        elif is_own:
            counts[thing.turn] = len(touches)
    return FileHistory(folder, touches, commands, not (gathered.errors or gathered.damaged))
