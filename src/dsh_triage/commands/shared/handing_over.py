"""The handover as other commands offer it. It is slow to import, and most repairs never need it."""

from collections.abc import Iterable
from functools import partial

from dsh_triage.catalogue.startup import OF_THE_SETUP
from dsh_triage.language import tr
from dsh_triage.render.report import BLANK, Choice, line, typed
from dsh_triage.render.styles import Block, Style
from dsh_triage.repair.plan import Outcome, Plan
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.system.shell import command_line

_COMMANDS_SHOWN = 3


def handover_choice(store: Store, session: Session) -> Choice:
    from dsh_triage.operations.handover.plan import plan_handover

    return Choice("b", tr("hand over to a fresh session"), partial(plan_handover, store, session))


def is_worth_handing_over(plan: Plan) -> bool:
    """Whether a repair fails or loses something, for a reason that a fresh session would not share."""
    if plan.store is None or plan.close_first or plan.file != plan.session.current:
        return False
    remains = any(
        each.kind.fix.is_repair and not each.is_shared and each.code not in OF_THE_SETUP for each in plan.blockers
    )
    fails = remains or (plan.outcome is Outcome.LEFT and not plan.blockers)
    if not (plan.loss or plan.more_with_loss or fails):
        return False
    from dsh_triage.operations.handover.text import has_messages

    return has_messages(plan.session)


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
