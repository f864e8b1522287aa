"""`dsh-triage quarantine`."""

import argparse
from pathlib import Path

from dsh_triage.changes.quarantine import plan_quarantine, plan_quarantines
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered_each
from dsh_triage.language import tr
from dsh_triage.render.report import Report
from dsh_triage.reports.quarantine import quarantine_change
from dsh_triage.store.home import Store

ABOUT = About(tr("take a session or a file out of the store"), Purpose.GET_GOING, 5, writes=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="+",
        metavar="TARGET",
        help=tr("a session id or part of one, or the path of a session, a generation, a stray log or workspace.json"),
    )
    parser.add_argument("--verbose", action="store_true", help=tr("list every file"))
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> Report:
    plans = plan_quarantines(args.targets, args.home, args.sessions_root)
    changes = [quarantine_change(plan, args.verbose) for plan in plans]
    return offered_each(args, plans[0].store, changes, lambda each: {"targets": each})


def for_store(store: Store, path: Path) -> Report:
    return quarantine_change(plan_quarantine(store, path))
