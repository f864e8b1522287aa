"""The plan for an undo."""

from dataclasses import replace
from functools import partial

from dsh_triage.changes.record import ROOT, Step
from dsh_triage.changes.undo import Undo, apply_undo
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.offer import Offer, line
from dsh_triage.schema.values import Object, known
from dsh_triage.text import plural

_STEPS_SHOWN = 12


def undo_offer(undo: Undo, *, force: bool = False) -> Offer:
    verb = "undo, keeping the newer version too" if undo.obstacle else "undo"
    apply = partial(apply_undo, undo, force=force)
    offer = Offer(_blocks(undo), partial(_as_json, undo), apply, verb, "Undone.", undo.record.sessions)
    if undo.refusal:
        offer = replace(offer, apply=None)
    elif undo.obstacle and not force:
        offer = replace(offer, apply=None, waits_for="force")
    return offer.in_store(undo.store)


def _blocks(undo: Undo) -> list[Block]:
    record = undo.record
    others = f" and {plural(len(record.sessions) - 1, 'other session')}" if record.sessions[1:] else ""
    notes = f" ({', '.join(record.notes)})" if record.notes else ""
    blocks = [line(f"→ {record.session}{others}: undo the {record.action} of {record.time}{notes}", Style.HEADING)]
    steps = [step for step in reversed(record.steps) if not step.changes_nothing]
    blocks += [line(f"  {_reversal(step)}") for step in steps[:_STEPS_SHOWN]]
    if more := steps[_STEPS_SHOWN:]:
        blocks.append(line(f"  … {len(more):,} more", Style.DIM))
    blocks += [line(f"  {remark}", Style.WARNING) for remark in undo.remarks]
    if undo.refusal:
        blocks.append(line(f"  ✗ It cannot be undone: {undo.refusal}", Style.ERROR))
    elif undo.obstacle:
        blocks.append(line(f"  ! {undo.obstacle}. With --force, the newer version is kept too.", Style.WARNING))
    if undo.earlier:
        blocks.append(line(f"  {plural(undo.earlier, 'earlier change')} will still stand.", Style.DIM))
    return blocks


def _reversal(step: Step) -> str:
    path, to = (each.removeprefix(f"{ROOT}/") for each in (step.path, step.to or ""))
    if step.kind == "write":
        return f"restore the bytes of {path}" if step.backup else f"remove {path}"
    return f"move {to} back to {path}" if to else f"bring back {path}"


def _as_json(undo: Undo) -> Object:
    record = undo.record
    return known(
        sessionId=record.session,
        sessionIds=list(record.sessions),
        action=record.action,
        time=record.time,
        paths=[str(record.at(step.path)) for step in record.steps if not step.changes_nothing],
        obstacle=undo.refusal or undo.obstacle or None,
        remarks=list(undo.remarks) or None,
    )
