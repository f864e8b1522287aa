"""The jobs that search, filter, compare and export."""

from array import array
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dsh_triage.language import tr
from dsh_triage.log.index import numbers
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import Row
from dsh_triage.log.source import LogFile
from dsh_triage.query.edits import Edit, find_edits
from dsh_triage.query.filters import Filter
from dsh_triage.query.gathering import Gathered, Thing
from dsh_triage.query.search import Search
from dsh_triage.query.words import Matches, Words, find_sessions
from dsh_triage.render.report import laid_out, line, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection
from dsh_triage.text import short_path
from dsh_triage.tui.work.answering import tell_progress
from dsh_triage.tui.work.jobs import Send
from dsh_triage.tui.work.streaming import Replaced, Tail, paced_rows

_MOST_ROWS = 10_000
_LOGS_PER_WORD = 20


class Matched(NamedTuple):
    """The rows that matched since the last message. `progress` is 1 at the end of the log."""

    rows: "array[int]"
    progress: float


def search_log(file: LogFile, search: Search, follow: bool, send: Send) -> None:
    _match(file, search.matches, follow, send)


def filter_log(file: LogFile, terms: Filter, marks: Mapping[str, Set[int]], follow: bool, send: Send) -> None:
    _match(file, terms.test(marks), follow, send)


def _match(file: LogFile, test: Callable[[Row], bool], follow: bool, send: Send) -> None:
    found = numbers()

    def report(progress: float) -> None:
        send(Matched(found, progress))
        del found[:]

    with suppress(Replaced), open_log(file, Tail(file, lambda: report(1)) if follow else None) as log:
        for number, row in enumerate(paced_rows(log, lambda: report(min(0.99, log.position / max(1, log.size))))):
            if test(row):
                found.append(number)
    report(1)


def grep_logs(files: list[LogFile], search: Search, limit: int, send: Send) -> None:
    from dsh_triage.query.grep import grep

    for hits in grep(files, search, limit=limit):
        send(hits)


def latest_edits(selection: Selection) -> tuple[Gathered[Edit], int]:
    return _latest(find_edits(selection, progress=_tell_count))


def sessions_with(files: Mapping[LogFile, Session], words: Words, use_cache: bool) -> Matches:
    return find_sessions(files, words, use_cache, _tell_count)


def _tell_count(done: int, total: int) -> None:
    if done % _LOGS_PER_WORD == 0:
        tell_progress(tr("{count:,} of {total:,}", count=done, total=total))


def _latest(gathered: Gathered[Thing]) -> tuple[Gathered[Thing], int]:
    """As many as a board sorts at once, and how many there are."""
    return gathered._replace(found=gathered.found[-_MOST_ROWS:]), len(gathered.found)


def compare_logs(older: LogFile, newer: LogFile) -> list[Block]:
    from dsh_triage.query.generations import compare
    from dsh_triage.reports.generations import comparison_blocks

    return comparison_blocks(compare(older, newer))


def export_one(file: LogFile, out: Path, form: str) -> list[Block]:
    from dsh_triage.reports.export import Form, export_file

    keys = export_file(file, out, form=Form(form))
    return [line(tr("Written to {path}", path=short_path(out)), Style.OK, mark="✓"), *([warning(keys)] if keys else [])]


def export_as_zip(selection: Selection, out: Path, redact: bool = False) -> list[Block]:
    from dsh_triage.reports.zip_export import export_zip

    return list(laid_out(export_zip(selection, out, redact=redact).blocks, None))
