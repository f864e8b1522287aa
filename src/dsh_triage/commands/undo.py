"""`dsh-triage undo`."""

import argparse
from dataclasses import replace

from dsh_triage.changes.change import Change, with_warnings
from dsh_triage.changes.undo import plan_undo, store_for_undo
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered_each
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.render.report import BLANK, Report, line
from dsh_triage.reports.undo import grouped, made_at, undo_change
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session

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
        help=tr("a session id or part of one, or a path: its latest change is undone"),
    )
    parser.add_argument("--all", action="store_true", help=tr("every change to the store, newest first"))
    parser.add_argument(
        "--force",
        action="store_true",
        help=tr("go ahead although the session has gone on since; that version is kept too"),
    )
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> Report:
    if args.apply and not (args.targets or args.all):
        raise TriageError(tr("name the sessions whose changes to take back, or give --all"))
    store = store_for_undo(args.targets, args.home, args.sessions_root)
    changes = [undo_change(undos, force=args.force) for undos in grouped(plan_undo(store, args.targets))]
    report = offered_each(args, store, changes, lambda entries: {"changes": entries})
    return report if changes else replace(report, blocks=[*report.blocks, BLANK, line(tr("There is nothing to undo."))])


def for_session(store: Store, session: Session) -> Change:
    return undo_change(plan_undo(store, [session.id]), force=True)


def latest_changes(store: Store) -> list[tuple[str, str, Change]]:
    """The undo of each change that is the latest to one of its sessions, newest first, with its action and time."""
    latest, covered = [], set[str]()
    for undos in grouped(plan_undo(store)):
        subjects = {undo.record.session for undo in undos}
        if not subjects <= covered:
            # What is newer is kept, and the plan says so. Of many, the sessions that have gone on are left.
            first, change = undos[-1].record, undo_change(undos, force=len(undos) == 1)
            latest.append((first.action, made_at(first), with_warnings(change)))
        covered |= subjects
    return latest
