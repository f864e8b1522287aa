"""The first release of DSH that knows all that a log holds."""

from collections.abc import Mapping

from dsh_triage.log.event import Event, Handler
from dsh_triage.log.header import Header
from dsh_triage.log.reader import Log
from dsh_triage.rules.payloads import NAMED_CATALOG_VERSION
from dsh_triage.schema import releases
from dsh_triage.schema.event_types import FIRST_RELEASES


class FirstRelease:
    def __init__(self, log: Log) -> None:
        self._header = log.header or Header()
        self._format = log.format
        self._needed = {log.format.first_release}
        if self._header.origin == "side":
            self._needed.add(releases.SIDE_SESSIONS)

    def handlers(self) -> Mapping[str, Handler]:
        handlers: dict[str, Handler] = dict.fromkeys(FIRST_RELEASES, self._added_later)
        if self._format.is_native:
            handlers["subagent/catalog"] = self._catalogued
            handlers.pop("session-log-deepseek/delivery-accepted")
            if self._header.is_seeded and self._header.parent_session is None:
                handlers["session-log-deepseek/delivery-accepted"] = self._delivered
        return handlers

    def release(self) -> str:
        return max(self._needed, key=releases.release_order)

    def _added_later(self, event: Event) -> None:
        if event.value.get("ignorable") is not True:
            self._needed.add(FIRST_RELEASES[event.type])

    def _catalogued(self, event: Event) -> None:
        if event.data.get("version") == NAMED_CATALOG_VERSION:
            self._needed.add(releases.NAMED_CHILDREN)

    def _delivered(self, event: Event) -> None:
        data = event.data
        if data.get("sessionFormatVersion") == self._format.version and data.get("sessionId") != self._header.id:
            self._needed.add(releases.PARENTLESS_FORKS)
