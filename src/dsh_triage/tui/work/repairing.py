"""The jobs of the one key that repairs a store: its missing folders, one plan for all, and what comes of it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from dsh_triage.analysis.check import CheckReport, check_selection, report_on
from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.scan import scan
from dsh_triage.catalogue.kind import Fix
from dsh_triage.changes.change import Change, Made, joined, make, planned_again
from dsh_triage.changes.move import plan_move, plan_project_move
from dsh_triage.commands import repair
from dsh_triage.dsh.asker import asking
from dsh_triage.language import tr
from dsh_triage.render.phrases import named, sessions_counted
from dsh_triage.render.report import BLANK, heading, line, more
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.repair import NOTHING_LOST
from dsh_triage.reports.transfer import transfer_change
from dsh_triage.store.folders import below
from dsh_triage.store.home import Store
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import list_sessions
from dsh_triage.store.targets import Selection
from dsh_triage.tui.work.answering import tell_share

_TITLES_SHOWN = 8


class AfterRepair(NamedTuple):
    made: Made | None
    now: CheckReport


def missing_folders(selection: Selection, use_cache: bool) -> dict[str, list[Checked]]:
    """Each with its sessions, a folder before those under it. Sessions that name no folder are under ''."""
    folders: dict[str, list[Checked]] = {}
    for entry in _by_our_rules(selection, use_cache).entries:
        if (header := entry.analysis.header) and any(problem.kind.fix is Fix.MOVE for problem in entry.pressing):
            folders.setdefault(header.cwd or "", []).append(entry)
    return dict(sorted(folders.items()))


@asking()
def plan_all(selection: Selection, use_cache: bool, moves: Mapping[str, str]) -> Change | AfterRepair:
    """The repairs that lose nothing, and then the moves from old folders to new. With neither, how things stand."""
    store = selection.store
    assert store is not None
    repairs = repair.for_selection(selection, use_cache, tell_share)
    names = None if selection.listings else frozenset(each.name for each in selection.sessions)
    plans = [partial(_plan_move, store, old, new, names) for old, new in moves.items()]
    moving = [planned_again(plan(), plan) for plan in plans]
    if not (repairs.can_be_made or moving):
        return outcome_of(None, selection, use_cache)
    verb = tr("repair, with this loss") if repairs.can_be_made and repairs.loss else tr("repair")
    blocks = list(_in_brief(repairs, _by_our_rules(selection, use_cache))) if repairs.can_be_made else []
    blocks += (block for move in moving for block in (*move.blocks, BLANK))
    if repairs.choices:
        blocks += (
            line(tr("A session that would lose something is left as it is. You decide on it afterwards.")),
            BLANK,
        )
    if repairs.can_be_made:
        blocks += (line(tr("The repairs in detail"), Style.HEADING), *repairs.blocks)
    return replace(joined([repairs, *moving], "repair", verb, tr("Repaired.")), blocks=blocks)


def _in_brief(repairs: Change, report: CheckReport) -> Iterator[Block]:
    """By title and in plain words, since the plan itself goes by the kind of repair."""
    if of_the_home := [problem for problem in report.problems if problem.kind.fix.is_repair]:
        yield heading(tr("Repair DSH as a whole"))
        yield from (*(line(problem.kind.summary, indent=1) for problem in of_the_home), BLANK)
    ids = set(repairs.sessions)
    if entries := [entry for entry in report.entries if entry.session.id in ids]:
        are_sub_agents = [bool(each.analysis.header and each.analysis.header.is_subagent) for each in entries]
        yield heading(tr("Repair {sessions}", sessions=sessions_counted(are_sub_agents)))
        own = [entry for entry, is_sub_agent in zip(entries, are_sub_agents, strict=True) if not is_sub_agent]
        yield from (
            line(named(each.analysis.facts.name, each.session.id), Style.DIM, 2) for each in own[:_TITLES_SHOWN]
        )
        yield from (*more(len(own) - _TITLES_SHOWN), line(NOTHING_LOST, Style.OK, 1), BLANK)


@asking()
def outcome_of(change: Change | None, selection: Selection, use_cache: bool) -> AfterRepair:
    made = make(change) if change else None
    return AfterRepair(made, check_selection(_as_it_is_now(selection), use_cache=use_cache, progress=tell_share))


def _by_our_rules(selection: Selection, use_cache: bool) -> CheckReport:
    selection = _as_it_is_now(selection)
    analyses = scan([each.current for each in selection.sessions], use_cache=use_cache, progress=tell_share)
    return report_on(selection, {each.file: each for each in analyses}, asks_dsh=False)


def _as_it_is_now(selection: Selection) -> Selection:
    if listings := {root: list_sessions(root) for root in selection.listings}:
        return Selection(selection.store, [each for one in listings.values() for each in one.sessions], listings)
    assert selection.store is not None
    names = {each.name for each in selection.sessions}
    return Selection(
        selection.store, [s for s in list_sessions(selection.store.whole_root).sessions if s.name in names]
    )


def _plan_move(store: Store, old: str, new: str, names: frozenset[str] | None) -> Change:
    """A project goes with its workspace, unless that would take along other folders, or sessions not in `names`."""
    headers = {each: header for each, header in Families.in_root(store.whole_root).headers.items() if header}
    if old and names is None and not any(each.cwd and below(each.cwd, old) for each in headers.values()):
        plan = plan_project_move(store, old, new)
    else:
        own = [each for each, header in headers.items() if (header.cwd or "") == old]
        plan = plan_move(store, [each for each in own if names is None or each.name in names], new)
    # Their repairs are part of the same change, so the move's plan need not ask for them.
    return transfer_change(replace(plan, sessions=tuple(replace(each, needs_repair=False) for each in plan.sessions)))
