"""The detours of sessions, and their ranking by waste."""

from collections.abc import Sequence
from dataclasses import dataclass

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.detours.signal import Detours
from dsh_triage.settings import Thresholds
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection


@dataclass(frozen=True, slots=True)
class Diagnosis:
    session: Session
    analysis: Analysis

    @property
    def session_id(self) -> str:
        return self.session.id_given(self.analysis.header)

    @property
    def detours(self) -> Detours:
        return self.analysis.detours

    @property
    def error(self) -> str | None:
        """Why nothing can be said about the session."""
        analysis = self.analysis
        if analysis.error or analysis.header or analysis.event_count:
            return analysis.error
        return "it has neither a session header nor events"


def diagnose(
    selection: Selection,
    thresholds: Thresholds | None = None,
    *,
    use_cache: bool = False,
    progress: Progress | None = None,
) -> Sequence[Diagnosis]:
    """A diagnosis of each selected session, the most wasteful first."""
    sessions = {selection.files(session)[0]: session for session in selection.sessions}
    analyses = scan(sessions, thresholds or Thresholds(), use_cache=use_cache, progress=progress)
    found = [Diagnosis(sessions[analysis.file], analysis) for analysis in analyses]
    found.sort(key=lambda diagnosis: str(diagnosis.analysis.file))
    return sorted(found, key=lambda diagnosis: (diagnosis.detours.cost.weight, diagnosis.detours.total), reverse=True)
