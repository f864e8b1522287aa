"""The index of a large log, kept for its next opening. It holds where the rows are, and none of their text.

The overview is kept beside it.
"""

import pickle
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import IO, NamedTuple

import zstandard

from dsh_triage.analysis.cache import Cache
from dsh_triage.conversation.entries import Retelling
from dsh_triage.log.chunks import Copier
from dsh_triage.log.index import RowIndex
from dsh_triage.log.prefix import Prefix, measure
from dsh_triage.log.source import LogFile
from dsh_triage.query.overview import Overview
from dsh_triage.system.stamps import stamp_of
from dsh_triage.tui.work.indexed import Indexed
from dsh_triage.tui.work.jobs import Send
from dsh_triage.tui.work.streaming import NEWS_SECONDS, Pace

_ROWS, _OVERVIEW = "rows", "overview"


class _Kept(NamedTuple):
    whole_log: Prefix
    news: list[bytes]
    needs_retelling: bool


class IndexCache:
    """Make it before the log is read."""

    def __init__(self, file: LogFile) -> None:
        self._file = file
        self._cache = Cache(None)
        self._identity = self._cache.identity(file)
        self._stamp = stamp_of(file.path)
        # A log of another size is a miss at once. One of the same size has to have the same hash.
        self._size = str(self._stamp.size).encode()
        self._news: list[bytes] = []
        self._needs_retelling = False
        self._whole_log: Prefix | None = None

    def note(self, sent: list[Indexed]) -> None:
        for news in sent:
            self._needs_retelling |= news.entries.has_text
            batch = replace(news.batch, chunks=[chunk.without_text() for chunk in news.batch.chunks])
            bare = news._replace(batch=batch, entries=news.entries.without_text())
            self._news.append(zstandard.compress(pickle.dumps(bare), level=1))

    def save(self) -> None:
        """The hash is taken last, so as not to delay the rows."""
        with suppress(OSError), self._file.open() as (stream, size):
            self._whole_log = measure(stream, size)[0]
            self._store(_ROWS, self._size, _Kept(self._whole_log, self._news, self._needs_retelling))

    def overview(self) -> Overview | None:
        """Ask after the rows have been replayed or saved."""
        return self._cache.load(self._file, _OVERVIEW, self._whole_log.digest) if self._whole_log else None

    def save_overview(self, overview: Overview) -> None:
        if self._whole_log:
            self._store(_OVERVIEW, self._whole_log.digest, overview)

    def _store(self, part: str, proof: bytes, value: object) -> None:
        """Only if the hash and the reading were of the same bytes."""
        if self._identity and self._identity == self._cache.identity(self._file):
            self._cache.store(self._file, part, proof, value)
            self._cache.trim()

    def replay(self, send: Send) -> bool:
        """Send what reading the log would, if that is known."""
        kept: _Kept | None = self._cache.load(self._file, _ROWS, self._size)
        if kept is None:
            return False
        with self._file.open() as (stream, size):
            if measure(stream, size)[0] != kept.whole_log:
                return False
            self._whole_log = kept.whole_log
            pace, held = Pace(NEWS_SECONDS), []
            for news in self._with_text(kept, stream):
                held.append(news)
                if pace.is_due() or news.progress == 1:
                    send(held)
                    held = []
        return True

    def _with_text(self, kept: _Kept, stream: IO[bytes]) -> Iterator[Indexed]:
        copier = Copier(stream)
        with closing(RowIndex(self._file)) as index:
            retelling = Retelling(index)
            for packed in kept.news:
                news: Indexed = pickle.loads(zstandard.decompress(packed))
                news.batch.chunks[:] = map(copier.with_text, news.batch.chunks)
                if kept.needs_retelling:
                    index.extend(news.batch)
                    news.entries.restore_text(retelling)
                yield news._replace(stamp=self._stamp)
