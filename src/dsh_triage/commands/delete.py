"""`dsh-triage delete`."""

import argparse
import os
from dataclasses import replace
from functools import partial

from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered
from dsh_triage.commands.shared.one_session import add_target, session_from
from dsh_triage.language import tr
from dsh_triage.operations.cleanup.delete import plan_delete
from dsh_triage.render.report import Choice, Report
from dsh_triage.reports.cleanup import delete_change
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


def run(args: argparse.Namespace) -> Report:
    store, target = _named(args)
    with common.Progress("planning") as progress:
        plan = plan_delete(store, target, for_good=args.for_good, progress=progress)
    return offered(args, delete_change(plan))


def for_session(store: Store, session: Session, for_good: bool = False) -> Report:
    change = delete_change(plan_delete(store, session, for_good=for_good))
    purging = Choice("F", tr("for good"), partial(for_session, store, session, for_good=True))
    return change if for_good else replace(change, choices=[purging])


def _named(args: argparse.Namespace) -> tuple[Store, str | Session]:
    """An id may be that of a session which is no longer there to be selected."""
    word = args.targets[0]
    if "/" in word or os.sep in word or os.path.exists(word):
        return session_from(args)
    return find_store(args.home, args.sessions_root, writing=True), word
