"""The files and directories that stop DSH from listing a whole root."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.analysis.unchanged import while_unchanged
from dsh_triage.language import tr
from dsh_triage.log.reader import header_of
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.rules.placement import misplacement
from dsh_triage.schema.values import describe
from dsh_triage.store.listing import Listing, Session

_HEADER_FAULTS = ("retired-header-field", "version-mismatch", "path-mismatch")


def stops_listing(problem: Problem) -> bool:
    """What we cannot read, DSH may: it can run as another user."""
    return problem.is_shared and problem.code != "unreadable"


def store_problems(listing: Listing, analyses: Mapping[LogFile, Analysis], packed: bool | None = None) -> list[Problem]:
    """The faults of a root or a bucket. Sessions without an analysis yet are judged by their names alone.

    `packed` says whether its logs should be zstd, where that is better known than by counting them.
    """
    issues = [
        Problem("unreadable", tr("cannot be read: {reason}", reason=reason), path=path)
        for path, reason in listing.unreadable
    ]
    stray = tr("a log lies directly in a workspace's folder")
    issues += [Problem("flat-layout", stray, path=path) for path in listing.strays]
    issues += _odd_encodings(listing.sessions, is_mostly_packed(listing.sessions) if packed is None else packed)
    namesakes: dict[str, list[Session]] = defaultdict(list)
    blamed = set()
    for session in listing.sessions:
        namesakes[session.name].append(session)
        if (analysis := analyses.get(session.current)) and (issue := _header_fault(analysis)):
            issues.append(issue)
            blamed.add(session)
    for copies in (copies for copies in namesakes.values() if len(copies) > 1):
        first, *others = sorted(copies, key=lambda copy: copy in blamed)
        detail = tr("the session {id} is also in {workspace}", id=describe(first.id), workspace=first.workspace)
        issues += [Problem("duplicate-session-id", detail, path=other.current.path.parent) for other in others]
    return issues


def suspects_in(listing: Listing) -> dict[LogFile, Analysis]:
    """The analyses that `store_problems` needs of a root that was not scanned: those of logs with a suspect header."""
    suspects = [session.current for session in listing.sessions if _has_suspect_header(session.current)]
    return {file: while_unchanged(file.path, analyse, file) for file in suspects}


def _has_suspect_header(file: LogFile) -> bool:
    header = while_unchanged(file.path, header_of, file)
    return header is not None and (
        not header.valid or header.version != file.version or bool(misplacement(file, header))
    )


def _odd_encodings(sessions: list[Session], packed: bool) -> Iterator[Problem]:
    files = [file for session in sessions for file in session.generations]
    if packed:
        detail = tr("this log is plain text, and DSH expects compressed (zstd) logs here")
    else:
        detail = tr("this log is compressed (zstd), and DSH expects plain logs here")
    return (Problem("encoding-mismatch", detail, path=file.path) for file in files if file.compressed != packed)


def is_mostly_packed(sessions: Sequence[Session]) -> bool:
    """In a tie it is, zstd being DSH's default."""
    files = [file for session in sessions for file in session.generations]
    return 2 * sum(bool(file.compressed) for file in files) >= len(files)


def _header_fault(analysis: Analysis) -> Problem | None:
    found = {finding.code: finding for finding in analysis.issues if finding.line == 1}
    # Listing passes over a header that it cannot even parse.
    if found.keys() & {"zstd-header-frame", "zstd-structure", "missing-header"}:
        return None
    for code in _HEADER_FAULTS:
        if code in found:
            path = analysis.file.path
            return Problem(code, found[code].detail, path=path.parent if code == "path-mismatch" else path)
    return None
