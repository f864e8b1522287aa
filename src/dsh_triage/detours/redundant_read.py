"""Reads of lines that the model was already shown and still has."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from dsh_triage.detours import tools
from dsh_triage.detours.call import ToolCall, attempts_in
from dsh_triage.detours.episode import Advice, Episode, Guard
from dsh_triage.detours.signal import DetourKind
from dsh_triage.detours.wording import (
    differences,
    file_of,
    short_name,
)
from dsh_triage.language import tr, trn
from dsh_triage.settings import Thresholds

_NUMBERED_LINE = re.compile(r"^ *(\d+)[:\t ](.*)$", re.MULTILINE)
_MAX_OPEN_FILES = 64
_LONG_READ_LINES = 100
_CLOSE_LOOK_LINES = 30


@lru_cache(maxsize=4)
def _numbered_lines(text: str) -> Sequence[tuple[object, str]]:
    return _NUMBERED_LINE.findall(text)


class _File:
    """What has been shown of one file since it last changed."""

    def __init__(self) -> None:
        self.sources: set[ToolCall] = set()
        self.rereads: list[ToolCall] = []
        self._long_reads: set[ToolCall] = set()
        self._lines: dict[object, tuple[str, ToolCall]] = {}

    def take(self, call: ToolCall) -> bool:
        """False, with nothing noted, if the file turns out to have changed or to have left the context."""
        lines = _numbered_lines(call.text) or [(call.key, call.text)]
        seen = [(self._lines[number], text) for number, text in lines if number in self._lines]
        sources = {source for (_, source), _ in seen}
        if any(old != new for (old, _), new in seen) or not all(source.in_context_at(call) for source in sources):
            return False
        # A first close look at a few lines of a long read is how anyone works with a long file.
        is_close_look = len(lines) <= _CLOSE_LOOK_LINES and not self._long_reads.isdisjoint(sources)
        if len(seen) < len(lines) or is_close_look:
            if len(lines) > _LONG_READ_LINES:
                self._long_reads.add(call)
            self._lines.update({number: (text, call) for number, text in lines})
        elif all(source.attempt < call.attempt for source in sources):
            self.sources |= sources
            self.rereads.append(call)
        return True


class _Run(NamedTuple):
    """The reads of one file until something touched it, as indexes of calls."""

    reads: list[int]
    end: int


def _is_read(call: ToolCall) -> bool:
    # What code reads goes to the code, and never enters the context.
    return call.reads_file and not (call.from_code or call.failed)


def find(calls: Sequence[ToolCall], claimed: set[ToolCall], limits: Thresholds) -> Iterator[Episode]:
    reads = [call for call in calls if call.reads_file and _is_read(call)]
    if len(reads) <= limits.rereads:
        return
    busy = {path for path, count in Counter([call.path for call in reads]).items() if count > limits.rereads}
    if not busy:
        return
    files = [each for run in _runs(calls, busy) if len(run.reads) > limits.rereads for each in _files(calls, run)]
    for _, file in sorted(files, key=itemgetter(0)):
        rereads = [call for call in file.rereads if call not in claimed]
        if len(attempts_in(rereads)) >= limits.rereads:
            evidence = sorted((file.sources - claimed).union(rereads), key=lambda call: call.event.line)
            claimed.update(evidence)
            yield _episode(evidence, rereads)


def _runs(calls: Sequence[ToolCall], busy: set[str]) -> Iterator[_Run]:
    reads: dict[str, list[int]] = {}
    worked_in: int | None = None
    for at, call in enumerate(calls):
        if worked_in not in (None, call.turn):
            # To read the plan again at the start of each round of work is no loop.
            yield from (_Run(indexes, at) for indexes in reads.values())
            reads, worked_in = {}, None
        if call.changed_file:
            worked_in = call.turn
        if _is_read(call):
            if call.path in busy:
                reads[call.path] = reads.pop(call.path, [])
                reads[call.path].append(at)
                if len(reads) > _MAX_OPEN_FILES:
                    yield _Run(reads.pop(next(iter(reads))), at)
        elif reads:
            for path in _touched(call, reads):
                yield _Run(reads.pop(path), at)
    yield from (_Run(indexes, len(calls)) for indexes in reads.values())


def _files(calls: Sequence[ToolCall], run: _Run) -> Iterator[tuple[int, _File]]:
    """Each with the index at which it ended. Comparing lines is slow, so only long runs are worth it."""
    file = _File()
    for at in run.reads:
        if not file.take(calls[at]):
            if file.rereads:
                yield at, file
            file = _File()
            file.take(calls[at])
    if file.rereads:
        yield run.end, file


def _touched(call: ToolCall, paths: Collection[str]) -> list[str]:
    """The files that the call gives good reason to read again."""
    if call.waits:
        return list(paths)
    command = call.arguments.get("command")
    if call.name in tools.SHELLS and type(command) is str:
        named = [path for path in paths if posixpath.basename(path) in command]
    else:
        named = [path for path in set(call.paths) if path in paths]
    return named if named and (call.may_change or call.demands_read) else []


def _episode(calls: list[ToolCall], rereads: list[ToolCall]) -> Episode:
    name, file = short_name(calls[0].target), file_of(calls[0])
    characters = sum(len(call.text) for call in rereads)
    rule = tr("Do not read {file} again unless it has changed: its lines are still in the conversation.", file=file)
    repeated = tr(
        "{count:,} characters of {file}, first read at event {seq}.",
        count=characters,
        file=name,
        seq=calls[0].place.seq,
    )
    return Episode(
        kind=DetourKind.REDUNDANT_READ,
        sub=f"read:{name}",
        detail=trn(
            "{count} read of {file} returned only lines that were still in context",
            "{count} reads of {file} returned only lines that were still in context",
            len(rereads),
            file=name,
        ),
        account=trn(
            "Lines of {file} that are still in the conversation were read again {count} time.",
            "Lines of {file} that are still in the conversation were read again {count} times.",
            len(rereads),
            file=file,
        ),
        calls=calls,
        wasted=rereads,
        advice=Advice("redundant-read-reuse", 0.7, tr("Reuse what was read of {file}", file=file), rule),
        guard=Guard(tr("Dropping the later reads"), rereads),
        repeated=(repeated,),
        differences=differences(calls),
        metric=(len(calls), "reads"),
    )
