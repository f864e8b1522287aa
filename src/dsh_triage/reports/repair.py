"""The plan for a repair, as text and as JSON."""

import os
from collections.abc import Iterator
from functools import partial

from dsh_triage.changes.change import Change
from dsh_triage.language import tr
from dsh_triage.render.phrases import named
from dsh_triage.render.report import failure, heading, line, more, typed, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.repair.log.account import Applied, RowChange
from dsh_triage.repair.plan import Outcome, Plan, apply_repair
from dsh_triage.reports.check_json import blocker_json
from dsh_triage.reports.check_text import place_of
from dsh_triage.reports.quarantine import quarantine_command
from dsh_triage.schema.values import Object, known
from dsh_triage.text import safe_line, short_path

NOTHING_LOST = tr("Every prompt, reply, tool call and result is kept.")
_ROW_WIDTH = 150
_CONTEXT = 28
_PROBLEMS_SHOWN = 8
_REMARKS_SHOWN = 20


def repair_change(plan: Plan) -> Change:
    is_lossy = plan.loss and plan.outcome in (Outcome.READY, Outcome.NEEDS_LOSS)
    return Change(
        store=plan.store,
        action="repair",
        blocks=list(plan_blocks(plan)),
        as_json=partial(plan_json, plan),
        verb=tr("repair, with this loss") if plan.loss else tr("repair"),
        done=tr("Repaired."),
        sessions=(plan.session.id,),
        loss=safe_line(tr("This repair {loses}.", loses=plan.loss)) if is_lossy else "",
        perform=partial(apply_repair, plan) if plan.outcome is Outcome.READY else None,
    )


def plan_blocks(plan: Plan, verbose: bool = False) -> Iterator[Block]:
    """Only a `verbose` plan shows the rows."""
    limit = None if verbose else _REMARKS_SHOWN
    yield from (_heading(plan), typed(short_path(plan.file), Style.DIM, 1))
    if plan.outcome is Outcome.LEFT:
        yield from _left_blocks(plan)
    elif plan.outcome is not Outcome.SOUND:
        for applied in plan.repairs:
            yield line(f"{applied.repair.summary} ({applied.repair.name})", indent=1)
            yield from (line(remark, Style.DIM, 2) for remark in applied.remarks[:limit])
            yield from more(len(applied.remarks) - len(applied.remarks[:limit]), flag="--verbose")
            for change in applied.changes if verbose else ():
                yield from _row_blocks(change)
        if plan.loss:
            yield line(tr("This {loses}. The backup keeps the log as it is now.", loses=plan.loss), Style.WARNING, 1)
            yield from quote_blocks(plan, limit)
        else:
            yield line(NOTHING_LOST, Style.OK, 1)
    yield from _remaining_blocks(plan)


def quote_blocks(plan: Plan, limit: int | None) -> list[Block]:
    shown = [line(str(quote), Style.WARNING, 2) for quote in plan.loss.quotes[:limit]]
    return shown + more(len(plan.loss.quotes) - len(shown), flag="--verbose")


def _heading(plan: Plan) -> Block:
    name = named(plan.title, plan.session.id)
    if plan.outcome is Outcome.READY:
        return heading(tr("{session} can be repaired", session=name))
    if plan.outcome is Outcome.NEEDS_LOSS:
        plain = tr("{session} can be repaired only with a loss", session=name)
        hint = tr("{session} can be repaired only with --allow-loss", session=name)
        return typed(hint, Style.WARNING, mark="!", otherwise=plain)
    if plan.outcome is Outcome.LEFT:
        return failure(tr("{session} cannot be repaired", session=name))
    if plan.blockers:
        return failure(tr("{session} needs a move, not a repair", session=name))
    return line(tr("{session} needs no repair", session=name), Style.OK, mark="✓")


def _left_blocks(plan: Plan) -> Iterator[Block]:
    yield line(tr("Nothing is changed: {reason}.", reason=plan.reason), indent=1)
    for finding in plan.left[:_PROBLEMS_SHOWN]:
        place = f" ({place_of(finding)})" if finding.line else ""
        yield line(f"{finding.code}{place}: {finding.detail}", indent=1, mark="·")
    yield from more(len(plan.left[_PROBLEMS_SHOWN:]), 1)
    if plan.offers_quarantine and plan.directory:
        place_to_go = plan.file.path if len(plan.session.generations) > 1 else plan.directory
        yield typed(tr("To set it aside: {command}", command=quarantine_command(place_to_go)), indent=1)


def _remaining_blocks(plan: Plan) -> Iterator[Block]:
    for blocker in plan.blockers[:_PROBLEMS_SHOWN]:
        yield warning(tr("This problem remains: {detail} ({id}).", detail=blocker.detail, id=blocker.code))
    yield from more(len(plan.blockers[_PROBLEMS_SHOWN:]), 1)
    if plan.more_with_loss:
        hint = tr("With --allow-loss, more of that can be repaired.")
        yield typed(hint, indent=1, otherwise=tr("With a loss, more of that can be repaired."))
    elif plan.close_first and plan.outcome is not Outcome.LEFT:
        yield line(f"{plan.close_first}.", indent=1)
    elif not plan.close_first:
        yield from (typed(remedy, indent=1) for remedy in dict.fromkeys(blocker.remedy for blocker in plan.blockers))


def _row_blocks(change: RowChange) -> Iterator[Block]:
    before, after = (None if raw is None else raw.decode(errors="replace") for raw in (change.before, change.after))
    place = tr("line {line}", line=change.line) if change.line else ""
    row = f"{place} {safe_line(change.type, 60)}".strip() or tr("header")
    if before is None or after is None:
        yield line(tr("{row}, removed", row=row) if after is None else tr("{row}, added", row=row), Style.DIM, 2)
    else:
        yield line(tr("{row}, moved", row=row) if change.moved else tr("{row}, changed", row=row), Style.DIM, 2)
        before, after = _excerpts(before, after)
    for sign, text, style in (("-", before, Style.REMOVED), ("+", after, Style.ADDED)):
        if text is not None:
            yield line(text if len(text) <= 2 * _ROW_WIDTH else text[: 2 * _ROW_WIDTH] + "…", style, 2, sign)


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
