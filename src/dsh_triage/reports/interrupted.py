"""Sessions that were cut off, as text and as JSON."""

from dataclasses import asdict
from typing import Any

from dsh_triage.analysis.state import State, Status
from dsh_triage.language import tr
from dsh_triage.operations.resume.obstacles import Blocked
from dsh_triage.render.phrases import minute, seq_words
from dsh_triage.render.report import line
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import known
from dsh_triage.system.locks import Lock
from dsh_triage.text import safe_line, safe_text

STATE_WORDS = {
    State.RUNNING: tr("running now"),
    State.CRASHED: tr("crashed"),
    State.SHUT_DOWN: tr("shut down in mid-turn"),
    State.STOPPED: tr("stopped by the user"),
    State.FAILED: tr("failed"),
    State.FINISHED: tr("finished"),
}
_STOPPED_BY = {"aborted:parent": tr("stopped by its parent"), "aborted:hook": tr("stopped by a hook")}
_LINE_CHARACTERS = 300


def state_words(status: Status) -> str:
    if status.state is State.STOPPED:
        return _STOPPED_BY.get(status.analysis.ending.reason or "", STATE_WORDS[State.STOPPED])
    if status.state is State.CRASHED and status.lock is Lock.UNKNOWN:
        return tr("crashed, or still running: this system does not show locks")
    return STATE_WORDS[status.state]


def cut_off_parts(status: Status, limit: int | None = None) -> list[tuple[str, str]]:
    """What was half done, as labelled texts that are safe to show. Of a reply past the `limit`, the end is kept."""
    ending = status.analysis.ending
    call_label = tr("running") if status.state is State.RUNNING else tr("outcome unknown")
    unapproved = tr("waits for approval") if status.state is State.RUNNING else tr("waited for approval, never ran")

    def end_of(reply: str) -> str:
        return "…" + safe_text(reply)[1 - limit :] if limit and len(reply) > limit else reply

    parts = [
        (tr("error"), ending.error),
        (tr("last prompt"), ending.prompt),
        (tr("partial reasoning"), end_of(ending.partial_reasoning)),
        (tr("partial reply"), end_of(ending.partial_text)),
        *((call_label, f"{call.name} {call.arguments} ({seq_words(call.seq)})") for call in ending.unknown_calls),
        *((unapproved, f"{call.name} {call.arguments} ({seq_words(call.seq)})") for call in ending.unapproved_calls),
        *((tr("sub-agent cut off"), child.id) for child in status.cut_off_subagents),
    ]
    return [(label, safe_text(text)) for label, text in parts if text]


def status_blocks(status: Status, mark: str) -> list[Block]:
    """A heading, and a line for each thing that was half done."""
    analysis, header, turn = status.analysis, status.analysis.header, status.analysis.ending.turn
    about = [state_words(status), tr("turn {turn}", turn=turn) if turn else "", minute(analysis.facts.last_time)]
    if header:
        about += [header.cwd or "", tr("sub-agent of {id}", id=header.parent_session) if header.is_subagent else ""]
    parts = cut_off_parts(status, _LINE_CHARACTERS)
    return [
        line(f"{status.id}  {safe_line(analysis.facts.name or '', 60)}".rstrip(), Style.HEADING, mark=mark),
        line(" · ".join(filter(None, about)), indent=1),
        *(line(f"{label}: {safe_line(text, _LINE_CHARACTERS)}", indent=1) for label, text in parts),
    ]


def blocked_blocks(blocked: Blocked) -> list[Block]:
    reason, step = tr("cannot resume: {reason}", reason=blocked.reason), tr("next: {step}", step=blocked.next_step)
    return [line(reason, Style.WARNING, 1), line(step, indent=1)]


def status_json(status: Status, blocked: Blocked | None = None) -> dict[str, Any]:
    analysis, header, ending = status.analysis, status.analysis.header, status.analysis.ending
    route = analysis.needs.route
    entry = {
        "sessionId": status.id,
        "state": status.state.value,
        "title": analysis.facts.title,
        "file": str(analysis.file),
        "version": analysis.version,
        "cwd": header and header.cwd,
        "parentSession": header.parent_session if header and header.is_subagent else None,
        "lock": status.lock.value,
        "turn": ending.turn,
        "lastEventAt": analysis.facts.last_time,
        "provider": route and route.provider,
        "model": route and route.model,
        "reasoningEffort": (route and route.effort) or None,
        "sandboxMode": ending.sandbox_mode,
        "lastPrompt": ending.prompt or None,
        "partialText": ending.partial_text or None,
        "partialReasoning": ending.partial_reasoning or None,
        "unknownCalls": list(map(asdict, ending.unknown_calls)),
        "unapprovedCalls": list(map(asdict, ending.unapproved_calls)),
        "subagents": [child.id for child in status.cut_off_subagents],
    }
    if blocked:
        entry |= {"blockedBy": blocked.code, "reason": blocked.reason, "nextStep": blocked.next_step}
    return known(**entry)
