"""Writes that make a log out of lines or out of another log. They stream, so a log of any size takes little memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from dsh_triage.analysis.bookmark import Bookmark, analyse_with_more
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.analysis.verdicts import home_of, judged_as_changed
from dsh_triage.changes.actions import Write
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.appendix import stored_after
from dsh_triage.log.reader import Log, open_log
from dsh_triage.log.rows import Damage
from dsh_triage.log.source import LogFile
from dsh_triage.log.writer import encode_log
from dsh_triage.system import durable

Lines = Callable[[], Iterable[bytes]]


def rewritten(file: LogFile, lines: Lines) -> Write:
    """The log gets these lines, header first, if the result passes the check."""
    return Write(file.path, partial(_encoded, lines, bool(file.compressed)), check=partial(must_pass, file))


def appended(file: LogFile, lines: Sequence[bytes], bookmark: Bookmark | None = None) -> Write:
    """The log keeps its bytes and gets these lines after them, if the result passes the check."""
    check = partial(must_pass, file, bookmark=bookmark)
    return Write(file.path, partial(_followed_by, file, lines), check=check, appends=True)


def lines_of(log: Log, header: bytes | None = None) -> Iterator[bytes]:
    """Perhaps with another header. An unfinished last write is left out, as DSH cuts it off too.

    Raises TriageError for damage that writing them again would lose.
    """
    for row in chain([log.header_row], log.rows()):
        if row is log.header_row and header:
            yield header
        elif row.damage in (None, Damage.BAD_LINE):
            yield row.raw
        elif row.damage is not Damage.TORN_TAIL:
            raise TriageError(
                tr(
                    "{file} has to be repaired first, or quarantined by its path: {reason}",
                    file=log.file,
                    reason=row.detail,
                )
            )


def stored_lines(file: LogFile, header: bytes | None = None) -> Iterator[bytes]:
    with open_log(file) as log:
        yield from lines_of(log, header)


def must_pass(file: LogFile, staged: Path, bookmark: Bookmark | None = None) -> None:
    """Judges a staged log as if it were in its place. What a `bookmark` covers is not read again."""
    with replace(file, path=staged).open() as (stream, size):
        gone_on = analyse_with_more(bookmark, file, stream, size) if bookmark else None
        analysis = gone_on or Pass(Log(file, stream, size), rules_only=True).run()
    if not (analysis.passes or judged_as_changed(analysis, staged, home_of(file)).passes):
        reason = analysis.issues[0].detail if analysis.issues else tr("it cannot be judged")
        raise TriageError(tr("the new log does not pass the check ({reason}), so nothing was changed", reason=reason))


def _encoded(lines: Lines, compressed: bool) -> Iterator[bytes]:
    return encode_log(lines(), compressed)


def _followed_by(file: LogFile, lines: Sequence[bytes]) -> Iterator[bytes]:
    yield from durable.chunks_of(file.path)
    yield stored_after(lines, bool(file.compressed))
