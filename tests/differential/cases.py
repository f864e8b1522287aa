"""One case: a healthy log in some format, a few random edits, and the bytes that result."""

import json
import random
import re
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.demo.downgrade import downgrade
from tests.differential.aimed_edits import aimed_value
from tests.differential.byte_edits import FILE_EDITS, LINE_EDITS, lose_tail, store
from tests.differential.invented import invent
from tests.differential.old_forms import unpack, use_early_forms
from tests.differential.row_edits import ROW_EDITS, inflate
from tests.differential.value_edits import LITERAL, VALUE_EDITS
from tests.harness.logs import log_path, read_rows, renumber

VERSIONS = (0, 1, 2, 3, 4)
_POOLS = (ROW_EDITS, [aimed_value], VALUE_EDITS, LINE_EDITS, FILE_EDITS)
_POOL_WEIGHTS = (6, 3, 9, 2, 2)
_LITERALS = re.compile(f'"{LITERAL}([^"]*)"'.encode())


@dataclass(frozen=True)
class Case:
    name: str
    version: int
    edits: tuple[str, ...]
    path: Path
    """Relative to a session root."""
    data: bytes

    def write(self, root: Path):
        file = root / self.path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(self.data)
        return file


def load_samples(logs):
    """The rows of healthy logs, less most tool definitions, which are the bulk of a short log."""
    samples = [read_rows(log) for log in logs]
    for row in (row for rows in samples for row in rows):
        if row["type"] == "request/header":
            del row["data"]["header"].get("tools", [])[2:]
    return samples


def healthy_rows(rng, samples, version):
    fitting = [rows for rows in samples if rows[0]["version"] in (4, version)]
    rows = deepcopy(rng.choice(fitting)) if fitting and rng.random() < 0.3 else invent(rng, version)
    if rows[0]["version"] != version:
        rows = downgrade(rows, version)
    if version < 2 and rng.random() < 0.4:
        use_early_forms(rng, rows)
    return rows


def make_case(seed, number, samples, versions=VERSIONS, *, edited=True):
    rng = random.Random(f"{seed}/{number}")
    version, compressed = rng.choice(versions), rng.random() < 0.6
    rows = healthy_rows(rng, samples, version)
    path = log_path(Path(), rows[0], compressed=compressed)
    count = rng.choice([1, 1, 1, 1, 2, 2, 3]) if edited else 0
    edits = [rng.choice(pool) for pool in rng.choices(_POOLS, _POOL_WEIGHTS, k=count)]
    if edited and rng.random() < 0.15:  # Without a later turn/end, DSH treats many faults differently.
        del rows[rng.randint(1, len(rows)) :]

    if edited and rng.random() < 0.1:
        edits.append(lose_tail)
    if inflate in edits:
        edits.append(rng.choice(FILE_EDITS))

    def chosen(pool):
        return [edit for edit in edits if edit in pool]

    for edit in chosen(ROW_EDITS):
        events = [event for row in rows[1:] for event in unpack(row)]
        edit(rng, rows[0], events)
        rows[1:] = renumber(events) if rng.random() < 0.8 else events
    for edit in chosen([aimed_value, *VALUE_EDITS]):
        edit(rng, rows)
    lines = [_LITERALS.sub(rb"\1", json.dumps(row, separators=(",", ":")).encode()) for row in rows]
    for edit in chosen(LINE_EDITS):
        edit(rng, lines)
    pieces = store(rng, lines, compressed)
    for edit in chosen(FILE_EDITS):
        edit(rng, pieces)
    return Case(f"{seed}-{number}", version, tuple(edit.__name__ for edit in edits), path, b"".join(pieces))
