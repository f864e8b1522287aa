"""The four words that sum up a session. Every session has exactly one, so their counts add up."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum

from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.ending import OPEN
from dsh_triage.analysis.state import State, Status, statuses
from dsh_triage.catalogue.kind import Fix
from dsh_triage.language import trn


class Standing(StrEnum):
    FINE = "fine"
    FIXABLE = "fixable"
    NEEDS_YOU = "needs-you"
    RUNNING = "running"

    def counted(self, count: int) -> str:
        match self:
            case Standing.FINE:
                return trn("{count} is fine", "{count} are fine", count)
            case Standing.FIXABLE:
                return trn("{count} is fixable", "{count} are fixable", count)
            case Standing.NEEDS_YOU:
                return trn("{count} needs you", "{count} need you", count)
            case Standing.RUNNING:
                return trn("{count} is running", "{count} are running", count)


def standing_of(checked: Checked, status: Status | None = None) -> Standing:
    """The repair of a fixable one may need a loss. One that was cut off or failed, and can go on, is fine."""
    if status and status.state is State.RUNNING:
        return Standing.NEEDS_YOU if status.is_waiting else Standing.RUNNING
    if not checked.pressing:
        return Standing.FINE
    fixes = {problem.kind.fix for problem in checked.pressing}
    can_be_repaired = checked.session.directory and fixes <= {Fix.REPAIR, Fix.REPAIR_WITH_LOSS}
    return Standing.FIXABLE if can_be_repaired else Standing.NEEDS_YOU


def count_standings(entries: Iterable[Checked]) -> Counter[Standing]:
    """Of the current generations. It looks at the locks of those that end in mid-turn."""
    current = [entry for entry in entries if entry.is_current]
    open_ones = statuses({each.session: each.analysis for each in current if each.analysis.ending.reason == OPEN})
    return Counter(standing_of(entry, open_ones.get(entry.session)) for entry in current)
