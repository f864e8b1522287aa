"""Plans the repair of a session, and carries a plan out. Planning writes nothing."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.analysis.store_faults import is_mostly_packed
from dsh_triage.changes.writes import Action, Move, Seen, SetAside, Write, carry_out, look_at
from dsh_triage.errors import TriageError
from dsh_triage.log.findings import Finding
from dsh_triage.log.source import LogFile
from dsh_triage.repair.encodings import fullest_copies, recoded, stored_as
from dsh_triage.repair.mending.account import Applied, Loss
from dsh_triage.repair.mending.draft import Repair
from dsh_triage.repair.mending.engine import mend
from dsh_triage.schema.event_types import NEWER_RELEASE_TYPES
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.store.home import Store, store_at
from dsh_triage.store.listing import Session, list_sessions, session_in
from dsh_triage.store.targets import Selection

MISPLACED = Repair("misplaced-session", "The session is moved to where its header says that it belongs.")
ENCODING = Repair("mixed-encodings", "The log is stored in the encoding that the rest of the root has.")
RENAME = Repair("misnamed-generation", "The log is given the name of the format that it is in.")

MAX_STORED_BYTES = 2**30


class Outcome(StrEnum):
    SOUND = "sound"
    READY = "ready"
    NEEDS_LOSS = "needs-allow-loss"
    LEFT = "left"


@dataclass(frozen=True, slots=True)
class Plan:
    """What a repair would do to one session. If it is `LEFT`, `reason` says why and `left` what is still wrong.

    `directory` is where the session lies afterwards.
    """

    session: Session
    file: LogFile
    outcome: Outcome
    store: Store | None = None
    directory: Path | None = None
    repairs: tuple[Applied, ...] = ()
    loss: Loss = field(default_factory=Loss)
    reason: str = ""
    left: tuple[Finding, ...] = ()
    offers_quarantine: bool = False
    seen: Seen | None = None
    actions: tuple[Action, ...] = field(default=(), repr=False)


def plan_repair(
    store: Store | None,
    session: Session,
    allow_loss: bool = False,
    *,
    file: LogFile | None = None,
    compressed: bool | None = None,
    progress: Progress | None = None,
) -> Plan:
    """`file` is the generation to mend, by default the current one. `compressed` is the root's encoding, if known."""
    plan = Plan(session, file or session.current, Outcome.LEFT, store, session.directory)
    if store is None or session.directory is None:
        reason = "it is not in a session store. Put it in one, as <root>/<bucket>/<id>/session[.vN].jsonl[.zstd]"
        return (
            replace(plan, reason=reason) if _wants_mending(analyse(plan.file)) else replace(plan, outcome=Outcome.SOUND)
        )
    try:
        directory = Path(os.path.abspath(session.directory))
        seen, fresh = look_at(directory), session_in(directory)
        if fresh is None:
            return replace(plan, reason="it is no longer there")
        if compressed is None:
            compressed = is_mostly_packed(list_sessions(store.whole_root).sessions)
        copies = fullest_copies(fresh, _is_repair_of)
        chosen = next((each for each in copies if file and each.version == file.version), copies[0])
        plan = _plan_log(replace(plan, file=chosen, seen=seen, directory=directory), fresh, compressed, progress)
        if plan.reason:
            return plan
        plan = _plan_store(plan, fresh, copies, compressed)
    except (TriageError, OSError) as error:
        return replace(plan, reason=str(error), actions=())
    if plan.reason:
        return plan
    if not plan.actions:
        return replace(plan, outcome=Outcome.SOUND)
    return replace(plan, outcome=Outcome.NEEDS_LOSS if plan.loss and not allow_loss else Outcome.READY)


def plan_repairs(selection: Selection, allow_loss: bool = False, progress: Progress | None = None) -> Iterator[Plan]:
    """A plan for each session, made only when it is asked for: apply one before taking the next."""
    wanted = [(session, file) for session in selection.sessions for file in selection.files(session)]
    scanned = scan([file for _, file in wanted] if len(wanted) > 1 else [], progress=progress)
    sound = {analysis.file for analysis in scanned if not _wants_mending(analysis)}
    encodings: dict[Path, bool] = {}
    for done, (session, file) in enumerate(wanted):
        store = _store_of(session, selection)
        if store is not None and store.whole_root not in encodings:
            encodings[store.whole_root] = is_mostly_packed(list_sessions(store.whole_root).sessions)
        compressed = encodings[store.whole_root] if store else None
        if file not in sound or any(each.compressed != compressed for each in session.generations):
            share = progress and partial(_advance, progress, done, len(wanted))
            yield plan_repair(store, session, allow_loss, file=file, compressed=compressed, progress=share)
        else:
            yield Plan(session, file, Outcome.SOUND, store, session.directory)


def apply_repair(plan: Plan) -> Path:
    """Gives the folder of the backup. Raises TriageError if the session is in use or has changed, or OSError."""
    if plan.outcome is not Outcome.READY or plan.store is None or plan.seen is None:
        raise TriageError(f"the plan for {plan.session.id} cannot be applied: {plan.reason or plan.outcome}")
    notes = [applied.repair.name for applied in plan.repairs] + ([str(plan.loss)] if plan.loss else [])
    return carry_out(plan.store, plan.seen, plan.actions, "repair", notes)


