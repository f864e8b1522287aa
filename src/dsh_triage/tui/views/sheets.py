"""What each board shows."""

from collections.abc import Iterator
from dataclasses import replace

from dsh_triage.conversation.pricing import Pricing
from dsh_triage.language import tr, trn
from dsh_triage.query.edits import Edit
from dsh_triage.query.gathering import Found, Gathered
from dsh_triage.query.live import Activity
from dsh_triage.query.sessions import SessionRow, session_rows
from dsh_triage.query.spending import Group, Period, usage_in
from dsh_triage.query.words import Match, Matches, Words
from dsh_triage.render.columns import Column, byte_size
from dsh_triage.render.phrases import compact, joined, minute, project_name
from dsh_triage.render.reading import hunk_blocks, made_safe
from dsh_triage.reports.edits import action_words
from dsh_triage.reports.gathered import turn_words
from dsh_triage.reports.matches import MATCH_COLUMNS, matches_words
from dsh_triage.reports.pricing import price_notes
from dsh_triage.reports.sessions import ALL_QUIET, LIVE_COLUMNS, session_columns
from dsh_triage.reports.usage import money, usage_columns, usage_notes
from dsh_triage.text import safe_line, short_path
from dsh_triage.tui.lines import Paragraph, in_pieces
from dsh_triage.tui.model.board import LogPlace, Sheet
from dsh_triage.tui.model.highlighter import Highlighter
from dsh_triage.tui.model.store import StoreModel
from dsh_triage.tui.views.parts import from_blocks


def _still_reading(store: StoreModel) -> str:
    return tr("Still reading the sessions…") if store.scanning else ""


def _unread(logs: int) -> str:
    return trn("{count} log not fully read", "{count} logs not fully read", logs) if logs else ""


def sessions_sheet(store: StoreModel, pricing: Pricing) -> Sheet[SessionRow]:
    checked = {session: entry.checked for session, entry in store.entries.items() if entry.checked}
    rows = session_rows(store.statuses, checked, pricing)
    columns = session_columns(pricing.currency)
    columns["id"] = replace(columns["id"], spare=8)
    notes = price_notes(pricing, ())

    def preview(row: SessionRow) -> Iterator[Paragraph]:
        """All that a narrow screen has no columns for."""
        own, whole = (
            tr("{tokens} tokens, {cost}", tokens=compact(each.usage.total), cost=money(each, pricing.currency))
            for each in (row.own, row.with_sub_agents)
        )
        yield Paragraph(label=((safe_line(row.title, 200), "heading"), (f"  {safe_line(row.id, 100)}", "dim")))
        spent = own if own == whole else tr("{own}; with sub-agents {whole}", own=own, whole=whole)
        turns = trn("{count} turn", "{count} turns", row.own_turns)
        yield Paragraph(label=((joined(turns, safe_line(row.model, 40), byte_size(row.size), spent), "plain"),))
        states = ((f"  {badge.glyph} {badge.word}", badge.tone) for badge in row.badges)
        yield Paragraph(label=((short_path(row.project[-200:]), "dim"), *states))
        yield from (Paragraph(note, "dim") for note in notes)

    return Sheet(
        list(columns.values()),
        rows,
        name_of=lambda row: row.status.session,
        place_of=lambda row: LogPlace(row.status.session.current),
        summary=joined(trn("{count} session", "{count} sessions", len(rows)), _still_reading(store)),
        if_empty=_still_reading(store) or tr("There are no sessions here."),
        preview=preview,
        preview_lines=3 + 2 * len(notes),
        more_words=lambda row: " ".join((row.id, row.title, row.project, *(f"is:{state}" for state in row.states))),
    )


