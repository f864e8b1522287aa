"""`dsh-triage repair`."""

import argparse
from collections.abc import Sequence

from dsh_triage.analysis.check import CheckReport
from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags
from dsh_triage.commands.shared.common import store_flags
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.repair.plan import Outcome
from dsh_triage.repair.rescue import Attempt, check_again, rescue, spare_copies
from dsh_triage.reports import rescue as report
from dsh_triage.reports.offer import as_text, line
from dsh_triage.schema.values import Object, known
from dsh_triage.store.targets import Selection

ABOUT = About(
    tr("repair sessions that DSH refuses or cannot continue"),
    Purpose.GET_GOING,
    1,
    synonyms=("fix", "mend", "recover"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="a session id or part of one, or a path")
    parser.add_argument("--all", action="store_true", help="every session in the store; archived ones stay archived")
    parser.add_argument(
        "--allow-loss",
        action="store_true",
        help="also make repairs after which the model sees less; the plan quotes it",
    )
    parser.add_argument("--verbose", action="store_true", help="show every session's plan, with every change")
    add_apply_flags(parser)
    common.add_cache_flag(parser)


def run(args: argparse.Namespace) -> int:
    if args.apply and not (args.targets or args.all):
        raise TriageError("name the sessions to repair, or give --all")
    selection = common.selection_from(args, args.targets, writing=True)
    with common.Progress("repairing" if args.apply else "planning") as progress:
        how = {"use_cache": args.use_cache, "progress": progress}
        attempts = list(rescue(selection, apply=args.apply, allow_loss=args.allow_loss, **how))
        is_final = not any(attempt.is_pending for attempt in attempts)
        now = check_again(selection, attempts, **how) if is_final else None
    if args.json:
        common.print_json(_document(selection, attempts, now))
    else:
        common.print_text(_text(args, selection, attempts, now))
    if any(isinstance(attempt.error, OSError) for attempt in attempts):
        return common.FAILED
    is_blocked = now is not None and not now.clean
    is_undone = any(map(_is_undone, attempts)) or report.obstacle_blocks(selection, attempts)
    return common.FOUND if is_undone or is_blocked else common.CLEAN


def _is_undone(attempt: Attempt) -> bool:
    return attempt.plan.outcome is not Outcome.SOUND and not (attempt.backup and attempt.plan.is_complete)


def _text(args: argparse.Namespace, selection: Selection, attempts: Sequence[Attempt], now: CheckReport | None) -> str:
    blocks = [line(f"session root: {selection.label}")]
    if args.verbose:
        troubled = (each for each in attempts if each.plan.outcome is not Outcome.SOUND)
        blocks += (block for each in troubled for block in report.attempt_blocks(each, None))
    else:
        blocks += report.rescue_blocks(attempts)
    blocks += report.obstacle_blocks(selection, attempts)
    if now is None:
        blocks += [report.BLANK, line(report.tally(attempts)), line("Nothing was written. Add --apply to go ahead.")]
    else:
        blocks += report.receipt_blocks(attempts, now, store_flags(args, selection.label))
    if not args.verbose and not args.apply and report.is_grouped(attempts):
        blocks.append(line("details: add --verbose, or name a session"))
    return as_text(blocks)


def _document(selection: Selection, attempts: Sequence[Attempt], now: CheckReport | None) -> Object:
    return known(
        sessionsRoot=selection.label,
        sessions=[report.attempt_json(each) for each in attempts if each.plan.outcome is not Outcome.SOUND],
        sound=sum(each.plan.outcome is Outcome.SOUND for each in attempts),
        strayFiles=[str(path) for listing in selection.listings.values() for path in listing.strays],
        duplicates=[list(map(str, copies)) for copies in spare_copies(attempts)],
        receipt=now and report.receipt_json(now),
    )
