"""The plans for a fork and a rewind."""

from collections.abc import Iterator
from functools import partial

from dsh_triage.changes.writes import DshIsRunning
from dsh_triage.operations.fork import Fork, apply_fork, refuse_fork_under_dsh
from dsh_triage.operations.rewind import Rewind, apply_rewind
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.offer import Offer, line
from dsh_triage.schema.values import Object
from dsh_triage.text import plural

_QUOTES_SHOWN = 12
_FILES_STAY = "Files in the workspace are not rolled back."


def fork_offer(plan: Fork) -> Offer:
    blocks = [
        line(f"→ Fork {_turns(1, plan.turn)} of {plan.source_id}", Style.HEADING),
        line(f"  as {plan.id}  {plan.title}"),
        line(f"  in {plan.cwd or 'no folder'}"),
    ]
    if plan.turn < plan.turns:
        blocks.append(line(f"  It leaves out {_turns(plan.turn + 1, plan.turns)}."))
    blocks += [line(f"  ! {remark}", Style.WARNING) for remark in plan.remarks]
    blocks.append(line(f"  The source stays as it is, with its sub-agents. {_FILES_STAY}", Style.DIM))
    try:
        refuse_fork_under_dsh(plan)
    except DshIsRunning as error:
        blocks.append(line(f"  ! {error}, or fork it in DSH.", Style.WARNING))
    as_json, apply = partial(_fork_json, plan), partial(apply_fork, plan)
    return Offer(blocks, as_json, apply, "fork", f"Forked as {plan.title}.", (plan.id,))


def rewind_offer(plan: Rewind, verbose: bool = False) -> Offer:
    blocks = list(_rewind_blocks(plan, len(plan.hidden) if verbose else _QUOTES_SHOWN))
    apply = partial(apply_rewind, plan) if plan.actions else None
    return Offer(blocks, partial(_rewind_json, plan), apply, "rewind", "Rewound.", (plan.id,)).in_store(plan.store)


def _turns(first: int, last: int) -> str:
    return f"turn {first:,}" if first == last else f"turns {first:,} to {last:,}"


def _rewind_blocks(plan: Rewind, limit: int) -> Iterator[Block]:
    what = f"seq {plan.seq} of {plan.id}" if plan.turn is None else f"{plan.id} to turn {plan.turn} of {plan.turns}"
    yield line(f"→ Rewind {what}", Style.HEADING)
    if not plan.actions:
        yield line("  The model sees nothing after that turn." if plan.seq is None else "  It is out of view already.")
        return
    yield line(f"  ! {_FILES_STAY}", Style.WARNING)
    yield from (line(f"  ! {remark}", Style.WARNING) for remark in plan.remarks)
    if plan.counts:
        counted = ", ".join(plural(count, noun) for noun, count in plan.counts.items())
        yield line(f"  The model will no longer see {counted}:")
    shown = plan.hidden[:limit]
    yield from (line(f'    seq {each.seq}, {each.noun}: "{each.text}"', Style.REMOVED) for each in shown)
    if more := sum(plan.counts.values()) - len(shown):
        hint = " (--verbose shows them)" if len(shown) < len(plan.hidden) else ""
        yield line(f"    … {more:,} more{hint}", Style.DIM)
    yield line("  Every row stays in the log, and a short note tells the model.", Style.DIM)


def _fork_json(plan: Fork) -> Object:
    return {
        "sessionId": plan.id,
        "parentSession": plan.source_id,
        "title": plan.title,
        "cwd": plan.cwd,
        "directory": str(plan.directory),
        "turn": plan.turn,
        "turns": plan.turns,
        "remarks": [*plan.remarks, _FILES_STAY],
    }


def _rewind_json(plan: Rewind) -> Object:
    return {
        "sessionId": plan.id,
        "turn": plan.turn,
        "seq": plan.seq,
        "turns": plan.turns,
        "counts": plan.counts,
        "hidden": [{"kind": each.noun, "seq": each.seq, "line": each.line, "text": each.text} for each in plan.hidden],
        "remarks": [*plan.remarks, _FILES_STAY],
    }
