"""Analyses many logs, from the cache where it can and on every core where that pays."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import Pass, Watch, analyse
from dsh_triage.log.source import LogFile

if TYPE_CHECKING:
    from dsh_triage.analysis.cache import Cache
    from dsh_triage.analysis.workers import Pool
    from dsh_triage.settings import Thresholds

Progress = Callable[[int, int], None]
"""Told how many stored bytes are done, and of how many."""

_Read = Callable[[LogFile, Watch | None], Analysis]

_WORTH_A_BOOKMARK_BYTES = 2**20
_WORTH_A_POOL_BYTES = 2**20
_JOB_BYTES = 2**20
_JOB_FILES = 16


def stored_size(file: LogFile) -> int:
    try:
        return os.stat(file.path).st_size
    except OSError:
        return 0


def _jobs(files: list[LogFile]) -> Iterator[list[LogFile]]:
    """Small logs travel together, since a trip to a worker costs as much as reading one."""
    job: list[LogFile] = []
    size = 0
    for file in files:
        job.append(file)
        size += stored_size(file)
        if size >= _JOB_BYTES or len(job) == _JOB_FILES:
            yield job
            job, size = [], 0
    if job:
        yield job


def _read(thresholds: "Thresholds | None", cache: "Cache | None", file: LogFile, watch: Watch | None) -> Analysis:
    if cache and not file.member and stored_size(file) >= _WORTH_A_BOOKMARK_BYTES:
        from dsh_triage.analysis.bookmark import analyse_from_bookmark

        return analyse_from_bookmark(file, thresholds, cache, watch)
    return analyse(file, thresholds, watch)


def _read_all(read: _Read, files: list[LogFile]) -> list[Analysis]:
    return [read(file, None) for file in files]


def _pool_for(files: list[LogFile]) -> "Pool | None":
    """None if it would not pay."""
    if len(files) < 2 or sum(sorted(map(stored_size, files))[:-1]) < _WORTH_A_POOL_BYTES:
        return None
    from dsh_triage.analysis.workers import pool_of

    return pool_of(len(files))


def _fresh(
    files: list[LogFile], read: _Read, pool: "Pool | None", progress: Progress, watch: Watch | None
) -> Iterator[Analysis]:
    done, total = 0, sum(map(stored_size, files))
    if pool is not None:
        for analyses in pool.each(partial(_read_all, read), _jobs(files)):
            done += sum(stored_size(analysis.file) for analysis in analyses)
            progress(done, total)
            yield from analyses
    elif own_pool := _pool_for(files):
        with own_pool:
            yield from _fresh(sorted(files, key=stored_size, reverse=True), read, own_pool, progress, None)
    else:

        def on_read(reading: Pass) -> None:
            progress(done + reading.log.position, total)
            if watch:
                watch(reading)

        for file in files:
            yield read(file, on_read)
            done += stored_size(file)


def scan(
    files: Iterable[LogFile],
    thresholds: "Thresholds | None" = None,
    *,
    use_cache: bool = False,
    pool: "Pool | None" = None,
    progress: Progress | None = None,
    watch: Watch | None = None,
) -> Iterator[Analysis]:
    """An analysis of each file, as they become ready. With a `pool`, nothing is parsed in this process.

    `watch` sees only the passes that run in this process.
    """
    progress = progress or (lambda done, total: None)
    if not use_cache:
        yield from _fresh(list(files), partial(_read, thresholds, None), pool, progress, watch)
        return
    from dsh_triage.analysis.cache import Cache

    cache = Cache(thresholds)
    missed: dict[LogFile, bytes | None] = {}
    for file in files:
        identity = cache.identity(file)
        if identity and (known := cache.get(file, identity)):
            yield known
        else:
            missed[file] = identity
    try:
        for analysis in _fresh(list(missed), partial(_read, thresholds, cache), pool, progress, watch):
            if identity := missed[analysis.file]:
                cache.put(analysis, identity)
            yield analysis
    finally:
        if missed:
            cache.trim()
