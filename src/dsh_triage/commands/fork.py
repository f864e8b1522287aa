"""`dsh-triage fork`."""

import argparse

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered
from dsh_triage.commands.shared.one_session import add_target, session_from
from dsh_triage.language import tr
from dsh_triage.operations.fork import plan_fork
from dsh_triage.render.report import Report
from dsh_triage.reports.going_back import fork_change
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session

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


def run(args: argparse.Namespace) -> Report:
    store, session = session_from(args)
    return offered(args, fork_change(plan_fork(store, session, args.turn, args.title)))


def for_session(store: Store, session: Session, turn: int | None = None) -> Report:
    return fork_change(plan_fork(store, session, turn))
