"""What a fork and a rewind ask of the log that they start from, and the rows that they add."""

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.verdicts import home_of, judged
from dsh_triage.catalogue import releases
from dsh_triage.changes.relocation import why_immovable
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.schema.values import Object
from dsh_triage.store.listing import Session

STOPPED_BY_USER: Object = {"kind": "aborted", "reason": {"kind": "user"}}
"""Every format has this reason, and nothing offers to resume after it."""


def require_in_store(session: Session) -> None:
    if session.directory is None:
        raise TriageError(tr("{id} is not in a session store. `dsh-triage import` brings it there", id=session.id))


def require_sound(session: Session, analysis: Analysis, before_line: int | None = None) -> None:
    """Of the whole log, or of its rows before that line."""
    if reason := why_immovable(analysis):
        raise TriageError(tr("{id} is left alone: {reason}", id=session.id, reason=reason))
    (analysis,) = judged([analysis], home_of(analysis.file)) if analysis.issues else [analysis]
    issues = [each for each in analysis.issues if before_line is None or (each.line or 0) < before_line]
    if issues or (before_line is None and not analysis.passes):
        if issues and issues[0].kind in releases.KINDS:
            raise TriageError(f"{issues[0].kind.summary} {issues[0].remedy}")
        reason = issues[0].detail if issues else tr("it cannot be judged")
        if issues and issues[0].line:
            damage = tr("{id} is damaged at line {line}: {reason}.", id=session.id, line=issues[0].line, reason=reason)
        else:
            damage = tr("{id} is damaged: {reason}.", id=session.id, reason=reason)
        ways = tr("`dsh-triage repair` may put that right; `dsh-triage fork --handover` works as it is")
        raise TriageError(f"{damage} {ways}")


def require_turn(session: Session, turn: int, turns: int, lowest: int) -> None:
    if not lowest <= turn <= turns:
        raise TriageError(
            trn(
                "there is no turn {turn}: {id} has {count} turn",
                "there is no turn {turn}: {id} has {count} turns",
                turns,
                turn=turn,
                id=session.id,
            )
        )
