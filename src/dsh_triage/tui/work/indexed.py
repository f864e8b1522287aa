"""What the job that opens a log tells the screen."""

from typing import NamedTuple

from dsh_triage.conversation.entries import Entries
from dsh_triage.conversation.timing import TurnTime
from dsh_triage.log.index import Batch
from dsh_triage.system.stamps import Stamp


class Indexed(NamedTuple):
    """News of a log. `turn_times` go by the row that ends the turn; `progress` is 1 at the end of the log."""

    batch: Batch
    entries: Entries
    turn_times: dict[int, TurnTime]
    progress: float
    stamp: Stamp
    types: frozenset[str]
    tools: frozenset[str]
