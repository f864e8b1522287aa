"""Decides what an export of several sessions writes, and where."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dsh_triage.analysis.scan import scan
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.reports.export import Form, check_destination, form_for
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection

_SUFFIXES = {Form.MARKDOWN: ".md", Form.JSONL: ".jsonl", Form.HANDOVER: "-handover.md"}


@dataclass(frozen=True, slots=True)
class ExportPlan:
    """With neither a `root` nor `paths`, the one session is printed."""

    form: Form
    sessions: Sequence[Session]
    root: Path | None = None
    """Where a redacted session root goes."""
    paths: Sequence[Path] = ()
    """A file for each session."""
    sub_agents_left_out: int = 0


def plan_export(
    selection: Selection, out: Path | None, form: Form | None, redact: bool, one_target: bool
) -> ExportPlan:
    """Raises TriageError if the sessions do not fit `out`, or if nothing may be written there."""
    sessions = [_asked_for(selection, session) for session in selection.sessions]
    if not sessions:
        raise TriageError(tr("there is no session in {place}", place=selection.label))
    usual = Form.JSONL if redact else Form.MARKDOWN
    if out is None:
        return _first_alone(form or usual, sessions, (), one_target and not selection.listings)
    roots = [selection.store.whole_root] if selection.store else []
    check_destination(out, (file for session in sessions for file in session.generations), roots)
    form = (form if out.is_dir() else form_for(out, form)) or usual
    if redact and form is Form.JSONL and out.suffix.lower() != ".jsonl":
        return ExportPlan(form, sessions, root=out)
    if out.is_dir() or (len(sessions) > 1 and not out.suffix):
        return ExportPlan(form, sessions, paths=_files_in(out, sessions, form))
    return _first_alone(form, sessions, [out], one_target and not selection.listings)


def _asked_for(selection: Selection, session: Session) -> Session:
    """All its generations, unless some were named."""
    named = tuple(file for file in session.generations if file in selection.named_files)
    return replace(session, generations=named or session.generations)


def _first_alone(form: Form, sessions: list[Session], paths: Sequence[Path], is_one_family: bool) -> ExportPlan:
    if len(sessions) > 1 and not is_one_family:
        raise TriageError(
            tr("that is {count} sessions: name one, or give --out a directory", count=f"{len(sessions):,}")
        )
    return ExportPlan(
        form, sessions[:1], paths=paths, sub_agents_left_out=0 if form is Form.HANDOVER else len(sessions) - 1
    )


def _files_in(directory: Path, sessions: list[Session], form: Form) -> list[Path]:
    paths = [directory / (session.name + _SUFFIXES[form]) for session in sessions]
    if len(set(paths)) < len(paths):
        raise TriageError(tr("two of these sessions have the same name; export them one at a time"))
    lone_files = [session.current for session in sessions if not session.current.in_store]
    for path in paths:
        check_destination(path, lone_files)
    return paths


def judged_otherwise(copies: Mapping[LogFile, Path]) -> list[LogFile]:
    """The logs whose copy gets another verdict, or other rule ids."""
    pairs = {file: replace(file, path=path, member=None) for file, path in copies.items()}
    judged = {
        analysis.file: (analysis.verdict, {finding.code for finding in analysis.issues})
        for analysis in scan([*pairs, *pairs.values()])
    }
    return [file for file, copy in pairs.items() if judged[file] != judged[copy]]
