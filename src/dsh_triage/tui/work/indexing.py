"""The job that opens a log: first its rows and its transcript, then its overview. Neither waits for the rules."""

from dsh_triage.conversation.entries import Entries
from dsh_triage.conversation.timing import TurnClock, TurnTime
from dsh_triage.conversation.transcript import Transcript
from dsh_triage.log.dispatch import Dispatch
from dsh_triage.log.index import IndexWriter
from dsh_triage.log.reader import Log, open_log
from dsh_triage.log.seek_points import SeekPoint
from dsh_triage.log.source import LogFile
from dsh_triage.log.view import read_events
from dsh_triage.query.overview import Overview, OverviewBuilder
from dsh_triage.system.stamps import stamp_of
from dsh_triage.tui.work.index_cache import IndexCache
from dsh_triage.tui.work.indexed import Indexed
from dsh_triage.tui.work.jobs import Send
from dsh_triage.tui.work.streaming import RESULTS_SECONDS, Pace, Replaced, Tail, paced_batches

_NAMES_KEPT = 500
_SMALL_LOG_BYTES = 2**18
"""A smaller log is read at once anyway, so it is copied whole, and nothing of it is cached."""


def index_log(file: LogFile, use_cache: bool, send: Send) -> None:
    """It sends lists of `Indexed`, and then an `Overview` now and then until that is whole."""
    if not (use_cache and _is_worth_seeking_in(file)):
        _Indexer(file, send).read()
        send(_overview_of(file, send))
        return
    cache = IndexCache(file)

    def send_and_note(news: list[Indexed]) -> None:
        send(news)
        cache.note(news)

    if not cache.replay(send):
        _Indexer(file, send_and_note).read()
        cache.save()
    if (overview := cache.overview()) is None:
        overview = _overview_of(file, send)
        cache.save_overview(overview)
    send(overview)


def index_growing_log(file: LogFile, send: Send) -> None:
    """It sends lists of `Indexed`, and ends only by sending `Replaced`."""
    try:
        _Indexer(file, send).follow()
    except Replaced as replaced:
        send(replaced)


def _is_worth_seeking_in(file: LogFile) -> bool:
    """An entry of a ZIP can only be read from its start."""
    return file.member is None and stamp_of(file.path).size >= _SMALL_LOG_BYTES


def _overview_of(file: LogFile, send: Send) -> Overview:
    builder, pace = OverviewBuilder(), Pace(RESULTS_SECONDS, first_after=RESULTS_SECONDS)

    def send_so_far(*_: int) -> None:
        if pace.is_due():
            send(builder.overview())

    with open_log(file) as log:
        Dispatch([builder]).send(read_events(log, log.rows(send_so_far)))
    return builder.overview()


class _Indexer:
    def __init__(self, file: LogFile, send: Send) -> None:
        self._file, self._send = file, send
        self._stamp = stamp_of(file.path)
        self._writer = IndexWriter()
        self._entries = Entries()
        self._turn_times: dict[int, TurnTime] = {}
        self._types: set[str] = set()
        self._tools: set[str] = set()

    def read(self) -> None:
        with open_log(self._file) as log:
            self._index(log)

    def follow(self) -> None:
        def caught_up() -> None:
            self._stamp = tail.stamp
            self._report(1)

        tail = Tail(self._file, caught_up)
        with open_log(self._file, tail) as log:
            self._index(log)
        tail()
        raise Replaced

    def _index(self, log: Log) -> None:
        writer, entries, types, tools = self._writer, self._entries, self._types, self._tools
        transcript, clock = Transcript(), TurnClock()
        place, uses_seams = transcript.place, _is_worth_seeking_in(self._file)
        # Opening the log has read its first rows already, and may have passed a seam among them.
        seam, landmarks = SeekPoint(0, log.compressed), log.lines.landmarks
        passed_on_opening = len(landmarks)
        entries.add([])
        for batch in paced_batches(log, lambda: self._report(min(0.99, log.position / max(1, log.size)))):
            if len(landmarks) > passed_on_opening:
                seam = SeekPoint(landmarks[-1][1], log.compressed)
            writer.start_chunk(seam if uses_seams else None)
            for row in batch:
                if passages := transcript.advance(row):
                    entries.add(passages)
                if spent := clock.advance(row, place):
                    self._turn_times[writer.count] = spent
                if place.stored_kind not in types and place.stored_kind and len(types) < _NAMES_KEPT:
                    types.add(place.stored_kind[:100])
                if place.tool and place.tool not in tools and len(tools) < _NAMES_KEPT:
                    tools.add(place.tool[:100])
                writer.add(row, place.kind, place.turn, place.step, place.call_line)
        entries.add(transcript.finish())
        self._report(1)

    def _report(self, progress: float) -> None:
        times, self._turn_times = self._turn_times, {}
        names = frozenset(self._types), frozenset(self._tools)
        self._send([Indexed(self._writer.take(), self._entries.take(), times, progress, self._stamp, *names)])
