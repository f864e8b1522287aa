"""`dsh-triage quarantine`."""

import argparse

from dsh_triage.changes.quarantine import plan_quarantines
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import Changes, add_apply_flags
from dsh_triage.language import tr
from dsh_triage.reports.quarantine import quarantine_offer

ABOUT = About(tr("take a session or a file out of the store"), Purpose.GET_GOING, 5, writes=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="+",
        metavar="TARGET",
        help="a session id or part of one, or the path of a session, a generation, a stray log or workspace.json",
    )
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> int:
    plans = plan_quarantines(args.targets, args.home, args.sessions_root)
    changes = Changes(args, str(plans[0].store.root), "It is now in")
    for plan in plans:
        changes.take(quarantine_offer(plan))
    return changes.finish("targets", changes.tally("target", "set aside"))
