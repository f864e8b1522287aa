"""What each board shows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from dsh_triage.conversation.pricing import Pricing
from dsh_triage.language import tr
from dsh_triage.query.edits import Edit
from dsh_triage.query.gathering import Found, Gathered
from dsh_triage.query.live import Activity
from dsh_triage.query.said import Said
from dsh_triage.query.search import Search
from dsh_triage.query.sessions import SessionRow, session_rows
from dsh_triage.query.spending import Group, Period, usage_in
from dsh_triage.render.columns import Column, byte_size
from dsh_triage.render.phrases import compact, joined, minute, project_name
from dsh_triage.render.reading import hunk_blocks, made_safe
from dsh_triage.reports.edits import action_words
from dsh_triage.reports.gathered import turn_words
from dsh_triage.reports.sessions import ALL_QUIET, LIVE_COLUMNS, session_columns
from dsh_triage.reports.usage import money, usage_columns, usage_notes
from dsh_triage.text import plural, safe_line, short_path
from dsh_triage.tui.lines import Paragraph, in_pieces
from dsh_triage.tui.model.board import Place, Sheet
from dsh_triage.tui.model.highlighter import Highlighter
from dsh_triage.tui.model.store import StoreModel
from dsh_triage.tui.views.parts import from_blocks

_LEAD_CHARACTERS = 16


def _so_far(store: StoreModel) -> str:
    return " so far" if store.scanning else ""


def sessions_sheet(store: StoreModel, pricing: Pricing) -> Sheet[SessionRow]:
    checked = {session: entry.checked for session, entry in store.entries.items() if entry.checked}
    rows = session_rows(store.statuses, checked, pricing)
    columns = session_columns(pricing.currency)
    columns["id"] = replace(columns["id"], spare=8)

    def preview(row: SessionRow) -> Iterator[Paragraph]:
        """All that a narrow screen has no columns for."""
        own, whole = (
            f"{compact(each.usage.total)} tokens, {money(each, pricing.currency)}"
            for each in (row.own, row.with_sub_agents)
        )
        yield Paragraph(label=((safe_line(row.title, 200), "heading"), (f"  {safe_line(row.id, 100)}", "dim")))
        facts = joined(plural(row.own_turns, "turn"), safe_line(row.model, 40), byte_size(row.size), own)
        yield Paragraph(label=((facts if own == whole else f"{facts}; with sub-agents {whole}", "plain"),))
        states = ((f"  {badge.glyph} {badge.word}", badge.tone) for badge in row.badges)
        yield Paragraph(label=((short_path(row.project[-200:]), "dim"), *states))

    return Sheet(
        list(columns.values()),
        rows,
        name_of=lambda row: row.status.session,
        place_of=lambda row: Place(row.status.session.current),
        summary=plural(len(rows), "session") + _so_far(store),
        if_empty=f"There are no sessions here{_so_far(store)}.",
        preview=preview,
        preview_lines=3,
        more_words=lambda row: " ".join((row.id, row.title, row.project, *(f"is:{state}" for state in row.states))),
    )


def usage_sheet(store: StoreModel, by: str, pricing: Pricing, within: tuple[str, str] | None = None) -> Sheet[Group]:
    report = usage_in(
        {session: status.analysis for session, status in store.statuses.items()}, [by], pricing, Period(), within=within
    )
    notes, total = usage_notes(report), report.total
    scope = tr("{group} only", group=short_path(within[1][-200:])) if within else f"By {by}"
    return Sheet(
        usage_columns(report),
        report.groups,
        name_of=lambda group: group.key,
        place_of=lambda group: Place(next(iter(group.sessions)).current) if by == "session" else None,
        summary=f"{scope} · {plural(total.usage.total, 'token')}{_so_far(store)} · {money(total, pricing.currency)}",
        if_empty=f"No tokens are recorded{_so_far(store)}.",
        preview=lambda group: (Paragraph(note, "dim") for note in notes),
        preview_lines=2 * len(notes),
    )


def live_sheet(store: StoreModel, now: float) -> Sheet[Activity]:
    active = store.activities(now)
    return Sheet(
        LIVE_COLUMNS,
        active,
        name_of=lambda each: each.status.session,
        place_of=lambda each: Place(each.status.session.current),
        summary="Running now, or failed within the hour. It keeps itself up to date.",
        if_empty="Scanning…" if store.scanning else ALL_QUIET,
        preview=lambda each: [Paragraph(safe_line(each.detail, 400), each.badge.tone)],
        preview_lines=2,
    )


def _found_sheet(
    gathered: Gathered[Any], count: int, noun: str, columns: list[Column[Found[Any]]], remark: str
) -> Sheet[Found[Any]]:
    shown = f"the latest {len(gathered.found):,} shown" if count > len(gathered.found) else ""
    partly_read = max(len(gathered.errors), len(gathered.damaged))
    unread = f"{plural(partly_read, 'log')} not fully read" if partly_read else ""
    summary = joined(plural(count, noun), shown, unread, remark)
    return Sheet(
        [
            Column("When", lambda each: minute(each.time), lambda each: (-(each.time or 0), -each.line)),
            Column("Session", lambda each: safe_line(each.origin.title or each.origin.id, 30), least=14),
            Column("Project", lambda each: project_name(each.origin.project), least=8, spare=2),
            Column(
                "Turn",
                lambda each: turn_words(each) if each.inherited else str(each.turn or ""),
                lambda each: each.turn or 0,
                True,
                spare=1,
            ),
            *columns,
        ],
        gathered.found,
        name_of=id,
        place_of=lambda each: Place(each.origin.file, each.line),
        summary=summary,
        if_empty=f"No {noun}s.",
    )


def files_sheet(gathered: Gathered[Edit], count: int) -> Sheet[Found[Edit]]:
    def preview(each: Found[Edit]) -> Iterator[Paragraph]:
        yield Paragraph(label=((short_path(each.thing.path[-300:]), "command"),))
        yield from in_pieces(from_blocks(made_safe(hunk_blocks(each.thing.hunks))))

    def name(each: Found[Edit]) -> str:
        path, project = each.thing.path, each.origin.project
        is_inside = project and path.startswith((f"{project}/", f"{project}\\"))
        return short_path((path[len(project) + 1 :] if is_inside else path)[-300:])

    columns: list[Column[Found[Edit]]] = [
        Column("Change", lambda each: action_words(each.thing), tone=lambda each: "dim"),
        Column("File", name, least=24, is_path=True, tone=lambda each: "command"),
    ]
    sheet = _found_sheet(gathered, count, "change", columns, "what shell commands change is not recorded")
    return replace(sheet, preview=preview, preview_lines=12, more_words=lambda each: each.thing.path)


def said_sheet(gathered: Gathered[Said], count: int, search: Search) -> Sheet[Found[Said]]:
    def words(each: Found[Said]) -> str:
        before, match, after = each.thing.excerpt
        return (before if len(before) <= _LEAD_CHARACTERS else "…" + before[-_LEAD_CHARACTERS:]) + match + after

    def preview(each: Found[Said]) -> list[Paragraph]:
        return [Paragraph(str(each.thing.excerpt))]

    columns: list[Column[Found[Said]]] = [
        Column("In", lambda each: each.thing.role, tone=lambda each: "dim", spare=3),
        Column("Said", words, least=36),
    ]
    sheet = _found_sheet(gathered, count, "message", columns, safe_line(search.pattern, 40))
    return replace(sheet, preview=preview, preview_lines=2, search=search, highlighter=Highlighter(search))
