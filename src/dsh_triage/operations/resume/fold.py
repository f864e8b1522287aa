"""Makes a message of the chunks that a v0 or v1 log was cut off in. Otherwise the model would never see them."""

import uuid
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from dsh_triage.analysis.state import Status
from dsh_triage.changes.actions import look_at
from dsh_triage.changes.writes import replace_log
from dsh_triage.conversation.route import Route
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import CHUNK_TYPES, Row
from dsh_triage.log.source import LogFile
from dsh_triage.log.writer import encode_row
from dsh_triage.schema.formats import format_of
from dsh_triage.schema.references import map_references
from dsh_triage.schema.values import Object, as_count, as_object, as_string
from dsh_triage.store.home import Store

_ENDS_ATTEMPT = ("step/start", "assistant/message", "llm/retry", "llm/retry-started")


def needs_folding(status: Status) -> bool:
    ending = status.analysis.ending
    has_words = bool(ending.partial_text.strip() or ending.partial_reasoning.strip())
    has_chunks = status.analysis.version is not None and format_of(status.analysis.version).has_chunks
    return has_chunks and ending.partial_is_loose and has_words and ending.route is not None


def fold_partial_reply(store: Store, status: Status) -> None:
    """Backed up like a repair, so `undo` takes it back."""
    file, route = status.session.current, status.analysis.ending.route
    assert route is not None
    seen = look_at(file.path.parent)
    notes = ["the chunks of the last reply became an interrupted message, so that the model sees them"]
    replace_log(store, file, _folded_lines(file, route), seen, action="fold", notes=notes)


def _folded_lines(file: LogFile, route: Route) -> Iterator[bytes]:
    """The log's lines, with an interrupted reply after its last chunk. Only the rows after that one change."""
    attempt = _last_attempt(file)
    new_seq = attempt.seqs[-1] + 1
    with open_log(file) as log:
        yield log.header_row.raw
        for row in log.rows():
            if row.damage:
                break  # A torn tail, which DSH would cut off too.
            yield row.raw if row.line <= attempt.line else _moved_down(row, new_seq)
            if row.line == attempt.line:
                yield encode_row(attempt.as_event(new_seq, route))


@dataclass(slots=True)
class _Attempt:
    """The chunks of one model request. `line`, `time` and `data` are those of the latest."""

    seqs: list[int] = field(default_factory=list)
    blocks: dict[tuple[int, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    line: int = 0
    time: int = 0
    data: Object = field(default_factory=dict)
    is_over: bool = False

    def add(self, row: Row) -> None:
        self.line, self.data, first = row.line, row.value["data"], row.seq or 0
        if row.type == "assistant/chunk":
            piece = as_object(self.data.get("chunk"))
            kind, texts = as_string(piece.get("type")).removesuffix("-delta"), [as_string(piece.get("text"))]
            self.time, self.is_over = row.value["time"], kind == "finish"
        else:
            piece = self.data
            kind, texts = as_string(row.type).removesuffix("-chunks"), piece.get("texts") or piece["args"]
            self.time = row.value["time0"] + sum(piece["dt"])
        self.seqs += range(first, first + len(texts))
        # Half a tool call is left out, as DSH leaves it out when a reply is stopped.
        if kind in ("text", "reasoning"):
            self.blocks[as_count(piece.get("index")) or 0, kind] += texts

    def as_event(self, seq: int, route: Route) -> Object:
        texts = ((kind, "".join(pieces)) for (_, kind), pieces in self.blocks.items())
        message = {
            "role": "assistant",
            "content": [{"type": kind, "text": text} for kind, text in texts if text.strip()],
            "source": {"kind": "model", "provider": route.provider, "model": route.model},
            "id": str(uuid.uuid4()),
        }
        return {
            "type": "assistant/message",
            "seq": seq,
            "time": self.time,
            "data": {"turn": self.data["turn"], "step": self.data["step"], "message": message, "interrupted": True},
            "sourceEventSeqs": self.seqs,
            "surfaceOp": "append",
        }


def _last_attempt(file: LogFile) -> _Attempt:
    attempt = _Attempt()
    with open_log(file) as log:
        for row in log.rows():
            if row.type in _ENDS_ATTEMPT:
                attempt = _Attempt()
            elif row.type in CHUNK_TYPES:
                attempt = _Attempt() if attempt.is_over else attempt
                attempt.add(row)
    if not attempt.seqs:
        raise TriageError(tr("{file} does not end in a partial reply", file=file))
    return attempt


def _moved_down(row: Row, new_seq: int) -> bytes:
    def moved(seq: int) -> int:
        return seq + (seq >= new_seq)

    data = map_references(row.value["type"], row.value["data"], moved)
    return encode_row({**row.value, "seq": row.value["seq"] + 1, "data": data})
