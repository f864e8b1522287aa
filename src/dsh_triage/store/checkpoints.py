"""DSH's checkpoints: state folded from a log up to some seq, from which the web UI's list also takes its titles."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.schema.values import Object, as_object, parse_json

_FOLDER = "storages/session_projcache/sessions"
_ID = "[A-Za-z0-9_-]+"
_CHECKPOINT = re.compile(rf"{_FOLDER}/({_ID})\.json")
_WITH_COPIES = re.compile(rf"({_ID})\.json(?:\.bak\..*)?")


@cache
def checkpoint_folder(home: Path) -> Path:
    return home / _FOLDER


def checkpoint_path(home: Path, session_id: str) -> Path | None:
    """None for an id that DSH keeps no checkpoint of."""
    return checkpoint_folder(home) / f"{session_id}.json" if re.fullmatch(_ID, session_id) else None


def session_of_checkpoint(path_in_home: str) -> str | None:
    match = _CHECKPOINT.fullmatch(path_in_home)
    return match[1] if match else None


def checkpoints_in(home: Path) -> dict[str, list[Path]]:
    """By session id, with the copies that DSH has put aside as unreadable."""
    found = defaultdict(list)
    for path in sorted(checkpoint_folder(home).glob("*.json*")):
        if session_id := owner_of_checkpoint(path.name):
            found[session_id].append(path)
    return found


def owner_of_checkpoint(file_name: str) -> str | None:
    match = _WITH_COPIES.fullmatch(file_name)
    return match[1] if match else None


def single_file_path(home: Path) -> Path:
    """Where earlier releases kept all checkpoints."""
    return home / "storages" / "session_projcache.json"


def single_file_counts(home: Path) -> bool:
    """DSH fills the folder from that file whenever the folder has no checkpoint."""
    return single_file_path(home).is_file() and not any(checkpoint_folder(home).glob("*.json"))


def read_checkpoints(path: Path | LogFile) -> Object:
    """One session's file, or the single file. Raises TriageError, naming it, if it is no JSON object."""
    try:
        document = as_object(parse_json(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise TriageError(tr("{path} cannot be read: it is not JSON ({error})", path=path, error=error)) from None
    if not document:
        raise TriageError(tr("{path} cannot be read: it holds no checkpoint", path=path))
    return document
