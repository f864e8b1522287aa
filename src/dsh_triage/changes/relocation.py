"""The logs of one session, made fit for another working directory or another root."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.changes.actions import Write
from dsh_triage.changes.logs import must_pass, stored_lines
from dsh_triage.language import tr
from dsh_triage.log.appendix import Appendix, NewEvent
from dsh_triage.log.header import Header
from dsh_triage.log.reader import header_of, open_log
from dsh_triage.log.reheading import end_of_header, with_header
from dsh_triage.log.source import LogFile, generation_name
from dsh_triage.log.writer import encode_log, encode_row
from dsh_triage.problem import Problem
from dsh_triage.schema.formats import format_of
from dsh_triage.store.database import OUT_OF_REACH
from dsh_triage.store.folders import below, joined
from dsh_triage.store.listing import is_in_database

_CHUNK_BYTES = 2**20
_REPAIRED_ON_THE_WAY = ("path-mismatch", "zstd-header-frame")


@dataclass(frozen=True, slots=True)
class Relocation:
    """One session of a move or an import. `directory` is where it lies afterwards."""

    id: str
    title: str | None
    old_cwd: str | None
    cwd: str | None
    directory: Path
    is_subagent: bool
    needs_repair: bool
    remarks: tuple[str, ...] = ()
    is_hidden: bool = False
    """It belongs in no workspace, as a sub-agent or a side session."""
    obstacles: tuple[Problem, ...] = ()
    """What will keep an imported session from going on, apart from damage to its log and a missing folder."""
    notes: tuple[str, ...] = ()
    """What could not be judged about that."""


def why_immovable(analysis: Analysis) -> str:
    header = analysis.header
    if analysis.error:
        return tr("{file} cannot be read: {error}", file=analysis.file, error=analysis.error)
    if analysis.file.in_store and is_in_database(analysis.file.path.parent):
        return OUT_OF_REACH
    if analysis.is_newer_format:
        return tr("format v{version} is newer than this dsh-triage knows", version=analysis.version)
    if not is_valid(header):
        return tr("its header is damaged, so it has to be repaired first")
    return ""


def is_valid(header: Header | None) -> bool:
    return bool(header and header.valid and header.id and format_of(header.version or 0).is_known)


def needs_repair(analysis: Analysis) -> bool:
    """Of a plain log whose header could be read, `missing-header` means a BOM, which is not written again."""
    repaired = _REPAIRED_ON_THE_WAY if analysis.compressed else (*_REPAIRED_ON_THE_WAY, "missing-header")
    return any(issue.code not in repaired for issue in analysis.issues)


def change_of_directory(analysis: Analysis, cwd: str) -> list[bytes]:
    """A session that has changed its working directory would go on there. This row brings it along."""
    current, old = analysis.ending.changed_directory, analysis.header and analysis.header.cwd
    if current is None or needs_repair(analysis):
        return []
    parts = below(current, cwd) or (below(current, old) if old else None) or ()
    wanted = joined(cwd, parts) if Path(joined(cwd, parts)).is_dir() else cwd
    if wanted == current:
        return []
    added = Appendix(analysis.event_count, analysis.facts.last_time)
    added.add(NewEvent(analysis.ending.moved_by, {"cwd": wanted}))
    return added.lines


def relocated(source: LogFile, target: LogFile, cwd: str | None, added: list[bytes], like: Path | None = None) -> Write:
    """Only the header changes, and `added` rows follow. Raises TriageError if damage would be lost on the way."""
    with open_log(source) as log:
        has_bom = log.header_row.has_bom
        header = encode_row({**log.header_row.value, "cwd": cwd} if cwd is not None else log.header_row.value)
        is_packed = log.compressed
    start = header_end(source, is_packed) if is_packed == target.compressed and not (added or has_bom) else None
    if start is not None:
        return Write(target.path, partial(_with_header, source, header, is_packed, start), like)
    for _ in stored_lines(source, header):
        pass
    content = partial(_recoded, source, header, added, bool(target.compressed))
    return Write(target.path, content, like, partial(must_pass, target) if added else None)


def generation_in(directory: Path, source: LogFile, compressed: bool) -> LogFile:
    """Named by its header, since a name that disagrees with that stops DSH from listing the root."""
    header = header_of(source)
    version = (header and header.version) or 0
    return LogFile(directory / generation_name(version, compressed), version, compressed)


def stored_chunks(source: LogFile, start: int = 0, stop: int = sys.maxsize) -> Iterator[bytes]:
    with source.open() as (stream, _):
        stream.seek(start)
        while chunk := stream.read(min(_CHUNK_BYTES, stop - stream.tell())):
            yield chunk


def header_end(source: LogFile, is_packed: bool) -> int | None:
    with source.open() as (stream, _):
        return end_of_header(stream, is_packed)


def _with_header(source: LogFile, header: bytes, is_packed: bool, start: int) -> Iterator[bytes]:
    with source.open() as (stream, _):
        yield from with_header(stream, header, is_packed, start)


def _recoded(source: LogFile, header: bytes, added: list[bytes], compressed: bool) -> Iterator[bytes]:
    return encode_log(chain(stored_lines(source, header), added), compressed)
