"""The plan for a quarantine."""

import os
from functools import partial
from pathlib import Path

from dsh_triage.changes.quarantine import Quarantine, apply_quarantine
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.offer import Offer, line
from dsh_triage.schema.values import Object, known
from dsh_triage.store.paths import unescape
from dsh_triage.system.shell import command_line
from dsh_triage.text import plural

_SUB_AGENTS_SHOWN = 5


def quarantine_command(path: Path) -> str:
    return command_line("dsh-triage", "quarantine", os.path.abspath(path))


def quarantine_offer(plan: Quarantine) -> Offer:
    sessions = tuple(unescape(each.place.name) for each in (plan.seen, *plan.sub_agents) if each.place.is_dir())
    apply = partial(apply_quarantine, plan)
    offer = Offer(_blocks(plan), partial(_as_json, plan), apply, "set it aside", "Set aside.", sessions)
    return offer.in_store(plan.store)


def _blocks(plan: Quarantine) -> list[Block]:
    blocks = [line(f"→ Set aside the {plan.kind} {plan.path}", Style.HEADING)]
    if plan.falls_back_to:
        blocks.append(line(f"  DSH will then read {plan.falls_back_to.name}, which may be older.", Style.WARNING))
    if plan.sub_agents:
        names = [unescape(each.place.name) for each in plan.sub_agents]
        shown = ", ".join(names[:_SUB_AGENTS_SHOWN]) + (", …" if names[_SUB_AGENTS_SHOWN:] else "")
        blocks.append(line(f"  With it: {plural(len(names), 'sub-agent')} ({shown}).", Style.WARNING))
    blocks.append(line(f"  It goes to {plan.store.home / 'triage' / 'quarantine'}; undo brings it back.", Style.DIM))
    return blocks


def _as_json(plan: Quarantine) -> Object:
    return known(path=str(plan.path), kind=plan.kind, subAgents=[str(each.place) for each in plan.sub_agents] or None)
