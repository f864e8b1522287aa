"""Puts hand-built rows into a session root."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from dsh_triage.log.source import generation_name
from dsh_triage.log.writer import encode_row, pack_frame
from dsh_triage.schema.values import Object
from dsh_triage.store.paths import session_dir

_FLUSHED_AFTER = ("session", "step/start", "tool/call", "turn/end")


def log_path(root: Path, header: Object, *, compressed: bool = True) -> Path:
    return session_dir(root, header.get("cwd"), header["id"]) / generation_name(header["version"], compressed)


def _batches(rows: Sequence[Any]) -> Iterator[bytes]:
    batch = b""
    for number, row in enumerate(rows, 1):
        batch += (row if isinstance(row, bytes) else encode_row(row)) + b"\n"
        if number in (1, len(rows)) or (isinstance(row, dict) and row.get("type") in _FLUSHED_AFTER):
            yield batch
            batch = b""


def stored_pieces(rows: Sequence[Any], *, compressed: bool = True) -> list[bytes]:
    """The file as DSH would append it, a frame for each write. A row given as bytes is a raw line."""
    return [pack_frame(batch) if compressed else batch for batch in _batches(rows)]


def write_log(root: Path, rows: Sequence[Any], *, compressed: bool = True) -> Path:
    """Stores rows, header first, under the bucket, directory and generation that the header names."""
    path = log_path(root, rows[0], compressed=compressed)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(stored_pieces(rows, compressed=compressed)))
    return path
