"""The sessions in a ZIP: DSH's export, our safe copy, or a home that somebody has zipped."""

import re
from collections import defaultdict
from pathlib import Path, PurePosixPath

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log import limits
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.store.listing import Session
from dsh_triage.store.paths import is_bucket_name

COPY_MARK = "dsh-triage-copy.json"
"""At the top of a safe copy, which is otherwise laid out as a home."""
COPY_VERSION = 1

_HOLDS_NO_SESSION = re.compile(r"^(?:files|media)/|(?:^|/)(?:attachments/v1|triage/(?:backups|quarantine|undone))/")


def is_archive(path: Path) -> bool:
    with open(path, "rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def entry_path(name: str) -> PurePosixPath:
    """Some Windows tools write backslashes."""
    return PurePosixPath(name.replace("\\", "/"))


def entries_in(path: Path) -> dict[PurePosixPath, LogFile]:
    """Its files."""
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise TriageError(tr("{path} is a damaged or incomplete ZIP: {error}", path=path, error=error)) from error
    if len(names) > limits.MAX_ZIP_ENTRIES:
        raise TriageError(
            tr("{path} was not judged: it has more than {count:,} entries", path=path, count=limits.MAX_ZIP_ENTRIES)
        )
    return {entry_path(name): LogFile(path, member=name) for name in names if not name.endswith(("/", "\\"))}


def sessions_in_archive(path: Path) -> list[Session]:
    """One for each folder that has logs. Of a home, only those that DSH would list. Nothing is unpacked."""
    folders: dict[PurePosixPath, list[tuple[LogFile, LogFile]]] = defaultdict(list)
    for entry, file in entries_in(path).items():
        if (named := generation_at(Path(entry.name))) and not _HOLDS_NO_SESSION.search(str(entry)):
            folders[entry.parent].append((named, file))
    depths = {folder: len(folder.parts) for folder in folders if home_above(folder) is not None}
    least = min(depths.values(), default=None)
    sessions = []
    for folder, logs in folders.items():
        if depths.get(folder) == least:
            logs.sort(key=lambda log: (log[0].version, log[0].compressed), reverse=True)
            name = folder.name or path.stem.removeprefix("dsh-session-")
            sessions.append(Session(name, path.name, tuple(file for _, file in logs)))
    if not sessions:
        raise TriageError(tr("{path} holds no session log; a DSH export has session.v4.jsonl at its top", path=path))
    return sessions


def home_above(folder: PurePosixPath) -> PurePosixPath | None:
    """The home in a ZIP that this is a session directory of, if it is one."""
    return folder.parents[2] if is_bucket_name(folder.parent.name) and folder.parts[-3:-2] == ("sessions",) else None
