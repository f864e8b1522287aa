"""`dsh-triage fork`."""

import argparse
from dataclasses import replace

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.budget import add_budget_flag, budget_given
from dsh_triage.commands.shared.changes import add_apply_flags, offered
from dsh_triage.commands.shared.handing_over import handover_choice
from dsh_triage.commands.shared.one_session import add_target, session_from
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.operations.fork import plan_fork
from dsh_triage.operations.handover.plan import plan_handover
from dsh_triage.render.report import Report, failure
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session

ABOUT = About(
    tr("make a new session of one: its first turns, or a handover"),
    Purpose.GO_BACK,
    1,
    synonyms=("branch", "clone", "copy", "handover"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    what = parser.add_mutually_exclusive_group()
    what.add_argument("--turn", type=int, metavar="N", help=tr("take turns 1 to N (default: all)"))
    what.add_argument(
        "--handover",
        action="store_true",
        help=tr("start a small, fresh session that is told what this one knew; works on a broken session too"),
    )
    add_budget_flag(parser)
    parser.add_argument("--title", metavar="TEXT", help=tr('the new title (default: the old one, with "(1)")'))
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> Report:
    budget = budget_given(args, is_handover=args.handover)
    store, session = session_from(args)
    if args.handover:
        return offered(args, plan_handover(store, session, budget, args.title))
    return offered(args, plan_fork(store, session, args.turn, args.title))


def for_session(store: Store, session: Session, turn: int | None = None) -> Report:
    """A session that cannot be forked can still be handed over."""
    other_way = [handover_choice(store, session)]
    try:
        return replace(plan_fork(store, session, turn), choices=other_way)
    except TriageError as error:
        return Report(blocks=[failure(str(error))], choices=other_way)
