"""`dsh-triage rewind`."""

import argparse

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered
from dsh_triage.commands.shared.one_session import add_target, session_from
from dsh_triage.language import tr
from dsh_triage.operations.rewind_plan import plan_rewind
from dsh_triage.render.report import Report
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session

ABOUT = About(
    tr("take back turns or a message, and the files if you wish"),
    Purpose.GO_BACK,
    2,
    synonyms=("back", "hide", "revert", "rollback"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--turn", type=int, metavar="N", help=tr("take back all that follows turn N"))
    what.add_argument("--seq", type=int, metavar="N", help=tr("take back the one message or tool result with this seq"))
    parser.add_argument(
        "--files", action="store_true", help=tr("also put the project's files back as they were after that turn")
    )
    parser.add_argument("--verbose", action="store_true", help=tr("show every message and every changed line"))
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> Report:
    store, session = session_from(args)
    plan = plan_rewind(store, session, turn=args.turn, seq=args.seq, with_files=args.files, verbose=args.verbose)
    return offered(args, plan)


def for_session(
    store: Store, session: Session, turn: int | None = None, seq: int | None = None, with_files: bool = False
) -> Report:
    return plan_rewind(store, session, turn=turn, seq=seq, with_files=with_files, verbose=True)
