"""The attachments that imported logs need."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from dsh_triage.changes.actions import Write
from dsh_triage.changes.import_source import Source, is_plain_name
from dsh_triage.changes.relocation import stored_chunks
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile
from dsh_triage.schema.values import Object, as_object, as_string
from dsh_triage.store.attachments import file_folder, image_path
from dsh_triage.system import durable

_ATTACHMENT_ID = re.compile(rb'"attachmentId": ?"sha256:([0-9a-f]{64})"')


def attachments_for(home: Path, source: Source, logs: Iterable[LogFile]) -> tuple[list[Write], set[Path]]:
    """The writes for those that the home lacks, and the places that stay empty since the source lacks them too."""
    needed = _places_named_in(home, logs)
    stored = source.attachments() if needed else {}
    writes, missing = [], set()
    for digest, places in needed.items():
        if lacking := sorted(place for place in places if not os.path.lexists(place)):
            if whole := next((file for file in stored.get(digest, ()) if _digest_of(file) == digest), None):
                writes += [Write(place, partial(stored_chunks, whole)) for place in lacking]
            else:
                missing.update(lacking)
    return writes, missing


def _places_named_in(home: Path, logs: Iterable[LogFile]) -> dict[str, set[Path]]:
    """By hash. DSH looks for a file under the name that the log gives it, whatever a ZIP has made of that name."""
    places: dict[str, set[Path]] = defaultdict(set)
    for file in logs:
        with open_log(file) as log:
            for row in (row for row in log.rows() if b'"attachmentId"' in row.raw):
                files = list(_attached_files(row.value))
                for digest in (found.decode() for found in _ATTACHMENT_ID.findall(row.raw)):
                    names = [
                        as_string(each.get("name")) for each in files if each.get("attachmentId") == f"sha256:{digest}"
                    ]
                    if not names:
                        places[digest].add(image_path(home, digest))
                    places[digest].update(
                        file_folder(home, digest) / (name if is_plain_name(name) else digest) for name in names
                    )
    return places


def _attached_files(value: Any) -> Iterator[Object]:
    pending = [value]
    while pending:
        part = pending.pop()
        if type(part) is dict and part.get("type") == "file":
            yield as_object(part.get("attachment"))
        elif type(part) in (dict, list):
            pending += part.values() if type(part) is dict else part


def _digest_of(file: LogFile) -> str:
    try:
        return durable.digest(stored_chunks(file))
    except OSError as error:
        raise TriageError(tr("{path} cannot be read: {reason}", path=file, reason=error)) from error
