"""The files and directories that stop DSH from listing a whole root."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.log.source import LogFile
from dsh_triage.schema.values import describe
from dsh_triage.store.listing import Listing, Session
from dsh_triage.text import plural

_HEADER_FAULTS = ("retired-header-field", "version-mismatch", "path-mismatch")


@dataclass(frozen=True, slots=True)
class StoreIssue:
    """`code` is a rule id, and `path` the one file or directory to blame."""

    code: str
    path: Path
    detail: str


def store_issues(listing: Listing, analyses: Mapping[LogFile, Analysis]) -> list[StoreIssue]:
    """The faults of a root or a bucket. Sessions without an analysis yet are judged by their names alone."""
    issues = [StoreIssue("unreadable", path, f"cannot be read: {reason}") for path, reason in listing.unreadable]
    issues += [StoreIssue("flat-layout", path, "a log lies directly in the bucket") for path in listing.strays]
    issues += _odd_encodings(listing.sessions)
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


def is_mostly_packed(sessions: list[Session]) -> bool:
    """Whether zstd is the root's encoding. In a tie it is, being DSH's default."""
    files = [file for session in sessions for file in session.generations]
    return 2 * sum(bool(file.compressed) for file in files) >= len(files)


def _odd_encodings(sessions: list[Session]) -> Iterator[StoreIssue]:
    files = [file for session in sessions for file in session.generations]
    packed = sum(bool(file.compressed) for file in files)
    mostly_packed = is_mostly_packed(sessions)
    odd, usual = ("plain", "zstd") if mostly_packed else ("zstd", "plain")
    others = plural(packed if mostly_packed else len(files) - packed, f"{usual} log")
    for file in files:
        if file.compressed != mostly_packed:
            yield StoreIssue("encoding-mismatch", file.path, f"a {odd} log in a root that has {others}")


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
