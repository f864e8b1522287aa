"""Reads of lines that the model was already shown and still has."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from dsh_triage.detours import tools
from dsh_triage.detours.call import Call, attempts_in
from dsh_triage.detours.episode import Advice, Episode, Guard
from dsh_triage.detours.signal import Kind
from dsh_triage.detours.wording import (
    differences,
    file_of,
    short_name,
)
from dsh_triage.schema.values import as_string
from dsh_triage.settings import Thresholds
from dsh_triage.text import plural

_NUMBERED_LINE = re.compile(r"^ *(\d+)[:\t ](.*)$", re.MULTILINE)
_MAX_OPEN_FILES = 64
_LONG_READ_LINES = 100
_CLOSE_LOOK_LINES = 30


class _File:
    """What has been shown of one file since it last changed."""

    def __init__(self) -> None:
        self.sources: set[Call] = set()
        self.rereads: list[Call] = []
        self._long_reads: set[Call] = set()
        self._lines: dict[object, tuple[str, Call]] = {}

    def take(self, call: Call) -> bool:
        """False, with nothing noted, if the file turns out to have changed or to have left the context."""
        lines = _NUMBERED_LINE.findall(call.text) or [(call.key, call.text)]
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


def _is_read(call: Call) -> bool:
    # What code reads goes to the code, and never enters the context.
    return call.reads_file and not (call.from_code or call.outcome.failed)


def find(calls: Sequence[Call], claimed: set[Call], limits: Thresholds) -> Iterator[Episode]:
    reads = [call for call in calls if call.name in ("read", tools.EDITOR) and _is_read(call)]
    if len(reads) <= limits.rereads:
        return
    busy = {path for path, count in Counter([call.path for call in reads]).items() if count > limits.rereads}
    for file in _files(calls, busy) if busy else ():
        rereads = [call for call in file.rereads if call not in claimed]
        if len(attempts_in(rereads)) >= limits.rereads:
            evidence = sorted((file.sources - claimed).union(rereads), key=lambda call: call.event.line)
            claimed.update(evidence)
            yield _episode(evidence, rereads)


def _files(calls: Sequence[Call], busy: set[str]) -> Iterator[_File]:
    files: dict[str, _File] = {}
    for call in calls:
        if not _is_read(call):
            yield from [files.pop(path) for path in _touched(call, files)]
        elif call.path in busy:
            file = files.pop(call.path, None) or _File()
            if not file.take(call):
                yield file
                file = _File()
                file.take(call)
            files[call.path] = file
            if len(files) > _MAX_OPEN_FILES:
                yield files.pop(next(iter(files)))
    yield from files.values()


def _touched(call: Call, files: dict[str, _File]) -> list[str]:
    """The files that the call gives good reason to read again."""
    if not files or not (call.may_change or call.demands_read):
        return []
    if call.waits:
        return list(files)
    if call.command is None:
        return [call.path] if call.path in files else []
    command = as_string(call.arguments.get("command"))
    return [path for path in files if posixpath.basename(path) in command]


def _episode(calls: list[Call], rereads: list[Call]) -> Episode:
    name, file = short_name(calls[0].target), file_of(calls[0])
    characters = sum(len(call.text) for call in rereads)
    rule = f"Do not read {file} again unless it has changed: its lines are still in the conversation."
    return Episode(
        kind=Kind.REDUNDANT_READ,
        sub=f"read:{name}",
        detail=f"{plural(len(rereads), 'read')} of {name} returned only lines that were still in context",
        account=f"Lines of {file} that are still in the conversation were read again {plural(len(rereads), 'time')}.",
        calls=calls,
        wasted=rereads,
        advice=Advice("redundant-read-reuse", 0.7, f"Reuse what was read of {file}", rule),
        guard=Guard("Dropping the later reads", rereads),
        repeated=(f"{characters:,} characters of {name}, first read at seq {calls[0].place.seq}.",),
        differences=differences(calls),
        metric=(len(calls), "reads"),
    )
