"""The text and JSON of `diagnose` for many sessions. The text opens with what recurs, and fits in 40 lines."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from dsh_triage.analysis.diagnosis import Diagnosis, Ranking
from dsh_triage.detours.cost import Cost, total_cost
from dsh_triage.detours.remedies import Remedy
from dsh_triage.detours.valuation import Valuation
from dsh_triage.language import tr, trn
from dsh_triage.render.phrases import duration
from dsh_triage.render.report import more, shell_line
from dsh_triage.reports.diagnosis import advice_json, counts_text, diagnosis_details, diagnosis_json
from dsh_triage.reports.pricing import list_price_words, pricing_json
from dsh_triage.reports.signal import action_lines
from dsh_triage.schema.values import Object
from dsh_triage.text import safe_line

_LEADING = ("cache-miss-route", "self-kill", "known-trap", "sibling-failure-request")
"""The patterns that lie in the machine or its set-up, and so will come again whatever the task."""
_RECURRING_SHOWN = 5
_SESSIONS_SHOWN = 4
_SETTINGS_SHOWN = 2
_TITLE_CELLS = 30
_ID_CHARACTERS = 150


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "<0.1%"


def _amount(cost: Cost, valuation: Valuation) -> str:
    """Money if all of it has a price, with its share of all that was spent in the same terms."""
    worth, total = valuation.of(cost), valuation.total
    if worth.money and total.money and not worth.unpriced:
        money = f"{valuation.pricing.currency}{worth.money:,.{2 if worth.money >= 0.01 else 4}f}"
        return tr("{money}, {share} of the total", money=money, share=_percent(worth.money / total.money))
    if worth.uncached > 0 and total.uncached:
        share = _percent(worth.uncached / total.uncached)
        return tr("{count:,} uncached tokens, {share} of the total", count=worth.uncached, share=share)
    return duration(cost.milliseconds) if cost.milliseconds else tr("no cost recorded")


def _most_telling(remedies: Sequence[Remedy], count: int) -> list[Remedy]:
    """Costly ones must not crowd out a leading pattern, which may cost few tokens or none."""
    leading = [remedy for remedy in remedies if remedy.suggestion.fix_pattern_id in _LEADING]
    best = {remedy.suggestion.fix_pattern_id: remedy for remedy in reversed(leading)}
    chosen = sorted(remedies, key=lambda remedy: remedy not in best.values())[:count]
    return [remedy for remedy in remedies if remedy in chosen]


def _remedy_lines(remedy: Remedy, ranking: Ranking) -> Iterator[str]:
    yield f"  * {remedy.detail}"
    if remedy.families > 1 or remedy.cost != Cost():
        amount = _amount(remedy.cost, ranking.valuation)
        yield "    " + trn(
            "In {count} session; {amount}.", "In {count} sessions; {amount}.", remedy.families, amount=amount
        )
    yield from (f"    {line}" for line in action_lines(remedy.suggestion, ranking.flags))


def _section(heading: str, shown: Sequence[Remedy], total: int, ranking: Ranking) -> Iterator[str]:
    if shown:
        yield from ("", heading)
        for remedy in shown:
            yield from _remedy_lines(remedy, ranking)
    if shown:
        yield from map(shell_line, more(total - len(shown), 1))


def _avoidable_cost(members: Sequence[Diagnosis]) -> Cost:
    return total_cost(each.detours.avoidable_cost for each in members)


def _session_line(rank: int, members: Sequence[Diagnosis], valuation: Valuation) -> str:
    first = members[0]
    title = safe_line(first.analysis.facts.title or "", 2 * _TITLE_CELLS)
    if cell_len(title) > _TITLE_CELLS:
        title = set_cell_size(title, _TITLE_CELLS - 1) + "…"
    kinds = sum((Counter(each.detours.avoidable) for each in members), Counter())
    name = f"{safe_line(first.session_id, _ID_CHARACTERS)}  {title}".rstrip()
    return f"{rank:>3}. {name}  {_amount(_avoidable_cost(members), valuation)} ({counts_text(kinds)})"


def _session_lines(ranking: Ranking, limit: int | None) -> Iterator[str]:
    wasteful = [members for members in ranking.families if any(each.detours.avoidable for each in members)]
    if wasteful:
        yield from ("", tr("Sessions with their sub-agents, the most wasteful first"))
    shown = wasteful[:limit]
    for rank, members in enumerate(shown, 1):
        yield _session_line(rank, members, ranking.valuation)
    yield from map(shell_line, more(len(wasteful) - len(shown), 1))


def _summary(ranking: Ranking) -> str:
    sessions = len(ranking.families)
    if not ranking.remedies:
        return trn("{count} session, with no waste to avoid.", "{count} sessions, with no waste to avoid.", sessions)
    return trn(
        "{count} session. Waste that has a remedy: {amount}.",
        "{count} sessions. Waste that has a remedy: {amount}.",
        sessions,
        amount=_amount(total_cost(remedy.cost for remedy in ranking.remedies), ranking.valuation),
    )


def ranking_text(root: str, ranking: Ranking, everything: bool = False) -> str:
    recurring = [remedy for remedy in ranking.remedies if remedy.recurs]
    others = [remedy for remedy in ranking.remedies if not remedy.recurs and (everything or remedy.suggestion.setting)]
    shown = recurring if everything else _most_telling(recurring, _RECURRING_SHOWN)
    lines = [tr("Sessions in {folder}", folder=root), _summary(ranking)]
    if ranking.valuation.pricing.listed:
        lines[-1] += " " + list_price_words(ranking.valuation.pricing)
    lines += _section(tr("What recurs"), shown, len(recurring), ranking)
    lines += _session_lines(ranking, None if everything else _SESSIONS_SHOWN)
    if everything:
        lines += _section(tr("Other suggestions"), others, len(others), ranking)
    elif others:
        lines += ["", tr("Settings that would help")]
        for remedy in others[:_SETTINGS_SHOWN]:
            lines += [f"  * {remedy.suggestion.title}", f"    {action_lines(remedy.suggestion, ranking.flags)[-1]}"]
    if ranking.remedies and not everything:
        lines += ["", tr("For all of it, add --details. For one session: dsh-triage diagnose SESSION --details")]
    wasteful = [each for members in ranking.families for each in members if each.detours] if everything else []
    return "\n\n".join(["\n".join(map(safe_line, lines)), *map(diagnosis_details, wasteful)])


def _remedy_json(remedy: Remedy, ranking: Ranking) -> Object:
    worth = ranking.valuation.of(remedy.cost)
    return {
        "id": remedy.suggestion.id,
        "signalKind": remedy.kind.value,
        **advice_json(remedy.suggestion, ranking.flags),
        "detail": remedy.detail,
        "recurs": remedy.recurs,
        "sessionIds": list(remedy.session_ids),
        "signals": remedy.signals,
        "tokensSaved": remedy.tokens,
        "callsSaved": remedy.calls,
        "uncachedTokens": worth.uncached,
        "money": worth.money if worth.money and not worth.unpriced else None,
    }


def ranking_json(root: str, ranking: Ranking) -> Object:
    return {
        "sessionsRoot": root,
        **pricing_json(ranking.valuation.pricing),
        "sessions": [diagnosis_json(each) for members in ranking.families for each in members],
        "suggestions": [_remedy_json(remedy, ranking) for remedy in ranking.remedies],
        "unreadable": [{"file": str(each.analysis.file), "error": each.error} for each in ranking.unreadable],
    }
