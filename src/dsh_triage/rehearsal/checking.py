"""A check in which a rehearsal has the last word."""

from dsh_triage.analysis.check import CheckReport, Stores, report_on, with_dsh_verdicts
from dsh_triage.analysis.scan import scan
from dsh_triage.errors import TriageError
from dsh_triage.rehearsal.search import NEEDS_A_HOME, Rehearsal, Say, rehearse
from dsh_triage.rehearsal.session_copy import likeliest_subject
from dsh_triage.setup.look import Setup
from dsh_triage.store.home_files import HomeFiles
from dsh_triage.store.targets import Selection


def check_with_rehearsal(selection: Selection, say: Say, use_cache: bool) -> tuple[CheckReport, Rehearsal]:
    """In the selection's first home."""
    if selection.store is None:
        raise TriageError(NEEDS_A_HOME)
    files = HomeFiles(selection.store.home)
    logs = [file for session in selection.sessions for file in session.generations]
    scanned = {analysis.file: analysis for analysis in scan(logs, use_cache=use_cache)}
    scanned = with_dsh_verdicts(selection, scanned, use_cache)
    analyses = {session: scanned[session.current] for session in Stores(selection).in_first_home(selection.sessions)}
    rehearsal = rehearse(files, likeliest_subject(analyses), say)
    return report_on(selection, scanned, use_cache=use_cache, setup=Setup(files, rehearsal.verdict)), rehearsal
