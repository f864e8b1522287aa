"""`dsh-triage repair`."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from dsh_triage.analysis.check import CheckReport, by_store
from dsh_triage.analysis.scan import Progress
from dsh_triage.changes.change import Change, Made, joined
from dsh_triage.changes.journal import one_change
from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import NOT_APPLIED, add_apply_flags, undo_line
from dsh_triage.commands.shared.handing_over import handover_choice, handover_offer
from dsh_triage.commands.shared.rehearsing import add_rehearse_flag, tell_progress
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.render.report import BLANK, CLEAN, FAILED, FOUND, Choice, Report, line, root_line, typed
from dsh_triage.render.styles import Block, Style
from dsh_triage.repair.attempts import Attempt, attempt_repairs, check_again, spare_copies
from dsh_triage.repair.plan import Outcome
from dsh_triage.repair.planner import plan_repair
from dsh_triage.repair.setup_attempt import SetupAttempt, attempt_setup
from dsh_triage.reports import repair_summary as report
from dsh_triage.reports.check_text import rehearsal_offer
from dsh_triage.reports.repair import repair_change
from dsh_triage.reports.setup import attempt_blocks, rehearsal_json, setup_change, setup_json
from dsh_triage.schema.values import Object, known
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.targets import Selection
from dsh_triage.system.stamps import Stamp, stamp_of

ABOUT = About(
    tr("repair a DSH that does not start, and sessions that it refuses or cannot continue"),
    Purpose.GET_GOING,
    1,
    synonyms=("fix", "mend", "recover"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=tr("a session id or part of one, or a path"))
    parser.add_argument("--all", action="store_true", help=tr("every session; archived ones stay archived"))
    parser.add_argument(
        "--allow-loss",
        action="store_true",
        help=tr("also make repairs after which the model sees less or a plugin is off; the plan says what"),
    )
    parser.add_argument("--verbose", action="store_true", help=tr("show every session's plan, with the changed rows"))
    add_rehearse_flag(parser)
    add_apply_flags(parser)
    common.add_cache_flag(parser)


def run(args: argparse.Namespace) -> Report:
    if args.apply and not (args.targets or args.all):
        raise TriageError(tr("name the sessions to repair, or give --all"))
    selection = common.selection_from(args, args.targets)
    with (
        common.ProgressLine(tr("Repairing") if args.apply else tr("Planning")) as progress,
        one_change("repair") as name,
    ):
        parts = [selection] if args.json else by_store(selection)
        first, *others = (_repair(args, part, name, progress) for part in parts)
    blocks = [*first.blocks, *(block for other in others for block in (BLANK, *other.blocks))]
    return replace(first, blocks=blocks, status=max(each.status for each in (first, *others)))


def _repair(args: argparse.Namespace, selection: Selection, name: str, progress: Progress) -> Report:
    """The home's own files come first, since they decide what a session needs."""
    home = attempt_setup(selection, args.allow_loss, args.use_cache, progress, tell_progress if args.rehearse else None)
    home = home.applied() if home and args.apply else home
    may_apply = home is None or home.lets_sessions_be_repaired
    how: dict[str, Any] = {"use_cache": args.use_cache, "progress": progress}
    setup = home.setup(as_planned=not (args.apply and may_apply)) if home else None
    attempts = attempt_repairs(
        selection, apply=args.apply and may_apply, allow_loss=args.allow_loss, setup=setup, **how
    )
    attempts = [home.mirrored_in(each) if home else each for each in attempts]
    has_repairs = any(each.plan.repairs for each in attempts)
    is_pending = (may_apply and any(each.is_pending for each in attempts)) or (home and home.is_pending)
    now = (
        None
        if is_pending
        else check_again(selection, attempts, setup=home.setup(as_planned=False) if home else None, **how)
    )
    obstacles = report.obstacle_blocks(selection, attempts)
    blocks = [root_line(selection.label), *(attempt_blocks(home, has_repairs) if home else ())]
    blocks += [*report.attempts_blocks(attempts, args.verbose), *obstacles, *_other_way(attempts), BLANK]
    # "Nothing to repair" would be an odd thing to say of sessions beside the repair of their home.
    is_only_the_home = home and home.plan.steps and all(each.plan.outcome is Outcome.SOUND for each in attempts)
    if now:
        blocks += report.receipt_blocks(attempts, now, selection.flags)[1 if is_only_the_home else 0 :]
        blocks += [] if args.rehearse else map(typed, rehearsal_offer(now, selection.flags))
    else:
        blocks += [NOT_APPLIED] if is_only_the_home else [line(report.tally(attempts)), NOT_APPLIED]
    changed = [each.plan.session.id for each in attempts if each.backup]
    undo = name if changed[1:] or (home and home.backup) else next(iter(changed), None)
    if undo:
        blocks.append(undo_line(selection.flags, undo))
    elif not args.verbose and has_repairs:
        blocks.append(typed(tr("Add --verbose to see each row that changes."), Style.DIM))
    is_left = obstacles or any(map(_is_undone, attempts)) or not (now and now.clean) or (home and home.is_left)
    has_failed = any(isinstance(error, OSError) for error in (home and home.error, *(each.error for each in attempts)))
    return Report(
        blocks=blocks,
        as_json=partial(_document, selection, attempts, now, undo, home),
        status=FAILED if has_failed else FOUND if is_left else CLEAN,
    )


