"""New rows at the end of a log."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dsh_triage.log.writer import encode_row, pack_frame
from dsh_triage.schema.values import Object


class NewEvent(NamedTuple):
    """It has no seq and no time yet."""

    type: str
    data: Object
    envelope: Mapping[str, object] = {}


class Appendix:
    """Give it the time of the log's last event, and the session does not seem to have been used."""

    def __init__(self, next_seq: int | None, time: int | None) -> None:
        self.next_seq, self.time = next_seq or 0, time or 0
        self.lines: list[bytes] = []

    def add(self, *events: NewEvent) -> None:
        for kind, data, envelope in events:
            row = {"type": kind, "seq": self.next_seq, "time": self.time, "data": data, **envelope}
            self.lines.append(encode_row(row))
            self.next_seq += 1


def stored_after(lines: Iterable[bytes], compressed: bool) -> bytes:
    """The bytes that put these lines after those of a stored log."""
    text = b"".join(line + b"\n" for line in lines)
    return pack_frame(text) if compressed else text
