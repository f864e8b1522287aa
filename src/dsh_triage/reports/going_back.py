"""The plans for a fork and a rewind."""

from collections.abc import Iterator
from functools import partial

from dsh_triage.changes.change import Change
from dsh_triage.operations.fork import Fork
from dsh_triage.operations.rewind import Rewind
from dsh_triage.render.report import line, more
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object
from dsh_triage.store.workspaces import registry_path
from dsh_triage.text import plural

_QUOTES_SHOWN = 12
_FILES_STAY = "Files in the workspace are not rolled back."


def fork_change(plan: Fork) -> Change:
    blocks = [
        line(f"→ Fork {_turns(1, plan.turn)} of {plan.source_id}", Style.HEADING),
        line(f"  as {plan.id}  {plan.title}"),
        line(f"  in {plan.cwd or 'no folder'}"),
    ]
    if plan.turn < plan.turns:
        blocks.append(line(f"  It leaves out {_turns(plan.turn + 1, plan.turns)}."))
    blocks += [line(f"  ! {remark}", Style.WARNING) for remark in plan.remarks]
    blocks.append(line(f"  The source stays as it is, with its sub-agents. {_FILES_STAY}", Style.DIM))
    return Change(
        store=plan.store,
        action="fork",
        blocks=blocks,
        as_json=partial(_fork_json, plan),
        verb="fork",
        done=f"Forked as {plan.title} ({plan.id}).",
        sessions=(plan.id,),
        # DSH never adopts a session later, so one that is not entered now would stay outside its workspace.
        needs_dsh_closed=any(action.path == registry_path(plan.store.home) for action in plan.actions),
        actions=plan.actions,
        seen=plan.seen,
        notes=[f"of {plan.source_id} at turn {plan.turn}"],
    )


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
    yield from more(sum(plan.counts.values()) - len(shown), flag="--verbose" if len(shown) < len(plan.hidden) else "")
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
