"""The files and directories that stop DSH from listing a whole root."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.analysis.unchanged import while_unchanged
from dsh_triage.log.reader import header_of
from dsh_triage.log.source import LogFile
from dsh_triage.rules.placement import misplacement
from dsh_triage.schema.values import describe
from dsh_triage.store.listing import Listing, Session
from dsh_triage.text import plural

_HEADER_FAULTS = ("retired-header-field", "version-mismatch", "path-mismatch")


@dataclass(frozen=True, slots=True)
class StoreIssue:
    """`code` is the id of a rule or a blocker, and `path` the one file or directory to blame."""

    code: str
    path: Path
    detail: str

    @property
    def stops_listing(self) -> bool:
        """What we cannot read, DSH may: it can run as another user."""
        return self.code != "unreadable"


def store_issues(
    listing: Listing, analyses: Mapping[LogFile, Analysis], packed: bool | None = None
) -> list[StoreIssue]:
    """The faults of a root or a bucket. Sessions without an analysis yet are judged by their names alone.

    `packed` says whether its logs should be zstd, where that is better known than by counting them.
    """
    issues = [StoreIssue("unreadable", path, f"cannot be read: {reason}") for path, reason in listing.unreadable]
    issues += [StoreIssue("flat-layout", path, "a log lies directly in the bucket") for path in listing.strays]
    issues += _odd_encodings(listing.sessions, is_mostly_packed(listing.sessions) if packed is None else packed)
    namesakes: dict[str, list[Session]] = defaultdict(list)
    blamed = set()
    for session in listing.sessions:
        namesakes[session.name].append(session)
        if (analysis := analyses.get(session.current)) and (issue := _header_fault(analysis)):
            issues.append(issue)
            blamed.add(session)
    for first, *others in (sorted(copies, key=lambda copy: copy in blamed) for copies in namesakes.values()):
        detail = f"the session {describe(first.id)} is also in {first.workspace}"
        issues += [StoreIssue("duplicate-session-id", other.current.path.parent, detail) for other in others]
    return issues


def suspects_in(listing: Listing) -> dict[LogFile, Analysis]:
    """The analyses that `store_issues` needs of a root that was not scanned: those of logs with a suspect header."""
    suspects = [session.current for session in listing.sessions if _has_suspect_header(session.current)]
    return {file: while_unchanged(file.path, analyse, file) for file in suspects}


def _has_suspect_header(file: LogFile) -> bool:
    header = while_unchanged(file.path, header_of, file)
    return header is not None and (
        not header.valid or header.version != file.version or bool(misplacement(file, header))
    )


def _odd_encodings(sessions: list[Session], packed: bool) -> Iterator[StoreIssue]:
    files = [file for session in sessions for file in session.generations]
    odd, usual = ("plain", "zstd") if packed else ("zstd", "plain")
    others = plural(sum(file.compressed == packed for file in files), f"{usual} log")
    for file in files:
        if file.compressed != packed:
            yield StoreIssue("encoding-mismatch", file.path, f"a {odd} log in a root that has {others}")


def is_mostly_packed(sessions: Sequence[Session]) -> bool:
    """In a tie it is, zstd being DSH's default."""
    files = [file for session in sessions for file in session.generations]
    return 2 * sum(bool(file.compressed) for file in files) >= len(files)


def _header_fault(analysis: Analysis) -> StoreIssue | None:
    found = {finding.code: finding for finding in analysis.issues if finding.line == 1}
    # Listing passes over a header that it cannot even parse.
    if found.keys() & {"zstd-header-frame", "zstd-structure", "missing-header"}:
        return None
    for code in _HEADER_FAULTS:
        if code in found:
            path = analysis.file.path
            return StoreIssue(code, path.parent if code == "path-mismatch" else path, found[code].detail)
    return None
