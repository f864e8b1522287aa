"""`dsh-triage undo`."""

import argparse
from dataclasses import replace
from functools import partial

from dsh_triage.changes.undo import apply_undo, plan_undo, store_for_undo
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import Changes, add_apply_flags
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.reports.undo import undo_offer

ABOUT = About(
    tr("take back any of these changes, a fork, a rewind or a delete"),
    Purpose.GET_GOING,
    6,
    synonyms=("restore", "revert", "rollback"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="TARGET",
        help="a session id or part of one, or a path: its latest change is undone",
    )
    parser.add_argument("--all", action="store_true", help="every change to the store, newest first")
    parser.add_argument(
        "--force", action="store_true", help="go ahead although DSH has written to the session since; that is kept too"
    )
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> int:
    if args.apply and not (args.targets or args.all):
        raise TriageError("name the sessions whose changes to take back, or give --all")
    store = store_for_undo(args.targets, args.home, args.sessions_root)
    plans = plan_undo(store, args.targets)
    changes = Changes(args, str(store.root), "The record is in")
    for undo in plans:
        offer = undo_offer(undo, force=args.force)
        # The attempt ends in an error that says why not.
        changes.take(replace(offer, apply=partial(apply_undo, undo, force=args.force)) if args.apply else offer)
    summary = changes.tally("change", "undone") if plans else "There is nothing to undo."
    return changes.finish("changes", summary)
