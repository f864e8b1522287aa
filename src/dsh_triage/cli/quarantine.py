"""`dsh-triage quarantine`."""

import argparse
from functools import partial

from dsh_triage.changes.quarantine import apply_quarantine, plan_quarantines
from dsh_triage.cli.changes import Changes, add_apply_flags
from dsh_triage.reports.repair import quarantine_blocks, quarantine_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="+",
        metavar="TARGET",
        help="a session id or part of one, or the path of a session, a generation or a stray log",
    )
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> int:
    plans = plan_quarantines(args.targets, args.home, args.sessions_root)
    changes = Changes(args, str(plans[0].store.root), "It is now in")
    for plan in plans:
        changes.offer(quarantine_blocks(plan), partial(quarantine_json, plan), partial(apply_quarantine, plan))
    return changes.finish("targets", changes.tally("target", "set aside"))
