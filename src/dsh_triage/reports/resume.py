"""The plan for continuing sessions, and how it went."""

from collections.abc import Sequence
from typing import Any

from dsh_triage.analysis.state import Status
from dsh_triage.operations.resume.fold import needs_folding
from dsh_triage.operations.resume.kept import has_kept_reply
from dsh_triage.operations.resume.launcher import SDK_MISSING, has_sdk
from dsh_triage.operations.resume.obstacles import working_directory
from dsh_triage.operations.resume.plan import Job, ResumePlan
from dsh_triage.operations.resume.run import Resumed
from dsh_triage.reports.interrupted import blocked_lines, status_json, status_lines
from dsh_triage.text import plural, safe_line


def plan_text(plan: ResumePlan) -> str:
    lines = [f"session root: {safe_line(str(plan.store.root))}"] if plan.store else []
    lines.append(f"{plural(plan.session_count, 'session')} to continue, {len(plan.blocked)} left alone")
    for job in plan.jobs:
        for member in job.continued:
            lines += ["", *status_lines(member, "▶"), *(f"  {safe_line(note)}" for note in _notes(member, job))]
    for blocked in plan.blocked:
        lines += ["", *status_lines(blocked.status, "✗")[:2], *blocked_lines(blocked)]
    if plan.jobs:
        dsh = safe_line(f"{plan.launcher.dsh_bin or 'DSH from the SDK'} (profile {plan.launcher.profile})")
        lines += [
            "",
            f"{dsh} will continue with no new message.",
            "That spends your tokens, and the model may run tools.",
        ]
        if not has_sdk():
            lines.append(f"But {SDK_MISSING}")
    return "\n".join(lines)


def _notes(member: Status, job: Job) -> list[str]:
    ending, route = member.analysis.ending, member.analysis.ending.route
    model = f"{route.model}, effort {route.reasoning_effort or 'default'}" if route else "DSH's default model"
    notes = [f"continues with: {model}, sandbox {ending.sandbox_mode or 'at its default (none is recorded)'}"]
    directory, header = working_directory(member), member.analysis.header
    if ending.changed_directory not in (None, directory):
        notes.append(f"its working directory {ending.changed_directory} is gone, so DSH goes back to {directory}")
    elif header and directory != header.cwd:
        notes.append(f"works in {directory}")
    if has_kept_reply(member):
        notes.append("first: the partial reply that the plugin kept is added to the history")
    if needs_folding(member):
        notes.append("first: the partial reply is folded into the history; `dsh-triage undo` takes that back")
    if ending.prompt_is_unread:
        notes.append("the last prompt never reached the model, so it is handed over now, word for word")
    if ending.unknown_calls:
        notes.append("no call is run again: the model is told that the outcome is unknown")
    if all(other is not job.root for other in job.continued):
        notes.append(f"its parent {job.root.id} is loaded too, and takes a turn when it hears back")
    return notes


def _folds(member: Status) -> bool:
    return needs_folding(member) or has_kept_reply(member)


def outcomes_text(outcomes: Sequence[Resumed]) -> str:
    return "\n".join(
        f"{'✓' if done.completed else '✗'} {safe_line(done.session_id)}: {done.detail}" for done in outcomes
    )


def resume_json(plan: ResumePlan, outcomes: Sequence[Resumed] | None = None) -> dict[str, Any]:
    """`outcomes` is None if the plan was not applied."""
    results = {done.session_id: {"completed": done.completed, "detail": done.detail} for done in outcomes or ()}
    planned = [member for job in plan.jobs for member in job.continued]
    return {
        **({"sessionsRoot": str(plan.store.root)} if plan.store else {}),
        "applied": outcomes is not None,
        "sessions": [
            *(status_json(one) | {"foldsReply": _folds(one)} | results.get(one.id, {}) for one in planned),
            *(status_json(blocked.status, blocked) for blocked in plan.blocked),
        ],
    }
