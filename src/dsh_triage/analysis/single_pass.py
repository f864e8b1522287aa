"""The one streaming pass that feeds rules, detours and whatever else is watching."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

from dsh_triage.analysis.ending import EndingFinder
from dsh_triage.analysis.facts import FactFinder
from dsh_triage.analysis.result import Analysis
from dsh_triage.detours.tally import Detours
from dsh_triage.language import tr
from dsh_triage.log.event import Observer
from dsh_triage.log.reader import Log, open_log
from dsh_triage.log.rows import Row
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.rules.needs import NeedsFinder
from dsh_triage.rules.next_request.found import NextRequest
from dsh_triage.system.places import reason_for

if TYPE_CHECKING:
    from dsh_triage.settings import Thresholds


class Pass:
    """Analyses an open log. Detours are looked for only if `thresholds` are given.

    With `rules_only` it takes a quarter less time, and its analysis has no facts, ending, needs or request.
    """

    def __init__(
        self,
        log: Log,
        thresholds: "Thresholds | None" = None,
        observers: Sequence[Observer] = (),
        *,
        rules_only: bool = False,
    ) -> None:
        # An answer from the cache comes sooner without the rules.
        from dsh_triage.log.dispatch import Backlog, Dispatch
        from dsh_triage.log.view import event_reader
        from dsh_triage.rules.checker import Checker
        from dsh_triage.rules.first_release import FirstRelease
        from dsh_triage.rules.next_request.history import History

        self.log = log
        self._events_of = event_reader(log)
        self._wants_types = not observers and not log.format.is_converted
        self._checker = Checker(log)
        self._facts = FactFinder(log.faults, log.version)
        self._first_release = FirstRelease(log)
        self._ending = EndingFinder()
        self._needs = NeedsFinder(log)
        self.history = History(log.format.is_converted)
        self._detours = None
        if thresholds is not None:
            from dsh_triage.detours.finder import DetourFinder  # a plain check starts sooner without it

            self._detours = DetourFinder(log.header, thresholds)
        besides: list[Observer] = [] if rules_only else [self._facts, self._ending, self._needs, self.history]
        self._backlog = Backlog(besides, [self._detours] if self._detours else [])
        self._dispatch = Dispatch([*self._checker.observers, self._first_release, self._backlog, *observers])

    def run(self, see_row: Callable[[Row], None] | None = None) -> Analysis:
        """Read to the end."""
        self.read_on(None, see_row)
        return self.finish()

    def read_on(self, watch: "Watch | None", see_row: Callable[[Row], None] | None = None) -> None:
        """Read the rows that the log has now, and leave open what only its end can settle."""
        from dsh_triage.schema.bodies import V4_DECODER

        def before_batch(*_: int) -> None:
            self._backlog.catch_up()
            if watch:
                watch(self)

        if self._wants_types:
            self.log.lines.usual = V4_DECODER
        rows = self.log.rows(before_batch)
        self._dispatch.send(self._events_of(_shown_to(see_row, rows) if see_row else rows))
        self._backlog.catch_up()
        self.log.lines.usual = None  # It cannot be pickled.

    def finish(self) -> Analysis:
        self._checker.finish()
        return self.so_far()

    def so_far(self) -> Analysis:
        """The analysis of what has been read. It may be asked for at any time, as when following a live log."""
        from dsh_triage.rules.next_request.finder import next_request

        self._backlog.catch_up()
        log = self.log
        judgement = log.faults.judge(log.lines.count)
        needs = self._needs.needs()
        # What the model would be sent is only known once the rows are sound. The header has no part in that.
        is_damaged = not log.format.is_known or any(issue.line != 1 for issue in judgement.issues)
        return Analysis(
            file=log.file,
            verdict=judgement.verdict,
            judged=judgement.complete and log.format.is_known,
            issues=judgement.issues,
            tolerated=judgement.tolerated,
            header=log.header,
            version=log.version if log.header or log.file.version is None else log.file.version,
            compressed=log.compressed,
            event_count=log.event_count,
            decoded_size=log.lines.decoded_bytes,
            first_release=self._first_release.release(),
            facts=self._facts.facts(),
            ending=self._ending.ending(),
            needs=needs,
            request=NextRequest() if is_damaged else next_request(self.history, needs.route),
            detours=self._detours.so_far() if self._detours else Detours(),
        )


Watch = Callable[[Pass], None]
"""Called before each batch of rows."""


def _shown_to(see_row: Callable[[Row], None], rows: Iterator[Row]) -> Iterator[Row]:
    for row in rows:
        see_row(row)
        yield row


def analyse(file: LogFile, thresholds: "Thresholds | None" = None, watch: Watch | None = None) -> Analysis:
    """One log, without the cache. A file that cannot be read gives an `error`."""
    try:
        with open_log(file) as log:
            reading = Pass(log, thresholds)
            reading.read_on(watch)
            return reading.finish()
    except OSError as error:
        return unreadable(file, error)


def unreadable(file: LogFile, error: OSError) -> Analysis:
    reason = reason_for(error)
    issue = Problem("unreadable", tr("the file cannot be read: {reason}", reason=reason))
    return Analysis(file, issues=(issue,), version=file.version, compressed=file.compressed, error=reason)
