"""The job that runs the rules and the detours on the open log, where the scan of the store has not."""

from typing import NamedTuple

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import scan
from dsh_triage.analysis.single_pass import Pass, Watch
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile
from dsh_triage.query.overview import OverviewBuilder
from dsh_triage.settings import Thresholds
from dsh_triage.tui.work.jobs import Send
from dsh_triage.tui.work.streaming import RESULTS_SECONDS, Pace, Replaced, Tail

_FIRST_RESULTS_SECONDS = 0.1


class Judged(NamedTuple):
    analysis: Analysis
    is_whole: bool


def telling_so_far(send: Send) -> Watch:
    pace = Pace(RESULTS_SECONDS, _FIRST_RESULTS_SECONDS)

    def tell(reading: Pass) -> None:
        if pace.is_due():
            send(Judged(reading.so_far(), is_whole=False))

    return tell


def judge_log(file: LogFile, thresholds: Thresholds, use_cache: bool, send: Send) -> None:
    for analysis in scan([file], thresholds, use_cache=use_cache, watch=telling_so_far(send)):
        send(Judged(analysis, is_whole=True))


def judge_growing_log(file: LogFile, thresholds: Thresholds, send: Send) -> None:
    """It keeps the `Overview` up to date too, which would otherwise take a third reading."""

    def report(analysis: Analysis) -> None:
        send(builder.overview())
        send(Judged(analysis, is_whole=True))

    builder, tell = OverviewBuilder(), telling_so_far(send)
    try:
        with open_log(file, Tail(file, lambda: report(reading.so_far()))) as log:
            reading = Pass(log, thresholds, [builder])
            reading.read_on(tell)
            report(reading.finish())
    except Replaced as replaced:
        send(replaced)
