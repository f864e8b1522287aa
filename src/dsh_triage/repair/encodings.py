"""Plain and zstd logs in one root, which make DSH refuse every session in it."""

from collections.abc import Callable
from itertools import groupby, zip_longest

from dsh_triage.changes.logs import lines_of, stored_lines
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.reader import Log
from dsh_triage.log.source import LogFile, generation_name
from dsh_triage.log.writer import encode_log
from dsh_triage.store.listing import Session


def stored_as(file: LogFile, compressed: bool, version: int | None = None) -> LogFile:
    """The generation beside this one that has that encoding, and that version."""
    version = file.version or 0 if version is None else version
    return LogFile(
        file.path.with_name(generation_name(version, compressed)), version, compressed, accepted=file.accepted
    )


def recoded(log: Log, compressed: bool, header: bytes | None = None) -> bytes:
    return b"".join(encode_log(lines_of(log, header), compressed))


def fullest_copies(session: Session, is_repair_of: Callable[[LogFile, LogFile], bool]) -> list[LogFile]:
    """One file for each version. Of a plain and a zstd twin, it is the one that has all the lines of the other."""
    return [_fullest(list(twins), is_repair_of) for _, twins in groupby(session.generations, lambda file: file.version)]


def _fullest(twins: list[LogFile], is_repair_of: Callable[[LogFile, LogFile], bool]) -> LogFile:
    if len(twins) == 1:
        return twins[0]
    for one, other in zip_longest(*map(stored_lines, twins)):
        if one is None or other is None:
            return twins[one is None]
        if one.rstrip() != other.rstrip():
            for made, source in (twins, twins[::-1]):
                if is_repair_of(made, source):
                    return made
            one, other = (file.path.name for file in twins)
            raise TriageError(
                tr(
                    "{one} and {other} differ, and only you can tell which is right. Quarantine the other by its path",
                    one=one,
                    other=other,
                )
            )
    return twins[0]
