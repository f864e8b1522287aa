"""Tokens and their cost, as text and as JSON."""

from dsh_triage.language import tr, trn
from dsh_triage.query.spending import BY_TIME, UNKNOWN, Bill, Group, UsageReport
from dsh_triage.render.columns import Column, bar
from dsh_triage.render.phrases import compact, short_id
from dsh_triage.render.report import Table
from dsh_triage.reports.pricing import price_notes, pricing_json
from dsh_triage.schema.values import Object, known
from dsh_triage.text import safe_line, short_path

_BAR_CELLS = 15


def money(bill: Bill, currency: str) -> str:
    """A `+` says that some of the tokens have no price."""
    if bill.cost is None:
        return tr("no price") if bill.unpriced else "-"
    if 0 < bill.cost < 0.0001:
        return f"<{currency}0.0001" + ("+" if bill.unpriced else "")
    return f"{currency}{bill.cost:,.{4 if 0 < bill.cost < 1 else 2}f}" + ("+" if bill.unpriced else "")


def bill_json(bill: Bill) -> Object:
    fresh, cache_read, cache_write, output = bill.usage
    return {
        "requests": bill.requests,
        "inputTokens": fresh,
        "cacheReadTokens": cache_read,
        "cacheWriteTokens": cache_write,
        "outputTokens": output,
        "totalTokens": bill.usage.total,
        "cost": None if bill.cost is None else round(bill.cost, 8),
        "unpricedModels": sorted(bill.unpriced),
    }


def usage_json(root: str, report: UsageReport) -> Object:
    groups = [
        known(key=group.key, keys=dict(zip(report.by, group.keys, strict=True)), title=group.title or None)
        | {"sessions": len(group.sessions), **bill_json(group.bill)}
        for group in report.groups
    ]
    return {
        "sessionsRoot": root,
        "by": ",".join(report.by),
        **pricing_json(report.pricing),
        "total": {"sessions": report.sessions, **bill_json(report.total)},
        "groups": groups,
        "incomplete": [str(analysis.file) for analysis in report.incomplete],
    }


GROUPING_NAMES = {
    "day": tr("Day"),
    "week": tr("Week"),
    "project": tr("Project"),
    "model": tr("Model"),
    "session": tr("Session"),
}


def _key_columns(report: UsageReport, at: int) -> list[Column[Group]]:
    by = report.by[at]
    heading = GROUPING_NAMES[by]

    def key(group: Group) -> str:
        return tr("unknown") if group.keys[at] == UNKNOWN else group.keys[at][-200:]

    if by == "session":
        title: Column[Group] = Column(tr("Title"), lambda group: safe_line(group.title, 60), least=18)
        return [Column(heading, lambda group: short_id(key(group)), least=20), title]
    if by in BY_TIME:
        places = {group.keys: place for place, group in enumerate(report.groups)}
        return [Column(heading, key, lambda group: -places[group.keys])]
    name = short_path if by == "project" else safe_line
    return [Column(heading, lambda group: name(key(group)), least=18, is_path=by == "project")]


def usage_columns(report: UsageReport) -> list[Column[Group]]:
    most = max((group.bill.usage.total for group in report.groups), default=0)

    def tokens(heading: str, kind: str, spare: int = 0) -> Column[Group]:
        def count(group: Group) -> int:
            return int(getattr(group.bill.usage, kind))

        return Column(heading, lambda group: compact(count(group)), lambda group: -count(group), True, spare=spare)

    def share(group: Group) -> str:
        return bar(group.bill.usage.total, most, _BAR_CELLS) if group.sessions else ""

    columns = [column for at in range(len(report.by)) for column in _key_columns(report, at)]
    columns += [
        Column(
            tr("Requests"), lambda group: f"{group.bill.requests:,}", lambda group: -group.bill.requests, True, spare=2
        ),
        tokens(tr("Input"), "fresh", spare=1),
        tokens(tr("Cached"), "cache_read", spare=1),
        *([tokens(tr("Cache write"), "cache_write", spare=1)] if report.total.usage.cache_write else []),
        tokens(tr("Output"), "output", spare=1),
        tokens(tr("Tokens"), "total"),
        Column("", share, lambda group: -group.bill.usage.total, spare=len(report.by) - 1, tone=lambda group: "active"),
        Column(
            tr("Cost"),
            lambda group: money(group.bill, report.pricing.currency),
            lambda group: -(group.bill.cost or 0),
            True,
        ),
    ]
    return columns


def usage_notes(report: UsageReport) -> list[str]:
    notes = price_notes(report.pricing, report.total.unpriced)
    if count := len(report.incomplete):
        notes.append(
            trn(
                "{count} log could not be read in full; `check` says why.",
                "{count} logs could not be read in full; `check` says why.",
                count,
            )
        )
    return [*notes, tr("DSH records no tokens for titles and web searches, so these are lower bounds.")]


def usage_table(root: str, report: UsageReport) -> Table:
    total = Group((tr("Total"), *[""] * (len(report.by) - 1)), "", frozenset(), report.total)
    rows = [*report.groups, total] if report.groups else []
    sessions = trn("{count} session", "{count} sessions", report.sessions)
    summary = trn(
        "{count} token in {sessions}", "{count} tokens in {sessions}", report.total.usage.total, sessions=sessions
    )
    return Table(usage_columns(report), rows, notes=[f"{summary} · {short_path(root)}", *usage_notes(report)])
