"""Reads many logs on every core, and finds each thing once, though forks and copies repeat it."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Generic, NamedTuple, TypeVar

from dsh_triage.analysis.facts import FactFinder
from dsh_triage.analysis.scan import Progress
from dsh_triage.analysis.workers import Pool, pool_of
from dsh_triage.log.dispatch import Dispatch
from dsh_triage.log.event import Event, Handler, Observer
from dsh_triage.log.header import Header
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile
from dsh_triage.log.view import read_events
from dsh_triage.schema.values import as_count
from dsh_triage.store.listing import Session

Log = TypeVar("Log")
Answer = TypeVar("Answer")
Thing = TypeVar("Thing")

_JOBS = 64


def _ask_all(question: Callable[[Log], Answer], files: list[Log]) -> list[Answer]:
    return [question(file) for file in files]


def ask_each(question: Callable[[Log], Answer], files: Iterable[Log], pool: Pool | None = None) -> Iterator[Answer]:
    """One answer for each file, as they become ready. Without a `pool`, it starts its own for several files."""
    queue = list(files)
    size = len(queue) // _JOBS + 1
    jobs = [queue[at : at + size] for at in range(0, len(queue), size)]
    work = partial(_ask_all, question)
    if pool is None and len(jobs) > 1 and (own_pool := pool_of(len(jobs))):
        with own_pool:
            yield from chain.from_iterable(own_pool.each(work, jobs))
    else:
        yield from chain.from_iterable(pool.each(work, jobs) if pool else map(work, jobs))


@dataclass(slots=True)
class Origin:
    """The log that something was found in. Its texts are not yet safe to show."""

    session: Session
    file: LogFile
    id: str
    title: str
    project: str


@dataclass(slots=True)
class Found(Generic[Thing]):
    thing: Thing
    origin: Origin
    time: int | None
    turn: int | None
    seq: int
    line: int
    inherited: bool = False
    """From the session that this one was forked from."""


class Notes(Generic[Thing]):
    """What is found in one log. It also knows the turn that the reading has reached."""

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.found: dict[Hashable, Found[Thing]] = {}
        self.header: Header | None = None
        self.inherited = 0
        self.error: str | None = None
        self.has_gaps = False
        self._turn: int | None = None

    def add(self, thing: Thing, event: Event, name: Hashable) -> None:
        """With the event's time, the `name` is what copies of the thing have in common."""
        found = Found(thing, self.origin, event.time, self._turn, event.stored_seq, event.line)
        self.found.setdefault((event.time, name), found)

    def handlers(self) -> Mapping[str, Handler]:
        return {"turn/start": self._turned, "session/end-seed": self._seeded}

    def _turned(self, event: Event) -> None:
        self._turn = as_count(event.data.get("turn"))

    def _seeded(self, event: Event) -> None:
        if event.data.get("inherited") is True:
            self.inherited = len(self.found)


class Gathered(NamedTuple, Generic[Thing]):
    found: list[Found[Thing]]
    """The oldest first."""
    errors: list[str]
    """The logs that were not read to the end, and why."""
    damaged: tuple[LogFile, ...] = ()
    """Those in which rows are lost or unreadable."""


def read_notes(finder_for: Callable[[Notes[Thing]], Observer], owned: tuple[LogFile, Session]) -> Notes[Thing]:
    file, session = owned
    notes: Notes[Thing] = Notes(origin := Origin(session, file, session.id, "", ""))
    try:
        with open_log(file) as log:
            notes.header = log.header
            origin.id = session.id_given(log.header)
            origin.project = (log.header and log.header.cwd) or ""
            naming = FactFinder(log.faults, log.version)
            Dispatch([notes, finder_for(notes), naming]).send(read_events(log))
            facts = naming.facts()
            origin.title = facts.task or facts.title or ""
            notes.has_gaps = facts.has_gaps
            notes.error = log.lines.stop.detail if log.lines.stop else None
    except OSError as failure:
        notes.error = failure.strerror or str(failure)
    for found in list(notes.found.values())[: notes.inherited]:
        found.inherited = True
    return notes


def gather(
    finder_for: Callable[[Notes[Thing]], Observer], files: Mapping[LogFile, Session], progress: Progress | None = None
) -> Gathered[Thing]:
    """What a fork inherited is kept only if no other log here has it. Of copies, the first file's is kept."""
    read: dict[LogFile, Notes[Thing]] = {}
    for notes in ask_each(partial(read_notes, finder_for), files.items()):
        read[notes.origin.file] = notes
        if progress:
            progress(len(read), len(files))
    everything = [pair for file in files for pair in read[file].found.items()]
    own = {key for key, found in everything if not found.inherited}
    once: dict[Hashable, Found[Thing]] = {}
    for key, found in everything:
        if not found.inherited:
            once.setdefault((found.origin.id, key), found)
        elif key not in own:
            once.setdefault((None, key), found)
    errors = [f"{file}: {read[file].error}" for file in files if read[file].error]
    damaged = tuple(file for file in files if read[file].has_gaps)
    return Gathered(sorted(once.values(), key=lambda found: found.time or 0), errors, damaged)
