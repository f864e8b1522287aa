"""Searches many logs, on every core."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

from dsh_triage.analysis.workers import Pool
from dsh_triage.conversation.parts import data_of, message_in
from dsh_triage.log.messages import is_prompt, text_of
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import Damage
from dsh_triage.log.source import LogFile
from dsh_triage.query.filters import Filter
from dsh_triage.query.gathering import ask_each
from dsh_triage.query.search import Excerpt, Search
from dsh_triage.schema.values import as_string

DEFAULT_LIMIT = 100
_TITLE_CHARACTERS = 200


class Hit(NamedTuple):
    line: int
    seq: int | None
    type: str | None
    excerpt: Excerpt


@dataclass(frozen=True, slots=True)
class FileHits:
    """The first `hits` of `count` matching rows. `error` says why not all of the file was searched."""

    file: LogFile
    title: str | None = None
    """Not yet safe to show."""
    count: int = 0
    hits: tuple[Hit, ...] = ()
    error: str | None = None


def grep_file(file: LogFile, search: Search, limit: int | None = DEFAULT_LIMIT, only: Filter | None = None) -> FileHits:
    passes = only.test() if only else None
    hits: list[Hit] = []
    count, title, error = 0, "", None
    try:
        with open_log(file) as log:
            for row in chain([log.header_row], log.rows()):
                kind = row.type
                if kind == "session/title":
                    title = as_string(data_of(row).get("title")) or title
                elif kind == "user/message" and not title and is_prompt(message := message_in(row)):
                    title = text_of(message.get("content"))
                elif row.damage is Damage.OVER_LIMIT:
                    error = row.detail
                if (passes is None or passes(row)) and (excerpt := search.excerpt(row)):
                    count += 1
                    if limit is None or count <= limit:
                        hits.append(Hit(row.line, row.seq, kind, excerpt))
    except OSError as failure:
        error = failure.strerror or str(failure)
    return FileHits(file, title[:_TITLE_CHARACTERS] or None, count, tuple(hits), error)


def grep(
    files: Iterable[LogFile],
    search: Search,
    limit: int | None = DEFAULT_LIMIT,
    only: Filter | None = None,
    pool: Pool | None = None,
) -> Iterator[FileHits]:
    """One answer for each file, as they become ready."""
    return ask_each(partial(grep_file, search=search, limit=limit, only=only), files, pool)
