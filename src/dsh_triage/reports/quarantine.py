"""The plan for a quarantine."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dsh_triage.changes.change import Change
from dsh_triage.changes.journal import QUARANTINE
from dsh_triage.changes.quarantine import Quarantine, apply_quarantine
from dsh_triage.language import tr, trn
from dsh_triage.render.report import heading, line, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.titles import named_from
from dsh_triage.schema.values import Object, known
from dsh_triage.store.paths import unescape
from dsh_triage.system.shell import command_line


def quarantine_command(path: Path) -> str:
    return command_line("dsh-triage", "quarantine", os.path.abspath(path))


def quarantine_change(plan: Quarantine, verbose: bool = False) -> Change:
    return Change(
        store=plan.store,
        action=QUARANTINE,
        blocks=list(_blocks(plan, verbose)),
        as_json=partial(_as_json, plan),
        verb=tr("set it aside"),
        done=tr("Set aside."),
        sessions=tuple(unescape(each.place.name) for each in (plan.seen, *plan.sub_agents) if each.place.is_dir()),
        perform=partial(apply_quarantine, plan),
    )


def _blocks(plan: Quarantine, verbose: bool) -> Iterator[Block]:
    if plan.kind == "session":
        yield heading(tr("Set aside {session}", session=named_from([plan.path], unescape(plan.path.name))))
    elif plan.kind == "generation":
        session = named_from([plan.path.parent], unescape(plan.path.parent.name))
        yield heading(tr("Set aside the file {file} of {session}", file=plan.path.name, session=session))
    else:
        yield heading(tr("Set aside the file {path}", path=plan.path.name))
    if verbose or plan.has_namesake:
        yield line(str(plan.path), Style.DIM, 1)
    if plan.falls_back_to:
        yield warning(tr("DSH will then read {file}, which may be older.", file=plan.falls_back_to.name))
    if count := len(plan.sub_agents):
        yield warning(trn("Its {count} sub-agent goes with it.", "Its {count} sub-agents go with it.", count))
    folder = plan.store.home / "triage" / QUARANTINE
    if verbose:
        yield line(tr("It goes to {folder}; undo brings it back.", folder=folder), Style.DIM, 1)
    else:
        yield line(tr("DSH will no longer see it. Nothing is deleted, and undo brings it back."), Style.DIM, 1)


def _as_json(plan: Quarantine) -> Object:
    return known(path=str(plan.path), kind=plan.kind, subAgents=[str(each.place) for each in plan.sub_agents] or None)
