"""Halves of characters, which DSH stores and providers refuse."""

import re

from dsh_triage.language import tr
from dsh_triage.log.rows import CHUNK_TYPES
from dsh_triage.log.writer import encode_row
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.streams import chunks_before
from dsh_triage.schema.values import parse_json

LONE_SURROGATE = Repair(
    "half-character",
    tr("Half of a character, which makes providers reject requests, becomes U+FFFD."),
    ("half-character",),
)

_ANY_HALF = re.compile(rb"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(rb"\\\\|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|(\\u[dD][89a-fA-F]..)")


def _whole(raw: bytes) -> bytes:
    return _ESCAPE.sub(lambda escape: b"\\ufffd" if escape[1] else escape[0], raw) if _ANY_HALF.search(raw) else raw


def _splits_only_its_stream(entry: Entry) -> bool:
    """A stream may cut a character between two deltas, and is never sent back to the model."""
    value = entry.value()
    if type(value.get("data")) is dict:
        value["data"].pop("stream", None)
    return _whole(raw := encode_row(value)) == raw


def repair_surrogates(draft: Draft) -> None:
    for entry in draft.entries():
        if entry.type in CHUNK_TYPES or _whole(entry.raw) == entry.raw or _splits_only_its_stream(entry):
            continue
        for row in [*(chunks_before(draft, entry) if entry.type == "assistant/message" else ()), entry]:
            if (raw := _whole(row.raw)) != row.raw:
                row.hold(raw, parse_json(raw))
                draft.note(LONE_SURROGATE, row)
