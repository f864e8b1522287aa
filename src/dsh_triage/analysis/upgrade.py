"""Which release a home's logs must suit, also where there is no DSH to ask."""

from dataclasses import replace
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.verdicts import release_of_dsh
from dsh_triage.catalogue.storage import FRAMING_KINDS, STORE_KINDS
from dsh_triage.log.source import LogFile
from dsh_triage.schema.formats import DSH_RELEASE, V3, V4, format_of
from dsh_triage.schema.releases import is_before
from dsh_triage.store.listing import list_sessions

_STOPS_EVERY_RELEASE = frozenset(
    {kind.id for kind in (*FRAMING_KINDS, *STORE_KINDS)} - {"invalid-header", "retired-header-field"} | {"old-envelope"}
)


def shows_upgrade(root: Path) -> bool:
    """Whether a DSH of the current format has written here."""
    return any(not format_of(each.current.version or 0).is_converted for each in list_sessions(root).sessions)


def release_reading(file: LogFile, home: Path) -> str:
    """The user's release. With no DSH to be found, the earliest that may be in use for this generation."""
    if release := release_of_dsh(home):
        return release
    form = format_of(file.version or 0)
    return (
        form.first_release if form.is_converted and not shows_upgrade(file.path.absolute().parents[2]) else DSH_RELEASE
    )


def stops_every_release(analysis: Analysis) -> bool:
    """Whether the DSH that wrote this old log is sure to refuse it too, or to drop rows. It checked much less."""
    codes = {issue.code for issue in analysis.issues}
    return bool(codes & _STOPS_EVERY_RELEASE) or (analysis.version == V3.version and "unknown-event-type" in codes)


def with_conflicts_put_off(analysis: Analysis, home: Path | None, use_cache: bool) -> Analysis:
    """A parent and its sub-agents have to agree only once DSH converts their logs."""
    conflicts = tuple(issue for issue in analysis.issues if issue.code == "catalog-conflict")
    if not conflicts or not is_before(release_of_dsh(home, use_cache=use_cache) or DSH_RELEASE, V4.first_release):
        return analysis
    issues = tuple(issue for issue in analysis.issues if issue not in conflicts)
    return replace(analysis, issues=issues, overruled=analysis.overruled + conflicts)