def _other_way(attempts: Sequence[Attempt]) -> list[Block]:
    return handover_offer(each.plan for each in attempts if not (each.is_done and each.plan.is_complete))


def _is_undone(attempt: Attempt) -> bool:
    return attempt.plan.outcome is not Outcome.SOUND and not (attempt.is_done and attempt.plan.is_complete)


def _document(
    selection: Selection,
    attempts: Sequence[Attempt],
    now: CheckReport | None,
    undo: str | None,
    home: SetupAttempt | None,
) -> Object:
    return known(
        sessionsRoot=selection.label,
        setup=setup_json(home) if home and home.plan.steps else None,
        rehearsal=rehearsal_json(home.rehearsal) if home and home.rehearsal else None,
        sessions=[report.attempt_json(each) for each in attempts if each.plan.outcome is not Outcome.SOUND],
        sound=sum(each.plan.outcome is Outcome.SOUND for each in attempts),
        strayFiles=[str(path) for listing in selection.listings.values() for path in listing.strays],
        duplicates=[list(map(str, copies)) for copies in spare_copies(attempts)],
        receipt=now and report.receipt_json(now),
        undo=undo,
    )


def for_session(store: Store, session: Session, allow_loss: bool = False) -> Change:
    home = attempt_setup(Selection(store, [session]), True, True) if session.directory else None
    plan = plan_repair(store, session, allow_loss, home.setup(as_planned=True) if home else None)
    allow = Choice("L", tr("allow loss"), partial(for_session, store, session, allow_loss=True))
    change, offer = repair_change(plan), handover_offer([plan])
    choices = [allow] if Attempt(plan).waits_for_loss else []
    choices += [handover_choice(store, session)] if offer else []
    return _after_the_setup(home, replace(change, blocks=[*change.blocks, *offer], choices=choices))


def for_home(selection: Selection, say: Callable[[str], None]) -> Change:
    """Rehearses with the selected session that was used last, and offers the repair of the home's own files.

    `say` is told of each start. It runs the code of the user's plugins, so they have to be asked first.
    """
    home = attempt_setup(selection, True, True, say=say, repairs_sessions=False)
    assert home is not None
    return setup_change(home)


def _after_the_setup(home: SetupAttempt | None, change: Change) -> Change:
    """One yes for both. It names the loss of the first, so that needs no leave of its own."""
    if home is None or not home.plan.steps:
        return change
    first = setup_change(home)
    verb = first.verb if first.loss or not change.can_be_made else change.verb
    return replace(joined([first, change], "repair", verb, change.done), choices=change.choices)


def for_selection(selection: Selection, use_cache: bool, progress: Progress, allow_loss: bool = False) -> Change:
    """The repair of many sessions, as one change. A whole store is listed afresh."""
    if listings := {root: list_sessions(root) for root in selection.listings}:
        selection = Selection(selection.store, [each for one in listings.values() for each in one.sessions], listings)
    stamps = {session: stamp_of(session.current.path) for session in selection.sessions}
    home = attempt_setup(selection, True, use_cache, progress)
    setup = home.setup(as_planned=True) if home else None
    attempts = attempt_repairs(
        selection, apply=False, allow_loss=allow_loss, use_cache=use_cache, progress=progress, setup=setup
    )
    ready = [each.plan for each in attempts if each.is_pending]
    lossy = sum(bool(plan.loss) for plan in ready)
    loss = trn("{count} session will lose what is said below.", "{count} sessions will lose what is said below.", lossy)
    summary = (
        [line(report.tally(attempts), Style.HEADING)]
        if ready or (home and home.is_pending)
        else _receipt(selection, attempts, use_cache)
    )
    allow = Choice("L", tr("allow loss"), partial(for_selection, selection, use_cache, progress, allow_loss=True))
    change = Change(
        store=selection.store,
        action="repair",
        blocks=[*summary, *report.attempts_blocks(attempts), *report.obstacle_blocks(selection, attempts)],
        choices=[allow] if any(each.waits_for_loss for each in attempts) else [],
        verb=tr("repair {count:,}, with this loss", count=len(ready))
        if lossy
        else tr("repair {count:,}", count=len(ready)),
        done=tr("Repaired."),
        sessions=tuple(plan.session.id for plan in ready),
        loss=loss if lossy else "",
        perform=partial(_repair_as_shown, selection, stamps, allow_loss, use_cache, progress) if ready else None,
    )
    return _after_the_setup(home, change)


def _repair_as_shown(
    selection: Selection, stamps: dict[Session, Stamp], allow_loss: bool, use_cache: bool, progress: Progress
) -> Made:
    """Each session is planned again. One that has changed meanwhile could lose what the user was not shown."""
    selection = replace(selection, sessions=[each for each in stamps if stamp_of(each.current.path) == stamps[each]])
    with one_change("repair") as name:
        attempts = attempt_repairs(selection, apply=True, allow_loss=allow_loss, use_cache=use_cache, progress=progress)
    failed = [each for each in attempts if each.error]
    blocks = [*_receipt(selection, attempts, use_cache), *report.attempts_blocks(failed)]
    return Made(
        error=failed[0].error if failed else None,
        undo=name if any(each.backup for each in attempts) else "",
        blocks=blocks + report.obstacle_blocks(selection, attempts),
    )


def _receipt(selection: Selection, attempts: Sequence[Attempt], use_cache: bool) -> list[Block]:
    return report.receipt_blocks(attempts, check_again(selection, attempts, use_cache=use_cache), selection.flags)
