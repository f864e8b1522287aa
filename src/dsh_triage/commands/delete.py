"""`dsh-triage delete`."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from dsh_triage.analysis.scan import Progress
from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered
from dsh_triage.commands.shared.one_session import session_from
from dsh_triage.commands.shared.times import time_given
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.operations.cleanup.choosing import last_used_before
from dsh_triage.operations.cleanup.delete import plan_delete
from dsh_triage.render.report import Choice, Report
from dsh_triage.reports.cleanup import delete_change
from dsh_triage.store.home import Store, find_store
from dsh_triage.store.listing import Session

ABOUT = About(
    tr("remove sessions and their sub-agents; undoable until --for-good"),
    Purpose.GO_BACK,
    3,
    synonyms=("remove", "rm", "purge"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=tr("a session id or part of one, or its path"))
    parser.add_argument(
        "--older-than",
        metavar="AGE",
        help=tr("every session last used before then, such as 90d or 2026-05-01, unless it is pinned or scheduled"),
    )
    parser.add_argument(
        "--for-good",
        action="store_true",
        help=tr("keep no backup, and remove the earlier ones; also for a session that has been deleted already"),
    )
    parser.add_argument("--verbose", action="store_true", help=tr("list every session"))
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> Report:
    if bool(args.targets) == (args.older_than is not None):
        raise TriageError(tr("name the sessions to delete, or give --older-than, but not both"))
    with common.ProgressLine(tr("planning")) as progress:
        store, targets, spared = _named(args) if args.targets else _old(args, progress)
        plan = plan_delete(store, targets, for_good=args.for_good, progress=progress)
    return offered(args, delete_change(plan, args.verbose, spared))


def for_session(store: Store, session: Session) -> Report:
    return for_sessions(store, [session])


def for_sessions(store: Store, sessions: Sequence[Session], for_good: bool = False) -> Report:
    change = delete_change(plan_delete(store, sessions, for_good=for_good))
    purging = Choice("F", tr("for good"), partial(for_sessions, store, sessions, for_good=True))
    return change if for_good else replace(change, choices=[purging])


def _old(args: argparse.Namespace, progress: Progress) -> tuple[Store, Sequence[Session], int]:
    store = find_store(args.home, args.sessions_root)
    return store, *last_used_before(store, time_given("--older-than", args.older_than) or 0, progress)


def _named(args: argparse.Namespace) -> tuple[Store, Sequence[str | Session], int]:
    found = [_target(args, word) for word in args.targets]
    if len({os.path.realpath(store.whole_root) for store, _ in found}) > 1:
        raise TriageError(tr("those sessions are in different stores. Delete them one store at a time"))
    return found[0][0], [target for _, target in found], 0


def _target(args: argparse.Namespace, word: str) -> tuple[Store, str | Session]:
    """An id may be that of a session which is no longer there to be selected."""
    if "/" in word or os.sep in word or os.path.exists(word):
        return session_from(argparse.Namespace(**vars(args) | {"targets": [word]}))
    return find_store(args.home, args.sessions_root), word
