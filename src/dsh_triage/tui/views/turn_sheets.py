"""The two boards of one session: its turns and sub-agents, and what fills its context."""

from collections.abc import Iterator
from typing import NamedTuple

from dsh_triage.conversation.pricing import Pricing
from dsh_triage.language import tr, trn
from dsh_triage.log.source import LogFile
from dsh_triage.query.context import ContextPart, ContextUse, PartSort
from dsh_triage.query.spending import Bill, bill_for, sum_of
from dsh_triage.query.turns import Breakdown, Turn
from dsh_triage.render.columns import Column, bar
from dsh_triage.render.phrases import clock_time, compact, joined, minute, session_title
from dsh_triage.render.styles import Style
from dsh_triage.reports.gathered import damage_words
from dsh_triage.reports.pricing import price_notes
from dsh_triage.reports.usage import money
from dsh_triage.text import safe_line
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.board import LogPlace, Sheet

_BAR_CELLS = 10
_TONES = {Style.OK: "plain", Style.ERROR: "error", Style.DIM: "dim"}
_SORT_NAMES = {
    PartSort.SYSTEM: tr("system prompt"),
    PartSort.TOOLS: tr("tool definitions"),
    PartSort.PROMPT: tr("prompt"),
    PartSort.REPLY: tr("reply"),
    PartSort.RESULT: tr("tool result"),
    PartSort.SUMMARY: tr("summary"),
    PartSort.NOTE: tr("note from DSH"),
    PartSort.REST: tr("the rest"),
}


class TurnRow(NamedTuple):
    position: int
    turn: Turn
    bill: Bill

    @property
    def cache_hits(self) -> int | None:
        """In percent."""
        usage = self.bill.usage
        return 100 * usage.cache_read // usage.prompt if usage.prompt else None


def _outcome(row: TurnRow) -> str:
    if row.turn.is_inherited:
        return tr("inherited")
    return safe_line(row.turn.outcome[0], 200) if row.turn.outcome else tr("not ended")


def _outcome_tone(row: TurnRow) -> str:
    outcome = row.turn.outcome
    return "dim" if row.turn.is_inherited else _TONES.get(outcome[1], "warning") if outcome else "warning"


def _what(turn: Turn) -> str:
    return safe_line(turn.prompt, 80) if turn.line else session_title(turn.prompt, is_subagent=True)


def _time_column(heading: str, *parts: str, spare: int = 0) -> Column[TurnRow]:
    def time(row: TurnRow) -> int:
        return sum(int(getattr(row.turn.time, part)) for part in parts)

    return Column(heading, lambda row: clock_time(time(row)), lambda row: -time(row), True, spare=spare)


def _turn_columns(currency: str) -> list[Column[TurnRow]]:
    return [
        Column(tr("Turn"), lambda row: str(row.turn.number or ""), lambda row: row.position, True),
        Column(tr("Start"), lambda row: minute(row.turn.started)[5:], lambda row: -row.turn.started, spare=3),
        Column(tr("Prompt"), lambda row: _what(row.turn), least=12),
        _time_column(tr("Time"), "model", "tools", "user"),
        _time_column(tr("Model"), "model", spare=1),
        _time_column(tr("Tools"), "tools", spare=1),
        _time_column(tr("Waiting"), "user", spare=1),
        Column(tr("Tokens"), lambda row: compact(row.bill.usage.total), lambda row: -row.bill.usage.total, True),
        Column(
            tr("Cached"),
            lambda row: "-" if row.cache_hits is None else f"{row.cache_hits}%",
            lambda row: (row.cache_hits is None, row.cache_hits),
            True,
            spare=2,
        ),
        Column(tr("Cost"), lambda row: money(row.bill, currency), lambda row: -(row.bill.cost or 0), True),
        Column(tr("Outcome"), _outcome, least=9, tone=_outcome_tone),
    ]


def _share(context: ContextUse, size: int) -> str:
    return f"{size / context.size:.0%}"


