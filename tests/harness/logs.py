"""Builds logs by hand, and reads them back without the product's reader."""

import io
import json
from pathlib import Path

import zstandard

from dsh_triage.demo.builder import LogBuilder
from dsh_triage.demo.files import log_path, stored_pieces, write_log

__all__ = ["LogBuilder", "log_path", "newest_log", "read_rows", "renumber", "snapshot", "stored_pieces", "write_log"]


def generation_of(path: Path):
    label = path.name.split(".")[1]
    return int(label[1:]) if label[1:].isdigit() else 0


def newest_log(folder: Path):
    """The generation that DSH would take from a session directory."""
    return max([*folder.glob("session*.jsonl"), *folder.glob("session*.jsonl.zstd")], key=generation_of)


def read_rows(path: Path):
    """The header and rows of an undamaged log, given its file or its directory."""
    path = newest_log(path) if path.is_dir() else path
    data = path.read_bytes()
    if path.suffix == ".zstd":
        data = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(data), read_across_frames=True).read()
    return [json.loads(line) for line in data.split(b"\n")[:-1]]


_REFERENCE_KEYS = {
    *("sourceEventSeqs", "sourceEventSeq", "messageSeqs", "shadowedSeqs", "headerSeq", "throughSeq"),
    *("surfaceOp", "startSeq", "endSeq", "shadowedRange", "targets"),
}


def remap_references(event, new_seq):
    """Passes every seq that an event mentions, except its own, through `new_seq`. Changes the event."""

    def remap(value):
        if isinstance(value, list):
            return [remap(item) for item in value]
        if isinstance(value, dict):
            return {key: item if key == "imageIndexes" else remap(item) for key, item in value.items()}
        return new_seq(value) if type(value) is int else value

    for holder in (event, event.get("data")):
        if isinstance(holder, dict):
            for key in _REFERENCE_KEYS & holder.keys():
                holder[key] = remap(holder[key])


def renumber(events):
    """After events were added, dropped or moved: makes the seqs count from 0 again, and references follow."""
    moved = {}
    for position, event in enumerate(events):
        if type(event.get("seq")) is int:
            moved.setdefault(event["seq"], position)
    for position, event in enumerate(events):
        remap_references(event, lambda seq: moved.get(seq, seq))
        event["seq"] = position
    return events


def snapshot(folder: Path):
    """Every path below a folder with its bytes, to show that nothing changed."""
    return {path.relative_to(folder): path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}
