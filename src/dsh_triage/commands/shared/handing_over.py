"""The handover as other commands take and offer it."""

import argparse
from collections.abc import Iterable
from functools import partial

from dsh_triage.catalogue.startup import OF_THE_SETUP
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.operations.handover.plan import plan_handover
from dsh_triage.operations.handover.text import DEFAULT_BUDGET, has_messages
from dsh_triage.render.report import BLANK, Choice, line, typed
from dsh_triage.render.styles import Block, Style
from dsh_triage.repair.plan import Outcome, Plan
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.system.shell import command_line

_COMMANDS_SHOWN = 3


def add_budget_flag(parser: argparse.ArgumentParser) -> None:
    about = tr("the most tokens that a handover may take (default: {tokens})", tokens=DEFAULT_BUDGET)
    parser.add_argument("--budget", type=int, metavar="TOKENS", help=about)


def budget_given(args: argparse.Namespace, is_handover: bool) -> int:
    if args.budget is not None and not is_handover:
        raise TriageError(tr("--budget is only for a handover"))
    return DEFAULT_BUDGET if args.budget is None else int(args.budget)


def handover_choice(store: Store, session: Session) -> Choice:
    return Choice("b", tr("hand over to a fresh session"), partial(plan_handover, store, session))


def is_worth_handing_over(plan: Plan) -> bool:
    """Whether a repair fails or loses something, for a reason that a fresh session would not share."""
    if plan.store is None or plan.close_first or plan.file != plan.session.current:
        return False
    remains = any(
        each.kind.fix.is_repair and not each.is_shared and each.code not in OF_THE_SETUP for each in plan.blockers
    )
    fails = remains or (plan.outcome is Outcome.LEFT and not plan.blockers)
    return bool(plan.loss or plan.more_with_loss or fails) and has_messages(plan.session)


def handover_offer(plans: Iterable[Plan]) -> list[Block]:
    """The lines that offer it for these repairs, if any calls for it."""
    commands = [
        command_line("dsh-triage", "fork", *plan.store.flags(), plan.session.id, "--handover")
        for plan in plans
        if plan.store and is_worth_handing_over(plan)
    ]
    if not commands:
        return []
    return [
        BLANK,
        line(tr("Another way: a handover starts a fresh session that knows the old one, and leaves that as it is.")),
        *(typed(command, Style.COMMAND, 1) for command in commands[:_COMMANDS_SHOWN]),
    ]
