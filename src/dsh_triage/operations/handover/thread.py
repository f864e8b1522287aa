"""What a session knew, read from any log: its messages in brief, its summary, its todo list, its goal and its files."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from dsh_triage.api_keys import mask_keys
from dsh_triage.conversation import parts
from dsh_triage.conversation.rewinds import mark_of
from dsh_triage.conversation.surface import Nodes
from dsh_triage.log.event import Event, Handler, merged
from dsh_triage.log.messages import is_prompt, message_of, result_of, source_kind, text_of
from dsh_triage.query.edits import AnsweredCalls, edit_of
from dsh_triage.query.file_paths import FilePaths
from dsh_triage.render.phrases import attachment
from dsh_triage.rules.next_request.history import MARK, PLACEHOLDER_START
from dsh_triage.rules.shapes import replaced_range
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.schema.values import Object, as_count, as_list, as_object, as_string, dump_json

OWN_ID = "dsh-triage-handover"
"""Of the message that holds a handover."""
SETTINGS = ("permission/preset", "sandbox/mode", "approval/policy", "plan/mode")

_OTHERS_HELD = 3000
_CALL_CHARACTERS, _OUTPUT_CHARACTERS = 500, 1500
_MASKING_MARGIN = 4000


class Role(Enum):
    PROMPT = auto()
    REPLY = auto()
    CALL = auto()
    OUTPUT = auto()
    SUMMARY = auto()
    RETOLD = auto()
    """What a repair put in the place of messages."""


@dataclass(slots=True)
class ThreadItem:
    """`number` is that of its message. Its text may be shortened, and is not yet safe to show."""

    number: int
    seq: int
    turn: int
    role: Role
    text: str
    is_taken_back: bool = False


def shortened(text: str, most: int) -> str:
    """Its start and its end. Keys are masked first, since half of one would no longer be known for one."""
    if len(text) <= most:
        return text
    half, seen = most // 2, most // 2 + _MASKING_MARGIN
    gap = f"\n[… {len(text) - 2 * half:,} characters left out …]\n"
    return mask_keys(text[:seen])[:half] + gap + mask_keys(text[-seen:])[-half:]


class Thread:
    """An observer. It holds every prompt and summary, each of at most `longest` characters, and the latest others."""

    def __init__(self, folder: str, longest: int) -> None:
        self.files: dict[str, None] = {}
        self.latest: dict[str, Object] = {}
        """The last payload of each of the `SETTINGS`, of the todo list and of the goal."""
        self.turn = self.attachments = 0
        self.last_reply = -1
        """The number of that message."""
        self.calls = AnsweredCalls(folder, self._answered)
        self._longest = longest
        self._lasting: list[ThreadItem] = []
        self._others: deque[ThreadItem] = deque(maxlen=_OTHERS_HELD)
        self._surface = Nodes()
        self._count = 0

    def handlers(self) -> Mapping[str, Handler]:
        own: dict[str, Handler] = {
            **dict.fromkeys(SURFACE_TYPES, self._message),
            **dict.fromkeys((*SETTINGS, "todo/write", "goal/change"), self._noted),
            "turn/start": self._turn_started,
        }
        return merged(own, self.calls.handlers())

    def entries(self) -> list[ThreadItem]:
        """In order. Of what a summary stands for, only the prompts are among them."""
        in_view = set(self._surface.marks)
        recent = (entry for entry in self._others if entry.number in in_view or entry.is_taken_back)
        return sorted([*self._lasting, *recent], key=lambda entry: entry.number)

    def add_from_elsewhere(self, turn: int, role: Role, text: str) -> None:
        """What came after the log's last message: a prompt still in the inbox, or DSH's preview of a lost turn."""
        if text:
            self._lasting.append(ThreadItem(self._count, -1, turn, role, text))

    def _turn_started(self, event: Event) -> None:
        self.turn = as_count(event.data.get("turn")) or self.turn + 1

    def _noted(self, event: Event) -> None:
        self.latest[event.type] = event.data

    def _answered(self, call: Object, result: Event, paths: FilePaths) -> None:
        if edit := edit_of(call, result.data, paths):
            self.files.pop(edit.path, None)
            self.files[edit.path] = None

    def _message(self, event: Event) -> None:
        message, number = message_of(event.type, event.data), self._count
        self._count += 1
        span = self._surface.span(*ends) if (ends := replaced_range(event)) else None
        replaced = set(self._surface.marks[span.start : span.stop]) if span else set()
        mark = mark_of(message)
        # The entry of a result that was only pruned, or of a message that a rewind retold, stays as it is.
        if span and (event.type == "tool/result" or (mark and mark.kind == "retold")):
            self._surface.replace(span, event.seq, self._surface.marks[span.start])
            return
        if span:
            self._surface.replace(span, event.seq, number)
        else:
            self._surface.append(event.seq, number)
        is_summary = source_kind(message) == "compact-checkpoint" or message.get("id") == OWN_ID
        if mark and mark.kind == "turn":
            self._take_back(entry for entry in self._all() if entry.turn > mark.number)
        elif mark and mark.kind == "hidden":
            self._take_back(entry for entry in self._all() if entry.seq == mark.number or entry.number in replaced)
        elif replaced and not (is_summary or mark):
            self._take_back(entry for entry in self._all() if entry.number in replaced)
        if not mark:
            self._note(event, message, number, is_summary)

    def _all(self) -> Iterable[ThreadItem]:
        return (*self._lasting, *self._others)

    def _take_back(self, entries: Iterable[ThreadItem]) -> None:
        for entry in entries:
            entry.is_taken_back = True

    def _note(self, event: Event, message: Object, number: int, is_summary: bool) -> None:
        def add(role: Role, text: str, most: int) -> None:
            if text.strip() and not text.startswith(PLACEHOLDER_START):
                held = self._lasting if role in (Role.PROMPT, Role.SUMMARY) else self._others
                held.append(ThreadItem(number, event.stored_seq, self.turn, role, shortened(text.strip(), most)))

        content = message.get("content")
        if event.type == "tool/result":
            add(Role.OUTPUT, self._words(result_of(event.data).content), _OUTPUT_CHARACTERS)
        elif event.type == "assistant/message":
            self.last_reply = number if content else self.last_reply
            add(Role.REPLY, text_of(content), self._longest // 4)
            for call in parts.calls_in(message):
                arguments = parts.arguments_of(call)
                written = arguments if isinstance(arguments, str) else dump_json(arguments)
                add(Role.CALL, f"{as_string(call.get('name'))} {written}", _CALL_CHARACTERS)
        elif is_summary:
            add(Role.SUMMARY, self._words(content), self._longest)
        elif is_prompt(message):
            add(Role.PROMPT, self._words(content), self._longest // 2)
        elif as_string(message.get("id")).startswith(MARK):
            add(Role.RETOLD, self._words(content), self._longest // 4)

    def _words(self, content: object) -> str:
        """Its text, with the name of each image or file. A plugin may have stored bare strings."""
        blocks = [content] if isinstance(content, str) else as_list(content)
        attached = [attachment(block) for block in map(as_object, blocks) if block.get("type") in ("image", "file")]
        self.attachments += len(attached)
        texts = (block if isinstance(block, str) else as_string(as_object(block).get("text")) for block in blocks)
        return "\n".join(filter(None, [*texts, *attached]))
