"""Asks the user's DSH about logs. It is found and started at the first question, and at most once in `asking`."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeVar

from dsh_triage.dsh import choice
from dsh_triage.dsh.answers import Answer
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.header import HEADER_TYPE, Header, is_windows_path
from dsh_triage.log.reader import Log
from dsh_triage.log.reheading import end_of_header, with_header
from dsh_triage.log.source import LogFile, generation_name
from dsh_triage.log.writer import encode_log, encode_row
from dsh_triage.schema.formats import CURRENT_VERSION, DSH_RELEASE
from dsh_triage.schema.releases import is_before
from dsh_triage.schema.values import Object
from dsh_triage.store.paths import NO_CWD_BUCKET, session_dir, unescape
from dsh_triage.system.durable import digest
from dsh_triage.system.places import dsh_opens_cwd

if TYPE_CHECKING:
    from dsh_triage.dsh.program import Dsh
    from dsh_triage.dsh.reader import Reader

MOST_BYTES = 2**28
"""Of a decoded log. DSH holds it in memory, several times over."""
_USUAL_PACKING = 5


class NoAnswer(TriageError):
    """There is no DSH to ask, it has failed, or the log is too large. Our rules judge instead."""


class Asker:
    """For the DSH of one home. Each question raises NoAnswer if it cannot be put."""

    def __init__(self, home: Path | None, running: ExitStack) -> None:
        self._home, self._running = home, running
        self._readers: dict[bool, Reader] = {}
        self._answers: dict[tuple[Path, str], Answer] = {}
        self._opens_logs = False
        self.known_release = ""
        self.failure = ""
        """One line. After a failure nothing more is asked."""

    @cached_property
    def dsh(self) -> "Dsh | None":
        if choice.is_off():
            return None
        from dsh_triage.dsh.program import find_dsh

        try:
            return find_dsh(self._home)
        except TriageError as error:
            self.failure = tr("Your DSH could not be asked, so only our rules judged: {reason}", reason=str(error))
            return None

    def release(self) -> str:
        from dsh_triage.dsh.release import release_of

        with self._attempt() as dsh:
            self.known_release = self.known_release or release_of(dsh)
        return self.known_release

    def ask(self, file: LogFile, stored: Path | bytes | None = None, decoded_size: int = 0) -> Answer:
        """About the log alone in a root, or about `stored` as if it were there. Raises OSError if that is unreadable.

        A log from Windows is given a folder of this system, as the move that it needs would give it.
        """
        self._found()
        source = stored if isinstance(stored, bytes) else LogFile(stored) if stored else file
        with _opened(source) as (stream, size):
            log = Log(file, stream, size)
            header, compressed = log.header or Header(), log.compressed if file.compressed is None else file.compressed
            session_id = header.id or unescape(file.path.absolute().parent.name)
            cwd, first_line, start = header.cwd, b"", 0
            if (
                cwd
                and is_windows_path(cwd)
                and not dsh_opens_cwd(cwd)
                and (end := end_of_header(stream, log.compressed))
            ):
                cwd, start = "/", end
                first_line = encode_row({**log.header_row.value, "cwd": cwd})
            if file.in_store and not start:
                place = Path(*Path(os.path.abspath(file.path)).parts[-3:])
            else:
                place = session_dir(Path(), cwd, session_id) / generation_name(log.version, compressed)
            decoded_size = decoded_size or size * (_USUAL_PACKING if log.compressed else 1)
            if decoded_size > MOST_BYTES:
                raise NoAnswer
            key = place, digest(with_header(stream, first_line, log.compressed, start))
            if key not in self._answers:
                reader, content = self._reader(compressed), with_header(stream, first_line, log.compressed, start)
                with self._attempt():
                    answer = reader.ask(session_id, place, content, decoded_size)
                    if answer.refuses:
                        self._require_that_it_opens_logs(reader, compressed)
                    self._answers[key] = answer
        return self._answers[key]

    def knows_type(self, kind: str, compressed: bool) -> bool:
        """Asks about a log of one such event. DSH may object to its payload, but only if it knows the type."""
        path, content = _small_log("a", compressed, {"type": kind, "seq": 0, "time": 0, "data": {}})
        return "ignorable" not in self.ask(LogFile(path, CURRENT_VERSION, compressed), content).error

    def _require_that_it_opens_logs(self, reader: "Reader", compressed: bool) -> None:
        """A later release may be called in another way. Asked in ours, it would seem to refuse every log."""
        if self._opens_logs or is_before(self.known_release, DSH_RELEASE):
            return
        path, content = _small_log("empty", compressed)
        if (answer := reader.ask("empty", path, [content], 0)).refuses:
            raise TriageError(answer.error)
        self._opens_logs = True

    def _reader(self, compressed: bool) -> "Reader":
        from dsh_triage.dsh.reader import started_reader

        release = self.release()
        with self._attempt() as dsh:
            if compressed not in self._readers:
                self._readers[compressed] = self._running.enter_context(started_reader(dsh, release, compressed))
        return self._readers[compressed]

    def _found(self) -> "Dsh":
        if self.dsh is None or self.failure:
            raise NoAnswer(self.failure)
        return self.dsh

    @contextmanager
    def _attempt(self) -> Iterator["Dsh"]:
        dsh = self._found()
        try:
            yield dsh
        except (TriageError, OSError) as error:
            self.failure = tr(
                "Your DSH ({path}) could not be asked, so only our rules judged: {reason}",
                path=dsh.path,
                reason=str(error),
            )
            raise NoAnswer(self.failure) from None


def _small_log(session_id: str, compressed: bool, *events: Object) -> tuple[Path, bytes]:
    header = {"type": HEADER_TYPE, "version": CURRENT_VERSION, "id": session_id, "createdAt": 0}
    rows = {**header, "isSeeded": False, "delegationDepth": 0}, *events
    path = Path(NO_CWD_BUCKET, session_id, generation_name(CURRENT_VERSION, compressed))
    return path, b"".join(encode_log(map(encode_row, rows), compressed))


@contextmanager
def _opened(source: LogFile | bytes) -> Iterator[tuple[IO[bytes], int]]:
    if isinstance(source, bytes):
        yield io.BytesIO(source), len(source)
    else:
        with source.open() as opened:
            yield opened


@dataclass
class Askers:
    running: ExitStack
    pid: int = field(default_factory=os.getpid)
    by_home: dict[Path | None, Asker] = field(default_factory=dict)
    has_judged: bool = False
    """Whether any verdict was reached, by a DSH or by our rules."""
    releases: set[str] = field(default_factory=set)
    """Of the DSHs whose answers were used."""

    def of(self, home: Path | None) -> Asker:
        """`home` is None for a lone file or a ZIP."""
        key = home and Path(os.path.abspath(home))
        return self.by_home.setdefault(key, Asker(key, self.running))

    @property
    def failures(self) -> list[str]:
        return list(dict.fromkeys(asker.failure for asker in self.by_home.values() if asker.failure))


_current: ContextVar[Askers | None] = ContextVar("askers", default=None)


@contextmanager
def asking() -> Iterator[Askers]:
    """Whatever DSH is started inside the outermost such block stays up until its end."""
    outer = _current.get()
    if outer and outer.pid == os.getpid():  # A forked worker starts its own.
        yield outer
        return
    with ExitStack() as running:
        askers = Askers(running)
        running.callback(_current.reset, _current.set(askers))
        yield askers


Item = TypeVar("Item")


def asking_throughout(items: Iterator[Item]) -> Iterator[Item]:
    """`asking` for a generator. It has a context of its own, since its caller runs between two items."""
    context, running = copy_context(), ExitStack()
    context.run(running.enter_context, asking())
    try:
        while (item := context.run(next, items, None)) is not None:
            yield item
    finally:
        context.run(running.close)
