"""The plan for a repair, as text and as JSON."""

import os
from collections.abc import Iterator
from functools import partial

from dsh_triage.render.styles import Block, Style
from dsh_triage.repair.log.account import Applied, Change
from dsh_triage.repair.plan import Outcome, Plan, apply_repair
from dsh_triage.reports.check_json import blocker_json
from dsh_triage.reports.check_text import place_of
from dsh_triage.reports.offer import Offer, line
from dsh_triage.reports.quarantine import quarantine_command
from dsh_triage.schema.values import Object, known
from dsh_triage.text import plural, safe_line, short_path

NOTHING_LOST = "Every prompt, reply, tool call and result is kept."
_ROW_WIDTH = 150
_CONTEXT = 28
_FINDINGS_SHOWN = 8
_HEADINGS = {
    Outcome.SOUND: ("✓", "needs no repair", Style.OK),
    Outcome.READY: ("→", "can be repaired", Style.HEADING),
    Outcome.NEEDS_LOSS: ("!", "can be repaired only with --allow-loss", Style.WARNING),
    Outcome.LEFT: ("✗", "cannot be repaired", Style.ERROR),
}
_NEEDS_A_MOVE = ("✗", "needs a move, not a repair", Style.ERROR)


def repair_offer(plan: Plan, limit: int | None = 5) -> Offer:
    is_lossy = plan.loss and plan.outcome in (Outcome.READY, Outcome.NEEDS_LOSS)
    return Offer(
        plan_blocks(plan, limit),
        partial(plan_json, plan),
        partial(apply_repair, plan) if plan.outcome is Outcome.READY else None,
        verb="repair, with this loss" if plan.loss else "repair",
        done="Repaired.",
        sessions=(plan.session.id,),
        loss=safe_line(f"This repair {plan.loss}.") if is_lossy else "",
        waits_for="allow-loss" if plan.outcome is Outcome.NEEDS_LOSS else None,
    ).in_store(plan.store)


def plan_blocks(plan: Plan, limit: int | None = 5) -> list[Block]:
    """`limit` is how many changes are shown for each repair."""
    needs_a_move = plan.outcome is Outcome.SOUND and plan.blockers
    mark, words, style = _NEEDS_A_MOVE if needs_a_move else _HEADINGS[plan.outcome]
    blocks = [line(f"{mark} {plan.session.id} {words}", style), line(f"  {short_path(plan.file)}", Style.DIM)]
    if plan.outcome is Outcome.LEFT:
        blocks.append(line(f"  Nothing is changed: {plan.reason}."))
        for finding in plan.left[:_FINDINGS_SHOWN]:
            place = f" at {place_of(finding)}" if finding.line else ""
            blocks.append(line(f"  · {finding.code}{place}: {finding.detail}"))
        if more := plan.left[_FINDINGS_SHOWN:]:
            blocks.append(line(f"  … {len(more):,} more", Style.DIM))
        if plan.offers_quarantine and plan.directory:
            place_to_go = plan.file.path if len(plan.session.generations) > 1 else plan.directory
            blocks.append(line(f"  To set it aside: {quarantine_command(place_to_go)}"))
    elif plan.outcome is not Outcome.SOUND:
        for applied in plan.repairs:
            blocks += _repair_blocks(applied, limit)
        if plan.loss:
            blocks.append(line(f"  This {plan.loss}. The backup keeps the log as it is now.", Style.WARNING))
            shown = plan.loss.quotes[: limit and 4 * limit]
            blocks += [line(f"    {quote}", Style.WARNING) for quote in shown]
            if unshown := len(plan.loss.quotes) - len(shown):
                blocks.append(line(f"    … {unshown:,} more (--verbose shows all)", Style.DIM))
        else:
            blocks.append(line(f"  {NOTHING_LOST}", Style.OK))
    return blocks + list(_remaining_blocks(plan))


def _remaining_blocks(plan: Plan) -> Iterator[Block]:
    for blocker in plan.blockers[:_FINDINGS_SHOWN]:
        yield line(f"  Still blocked by {blocker.code}: {blocker.detail}.", Style.WARNING)
    if more := plan.blockers[_FINDINGS_SHOWN:]:
        yield line(f"  … {len(more):,} more", Style.DIM)
    if plan.more_with_loss:
        yield line("  With --allow-loss, more of that can be mended.")
    elif plan.close_first and plan.outcome is not Outcome.LEFT:
        yield line(f"  {plan.close_first}.")
    elif not plan.close_first:
        yield from (line(f"  {remedy}") for remedy in dict.fromkeys(blocker.remedy for blocker in plan.blockers))


