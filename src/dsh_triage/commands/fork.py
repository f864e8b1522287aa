"""`dsh-triage fork`."""

import argparse

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import Changes, add_apply_flags
from dsh_triage.commands.shared.one_session import add_target, session_from, undo_command
from dsh_triage.language import tr
from dsh_triage.operations.fork import plan_fork
from dsh_triage.reports.going_back import fork_offer

ABOUT = About(
    tr("make a new session of the first turns of one"),
    Purpose.GO_BACK,
    1,
    synonyms=("branch", "clone", "copy"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--turn", type=int, metavar="N", help="take turns 1 to N (default: all)")
    parser.add_argument("--title", metavar="TEXT", help='the new title (default: the old one, with "(1)")')
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> int:
    store, session = session_from(args)
    plan = plan_fork(store, session, args.turn, args.title)
    changes, offer = Changes(args, str(store.root), "The record is in"), fork_offer(plan)
    changes.take(offer)
    summary = "1 session would be made, with an id of its own." if changes.planned else "Nothing was forked."
    if changes.done:
        summary = f"The fork is {plan.id}. To take it back: {undo_command(args, store, plan.id)}"
    return changes.finish_one(offer, summary)