def usage_sheet(
    store: StoreModel, by: str, pricing: Pricing, dates: tuple[str, Period], within: tuple[str, str] | None = None
) -> Sheet[Group]:
    """`dates` is a period as it was typed, and as it was understood."""
    analyses = {session: status.analysis for session, status in store.statuses.items()}
    report = usage_in(analyses, [by], pricing, dates[1], within=within)
    notes, total = usage_notes(report), report.total
    scope = joined(within and tr("{group} only", group=short_path(within[1][-200:])), dates[0])
    tokens = trn("{count} token", "{count} tokens", total.usage.total)
    return Sheet(
        usage_columns(report),
        report.groups,
        name_of=lambda group: group.keys,
        place_of=lambda group: LogPlace(next(iter(group.sessions)).current) if by == "session" else None,
        summary=joined(scope, tokens, money(total, pricing.currency), _still_reading(store)),
        if_empty=_still_reading(store) or tr("No tokens are recorded."),
        preview=lambda group: (Paragraph(note, "dim") for note in notes),
        preview_lines=2 * len(notes),
    )


def live_sheet(store: StoreModel, now: float) -> Sheet[Activity]:
    active = store.activities(now)
    return Sheet(
        LIVE_COLUMNS,
        active,
        name_of=lambda each: each.status.session,
        place_of=lambda each: LogPlace(each.status.session.current),
        summary=tr("Running, or failed within the hour. The bell rings when one needs you."),
        if_empty=_still_reading(store) or ALL_QUIET,
        preview=lambda each: [Paragraph(safe_line(each.detail, 400), each.badge.tone)],
        preview_lines=2,
    )


def files_sheet(gathered: Gathered[Edit], count: int) -> Sheet[Found[Edit]]:
    def preview(each: Found[Edit]) -> Iterator[Paragraph]:
        yield Paragraph(label=((short_path(each.thing.path[-300:]), "command"),))
        yield from in_pieces(from_blocks(made_safe(hunk_blocks(each.thing.hunks))))

    def name(each: Found[Edit]) -> str:
        path, project = each.thing.path, each.origin.project
        is_inside = project and path.startswith((f"{project}/", f"{project}\\"))
        return short_path((path[len(project) + 1 :] if is_inside else path)[-300:])

    def turn(each: Found[Edit]) -> str:
        return turn_words(each) if each.inherited else str(each.turn or "")

    shown = len(gathered.found)
    return Sheet(
        [
            Column(tr("When"), lambda each: minute(each.time), lambda each: (-(each.time or 0), -each.line)),
            Column(tr("Session"), lambda each: safe_line(each.origin.title or each.origin.id, 30), least=14),
            Column(tr("Project"), lambda each: project_name(each.origin.project), least=8, spare=2),
            Column(tr("Turn"), turn, lambda each: each.turn or 0, True, spare=1),
            Column(tr("Change"), lambda each: action_words(each.thing), tone=lambda each: "dim"),
            Column(tr("File"), name, least=24, is_path=True, tone=lambda each: "command"),
        ],
        gathered.found,
        name_of=id,
        place_of=lambda each: LogPlace(each.origin.file, each.line),
        summary=joined(
            trn("{count} change", "{count} changes", count),
            tr("the latest {count:,} shown", count=shown) if count > shown else "",
            _unread(max(len(gathered.errors), len(gathered.damaged))),
            tr("what shell commands change is not recorded"),
        ),
        if_empty=tr("No changes."),
        preview=preview,
        preview_lines=12,
        more_words=lambda each: each.thing.path,
    )


def matches_sheet(matches: Matches, words: Words | None, searched: int, doing: str) -> Sheet[Match]:
    """`doing` tells of a search that is under way."""
    ranks = {match.file: rank for rank, match in enumerate(matches.found, 1)}
    outcome = matches_words(len(ranks), searched) if words else ""
    rank: Column[Match] = Column("#", lambda each: str(ranks[each.file]), lambda each: ranks[each.file], True)
    return Sheet(
        [rank, *MATCH_COLUMNS[1:]],
        matches.found,
        name_of=lambda each: each.file,
        place_of=lambda each: LogPlace(each.file, each.best.line if each.best else None),
        summary=doing
        or joined(
            words and safe_line(words.typed, 30), outcome, _unread(max(len(matches.errors), len(matches.damaged)))
        ),
        if_empty=doing or outcome or tr("Type the words that you remember."),
        preview=lambda each: [Paragraph(str(each.excerpt))],
        preview_lines=2,
        search=words.search if words else None,
        highlighter=Highlighter(words.search) if words else None,
    )