def _advance(progress: Progress, sessions_done: int, sessions: int, done: int, total: int) -> None:
    progress(sessions_done * total + done, sessions * total)


def _store_of(session: Session, selection: Selection) -> Store | None:
    """Targets may lie in several stores, and each keeps its own backups."""
    if session.directory is None or selection.store is None:
        return None
    root = Path(os.path.abspath(session.directory)).parent.parent
    return selection.store if root.resolve() == selection.store.whole_root.resolve() else store_at(root)


def _wants_mending(analysis: Analysis) -> bool:
    return bool(analysis.issues) or any(warning.code == "lone-surrogate" for warning in analysis.warnings)


def _why_not(analysis: Analysis) -> str:
    """Why the log is not ours to mend."""
    if analysis.error:
        return f"it cannot be read: {analysis.error}"
    if analysis.is_newer_format:
        return f"format v{analysis.version} is newer than this dsh-triage knows. Use the DSH that wrote it"
    if newer := sorted({issue.type for issue in analysis.issues if issue.type in NEWER_RELEASE_TYPES if issue.type}):
        return f"{' and '.join(newer)} comes from a DSH newer than {DSH_RELEASE}, so it is left alone. Upgrade DSH"
    if limit := next((issue for issue in analysis.issues if issue.code == "limit-exceeded" and issue.line), None):
        return limit.detail
    if analysis.file.path.stat().st_size > MAX_STORED_BYTES:
        return f"it is larger than {MAX_STORED_BYTES >> 30} GiB, and a repair works in memory"
    return ""


def _is_repair_of(made: LogFile, source: LogFile) -> bool:
    """A repair that renames a log leaves both files if it is killed halfway."""
    before = analyse(source)
    return not _why_not(before) and mend(before, source.path.read_bytes(), made).content == made.path.read_bytes()


def _plan_log(plan: Plan, session: Session, compressed: bool, progress: Progress | None) -> Plan:
    file, before = plan.file, analyse(plan.file)
    if not _wants_mending(before):
        return plan
    if reason := _why_not(before):
        return replace(plan, reason=reason)
    target = stored_as(file, compressed, before.version)
    others = [each for each in session.generations if each.version != file.version]
    rival = next((each for each in others if (each.version or 0) >= (target.version or 0)), None)
    if target.version != file.version and rival and not _is_repair_of(rival, file):
        reason = f"{file.path.name} holds a v{target.version} log, and {rival.path.name} is there too"
        return replace(plan, reason=reason, left=before.issues, offers_quarantine=True)
    try:
        mended = mend(before, file.path.read_bytes(), target, progress)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        # Damage has no bounds, and one log must not keep the rest of the store from being mended.
        reason = f"dsh-triage failed on it ({type(error).__name__}: {error}), which is a bug"
        return replace(plan, reason=reason, left=before.issues, offers_quarantine=True)
    if not mended.passes:
        reason = "no repair makes it pass the check"
        return replace(plan, reason=reason, left=mended.analysis.issues, offers_quarantine=True)
    if mended.repairs and not mended.has_conversation:
        return replace(plan, reason="no conversation would be left", left=before.issues, offers_quarantine=True)
    repairs = mended.repairs
    if target.version != file.version:
        repairs += (Applied(RENAME, remarks=(f"{file.path.name} becomes {target.path.name}.",)),)
    actions = (Write(target.path, mended.content, file.path),) if repairs else ()
    return replace(plan, repairs=repairs, loss=mended.loss, actions=actions, directory=mended.analysis.file.path.parent)


def _plan_store(plan: Plan, session: Session, copies: list[LogFile], compressed: bool) -> Plan:
    """New files come first and the move last, so that the session is whole between any two steps."""
    writes = {action.like: action for action in plan.actions if isinstance(action, Write)}
    for file in copies:
        if file.compressed != compressed and file.path not in writes:
            writes[file.path] = Write(stored_as(file, compressed).path, recoded(file, compressed), file.path)
    kept = {writes[file.path].path if file.path in writes else file.path for file in copies}
    actions: list[Action] = [*writes.values()]
    actions += [SetAside(file.path) for file in session.generations if file.path not in kept]
    repairs = plan.repairs
    if odd := [file for file in session.generations if file.compressed != compressed]:
        remarks = tuple(f"{file.path.name} gives way to {stored_as(file, compressed).path.name}." for file in odd)
        repairs += (Applied(ENCODING, remarks=remarks),)
    assert session.directory is not None
    assert plan.directory is not None
    if plan.directory.resolve() != session.directory.resolve():
        if os.path.lexists(plan.directory) and not (plan.directory.is_dir() and session_in(plan.directory)):
            reason = f"it belongs in {plan.directory}, which exists but holds no log. Move that away, then try again"
            return replace(plan, reason=reason, actions=(), directory=session.directory)
        if os.path.lexists(plan.directory):
            reason = f"it belongs in {plan.directory}, which exists already. One of the two is a spare copy"
            return replace(plan, reason=reason, actions=(), directory=session.directory, offers_quarantine=True)
        actions.append(Move(session.directory, plan.directory))
        repairs += (Applied(MISPLACED, remarks=(f"To {plan.directory}.",)),)
    return replace(plan, repairs=repairs, actions=tuple(actions))
