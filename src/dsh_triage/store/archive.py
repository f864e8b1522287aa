"""DSH's export ZIP."""

from pathlib import Path, PurePosixPath

from dsh_triage.errors import TriageError
from dsh_triage.log import limits
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.store.listing import Session


def is_archive(path: Path) -> bool:
    with open(path, "rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def sessions_in_archive(path: Path) -> list[Session]:
    """The exported session and its descendants. Nothing is unpacked to disk."""
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise TriageError(f"{path} is a damaged or incomplete ZIP: {error}") from error
    if len(names) > limits.MAX_ZIP_ENTRIES:
        raise TriageError(f"{path} was not judged: it has more than {limits.MAX_ZIP_ENTRIES:,} entries")
    sessions = []
    for name in dict.fromkeys(names):
        entry = PurePosixPath(name.replace("\\", "/"))
        if generation_at(Path(entry.name)) and entry.parts[0] not in ("files", "media"):
            title = entry.parent.name or path.stem.removeprefix("dsh-session-")
            sessions.append(Session(title, path.name, (LogFile(path, member=name),)))
    if not sessions:
        raise TriageError(f"{path} holds no session log; a DSH export has session.v4.jsonl at its top")
    return sessions
