"""Analyses many logs, from the cache where it can and on every core where that pays."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.source import LogFile
from dsh_triage.settings import Thresholds

if TYPE_CHECKING:
    from dsh_triage.analysis.workers import Pool

Progress = Callable[[int, int], None]
"""Told how many stored bytes are done, and of how many."""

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


def _analyse_all(files: list[LogFile], thresholds: Thresholds | None) -> list[Analysis]:
    return [analyse(file, thresholds) for file in files]


def _fresh(
    files: list[LogFile], thresholds: Thresholds | None, pool: "Pool | None", progress: Progress
) -> Iterator[Analysis]:
    done, total = 0, sum(map(stored_size, files))
    if pool is not None:
        for analyses in pool.each(partial(_analyse_all, thresholds=thresholds), _jobs(files)):
            done += sum(stored_size(analysis.file) for analysis in analyses)
            progress(done, total)
            yield from analyses
    elif len(files) > 1 and total - max(map(stored_size, files)) >= _WORTH_A_POOL_BYTES:
        from dsh_triage.analysis.workers import Pool, core_count

        with Pool(min(core_count(), len(files))) as own_pool:
            yield from _fresh(sorted(files, key=stored_size, reverse=True), thresholds, own_pool, progress)
    else:

        def on_read(position: int, _: int) -> None:
            progress(done + position, total)

        for file in files:
            yield analyse(file, thresholds, on_read)
            done += stored_size(file)


def scan(
    files: Iterable[LogFile],
    thresholds: Thresholds | None = None,
    *,
    use_cache: bool = False,
    pool: "Pool | None" = None,
    progress: Progress | None = None,
) -> Iterator[Analysis]:
    """An analysis of each file, as they become ready. With a `pool`, nothing is parsed in this process."""
    progress = progress or (lambda done, total: None)
    if not use_cache:
        yield from _fresh(list(files), thresholds, pool, progress)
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
        for analysis in _fresh(list(missed), thresholds, pool, progress):
            if identity := missed[analysis.file]:
                cache.put(analysis, identity)
            yield analysis
    finally:
        cache.trim()
