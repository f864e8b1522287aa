"""Carries out a plan, with one DSH process for each top-level session."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.messages import text_of
from dsh_triage.operations.resume.fold import fold_partial_reply, needs_folding
from dsh_triage.operations.resume.launcher import SDK_MISSING, has_sdk
from dsh_triage.operations.resume.obstacles import working_directory
from dsh_triage.operations.resume.plan import ResumeJob, ResumePlan
from dsh_triage.plugin import PLUGIN_SCRIPT
from dsh_triage.schema.values import Object, as_object, as_string
from dsh_triage.store.home import Store
from dsh_triage.text import safe_line

if TYPE_CHECKING:
    from deepseek_harness.client import NotificationSubscription
    from deepseek_harness.models import Notification

_STORAGE_ROWS = ("session-persistence-jsonl", "sessions")
"""What the shipped profiles call their log storage."""
_POLL_SECONDS = 0.05
_LINE_CHARACTERS = 160
_ERROR_CHARACTERS = 600
_STACK_FRAME = re.compile(r"\n +at .*")


@dataclass(frozen=True, slots=True)
class Resumed:
    session_id: str
    completed: bool
    detail: str


def apply_resume(plan: ResumePlan, on_progress: Callable[[str], None] = lambda _: None) -> list[Resumed]:
    """Spends the user's tokens. One failure does not stop the rest. Progress lines are safe to show.

    On KeyboardInterrupt DSH is shut down first, which saves what the model has said so far.
    """
    if plan.jobs and not has_sdk():
        raise TriageError(SDK_MISSING)
    return [outcome for job in plan.jobs for outcome in _run_job(plan, job, on_progress)]


def _run_job(plan: ResumePlan, job: ResumeJob, on_progress: Callable[[str], None]) -> list[Resumed]:
    from deepseek_harness.errors import HarnessError

    assert plan.store is not None
    ended: dict[str, Resumed] = {}
    failure = tr("DSH did not run its turn")
    try:
        if job.is_stale:
            raise TriageError(tr("its log changed after the plan was made; make a new plan"))
        for member in filter(needs_folding, job.continued):
            on_progress(tr("{id}: adding the half-written reply to the history", id=safe_line(member.id)))
            fold_partial_reply(plan.store, member)
        on_progress(tr("{id}: starting DSH", id=safe_line(job.root.id)))
        with plan.launcher.prepared(_patch(plan.store, job), **_options(plan.store, job)) as dsh:
            notices = dsh.client.subscribe_notifications()
            dsh.start()
            try:
                errors = _until_done(notices, ended, on_progress)
            except KeyboardInterrupt:
                with suppress(HarnessError, OSError):
                    dsh.client.notify("dsh-triage.stop")
                    _until_done(notices, ended, on_progress)
                raise
        for session_id, error in errors.items():
            ended[session_id] = Resumed(session_id, False, _explained(error))
    except (HarnessError, TriageError, OSError) as error:
        failure = _explained(str(error))
    return [ended.get(member.id) or Resumed(member.id, False, failure) for member in job.continued]


def _until_done(notices: "NotificationSubscription", ended: dict[str, Resumed], show: Callable[[str], None]) -> Object:
    """Follow the sessions' events. Gives DSH's error for each session that it could not wake."""
    from deepseek_harness.errors import HarnessError

    done: list[Object] = []

    def take(notice: "Notification") -> None:
        if notice.method == "session.event":
            _follow(as_string(notice.payload.get("sessionId")), notice.payload.get("event"), ended, show)
        elif notice.method == "dsh-triage.done":
            done.append(as_object(notice.payload.get("errors")))

    while not done:
        # On Windows, Ctrl+C ends a sleep, but not a wait for the next notice.
        time.sleep(_POLL_SECONDS)
        try:
            notices.drain(take)
        except HarnessError:
            if not done:
                raise
    return done[0]


def _patch(store: Store, job: ResumeJob) -> list[Any]:
    compression = "zstd" if job.root.session.current.compressed else "none"
    storage = {"root": os.path.abspath(store.whole_root), "compression": compression}
    work = {"root": job.root.id, "sessions": [member.id for member in job.continued]}
    plugin = {"id": "dsh-triage-resume", "name": str(PLUGIN_SCRIPT), "config": {"job": work}}
    return [*({"id": row, "config": storage} for row in _STORAGE_ROWS), {"insert": [plugin]}]


def _options(store: Store, job: ResumeJob) -> dict[str, Any]:
    route = job.root.analysis.needs.route
    # This reaches only a log that records no mode, and must not hand it more than DSH's own default.
    modes = (os.environ.get("DSH_PERMISSION_MODE"), job.root.analysis.ending.sandbox_mode)
    mode = "read-only" if "read-only" in modes else "workspace-write"
    return {
        "dsh_home": os.path.abspath(store.home),
        "cwd": working_directory(job.root),
        "env": {"DSH_PERMISSION_MODE": mode, "DSH_TRIAGE_NO_AUTO_RESUME": "1"},
        **({"provider": route.provider, "model": route.model} if route else {}),
    }


def _follow(session_id: str, event: object, ended: dict[str, Resumed], on_progress: Callable[[str], None]) -> None:
    data = as_object(as_object(event).get("data"))
    news = ""
    match as_object(event).get("type"):
        case "turn/start":
            ended.pop(session_id, None)
            news = tr("turn {turn} started", turn=data.get("turn"))
        case "assistant/message":
            news = text_of(as_object(data.get("message")).get("content"))
        case "tool/call":
            news = f"→ {data.get('name')} {data.get('arguments')}"
        case "llm/retry":
            news = tr("retrying after: {error}", error=as_object(data.get("failure")).get("message"))
        case "turn/end":
            ended[session_id] = _outcome(session_id, data)
            news = ended[session_id].detail
    if news.strip():
        on_progress(f"{safe_line(session_id)}: {safe_line(news, _LINE_CHARACTERS)}")


def _outcome(session_id: str, end: Object) -> Resumed:
    reason, turn = as_object(end.get("reason")), end.get("turn")
    match reason.get("kind"):
        case "completed":
            return Resumed(session_id, True, tr("turn {turn} completed", turn=turn))
        case "max-tokens":
            return Resumed(session_id, True, tr("turn {turn} ended at the output limit", turn=turn))
        case "error":
            message = as_string(as_object(reason.get("error")).get("message"))
            return Resumed(session_id, False, tr("turn {turn} failed: {error}", turn=turn, error=_explained(message)))
        case kind:
            return Resumed(session_id, False, tr("turn {turn} was {kind}", turn=turn, kind=kind))


def _explained(error: str) -> str:
    error = _STACK_FRAME.sub("", error)
    if "worker.cjs" in error:
        return tr("this DSH cannot save a converted log; point --dsh-bin at one that was not installed from PyPI")
    return safe_line(error, _ERROR_CHARACTERS)