def _repair_blocks(applied: Applied, limit: int | None) -> Iterator[Block]:
    rows = f" ({plural(len(applied.changes), 'row')})" if len(applied.changes) > 1 else ""
    yield line(f"  {applied.repair.name}{rows}: {applied.repair.summary}")
    for remark in applied.remarks[: limit and 4 * limit]:
        yield line(f"    {remark}", Style.DIM)
    for change in applied.changes[:limit]:
        yield from _change_blocks(change)
    if limit and (more := len(applied.changes[limit:]) + len(applied.remarks[4 * limit :])):
        yield line(f"    … {more:,} more (--verbose shows all)", Style.DIM)


def _change_blocks(change: Change) -> Iterator[Block]:
    before, after = (None if raw is None else raw.decode(errors="replace") for raw in (change.before, change.after))
    what = "removed" if after is None else "added" if before is None else "moved" if change.moved else "changed"
    label = " ".join(filter(None, (f"line {change.line}" if change.line else "", safe_line(change.type, 60))))
    yield line(f"    {label or 'header'}, {what}", Style.DIM)
    if before is not None and after is not None:
        before, after = _excerpts(before, after)
    for sign, row, style in (("-", before, Style.REMOVED), ("+", after, Style.ADDED)):
        if row is not None:
            yield line(f"    {sign} {row if len(row) <= 2 * _ROW_WIDTH else row[: 2 * _ROW_WIDTH] + '…'}", style)


def _shared(*texts: str) -> int:
    return len(os.path.commonprefix(texts))  # noqa: RUF071


def _excerpts(before: str, after: str) -> tuple[str, str]:
    """Of two long rows, the part in which they differ. A new seq alone is not what the reader is looking for."""
    if max(len(before), len(after)) <= _ROW_WIDTH:
        return before, after
    rows = [row.partition(',"time') for row in (before, after)]
    if not all(found and len(head) < _ROW_WIDTH for head, found, _ in rows):
        rows = [("", "", before), ("", "", after)]
    rests = [found + rest for _, found, rest in rows]
    same_start = _shared(*rests) if rests[0] != rests[1] else 0
    same_end = _shared(*(rest[same_start:][::-1] for rest in rests))
    start = max(0, same_start - _CONTEXT)

    def excerpt(head: str, rest: str) -> str:
        end = min(len(rest) - same_end + _CONTEXT, start + _ROW_WIDTH)
        return f"{head}{'…' if start else ''}{rest[start:end]}{'…' if end < len(rest) else ''}"

    return excerpt(rows[0][0], rests[0]), excerpt(rows[1][0], rests[1])


def plan_json(plan: Plan) -> Object:
    document = {
        "sessionId": plan.session.id,
        "file": str(plan.file),
        "outcome": plan.outcome.value,
        "repairs": [_repair_json(applied) for applied in plan.repairs if plan.outcome is not Outcome.LEFT],
        "loss": {
            "summary": str(plan.loss),
            "dropped": plan.loss.dropped,
            "eventsDropped": plan.loss.events_dropped,
            "alreadyLost": plan.loss.missing,
            "hidden": plan.loss.hidden,
            "texts": [known(kind=quote.noun, line=quote.line, text=quote.text) for quote in plan.loss.quotes],
        }
        if plan.loss
        else None,
        "reason": plan.reason or None,
        "left": [{"code": each.code, "seq": each.seq, "line": each.line, "detail": each.detail} for each in plan.left]
        or None,
        "blockers": [blocker_json(blocker) for blocker in plan.blockers] or None,
        "moreWithLoss": plan.more_with_loss or None,
        "closeFirst": plan.close_first or None,
    }
    return known(**document)


def _repair_json(applied: Applied) -> Object:
    def text(raw: bytes | None) -> str | None:
        return None if raw is None else raw.decode(errors="replace")

    changes = [
        known(line=each.line, before=text(each.before), after=text(each.after), moved=each.moved or None)
        for each in applied.changes
    ]
    repair = applied.repair
    return {"name": repair.name, "summary": repair.summary, "remarks": list(applied.remarks), "changes": changes}
