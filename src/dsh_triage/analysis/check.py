"""Verdicts and findings for a selection of sessions."""

from dataclasses import dataclass

from dsh_triage.analysis.across_files import with_cross_file_findings
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.store_faults import StoreIssue, store_issues
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection


@dataclass(frozen=True, slots=True)
class Checked:
    """One generation of one session."""

    session: Session
    analysis: Analysis


@dataclass(frozen=True, slots=True)
class CheckReport:
    """`entries` are sorted by workspace and directory, highest generation first."""

    root: str
    store_issues: tuple[StoreIssue, ...]
    entries: tuple[Checked, ...]

    @property
    def clean(self) -> bool:
        return not self.store_issues and not any(entry.analysis.issues for entry in self.entries)


def check_selection(
    selection: Selection, *, all_generations: bool = False, use_cache: bool = False, progress: Progress | None = None
) -> CheckReport:
    sessions = sorted(selection.sessions, key=lambda session: (session.workspace, session.name))
    # Older generations are read even if they are not reported: one may have been written to since.
    files = [file for session in sessions for file in session.generations]
    scanned = {analysis.file: analysis for analysis in scan(files, use_cache=use_cache, progress=progress)}
    analyses = with_cross_file_findings(sessions, scanned)
    return CheckReport(
        selection.label,
        tuple(issue for listing in selection.listings.values() for issue in store_issues(listing, analyses)),
        tuple(
            Checked(session, analyses[file])
            for session in sessions
            for file in selection.files(session, all_generations)
        ),
    )
