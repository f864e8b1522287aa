"""DSH's export ZIP."""

import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log import limits
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.store.listing import Session

# Unpacked on Windows, the colon in an image's name becomes some other character.
_IMAGE = re.compile(r"(?:^|/)(?:objects/[0-9a-f]{2}/|media/sha256.?)([0-9a-f]{64})(?:\.[a-z]+)?$")
_FILE = re.compile(r'(?:^|/)files/[0-9a-f]{2}/([0-9a-f]{64})/([^/<>:"|?*\x00-\x1f]*[^/<>:"|?*\x00-\x1f. ])$')


class Attachment(NamedTuple):
    """`place` is where it belongs in a home."""

    file: LogFile
    digest: str
    place: str


def is_archive(path: Path) -> bool:
    with open(path, "rb") as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def attachments_beside(source: Path) -> list[Attachment]:
    """Those in a home, in an export ZIP, or in the folder that one was unpacked to."""
    if source.is_file() and is_archive(source):
        files = {name.replace("\\", "/"): LogFile(source, member=name) for name in _names_in(source)}
    else:
        top = source if source.is_dir() else source.parent
        patterns = ("attachments/v1/objects/*/*", "attachments/v1/files/*/*/*", "media/*", "files/*/*/*")
        files = {path.as_posix(): LogFile(path) for pattern in patterns for path in top.glob(pattern)}
    found = []
    for name, file in files.items():
        if match := _FILE.search(name):
            found.append(Attachment(file, match[1], f"attachments/v1/files/{match[1][:2]}/{match[1]}/{match[2]}"))
        elif match := _IMAGE.search(name):
            found.append(Attachment(file, match[1], f"attachments/v1/objects/{match[1][:2]}/{match[1]}"))
    return found


def _names_in(path: Path) -> list[str]:
    import zipfile

    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
        raise TriageError(tr("{path} is a damaged or incomplete ZIP: {error}", path=path, error=error)) from error
    if len(names) > limits.MAX_ZIP_ENTRIES:
        raise TriageError(
            tr(
                "{path} was not judged: it has more than {max_zip_entries:,} entries",
                path=path,
                max_zip_entries=limits.MAX_ZIP_ENTRIES,
            )
        )
    return list(dict.fromkeys(names))


def sessions_in_archive(path: Path) -> list[Session]:
    """The exported session and its descendants. Nothing is unpacked to disk."""
    sessions = []
    for name in _names_in(path):
        entry = PurePosixPath(name.replace("\\", "/"))
        if generation_at(Path(entry.name)) and entry.parts[0] not in ("files", "media"):
            title = entry.parent.name or path.stem.removeprefix("dsh-session-")
            sessions.append(Session(title, path.name, (LogFile(path, member=name),)))
    if not sessions:
        raise TriageError(tr("{path} holds no session log; a DSH export has session.v4.jsonl at its top", path=path))
    return sessions
