"""Search in what was said: prompts and replies, without tools, reasoning or what plugins put in."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from typing import Generic, NamedTuple
from zlib import crc32

from dsh_triage.analysis.scan import Progress
from dsh_triage.conversation.parts import finish_of, is_replacement
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import is_prompt, is_relayed, message_of, streamed_text, text_of
from dsh_triage.log.source import LogFile
from dsh_triage.query.gathering import Found, Gathered, Notes, Thing, gather
from dsh_triage.query.search import Excerpt, Search, excerpt_of
from dsh_triage.store.listing import Session


class Said(NamedTuple):
    """A message, by its first match."""

    type: str
    excerpt: Excerpt

    @property
    def role(self) -> str:
        return role_of(self.type)


def role_of(kind: str) -> str:
    return "prompt" if kind == "user/message" else "reply"


class Listener(Generic[Thing]):
    """Notes what `hear` makes of the type and the text of each message, unless that is None."""

    def __init__(self, hear: Callable[[str, str], Thing | None], notes: Notes[Thing]) -> None:
        self._hear, self._notes = hear, notes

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
        if text and (thing := self._hear(event.type, text)):
            self._notes.add(thing, event, crc32(text.encode(errors="replace")))


def _first_match(search: Search, kind: str, text: str) -> Said | None:
    match = search.regex.search(text)
    return match and Said(kind, excerpt_of(match))


def search_said(files: Mapping[LogFile, Session], search: Search, progress: Progress | None = None) -> Gathered[Said]:
    return gather(partial(Listener, partial(_first_match, search)), files, progress)


def by_log(hits: list[Found[Said]]) -> list[list[Found[Said]]]:
    """The latest first, among the logs and within each."""
    logs: dict[LogFile, list[Found[Said]]] = defaultdict(list)
    for hit in reversed(hits):
        logs[hit.origin.file].append(hit)
    return list(logs.values())
