"""Rules that need more than one file. They run after the scan and are never cached."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.analysis.unchanged import while_unchanged
from dsh_triage.language import tr
from dsh_triage.log.findings import Verdict
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.schema.values import as_string, describe
from dsh_triage.store.listing import Session, session_in
from dsh_triage.store.paths import session_dir_name


def with_cross_file_problems(
    sessions: Iterable[Session], analyses: Mapping[LogFile, Analysis]
) -> dict[LogFile, Analysis]:
    """The analyses, with what each file's neighbours show about it. Files without an analysis are passed over."""
    selected = list(sessions)
    sessions = [session for session in selected if session.current in analyses]
    amended = dict(analyses)
    children = {
        (analysis.header.parent_session, analysis.header.id): analysis
        for analysis in (*(analyses[session.current] for session in sessions), *_unselected(selected, analyses))
        if analysis.header and analysis.header.valid and analysis.header.is_subagent and analysis.file.in_store
    }
    for session in sessions:
        current = analyses[session.current]
        if len(session.generations) == 1 and not current.facts.catalog:
            continue
        older = [analyses[file] for file in session.generations[1:] if file in analyses]
        issues, warnings = tuple(_catalog_conflicts(current, children)), tuple(_stale(current, older))
        if len({file.compressed for file in session.generations}) > 1:
            detail = tr("the session's directory holds both plain and zstd generations")
            issues += (Problem("encoding-mismatch", detail),)
            current = replace(current, verdict=Verdict.REFUSED)
        if issues or warnings:
            # Some callers bring analyses that have been through here.
            all_issues, tolerated = dict.fromkeys(current.issues + issues), dict.fromkeys(current.tolerated + warnings)
            amended[session.current] = replace(current, issues=tuple(all_issues), tolerated=tuple(tolerated))
    return amended


def _unselected(sessions: list[Session], analyses: Mapping[LogFile, Analysis]) -> Iterator[Analysis]:
    """The sub-agents that an old log lists and that were not asked about. DSH reads them to open it."""
    names = {session.name for session in sessions}
    for session in sessions:
        if session.directory and (analysis := analyses.get(session.current)):
            for entry in analysis.facts.catalog:
                name = session_dir_name(as_string(entry.data.get("childId")))
                if name not in names and (child := session_in(session.directory.parent / name)):
                    yield while_unchanged(child.current.path, analyse, child.current)


def _catalog_conflicts(
    parent: Analysis, children: Mapping[tuple[str | None, str | None], Analysis]
) -> Iterator[Problem]:
    """The verdict stays, since it is about the log alone in a root."""
    for entry in parent.facts.catalog:
        from dsh_triage.log.old.catalog import catalog_conflict

        child = children.get((parent.header.id if parent.header else None, as_string(entry.data.get("childId"))))
        if child and child.header and child.header.created_at is not None:
            descriptors = [] if child.verdict is Verdict.REFUSED else list(child.facts.descriptors)
            if problem := catalog_conflict(entry.data, child.header.created_at, descriptors):
                detail = tr(
                    "DSH refuses this log while the sub-agent {id} is there: {problem}",
                    id=describe(child.header.id),
                    problem=problem,
                )
                yield Problem("catalog-conflict", detail, entry.seq, entry.line, "subagent/catalog")


def _stale(current: Analysis, older: list[Analysis]) -> Iterator[Problem]:
    """Goes by the events' own times, since copying a store changes the times of its files."""
    if not current.judged or current.is_newer_format:
        return
    for analysis in older:
        last = analysis.facts.last_time
        if last is None or analysis.version == current.version or analysis.header is None:
            continue
        if last in (*current.facts.reopened_after, current.facts.last_time):
            continue
        if not while_unchanged(current.file.path, _has_time, current.file, last):
            detail = tr(
                "{file} was written to after this generation was made from it; DSH does not show what was added there",
                file=analysis.file.path.name,
            )
            yield Problem("stale-generation", detail)


def _has_time(file: LogFile, time: int) -> bool:
    from dsh_triage.log.view import read_events  # An answer from the cache comes sooner without it.

    try:
        with open_log(file) as log:
            return any(event.time == time for event in read_events(log))
    except OSError:
        return True
