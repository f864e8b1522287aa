"""Where a session's time, tokens and context went: turn by turn, and in each of its sub-agents."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from dsh_triage.analysis.facts import FactFinder
from dsh_triage.api_keys import masked_start
from dsh_triage.conversation.timing import TurnClock, TurnTime
from dsh_triage.conversation.usage import Ledger, Spent
from dsh_triage.log.dispatch import Dispatch
from dsh_triage.log.event import EVERY, Event, Handler, merged
from dsh_triage.log.messages import is_prompt, is_relayed, text_of
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile
from dsh_triage.log.view import read_events
from dsh_triage.query.context import ContextFinder, ContextUse
from dsh_triage.query.gathering import ask_each
from dsh_triage.render.phrases import ending
from dsh_triage.render.styles import Style
from dsh_triage.schema.values import as_count

MOST_TURNS = 10_000
_CHARACTERS = 200


class Turn(NamedTuple):
    """A turn; or, with no `line`, all the turns of a sub-agent. Its texts are not yet safe to show."""

    file: LogFile
    line: int | None
    number: int
    """For a sub-agent, that of the turn in which it started."""
    started: int
    prompt: str = ""
    """For a sub-agent, its task."""
    time: TurnTime = TurnTime(0, 0, 0)
    spent: tuple[Spent, ...] = ()
    outcome: tuple[str, Style] | None = None
    """None if it has not ended."""
    is_inherited: bool = False
    """A fork's parent paid for it."""


class Breakdown(NamedTuple):
    turns: list[Turn]
    """The latest `MOST_TURNS`, and the sub-agents, in the order that they started."""
    context: ContextUse
    unread: int
    """How many of the logs could not be read in full."""


class TurnFinder:
    """An observer for the single pass. What is spent between two turns, as on a compaction, goes to the earlier."""

    def __init__(self, file: LogFile) -> None:
        self._file = file
        self._turns: deque[Turn] = deque(maxlen=MOST_TURNS)
        self._clock, self._ledger = TurnClock(), Ledger()

    def handlers(self) -> Mapping[str, Handler]:
        own: dict[str, Handler] = {
            EVERY: self._tick,
            "turn/start": self._started,
            "turn/end": self._ended,
            "user/message": self._heard,
            "session/end-seed": self._seed_ended,
        }
        return merged(own, self._ledger.handlers())

    def _tick(self, event: Event) -> None:
        if event.type == "turn/start":
            self._settle()
        if (time := self._clock.tick(event.type, event.data, event.time)) and self._turns:
            self._turns[-1] = self._turns[-1]._replace(time=time)

    def _settle(self) -> None:
        if self._turns and not (last := self._turns[-1]).is_inherited:
            spent = last.spent + self._ledger.take()
            self._turns[-1] = last._replace(spent=spent, time=self._clock.so_far() or last.time)

    def _started(self, event: Event) -> None:
        self._turns.append(Turn(self._file, event.line, as_count(event.data.get("turn")) or 0, event.time or 0))

    def _ended(self, event: Event) -> None:
        if self._turns:
            self._turns[-1] = self._turns[-1]._replace(outcome=ending(event.data.get("reason")))

    def _heard(self, event: Event) -> None:
        if self._turns and not self._turns[-1].prompt and (is_prompt(event.data) or is_relayed(event.data)):
            prompt = masked_start(text_of(event.data.get("content")).lstrip(), _CHARACTERS)
            self._turns[-1] = self._turns[-1]._replace(prompt=prompt)

    def _seed_ended(self, event: Event) -> None:
        if event.data.get("inherited") is True:
            self._settle()
            self._turns = deque((turn._replace(spent=(), is_inherited=True) for turn in self._turns), MOST_TURNS)

    def turns(self) -> list[Turn]:
        self._settle()
        return list(self._turns)


def _sub_agent_in(file: LogFile) -> tuple[Turn | None, bool]:
    """And whether its log is whole."""
    finder = TurnFinder(file)
    try:
        with open_log(file) as log:
            naming, created = FactFinder(log.faults, log.version), log.header and log.header.created_at
            Dispatch([finder, naming]).send(read_events(log))
    except OSError:
        return None, False
    facts, turns = naming.facts(), [turn for turn in finder.turns() if not turn.is_inherited]
    time = TurnTime(*map(sum, zip(TurnTime(0, 0, 0), *(turn.time for turn in turns), strict=True)))
    started, outcome = (turns[0].started, turns[-1].outcome) if turns else (created or 0, None)
    return Turn(file, None, 0, started, facts.name, time, facts.spending.spent, outcome), not facts.has_gaps


def _among(turns: Sequence[Turn], sub_agents: Sequence[Turn]) -> Iterator[Turn]:
    """Each sub-agent follows the turn in which it started."""
    starts = [turn.started for turn in turns]
    after: dict[int, list[Turn]] = {}
    for each in sorted(sub_agents, key=lambda each: each.started):
        after.setdefault(bisect_right(starts, each.started) - 1, []).append(each)
    yield from after.get(-1, ())
    for at, turn in enumerate(turns):
        yield turn
        yield from (each._replace(number=turn.number) for each in after.get(at, ()))


def breakdown_of(file: LogFile, sub_agents: Sequence[LogFile] = ()) -> Breakdown:
    """Raises OSError if the session's own log cannot be read."""
    turns, context = TurnFinder(file), ContextFinder()
    with open_log(file) as log:
        facts = FactFinder(log.faults, log.version)
        Dispatch([turns, context, facts]).send(read_events(log))
    read = list(ask_each(_sub_agent_in, sub_agents))
    unread = facts.facts().has_gaps + sum(not is_whole for _, is_whole in read)
    return Breakdown(list(_among(turns.turns(), [each for each, _ in read if each])), context.context(), unread)
