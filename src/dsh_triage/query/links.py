"""What a stored row points at. A call and its result are paired by `Places`, since neither names the other's row."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dsh_triage.conversation import parts
from dsh_triage.language import tr
from dsh_triage.log.rows import Row
from dsh_triage.schema.values import as_count, as_list, as_object

_STARTED = re.compile(r"started subagent (\S{1,200})")


class RowLink(NamedTuple):
    """An event of the same log by its stored `seq`, or another `session` by its id."""

    label: str
    seq: int | None = None
    session: str | None = None


def _sessions(row: Row) -> Iterator[tuple[str, object]]:
    kind, data = parts.kind_of(row), parts.data_of(row)
    if kind == "session":
        yield tr("parent session"), row.value.get("parentSession")
    elif kind in ("subagent/catalog", "tool-workflow/agent-start"):
        yield tr("sub-agent"), data.get("childId")
    elif kind in parts.RESULT_TYPES:
        started = _STARTED.match(parts.output_of(data))
        yield tr("sub-agent"), started and started[1]
    elif kind == "user/message":
        yield tr("sender"), as_object(parts.message_in(row).get("source")).get("senderSessionId")


def _events(row: Row) -> Iterator[tuple[str, object]]:
    data = parts.data_of(row)
    first, last = parts.replaced_span(row)
    yield tr("what it replaced"), first
    if last != first:
        yield tr("the last event it replaced"), last
    yield tr("what was compacted"), as_object(data.get("shadowedRange")).get("start")
    yield tr("the prompt"), next(iter(as_list(data.get("messageSeqs"))), None)
    yield tr("the request header"), data.get("headerSeq")
    yield tr("its outcome"), data.get("sourceEventSeq")
    if row.type == "image/offload":
        yield tr("the image"), as_object(next(iter(as_list(data.get("targets"))), None)).get("seq")


def links_of(row: Row) -> list[RowLink]:
    """Where `enter` can lead from this row, the likeliest first."""
    sessions = [RowLink(label, session=name) for label, name in _sessions(row) if isinstance(name, str) and name]
    return sessions + [RowLink(label, seq) for label, value in _events(row) if (seq := as_count(value)) is not None]
