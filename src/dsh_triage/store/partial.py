"""Where the plugin keeps a reply until DSH has saved it."""

from pathlib import Path

from dsh_triage.store.kept import file_name_of


def partial_path(home: Path, session_id: str) -> Path:
    return home / "triage" / "partial" / f"{file_name_of(session_id)}.jsonl"
