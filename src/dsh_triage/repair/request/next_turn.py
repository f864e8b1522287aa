"""Amends a sound log until nothing in it blocks the next turn."""

from dsh_triage.analysis.home_problems import Home
from dsh_triage.catalogue.errors import EFFORT_UNSUPPORTED
from dsh_triage.catalogue.kind import Fix
from dsh_triage.catalogue.request import CONTEXT_OVERFLOW
from dsh_triage.repair.amendment import Amendment
from dsh_triage.repair.request import configuration, repairs, selection
from dsh_triage.repair.revision import Revision

# The route comes first, since it decides what a request may hold.
_AMENDERS = {**configuration.AMENDERS, EFFORT_UNSUPPORTED.id: selection.drop_effort, **repairs.AMENDERS}
_MOST_ROUNDS = 4 * len(_AMENDERS)


def repair_next_turn(log: Revision, home: Home, allow_loss: bool, is_named: bool) -> Revision:
    """One repair can bring another blocker to light.

    Only a session that `is_named` may get another provider, or a preset that allows more.
    """
    given_up: set[str] = set()
    repaired: set[str] = set()
    for _ in range(_MOST_ROUNDS):
        blockers = list(home.of_the_next_turn(log.analysis))
        codes = {each.code for each in blockers if is_named or each.kind.fix is not Fix.REPAIR_BY_NAME} - given_up
        code = next((code for code in _AMENDERS if code in codes), None)
        if code is None:
            break
        amendment = Amendment(log, home.path)
        if code == CONTEXT_OVERFLOW.id:  # That loses nothing, so it comes before hiding messages.
            selection.return_to_larger_model(amendment, home.configuration, may_change_provider=is_named)
            if not (is_named or amendment.is_edited) and has_larger_model(log, home):
                given_up.add(code)
                continue
        if not amendment.is_edited:
            _AMENDERS[code](amendment, [blocker for blocker in blockers if blocker.code == code])
        amended = amendment.result() if allow_loss or not amendment.loss else None
        if amended and amended.analysis.passes and list(home.of_the_next_turn(amended.analysis)) != blockers:
            log = amended
            repaired.add(code)
        else:
            given_up.add(code)
    if log.repairs and log.analysis.request.has_failed and not given_up:
        amendment = Amendment(log, home.path)
        repairs.take_precautions(amendment, after_a_repair=not repaired.isdisjoint(repairs.AMENDERS))
        if (amended := amendment.result()) and amended.analysis.passes:
            return amended
    return log


def has_larger_model(log: Revision, home: Home) -> bool:
    """Whether naming the session would end its overflow with no loss."""
    amendment = Amendment(log, home.path)
    selection.return_to_larger_model(amendment, home.configuration, may_change_provider=True)
    return amendment.is_edited
