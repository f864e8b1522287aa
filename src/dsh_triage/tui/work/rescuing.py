"""The jobs that repair a whole store, as `repair --all` does."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import dropwhile
from typing import TYPE_CHECKING, NamedTuple

from dsh_triage.log.source import LogFile
from dsh_triage.render.styles import Block, Style
from dsh_triage.store.listing import list_sessions
from dsh_triage.store.targets import Selection
from dsh_triage.system.places import dsh_home
from dsh_triage.system.stamps import Stamp, stamp_of
from dsh_triage.tui.work.answering import tell_progress

if TYPE_CHECKING:
    from dsh_triage.repair.rescue import Attempt


class Rescue(NamedTuple):
    """A plan. Of its sessions, `ready` would be repaired, `lossy` of those with a loss, and `waiting` only with one."""

    selection: Selection
    allow_loss: bool
    stamps: dict[LogFile, Stamp]
    blocks: list[Block]
    ready: int
    lossy: int
    waiting: int


def plan_rescue(selection: Selection, allow_loss: bool, use_cache: bool) -> Rescue:
    from dsh_triage.repair.plan import Outcome
    from dsh_triage.repair.rescue import rescue
    from dsh_triage.reports.rescue import obstacle_blocks, rescue_blocks, tally

    if listings := {root: list_sessions(root) for root in selection.listings}:
        selection = Selection(selection.store, [each for one in listings.values() for each in one.sessions], listings)
    stamps = {session.current: stamp_of(session.current.path) for session in selection.sessions}
    attempts = _counted(rescue(selection, apply=False, allow_loss=allow_loss, use_cache=use_cache), selection)
    ready = [each.plan for each in attempts if each.is_pending]
    summary = [Block(tally(attempts), Style.HEADING)] if ready else _receipt(selection, attempts, use_cache)
    blocks = [*summary, *rescue_blocks(attempts), *obstacle_blocks(selection, attempts)]
    waiting = sum(each.plan.outcome is Outcome.NEEDS_LOSS or each.plan.more_with_loss for each in attempts)
    return Rescue(selection, allow_loss, stamps, blocks, len(ready), sum(bool(plan.loss) for plan in ready), waiting)


def apply_rescue(plan: Rescue, use_cache: bool) -> list[Block]:
    from dsh_triage.repair.rescue import rescue
    from dsh_triage.reports.rescue import obstacle_blocks, rescue_blocks

    # Each session is planned again. One that has changed meanwhile could lose what the user was not shown.
    as_shown = [each for each in plan.selection.sessions if stamp_of(each.current.path) == plan.stamps[each.current]]
    selection = replace(plan.selection, sessions=as_shown)
    attempts = _counted(rescue(selection, apply=True, allow_loss=plan.allow_loss, use_cache=use_cache), selection)
    failures = rescue_blocks([each for each in attempts if each.error])
    return [*_receipt(selection, attempts, use_cache), *failures, *obstacle_blocks(selection, attempts)]


def _counted(attempts: Iterable["Attempt"], selection: Selection) -> list["Attempt"]:
    made = []
    for attempt in attempts:
        made.append(attempt)
        tell_progress(f"{len(made):,} of {len(selection.sessions):,} sessions")
    return made


def _receipt(selection: Selection, attempts: list["Attempt"], use_cache: bool) -> list[Block]:
    from dsh_triage.repair.rescue import check_again
    from dsh_triage.reports.rescue import receipt_blocks

    store = selection.store
    assert store is not None
    flags = [] if store.home == dsh_home() else ["--home", str(store.home)]
    if store.root != store.home / "sessions":
        flags += ["--sessions-root", str(store.root)]
    blocks = receipt_blocks(attempts, check_again(selection, attempts, use_cache=use_cache), flags)
    return list(dropwhile(lambda block: not block.text, blocks))
