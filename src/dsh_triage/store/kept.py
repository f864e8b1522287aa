"""What the plugin keeps of a session that DSH would lose. plugin/host/kept.mjs writes it."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from dsh_triage.schema.values import Object, as_list, as_object

_FORMAT_VERSION = 1
_KEPT = "triage/kept"


def file_name_of(session_id: str) -> str:
    return hashlib.sha256(session_id.encode(errors="replace")).hexdigest()[:32]


def kept_folder(home: Path, session_id: str) -> Path:
    return home / _KEPT / file_name_of(session_id)


def partial_folder(home: Path) -> Path:
    return home / "triage" / "partial"


def partial_path(home: Path, session_id: str) -> Path:
    """Where a reply is kept until DSH has saved it."""
    return partial_folder(home) / f"{file_name_of(session_id)}.jsonl"


def plugin_files(home: Path, session_id: str) -> list[Path]:
    kept = sorted(kept_folder(home, session_id).glob("*"))
    return [path for path in (partial_path(home, session_id), *kept) if path.is_file()]


def kept_lost_turns(home: Path, session_id: str, created_at: int | None, last_turn: int) -> list[Object]:
    """The previews that DSH's checkpoint had beyond this turn, before opening the session overwrote it."""
    if not os.path.isdir(f"{home}/{_KEPT}"):  # Asked of every session in a store.
        return []
    with suppress(OSError, ValueError):
        record = as_object(json.loads((kept_folder(home, session_id) / f"lost-turns-{last_turn}.json").read_bytes()))
        if (record.get("version"), record.get("createdAt")) == (_FORMAT_VERSION, created_at):
            return list(map(as_object, as_list(record.get("lost"))))
    return []
