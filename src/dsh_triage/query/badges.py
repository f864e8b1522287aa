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
    """`name` is its id, in `--state`, `is:` and JSON. `word` and `meaning` are for people."""

    name: str
    glyph: str
    tone: str
    word: str
    meaning: str


REFUSED = Badge("refused", "✗", "error", tr("refused"), tr("DSH refuses this log"))
VIEW_ONLY = Badge("view-only", "!", "error", tr("view-only"), tr("DSH opens it but cannot resume it"))
LOSSY = Badge("losing-rows", "!", "error", tr("losing rows"), tr("DSH opens it but drops part of it"))
UNREADABLE = Badge("unreadable", "?", "error", tr("unreadable"), tr("the file cannot be read"))
BLOCKED = Badge("blocked", "⊗", "error", tr("blocked"), tr("you cannot go on with it"))
UNJUDGED = Badge("not-judged", "?", "warning", tr("not judged"), tr("not judged by our rules"))
WAITING = Badge("waiting", "◐", "warning", tr("waiting"), tr("waits for your approval or answer"))
RUNNING = Badge("running", "●", "ok", tr("running"), tr("running now"))
INTERRUPTED = Badge("interrupted", "‖", "warning", tr("interrupted"), tr("crashed or shut down in mid-turn"))
LOOPING = Badge("looping", "↻", "detour", tr("looping"), tr("the agent went in circles"))
WARNED = Badge("warned", "△", "warning", tr("warned"), tr("opens, with a warning"))
FAILED = Badge("failed", "⊘", "warning", tr("failed"), tr("its last turn failed"))
STOPPED = Badge("stopped", "■", "dim", tr("stopped"), tr("its last turn was stopped on purpose"))
ARCHIVED = Badge("archived", "▫", "dim", tr("archived"), tr("archived in DSH's web UI"))
SOUND = Badge("sound", "✓", "ok", tr("fine"), tr("DSH opens this log"))
PENDING = Badge("not-scanned", "·", "dim", tr("not scanned"), tr("not scanned yet"))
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
    if analysis.is_unjudged:
        return UNJUDGED
    if analysis.verdict is Verdict.REFUSED:
        return REFUSED
    if analysis.verdict is Verdict.VIEW_ONLY:
        return VIEW_ONLY
    if analysis.issues:
        return LOSSY
    return BLOCKED._replace(meaning=tr("DSH opens it, but you cannot go on")) if blockers else SOUND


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
