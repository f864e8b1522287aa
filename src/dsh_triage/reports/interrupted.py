"""Sessions that were cut off, as text and as JSON."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from dsh_triage.analysis.state import State, Status
from dsh_triage.operations.resume.obstacles import Blocked
from dsh_triage.schema.values import known
from dsh_triage.store.listing import Session
from dsh_triage.system.locks import Lock
from dsh_triage.text import plural, safe_line, safe_text

STATE_WORDS = {
    State.RUNNING: "running now",
    State.CRASHED: "crashed",
    State.SHUT_DOWN: "shut down in mid-turn",
    State.STOPPED: "stopped by the user",
    State.FAILED: "failed",
    State.FINISHED: "finished",
}
_STOPPED_BY = {"aborted:parent": "stopped by its parent", "aborted:hook": "stopped by a hook"}
_LINE_CHARACTERS = 300


def state_words(status: Status) -> str:
    if status.state is State.STOPPED:
        return _STOPPED_BY.get(status.analysis.ending.reason or "", STATE_WORDS[State.STOPPED])
    if status.state is State.CRASHED and status.lock is Lock.UNKNOWN:
        return "crashed, or still running: this system does not show locks"
    return STATE_WORDS[status.state]


def cut_off_parts(status: Status) -> list[tuple[str, str]]:
    """What was half done, as labelled texts that are safe to show."""
    ending = status.analysis.ending
    call_label = "running" if status.state is State.RUNNING else "outcome unknown"
    parts = [
        ("error", ending.error),
        ("last prompt", ending.prompt),
        ("partial reasoning", ending.partial_reasoning),
        ("partial reply", ending.partial_text),
        *((call_label, f"{call.name} {call.arguments} (seq {call.seq})") for call in ending.unknown_calls),
        *(("sub-agent cut off", child.id) for child in status.cut_off_subagents),
    ]
    return [(label, safe_text(text)) for label, text in parts if text]


def status_lines(status: Status, mark: str) -> list[str]:
    """A heading, and a line for each thing that was half done."""
    analysis, header = status.analysis, status.analysis.header
    title = f"  {safe_line(analysis.facts.name, 60)}" if analysis.facts.name else ""
    about = [state_words(status), f"turn {analysis.ending.turn}" if analysis.ending.turn else "", _when(status)]
    if header:
        about += [header.cwd or "", f"sub-agent of {header.parent_session}" if header.is_subagent else ""]
    lines = [f"{mark} {safe_line(status.id)}{title}", f"  {safe_line(' · '.join(filter(None, about)))}"]
    for label, text in cut_off_parts(status):
        # Of a reply that broke off, the end is what matters.
        is_long_reply = label.startswith("partial") and len(text) > _LINE_CHARACTERS
        shown = "…" + text[1 - _LINE_CHARACTERS :] if is_long_reply else text
        lines.append(f"  {label}: {safe_line(shown, _LINE_CHARACTERS)}")
    return lines


def blocked_lines(blocked: Blocked) -> list[str]:
    return [f"  cannot resume: {safe_line(blocked.reason)}", f"  next: {safe_line(blocked.next_step)}"]


def interrupted_text(root: str, cut_off: Sequence[Status], blocked: Mapping[Session, Blocked]) -> str:
    lines = [f"session root: {safe_line(root)}", f"{plural(len(cut_off), 'session')} cut off"]
    for status in cut_off:
        lines += ["", *status_lines(status, "‖")]
        if status.session in blocked:
            lines += blocked_lines(blocked[status.session])
    if any(status.analysis.ending.unknown_calls for status in cut_off):
        lines += ["", "A call whose outcome is unknown may have had effects."]
    if len(blocked) < len(cut_off):
        lines += ["", "To see the plan for continuing: dsh-triage resume SESSION, or --all"]
    return "\n".join(lines)


def interrupted_json(root: str, cut_off: Sequence[Status], blocked: Mapping[Session, Blocked]) -> dict[str, Any]:
    return {"sessionsRoot": root, "sessions": [status_json(status, blocked.get(status.session)) for status in cut_off]}


def status_json(status: Status, blocked: Blocked | None = None) -> dict[str, Any]:
    analysis, header, ending = status.analysis, status.analysis.header, status.analysis.ending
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
        "provider": ending.route and ending.route.provider,
        "model": ending.route and ending.route.model,
        "reasoningEffort": ending.route and ending.route.reasoning_effort,
        "sandboxMode": ending.sandbox_mode,
        "lastPrompt": ending.prompt or None,
        "partialText": ending.partial_text or None,
        "partialReasoning": ending.partial_reasoning or None,
        "unknownCalls": [
            {"name": call.name, "arguments": call.arguments, "seq": call.seq, "line": call.line}
            for call in ending.unknown_calls
        ],
        "subagents": [child.id for child in status.cut_off_subagents],
    }
    if blocked:
        entry |= {"blockedBy": blocked.code, "reason": blocked.reason, "nextStep": blocked.next_step}
    return known(**entry)


def _when(status: Status) -> str:
    time = status.analysis.facts.last_time
    try:
        return f"{datetime.fromtimestamp(time / 1000):%Y-%m-%d %H:%M}" if time else ""
    except (ValueError, OverflowError, OSError):
        return ""
