"""`dsh-triage rewind`."""

import argparse

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered
from dsh_triage.commands.shared.one_session import add_target, session_from
from dsh_triage.language import tr
from dsh_triage.operations.rewind import plan_rewind
from dsh_triage.render.report import Report
from dsh_triage.reports.going_back import rewind_change
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session

ABOUT = About(
    tr("take turns, or one message, out of what the model sees"),
    Purpose.GO_BACK,
    2,
    synonyms=("back", "hide"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--turn", type=int, metavar="N", help="take back all that follows turn N")
    what.add_argument("--seq", type=int, metavar="N", help="take back the one message or tool result with this seq")
    parser.add_argument("--verbose", action="store_true", help="quote every message that is taken back")
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> Report:
    store, session = session_from(args)
    plan = plan_rewind(store, session, turn=args.turn, seq=args.seq)
    return offered(args, rewind_change(plan, args.verbose))


def for_session(store: Store, session: Session, turn: int | None = None, seq: int | None = None) -> Report:
    return rewind_change(plan_rewind(store, session, turn=turn, seq=seq), verbose=True)
