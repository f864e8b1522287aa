"""Appends, replacements and compacted spans on the surface, and its protected system head."""

import json
import re
from bisect import bisect_right
from collections.abc import Mapping
from zlib import crc32

import msgspec
from msgspec import UNSET, structs

from dsh_triage.conversation.surface import Nodes
from dsh_triage.language import tr
from dsh_triage.log.envelope import source_ranges
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.rows import Row
from dsh_triage.rules.context import Context, link
from dsh_triage.rules.shapes import replaced_range
from dsh_triage.schema.bodies import Result
from dsh_triage.schema.values import Object, as_count, as_integer, as_list, as_object, deep_equal

_NOT_A_RESULT = 0
_ODD_NUMBER = re.compile(rb"\.0|[0-9]{16}")
_encode_sorted = msgspec.json.Encoder(order="sorted").encode


def _result_mark(event: Event) -> int:
    """A checksum of all that a rewrite must leave as it is, so that the result itself need not be kept."""
    result: Result = event.body
    try:
        if event.is_usual:
            message = structs.replace(result.message, content=[])
            text = _encode_sorted(Result(result.turn, result.step, message, result.meta))
        else:
            text = _encode_sorted(_without_content(event.data))
        # One number can be written in several ways. A usual result has none but counts, outside its meta.
        if (result.meta is not UNSET or not event.is_usual) and _ODD_NUMBER.search(text):
            text = _encode_sorted(json.loads(text, parse_float=_as_javascript, parse_int=_as_javascript))
    except (UnicodeEncodeError, RecursionError):  # a lone surrogate, or deep nesting
        text = _walked(_without_content(event.data))
    return crc32(text) + 1


def _without_content(data: Object) -> Object:
    return {**data, "message": {**as_object(data.get("message")), "content": []}}


def _walked(value: object) -> bytes:
    parts: list[object] = []
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            parts.append(tuple(keys := sorted(item)))
            pending += [item[key] for key in keys]
        elif isinstance(item, list):
            parts.append((len(item),))
            pending += item
        else:
            whole = as_integer(item)
            parts.append(item if whole is None else whole)
    return ascii(parts).encode()


def _as_javascript(literal: str) -> float:
    whole = as_integer(float(literal))
    return float(literal) if whole is None else whole


class Surface:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.nodes = Nodes()
        self._head: int | None = None
        self._head_row: Row | None = None
        self._first_row: Row | None = None
        self._muddled_through = -1
        """The seq of the latest event that could not be applied. Spans that reach back over it are in doubt."""
        self._excused: tuple[int, int] | None = None

    def handlers(self) -> Mapping[str, Handler]:
        return {
            **dict.fromkeys(("user/message", "developer/message", "assistant/message"), self._message),
            "system/message": self._system_message,
            "tool/result": self._result,
            **dict.fromkeys(("compaction/summary", "compaction/prune"), self._compacted),
        }

    def _message(self, event: Event, mark: int = _NOT_A_RESULT) -> None:
        if self._first_row is None:
            self._first_row = event.row
        if event.is_usual or event.value.get("surfaceOp") == "append" or not self._replace(event, mark):
            self.nodes.append(event.seq, mark)

    def _result(self, event: Event) -> None:
        self._message(event, _result_mark(event))

    def _system_message(self, event: Event) -> None:
        headless = self._head is None
        if headless and self.nodes and self._context.damaged_through < 0:
            self._context.fault(
                "system-head-missing",
                event,
                tr("other messages come before the first system/message, which must be the first message of all"),
                link(self._first_row, tr("the first message")),
                cause=tr("An importer put a message ahead of the system message, or the first system message is lost."),
            )
        self._message(event)
        if headless:
            self._head, self._head_row = event.seq, event.row

    def _fault(self, code: str, event: Event, ends: tuple[int, int], detail: str) -> None:
        doubted = ends[0] != ends[1] and min(ends) <= self._muddled_through
        if not doubted and ends != self._excused and min(ends) > self._context.damaged_through:
            self._context.fault(
                code, event, detail, link(self._head_row, tr("the system head")) if "head" in code else None
            )
        self._excused = ends

    def _covers_head(self, span: range) -> bool:
        return self._head is not None and self.nodes.position(self._head) in span

    def _replace(self, event: Event, mark: int) -> bool:
        ends = replaced_range(event)
        span = ends and self.nodes.span(*ends)
        if not ends or not span:
            if ends:
                self._fault(
                    "surface-range", event, ends, tr("the range to replace is not on the surface, or is reversed")
                )
            self._muddled_through = event.seq
            return False
        if uncited := _count_uncited(self.nodes.seqs(span), event.value.get("sourceEventSeqs")):
            detail = tr(
                "sourceEventSeqs leaves out {uncited:,} of the {replaced:,} messages that are replaced",
                uncited=uncited,
                replaced=len(span),
            )
            self._fault("surface-sources", event, ends, detail)
        if self._covers_head(span):
            if event.type != "system/message" or len(span) != 1:
                detail = tr(
                    "the replacement covers the system head, which only a system/message may replace, on its own"
                )
                self._fault("system-head-shadowed", event, ends, detail)
            self._head, self._head_row = event.seq, event.row
        elif event.type == "tool/result" and (len(span) != 1 or self.nodes.marks[span.start] != mark):
            if len(span) != 1 or self.nodes.marks[span.start] == _NOT_A_RESULT:
                detail = tr("a tool/result may replace only one tool/result")
            else:
                detail = tr("the rewritten result differs from the original in more than its content")
            self._fault("tool-result-rewrite", event, ends, detail)
        self.nodes.replace(span, event.seq, mark)
        return True

    def _compacted(self, event: Event) -> None:
        claimed = as_object(event.data.get("shadowedRange"))
        start, end = as_count(claimed.get("start")), as_count(claimed.get("end"))
        if start is None or end is None:
            return
        span, listed = self.nodes.span(start, end), as_list(event.data.get("shadowedSeqs"))
        if span is None or len(span) != len(listed) or not deep_equal(self.nodes.seqs(span), listed):
            detail = tr("shadowedSeqs is not exactly the messages that the surface now has in shadowedRange")
            self._fault("compaction-span", event, (start, end), detail)
        elif self._covers_head(span):
            self._fault(
                "compaction-system-head", event, (start, end), tr("the compacted span includes the system head")
            )


def _count_uncited(seqs: list[int], sources: object) -> int:
    ranges = sorted(source_ranges(sources), key=lambda cited: cited.start)
    starts = [cited.start for cited in ranges]
    return sum(not ranges or seq not in ranges[bisect_right(starts, seq) - 1] for seq in seqs)
