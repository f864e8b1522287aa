"""What can be said of a session in a word."""

from collections.abc import Sequence
from typing import NamedTuple

from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.state import State, Status
from dsh_triage.language import tr
from dsh_triage.log.findings import Verdict
from dsh_triage.problem import Problem


class Badge(NamedTuple):
    glyph: str
    tone: str
    word: str
    meaning: str

    @property
    def name(self) -> str:
        return self.word.replace(" ", "-")


REFUSED = Badge("✗", "error", "refused", "DSH refuses this log")
VIEW_ONLY = Badge("!", "error", "view-only", "DSH opens it but cannot resume it")
LOSSY = Badge("!", "error", "losing rows", "DSH opens it but drops part of it")
UNREADABLE = Badge("?", "error", "unreadable", "the file cannot be read")
BLOCKED = Badge("⊗", "error", "blocked", "you cannot go on with it")
UNJUDGED = Badge("?", "warning", "not judged", "not judged by our rules")
WAITING = Badge("◐", "warning", "waiting", "waits for your approval or answer")
RUNNING = Badge("●", "ok", "running", "running now")
INTERRUPTED = Badge("‖", "warning", "interrupted", "crashed or shut down in mid-turn")
LOOPING = Badge("↻", "detour", "looping", "the agent went in circles")
WARNED = Badge("△", "warning", "warned", "opens, with a warning")
FAILED = Badge("⊘", "warning", "failed", "its last turn failed")
STOPPED = Badge("■", "dim", "stopped", "its last turn was stopped on purpose")
ARCHIVED = Badge("▫", "dim", "archived", "archived in DSH's web UI")
SOUND = Badge("✓", "ok", "sound", "DSH opens this log")
PENDING = Badge("·", "dim", "not scanned", "not scanned yet")
BADGES = (
    REFUSED,
    VIEW_ONLY,
    LOSSY,
    UNREADABLE,
    BLOCKED,
    UNJUDGED,
    WAITING,
    RUNNING,
    INTERRUPTED,
    LOOPING,
    WARNED,
    FAILED,
    STOPPED,
    ARCHIVED,
    SOUND,
)
CALM = {RUNNING, STOPPED, ARCHIVED, SOUND, PENDING}
_STATE_BADGES = {
    State.RUNNING: RUNNING,
    State.CRASHED: INTERRUPTED,
    State.SHUT_DOWN: INTERRUPTED,
    State.FAILED: FAILED,
    State.STOPPED: STOPPED,
}


def waits_for(status: Status) -> str:
    """What a running session has asked of the user, if anything. Not yet safe to show."""
    if not status.is_waiting:
        return ""
    tool = status.analysis.ending.awaited_approval
    return tr("an answer") if tool is None else tr("approval of {tool}", tool=tool)


def verdict_badge(analysis: Analysis | None, blockers: Sequence[Problem] = ()) -> Badge:
    if analysis is None:
        return PENDING
    if analysis.error:
        return UNREADABLE
    if analysis.verdict is None or analysis.is_newer_format:
        return UNJUDGED
    if analysis.verdict is Verdict.REFUSED:
        return REFUSED
    if analysis.verdict is Verdict.VIEW_ONLY:
        return VIEW_ONLY
    if analysis.issues:
        return LOSSY
    return BLOCKED._replace(meaning="DSH opens it, but you cannot go on") if blockers else SOUND


def badges_of(analysis: Analysis | None, status: Status | None = None, checked: Checked | None = None) -> list[Badge]:
    """At least one, the gravest first."""
    found = {verdict_badge(analysis), status and _STATE_BADGES.get(status.state)}
    if status and waits_for(status):
        found.add(WAITING)
    if analysis:
        found |= {LOOPING if analysis.detours.looping else None, WARNED if analysis.warnings else None}
    if checked:
        found |= {BLOCKED if checked.blockers else None, ARCHIVED if checked.archived else None}
    return [badge for badge in BADGES[:-1] if badge in found] or [SOUND if analysis else PENDING]
