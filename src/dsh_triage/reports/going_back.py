"""The plans for a fork and a rewind."""

from collections.abc import Iterator
from functools import partial

from dsh_triage.changes.change import Change
from dsh_triage.operations.rewind import Rewind
from dsh_triage.render.report import line, more
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object
from dsh_triage.text import plural

_QUOTES_SHOWN = 12
_FILES_STAY = "Files in the workspace are not rolled back."


def rewind_change(plan: Rewind, verbose: bool = False) -> Change:
    return Change(
        store=plan.store,
        action="rewind",
        blocks=list(_rewind_blocks(plan, len(plan.hidden) if verbose else _QUOTES_SHOWN)),
        as_json=partial(_rewind_json, plan),
        verb="rewind",
        done="Rewound.",
        sessions=(plan.id,),
        actions=plan.actions,
        seen=[plan.seen],
        notes=[f"seq {plan.seq}" if plan.turn is None else f"to turn {plan.turn}"],
    )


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
    yield from more(sum(plan.counts.values()) - len(shown), flag="--verbose" if len(shown) < len(plan.hidden) else "")
    yield line("  Every row stays in the log, and a short note tells the model.", Style.DIM)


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
