"""Tokens and their cost, as text and as JSON."""

from collections.abc import Collection

from dsh_triage.language import tr, trn
from dsh_triage.query.spending import Bill, Group, UsageReport
from dsh_triage.render.columns import Column, bar
from dsh_triage.render.phrases import compact, short_id
from dsh_triage.render.report import Table
from dsh_triage.schema.values import Object, known
from dsh_triage.settings import settings_path
from dsh_triage.text import safe_line, short_path

_BAR_CELLS = 15
_MODELS_NAMED = 4


def money(bill: Bill, currency: str) -> str:
    """A `+` says that some of the tokens have no price."""
    if bill.cost is None:
        return tr("no price") if bill.unpriced else "-"
    if 0 < bill.cost < 0.0001:
        return f"<{currency}0.0001" + ("+" if bill.unpriced else "")
    return f"{currency}{bill.cost:,.{4 if 0 < bill.cost < 1 else 2}f}" + ("+" if bill.unpriced else "")


def unpriced_words(models: Collection[str]) -> str:
    names = [safe_line(model, 60) for model in sorted(models)]
    listed, more = ", ".join(names[:_MODELS_NAMED]), len(names) - _MODELS_NAMED
    if more > 0:
        listed = tr("{models} and {count} more", models=listed, count=more)
    return tr("No price for {models}: add [prices] to {path}", models=listed, path=short_path(settings_path()))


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
        {**known(key=group.key, title=group.title or None), "sessions": len(group.sessions), **bill_json(group.bill)}
        for group in report.groups
    ]
    return {
        "sessionsRoot": root,
        "by": report.by,
        "currency": report.currency,
        "total": {"sessions": report.sessions, **bill_json(report.total)},
        "groups": groups,
        "incomplete": [str(analysis.file) for analysis in report.incomplete],
    }


def usage_columns(report: UsageReport) -> list[Column[Group]]:
    most = max((group.bill.usage.total for group in report.groups), default=0)

    def tokens(heading: str, kind: str, spare: int = 0) -> Column[Group]:
        def count(group: Group) -> int:
            return int(getattr(group.bill.usage, kind))

        return Column(heading, lambda group: compact(count(group)), lambda group: -count(group), True, spare=spare)

    def share(group: Group) -> str:
        return bar(group.bill.usage.total, most, _BAR_CELLS) if group.sessions else ""

    columns: list[Column[Group]]
    if report.by == "session":
        columns = [
            Column(tr("Session"), lambda group: short_id(group.key), least=20),
            Column(tr("Title"), lambda group: safe_line(group.title, 60), least=18),
        ]
    elif report.by == "day":
        places = {group.key: at for at, group in enumerate(report.groups)}
        columns = [Column(tr("Day"), lambda group: group.key, lambda group: -places[group.key])]
    else:
        is_path = report.by == "project"
        name = short_path if is_path else safe_line
        columns = [
            Column(
                tr("Project") if is_path else tr("Model"),
                lambda group: name(group.key[-200:]),
                least=18,
                is_path=is_path,
            )
        ]
    columns += [
        Column(
            tr("Requests"), lambda group: f"{group.bill.requests:,}", lambda group: -group.bill.requests, True, spare=2
        ),
        tokens(tr("Input"), "fresh", spare=1),
        tokens(tr("Cached"), "cache_read", spare=1),
        *([tokens(tr("Cache write"), "cache_write", spare=1)] if report.total.usage.cache_write else []),
        tokens(tr("Output"), "output", spare=1),
        tokens(tr("Tokens"), "total"),
        Column("", share, lambda group: -group.bill.usage.total, tone=lambda group: "active"),
        Column(
            tr("Cost"), lambda group: money(group.bill, report.currency), lambda group: -(group.bill.cost or 0), True
        ),
    ]
    return columns


def usage_notes(report: UsageReport) -> list[str]:
    notes = [unpriced_words(report.total.unpriced)] if report.total.unpriced else []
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
    rows = [*report.groups, Group(tr("Total"), "", frozenset(), report.total)] if report.groups else []
    sessions = trn("{count} session", "{count} sessions", report.sessions)
    summary = trn(
        "{count} token in {sessions}", "{count} tokens in {sessions}", report.total.usage.total, sessions=sessions
    )
    return Table(usage_columns(report), rows, notes=[f"{summary} · {short_path(root)}", *usage_notes(report)])
