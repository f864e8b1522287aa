"""Search in what was said: prompts and replies, without tools, reasoning or what plugins put in."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple
from zlib import crc32

from dsh_triage.analysis.scan import Progress
from dsh_triage.conversation.parts import finish_of, is_replacement
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import is_prompt, is_relayed, message_of, streamed_text, text_of
from dsh_triage.log.source import LogFile
from dsh_triage.query.gathering import Found, Gathered, Notes, gather
from dsh_triage.query.search import Excerpt, Search, excerpt_of
from dsh_triage.store.listing import Session


class Said(NamedTuple):
    """A message, by its first match."""

    type: str
    excerpt: Excerpt

    @property
    def role(self) -> str:
        return "prompt" if self.type == "user/message" else "reply"


class _Listener:
    def __init__(self, search: Search, notes: Notes[Said]) -> None:
        self._search, self._notes = search, notes

    def handlers(self) -> Mapping[str, Handler]:
        return {"user/message": self._spoke, "assistant/message": self._spoke, "assistant/attempt": self._attempted}

    def _spoke(self, event: Event) -> None:
        message = message_of(event.type, event.data)
        if not is_replacement(event.row) and (
            event.type != "user/message" or is_prompt(message) or is_relayed(message)
        ):
            self._look_in(text_of(message.get("content")), event)

    def _attempted(self, event: Event) -> None:
        """A reply that was cut off counts. One that failed is said again by its retry."""
        stream = event.data.get("stream")
        if finish_of(stream).get("kind") != "error":
            self._look_in(streamed_text(stream), event)

    def _look_in(self, text: str, event: Event) -> None:
        if text and (match := self._search.regex.search(text)):
            self._notes.add(Said(event.type, excerpt_of(match)), event, crc32(text.encode(errors="replace")))


def search_said(files: Mapping[LogFile, Session], search: Search, progress: Progress | None = None) -> Gathered[Said]:
    return gather(partial(_Listener, search), files, progress)


def by_log(hits: list[Found[Said]]) -> list[list[Found[Said]]]:
    """The latest first, among the logs and within each."""
    logs: dict[LogFile, list[Found[Said]]] = defaultdict(list)
    for hit in reversed(hits):
        logs[hit.origin.file].append(hit)
    return list(logs.values())
