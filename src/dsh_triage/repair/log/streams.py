"""The stream of a reply: chunk rows in v0 and v1, `data.stream` from v2 on. The reply itself holds what was said."""

from collections.abc import Iterator

from dsh_triage.language import tr
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.repair.log.draft import BRACKETS, GAP, Draft, Entry, Gap, Repair
from dsh_triage.repair.log.renumber import cited_seqs
from dsh_triage.schema.values import Object, as_list, as_object, is_text

CHUNK_REFERENCES = Repair(
    "chunk-references", tr("A reply is made to cite the chunks that the log has for it."), ("old-chunk-references",)
)
BAD_STREAM = Repair(
    "bad-stream",
    tr("Chunks that are malformed, or do not add up to their reply, are left out."),
    ("old-cut-splits-attempt", "old-stream-invalid", "old-stream-mismatch", "tool-change-misplaced", "old-chunk"),
)
LOST_USAGE = Repair("lost-usage", tr("A reply's token counts are restored from its stream."), ("old-stream-mismatch",))
LOST_BLOCK = Repair(
    "lost-block", tr("Text that a reply has lost is restored from its stream."), ("old-stream-mismatch",)
)

_ENDS_ATTEMPT = BRACKETS | {"assistant/message", "llm/retry", "llm/retry-started"}


def _is_finish(entry: Entry) -> bool:
    return b'"finish"' in entry.raw and as_object(entry.data().get("chunk")).get("type") == "finish"


def chunks_before(draft: Draft, reply: Entry) -> list[Entry]:
    """The chunk rows that DSH takes for this reply's stream."""
    chunks: list[Entry] = []
    for entry in draft.earlier(reply) if draft.format.has_chunks else ():
        if entry.type in _ENDS_ATTEMPT or (chunks and _is_finish(entry)):
            break
        if entry.type in CHUNK_TYPES:
            chunks.append(entry)
    return chunks[::-1]


def ends_a_whole_reply(entry: Entry) -> bool:
    return _is_finish(entry) and as_object(entry.data()["chunk"].get("reason")).get("kind") == "stop"


def stream_parts(data: Object) -> Iterator[Object]:
    """The chunks and runs in the payload of a reply, an attempt or a chunk row. They are not copies."""
    for record in map(as_object, as_list(data["stream"]) if "stream" in data else [data]):
        yield as_object(record.get("chunk")) or record


def _streamed(draft: Draft, reply: Entry, kind: str) -> list[Object]:
    """The reply's chunks of one type."""
    parts = (part for entry in (*chunks_before(draft, reply), reply) for part in stream_parts(entry.data()))
    return [part for part in parts if part.get("type") == kind]


def finished_blocks(draft: Draft, reply: Entry) -> list[Object]:
    return [as_object(part.get("block")) for part in _streamed(draft, reply, "block-end")]


def repair_chunk_references(draft: Draft) -> None:
    gaps: list[Gap] = []
    for entry in draft.entries({GAP, "assistant/message"}) if draft.format.has_chunks else ():
        if isinstance(entry, Gap):
            gaps.append(entry)
            continue
        value = entry.value()
        cited = cited_seqs(value)
        while gaps:
            gap = gaps.pop()
            if gap.count <= len(cited) and set(cited).issuperset(range(gap.seq, gap.seq + gap.count)):
                gap.unexplained = 0
        own = [seq for chunk in chunks_before(draft, entry) for seq in range(chunk.seq, chunk.seq + chunk.count)]
        if cited != own and value.get("sourceEventSeqs") != []:
            draft.edit(entry, {**value, "sourceEventSeqs": own}, CHUNK_REFERENCES)


def repair_stream(draft: Draft, reply: Entry) -> None:
    """For a reply that disagrees with its stream."""
    if not _restore_usage(draft, reply) and not _restore_blocks(draft, reply):
        drop_stream(draft, reply)


def _restore_usage(draft: Draft, reply: Entry) -> bool:
    """Whether the reply lacked the token counts that its stream has."""
    counts = [part.get("usage") for part in _streamed(draft, reply, "usage")]
    if not counts or type(counts[-1]) is not dict or "usage" in reply.data():
        return False
    draft.update(reply, LOST_USAGE, usage=counts[-1])
    return True


def _restore_blocks(draft: Draft, reply: Entry) -> bool:
    """Whether the reply lacked some of the text that its stream has, and said nothing else."""
    message, streamed = as_object(reply.data().get("message")), finished_blocks(draft, reply)
    own = [block for block in as_list(message.get("content")) if as_object(block).get("text") != ""]
    wanted = [block for block in streamed if block in own or is_text(block.get("text"))]
    if not message or len(wanted) <= len(own) or any(block not in wanted for block in own):
        return False
    draft.update(reply, LOST_BLOCK, message={**message, "content": wanted})
    return True


def drop_stream(draft: Draft, reply: Entry) -> None:
    if not draft.format.has_chunks:
        draft.update(reply, BAD_STREAM, stream=[])
        return
    for chunk in chunks_before(draft, reply):
        draft.drop(chunk, BAD_STREAM)
    draft.edit(reply, {**reply.value(), "sourceEventSeqs": []}, BAD_STREAM)
