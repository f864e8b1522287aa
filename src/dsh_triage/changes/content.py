"""What a log holds, in a form that compares across formats, encodings and copies."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dsh_triage.log.event import BREAK, Event
from dsh_triage.log.messages import message_of, source_kind, streamed_text
from dsh_triage.log.reader import Log
from dsh_triage.log.rows import Damage, Row
from dsh_triage.log.source import LogFile
from dsh_triage.log.view import read_events
from dsh_triage.schema.event_types import BOOKKEEPING, DIRECTORY_CHANGES
from dsh_triage.schema.formats import format_of
from dsh_triage.schema.values import as_object, as_string

_TEXT_KEYS = ("text", "arguments", "content", "attachmentId")
_CLOSER_ID = "interrupted-tool-result-"
_NOBODY_SAID = (_CLOSER_ID, "forked-tool-result-", "dsh-triage-")
"""How the ids begin of the messages that DSH or dsh-triage makes up."""
_SET_ON_OPENING = frozenset({"permission/preset", "sandbox/mode", "approval/policy"})
"""DSH writes each of these when it opens a log that has none."""


@dataclass(slots=True)
class LogContent:
    """`said` stands for each text and attachment, and `done` for each event but DSH's own bookkeeping.

    Unless it `is_whole`, the log may hold more.
    """

    said: set[int] = field(default_factory=set)
    done: Counter[int] = field(default_factory=Counter)
    is_whole: bool = True

    def is_within(self, other: "LogContent") -> bool:
        return self.is_whole and self.said <= other.said and self.done <= other.done


def is_log_name(name: str) -> bool:
    """True of a generation, and of the copies that sync tools and people make of one."""
    return ".jsonl" in name


def content_of(path: Path, size: int | None = None) -> LogContent:
    """Of a log, or of its first `size` bytes. The values hold only within one process."""
    return _read(LogFile(path), size, lambda row: True)


def history_of(file: LogFile) -> LogContent:
    """The content, less what two homes may differ in: an unfinished last write, and changes of the working folder."""
    return _read(file, None, lambda row: row.damage is not Damage.TORN_TAIL, DIRECTORY_CHANGES)


def _read(file: LogFile, size: int | None, counts: Callable[[Row], bool], ignored: Collection[str] = ()) -> LogContent:
    content = LogContent()

    def watched(rows: Iterable[Row]) -> Iterator[Row]:
        for row in filter(counts, rows):
            content.is_whole &= row.damage is None
            yield row

    try:
        with file.open() as (stream, whole_size):
            log = Log(file, stream, whole_size if size is None else size)
            content.is_whole = log.header is not None and format_of(log.version).is_known
            _add_events(content, (each for each in read_events(log, watched(log.rows())) if each.type not in ignored))
    except OSError:
        content.is_whole = False
    return content


def together(contents: Iterable[LogContent]) -> LogContent:
    """All that any of them holds."""
    whole = LogContent()
    for content in contents:
        whole.said |= content.said
        whole.done |= content.done
    return whole


def _add_events(content: LogContent, events: Iterable[Event]) -> None:
    unset = set(_SET_ON_OPENING)
    for event in events:
        message_id = as_string(message_of(event.type, event.data).get("id"))
        if event.type == BREAK:
            content.is_whole = False
        elif event.type in unset:
            unset.remove(event.type)
        elif not (message_id.startswith(_CLOSER_ID) or _is_bookkeeping(event)):
            content.done[hash((event.type, event.time))] += 1
            if not message_id.startswith(_NOBODY_SAID):
                content.said.update(hash((event.time, text)) for text in _texts(event) if text)


def _is_bookkeeping(event: Event) -> bool:
    if event.type == "turn/end":
        return as_object(event.data.get("reason")).get("kind") == "interrupted"
    if event.type == "session/title":
        return source_kind(event.data) != "user"
    return event.type in BOOKKEEPING or event.type in ("step/end", "session/end-seed")


def _texts(event: Event) -> Iterator[str]:
    if event.type == "assistant/attempt":
        yield streamed_text(event.data.get("stream"))
    pending: list[Any] = [event.data]
    while pending:
        part = pending.pop()
        if type(part) is list:
            pending += part
        elif type(part) is dict:
            yield from (as_string(part.get(key)) for key in _TEXT_KEYS)
            pending += [value for key, value in part.items() if key != "stream"]
