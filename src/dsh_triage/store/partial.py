"""Where the plugin keeps a reply until DSH has saved it."""

from pathlib import Path

from dsh_triage.store.kept import file_name_of, kept_folder


def partial_path(home: Path, session_id: str) -> Path:
    return home / "triage" / "partial" / f"{file_name_of(session_id)}.jsonl"


def plugin_files(home: Path, session_id: str) -> list[Path]:
    """All that the plugin keeps of a session."""
    return list(
        filter(Path.is_file, (partial_path(home, session_id), *sorted(kept_folder(home, session_id).glob("*"))))
    )
