"""The table of sessions and the live view, as text and as JSON."""

from collections.abc import Sequence

from dsh_triage.analysis.state import Status
from dsh_triage.conversation.pricing import Pricing
from dsh_triage.language import tr
from dsh_triage.query.badges import Badge
from dsh_triage.query.live import Activity
from dsh_triage.query.sessions import SORT_KEYS, SessionRow
from dsh_triage.query.spending import project_of
from dsh_triage.render.columns import Column, byte_size
from dsh_triage.render.phrases import compact, duration, joined, minute, project_name, session_title, short_id
from dsh_triage.reports.pricing import pricing_json
from dsh_triage.reports.usage import bill_json, money
from dsh_triage.schema.values import Object, known
from dsh_triage.text import safe_line

_ID_CELLS = 20
"""A UUID is shown by its first 8 characters. Another id needs more to tell it from its like."""


def _title(status: Status) -> str:
    return session_title(status.analysis.facts.name, status.is_subagent)


def _state(badge: Badge) -> str:
    return f"{badge.glyph} {badge.word}"


def session_columns(currency: str) -> dict[str, Column[SessionRow]]:
    """By the names, and in the order, of `SORT_KEYS`."""
    by = SORT_KEYS

    def whole(row: SessionRow) -> str:
        bill = row.with_sub_agents
        return joined(compact(bill.usage.total), None if bill.cost is None else money(bill, currency))

    return {
        "id": Column(tr("Id"), lambda row: short_id(row.id), by["id"], least=_ID_CELLS, tone=lambda row: "dim"),
        "title": Column(tr("Title"), lambda row: _title(row.status), by["title"], least=18),
        "project": Column(tr("Project"), lambda row: project_name(row.project), by["project"], least=8, spare=1),
        "active": Column(tr("Last active"), lambda row: minute(row.last_active), by["active"]),
        "turns": Column(tr("Turns"), lambda row: f"{row.own_turns:,}", by["turns"], True, spare=4),
        "model": Column(tr("Model"), lambda row: safe_line(row.model, 40), by["model"], least=9, spare=6, is_path=True),
        "tokens": Column(tr("Tokens"), lambda row: compact(row.own.usage.total), by["tokens"], True, spare=2),
        "total": Column(tr("With sub-agents"), whole, by["total"], True, spare=5),
        "cost": Column(tr("Cost"), lambda row: money(row.own, currency), by["cost"], True, spare=3),
        "size": Column(tr("Size"), lambda row: byte_size(row.size), by["size"], True, spare=7),
        "state": Column(
            tr("State"), lambda row: _state(row.badges[0]), by["state"], tone=lambda row: row.badges[0].tone
        ),
    }


def _session_json(status: Status) -> Object:
    facts = status.analysis.facts
    return known(
        sessionId=status.id,
        title=facts.task or facts.title,
        project=project_of(status.analysis) or None,
        subagentOf=status.analysis.header.parent_session if status.analysis.header and status.is_subagent else None,
        file=str(status.session.current),
    )


def sessions_json(root: str, rows: Sequence[SessionRow], pricing: Pricing) -> Object:
    sessions = [
        _session_json(row.status)
        | known(lastActive=row.last_active or None, turns=row.turns, ownTurns=row.own_turns)
        | known(model=row.model or None, bytes=row.size)
        | {"state": row.badges[0].name, "states": sorted(row.states)}
        | {"usage": bill_json(row.own), "usageWithSubagents": bill_json(row.with_sub_agents)}
        for row in rows
    ]
    return {"sessionsRoot": root, **pricing_json(pricing), "sessions": sessions}


def _silence_tone(activity: Activity) -> str:
    return "warning" if activity.is_silent else "plain"


def _silence(activity: Activity) -> str:
    seconds = activity.silence // 1000
    return tr("{count} s", count=seconds) if seconds < 60 else duration(seconds * 1000)


LIVE_COLUMNS: Sequence[Column[Activity]] = (
    Column(tr("State"), lambda each: _state(each.badge), lambda each: each.urgency, tone=lambda each: each.badge.tone),
    Column(tr("Id"), lambda each: short_id(each.status.id), least=_ID_CELLS, spare=1, tone=lambda each: "dim"),
    Column(tr("Title"), lambda each: _title(each.status), least=16),
    Column(tr("Project"), lambda each: project_name(project_of(each.status.analysis)), least=8, spare=2),
    Column(tr("Quiet for"), _silence, lambda each: each.silence, True, tone=_silence_tone),
    Column(tr("What"), lambda each: safe_line(each.detail, 200), least=28, tone=_silence_tone),
)
ALL_QUIET = tr("No session is running, and none has just failed.")


def live_json(root: str, active: Sequence[Activity], since: int) -> Object:
    sessions = [
        _session_json(each.status)
        | {"state": each.badge.name, "detail": each.detail, "lastActive": each.time}
        | {"quietMilliseconds": each.silence, "silent": each.is_silent}
        for each in active
    ]
    return {"sessionsRoot": root, "since": since, "sessions": sessions}