def _filling(context: ContextUse) -> str:
    tokens = compact(context.tokens_in(context.size))
    if context.window:
        return tr("Context now: about {tokens} of {window} tokens", tokens=tokens, window=compact(context.window))
    return tr("Context now: about {tokens} tokens", tokens=tokens)


def _context_in_brief(context: ContextUse) -> str:
    fixed = (PartSort.SYSTEM, PartSort.TOOLS)
    sizes = {_SORT_NAMES[sort]: sum(part.size for part in context.parts if part.sort is sort) for sort in fixed}
    sizes[tr("largest message")] = next((part.size for part in context.parts if part.sort not in fixed), 0)
    return joined(_filling(context), *(f"{name} {_share(context, size)}" for name, size in sizes.items() if size))


def turns_sheet(title: str, breakdown: Breakdown, pricing: Pricing) -> Sheet[TurnRow]:
    rows = [TurnRow(at, turn, bill_for(turn.spent, pricing)) for at, turn in enumerate(breakdown.turns)]
    total = sum_of([row.bill for row in rows])
    notes = [damage_words(breakdown.unread)] if breakdown.unread else []
    notes += price_notes(pricing, total.unpriced)
    context = _context_in_brief(breakdown.context)

    def preview(row: TurnRow) -> Iterator[Paragraph]:
        """All that a narrow screen has no columns for."""
        model, tools, user = map(clock_time, row.turn.time)
        times = tr("model {model}, tools {tools}, waiting for you {user}", model=model, tools=tools, user=user)
        hits = "" if row.cache_hits is None else tr("{share}% from cache", share=row.cache_hits)
        yield Paragraph(label=((_outcome(row), _outcome_tone(row)), (f"  {_what(row.turn)}", "heading")))
        yield Paragraph(joined(minute(row.turn.started), times, hits))
        yield Paragraph(context, "command")
        yield from (Paragraph(note, "dim") for note in notes)

    return Sheet(
        _turn_columns(pricing.currency),
        rows,
        name_of=lambda row: row.position,
        place_of=lambda row: LogPlace(row.turn.file, row.turn.line),
        summary=joined(safe_line(title, 40), money(total, pricing.currency)),
        if_empty=tr("This session has had no turn."),
        preview=preview,
        preview_lines=5 + 2 * len(notes),
    )


def _part_words(part: ContextPart) -> str:
    if part.sort is PartSort.TOOLS:
        return trn("{count} tool", "{count} tools", part.items)
    if part.sort is PartSort.REST:
        return trn("{count} smaller message", "{count} smaller messages", part.items)
    return safe_line(part.words, 120)


def context_sheet(file: LogFile, context: ContextUse) -> Sheet[ContextPart]:
    most = max((part.size for part in context.parts), default=0)

    def by_size(part: ContextPart) -> tuple[bool, int]:
        return part.sort is PartSort.REST, -part.size

    def place_of(part: ContextPart) -> LogPlace | None:
        is_told = part.sort not in (PartSort.SYSTEM, PartSort.TOOLS)
        return LogPlace(file, part.line, is_told) if part.line else None

    note = tr("Estimated from the size of each text and the tokens of the last request. Images are not listed.")
    return Sheet(
        [
            Column(tr("Tokens"), lambda part: compact(context.tokens_in(part.size)), by_size, True),
            Column(tr("Share"), lambda part: _share(context, part.size), by_size, True),
            Column("", lambda part: bar(part.size, most, _BAR_CELLS), by_size, tone=lambda part: "active"),
            Column(tr("Turn"), lambda part: str(part.turn or ""), lambda part: part.line or 0, True),
            Column(tr("What"), lambda part: _SORT_NAMES[part.sort]),
            Column(tr("Text"), _part_words, least=20),
        ],
        context.parts,
        name_of=id,
        place_of=place_of,
        summary=_filling(context),
        if_empty=tr("The model has been told nothing yet."),
        preview=lambda part: [Paragraph(note, "dim")],
        preview_lines=2,
    )
