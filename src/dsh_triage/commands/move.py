"""`dsh-triage move`."""

import argparse

from dsh_triage.changes.change import Change
from dsh_triage.changes.move import plan_move, plan_project_move
from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.render.report import Report
from dsh_triage.reports.transfer import transfer_change
from dsh_triage.store.home import Store, find_store
from dsh_triage.store.listing import Session

ABOUT = About(
    tr("give sessions another project folder"), Purpose.GET_GOING, 3, synonyms=("mv", "rename", "migrate"), writes=True
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (TARGET... | --from OLD) --to FOLDER [--apply] [options]"
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=tr("a session id or part of one, or its path"))
    parser.add_argument(
        "--from",
        dest="old",
        metavar="OLD",
        help=tr(
            "move every session that works in this folder or under it; it may be gone, or a path of another system"
        ),
    )
    parser.add_argument("--to", required=True, metavar="FOLDER", help=tr("the folder to work in from now on"))
    parser.add_argument("--verbose", action="store_true", help=tr("list every session and sub-agent"))
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> Report:
    if bool(args.targets) == bool(args.old):
        raise TriageError(tr("name the sessions to move, or their folder with --from, but not both"))
    with common.ProgressLine(tr("planning")) as progress:
        if args.old:
            store = find_store(args.home, args.sessions_root)
            plan = plan_project_move(store, args.old, args.to, progress=progress)
        else:
            selection = common.selection_from(args, args.targets)
            if selection.store is None:
                raise TriageError(
                    tr("{target} is not in a DSH home. `dsh-triage import` brings it there", target=args.targets[0])
                )
            plan = plan_move(selection.store, selection.sessions, args.to, progress=progress)
    return offered(args, transfer_change(plan, args.verbose))


def for_session(store: Store, session: Session, folder: str) -> Change:
    return transfer_change(plan_move(store, [session], folder), verbose=True)


def for_store(store: Store, old: str, folder: str) -> Change:
    return transfer_change(plan_project_move(store, old, folder), verbose=True)
