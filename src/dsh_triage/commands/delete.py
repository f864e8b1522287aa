"""`dsh-triage delete`."""

import argparse
import os

from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import Changes, add_apply_flags
from dsh_triage.commands.shared.one_session import add_target, session_from, undo_command
from dsh_triage.language import tr
from dsh_triage.operations.cleanup.delete import plan_delete
from dsh_triage.reports.cleanup import delete_offer
from dsh_triage.store.home import Store, find_store
from dsh_triage.store.listing import Session

ABOUT = About(
    tr("remove a session and its sub-agents; undoable until --for-good"),
    Purpose.GO_BACK,
    3,
    synonyms=("remove", "rm", "purge"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument(
        "--for-good",
        action="store_true",
        help="keep no backup, and purge the earlier ones; also for a session that has been deleted already",
    )
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> int:
    store, target = _named(args)
    with common.Progress("planning") as progress:
        plan = plan_delete(store, target, for_good=args.for_good, progress=progress)
    changes, offer = Changes(args, str(store.root), "It is kept in"), delete_offer(plan)
    changes.take(offer)
    summary = f"1 session would be deleted. {offer.loss}".rstrip() if changes.planned else "It was not deleted."
    if changes.done:
        summary = offer.done if plan.purge else f"Deleted. To bring it back: {undo_command(args, store, plan.ids[0])}"
    return changes.finish_one(offer, summary)


def _named(args: argparse.Namespace) -> tuple[Store, str | Session]:
    """An id may be that of a session which is no longer there to be selected."""
    word = args.targets[0]
    if "/" in word or os.sep in word or os.path.exists(word):
        return session_from(args)
    return find_store(args.home, args.sessions_root, writing=True), word
