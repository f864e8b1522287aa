"""Reads the replies that the plugin keeps until DSH has saved them. host/partial.mjs writes them, and folds them in."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.schema.values import as_count, as_object, as_string

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class PartialReply:
    turn: int | None
    text: str
    reasoning: str


def partial_folder(home: Path) -> Path:
    return home / "triage" / "partial"


def partial_path(home: Path, session_id: str) -> Path:
    name = hashlib.sha256(session_id.encode(errors="replace")).hexdigest()[:32]
    return partial_folder(home) / f"{name}.jsonl"


def read_partial_reply(home: Path, session_id: str) -> PartialReply | None:
    """Up to the first line that is not whole. None if there is no checkpoint of a version that we know."""
    lines = []
    with suppress(OSError, ValueError), partial_path(home, session_id).open("rb") as stream:
        for line in stream:
            lines.append(as_object(json.loads(line)))
    if not lines or lines[0].get("version") != FORMAT_VERSION:
        return None

    def joined(kind: str) -> str:
        return "".join(as_string(piece.get("text")) for piece in lines[1:] if piece.get("type") == kind)

    return PartialReply(as_count(lines[0].get("turn")), joined("text"), joined("reasoning"))
