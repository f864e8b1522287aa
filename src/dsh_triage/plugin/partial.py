"""Reads the replies that the plugin keeps until DSH has saved them. host/partial.mjs writes them, and folds them in."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.schema.values import Object, as_count, as_object, as_string
from dsh_triage.store.kept import partial_path
from dsh_triage.text import well_formed

FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class PartialReply:
    head: Object
    """Its session, turn, step and model."""
    blocks: list[Object]

    @property
    def turn(self) -> int | None:
        return as_count(self.head.get("turn"))

    @property
    def text(self) -> str:
        return self._joined("text")

    @property
    def reasoning(self) -> str:
        return self._joined("reasoning")

    def _joined(self, kind: str) -> str:
        return "".join(block["text"] for block in self.blocks if block["type"] == kind)


def read_partial_reply(home: Path, session_id: str) -> PartialReply | None:
    return partial_reply_in(partial_path(home, session_id))


def partial_reply_in(path: Path) -> PartialReply | None:
    """Up to the first line that is not whole. None if there is no checkpoint of a version that we know."""
    lines = []
    with suppress(OSError, ValueError), path.open("rb") as stream:
        for line in stream:
            lines.append(as_object(json.loads(line)))
    if not lines or lines[0].get("version") != FORMAT_VERSION:
        return None
    pieces: dict[tuple[int | None, str], list[str]] = defaultdict(list)
    for piece in lines[1:]:
        pieces[as_count(piece.get("index")), as_string(piece.get("type"))].append(as_string(piece.get("text")))
    texts = [(kind, well_formed("".join(parts))) for (_, kind), parts in pieces.items()]
    return PartialReply(lines[0], [{"type": kind, "text": text} for kind, text in texts if text.strip()])
