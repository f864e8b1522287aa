"""A few edits to a sound log, which are applied as it streams by."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from dsh_triage.blockers.blocker import Blocker
from dsh_triage.log.event import Event
from dsh_triage.log.rows import Row
from dsh_triage.log.view import read_events
from dsh_triage.log.writer import encode_log, encode_row, pack_frame
from dsh_triage.repair.mending.account import Applied, Change, Loss
from dsh_triage.repair.mending.draft import Repair
from dsh_triage.repair.revision import Revision
from dsh_triage.schema.formats import format_of
from dsh_triage.schema.values import Object


class Amendment:
    """Rows are written in the log's own `format`. `analysis`, `rows` and `events` are from before these edits."""

    def __init__(self, revision: Revision, home: Path) -> None:
        self.home = home
        self.analysis = revision.analysis
        self.format = format_of(revision.analysis.version or 0)
        self.loss = Loss()
        self._revision = revision
        self._rewritten: dict[int, bytes] = {}
        self._appended: list[bytes] = []
        self._changes: dict[Repair, list[Change]] = defaultdict(list)
        self._remarks: dict[Repair, list[str]] = defaultdict(list)

    def rows(self) -> Iterator[Row]:
        return self._revision.open().rows()

    def events(self) -> Iterator[Event]:
        return read_events(self._revision.open())

    def rewrite(self, repair: Repair, row: Row, value: Object) -> None:
        """Once for each row. Its seq must stay."""
        raw = self._rewritten[row.line] = encode_row(value)
        self._changes[repair].append(Change(row.line, row.type or "", row.raw, raw))

    def append(self, repair: Repair, kind: str, data: Object, **envelope: Any) -> int:
        """Gives the seq. The event has the time of the last one, so the session does not seem to have been used."""
        seq = (self.analysis.event_count or 0) + len(self._appended)
        time = self.analysis.facts.last_time or 0
        self._appended.append(encode_row({"type": kind, "seq": seq, "time": time, "data": data, **envelope}))
        self._changes[repair].append(Change(None, kind, None, self._appended[-1]))
        return seq

    def remark(self, repair: Repair, text: str) -> None:
        self._remarks[repair].append(text)

    def result(self) -> Revision | None:
        """None if nothing was edited."""
        if not self._changes:
            return None
        repairs = (Applied(each, tuple(changes), tuple(self._remarks[each])) for each, changes in self._changes.items())
        return self._revision.revised(self._content(), repairs, self.loss)

    def _content(self) -> bytes:
        log = self._revision.open()
        if self._rewritten or any(warning.code == "torn-tail" for warning in self.analysis.warnings):
            # DSH itself cuts off an unfinished write before it appends.
            rows = (row for row in chain([log.header_row], log.rows()) if row.damage is None)
            lines = chain((self._rewritten.get(row.line, row.raw) for row in rows), self._appended)
            return b"".join(encode_log(lines, log.compressed))
        added = b"".join(line + b"\n" for line in self._appended)
        return self._revision.content + (pack_frame(added) if log.compressed else added)


Mend = Callable[[Amendment, Sequence[Blocker]], None]
"""Is given all the blockers of one kind. If it edits nothing, they remain."""
