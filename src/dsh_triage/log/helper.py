"""A second process, which decodes the frames of one large log while this one reads the rows."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any, Self

from dsh_triage.errors import TriageError
from dsh_triage.log.frames import Frames, Piece, Span
from dsh_triage.log.source import LogFile

Connection = Any  # Windows has a class of its own.

_WORTH_A_HELPER_BYTES = 64 * 2**20


class Helper:
    """Make it before the log is opened, so that it can tell whether both processes have opened the same file."""

    def __init__(self, file: LogFile) -> None:
        self._file = file
        self._status = os.stat(file.path)
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def rest(self, frames: Frames, size: int) -> Iterator[Piece | Span]:
        """What `frames.rest()` gives."""
        is_worth_it = size - frames.position >= _WORTH_A_HELPER_BYTES and self._file.member is None
        connection = self._start(frames.position, size) if is_worth_it else None
        return _received(connection, frames) if connection else frames.rest()

    def _start(self, position: int, size: int) -> Connection | None:
        import multiprocessing
        import threading

        from dsh_triage.system.children import CONTEXT, core_count

        # A worker has siblings on the other cores, and a process with threads is not safe to fork.
        if core_count() > 1 and multiprocessing.parent_process() is None and threading.active_count() == 1:
            with suppress(OSError, EOFError):
                ours, theirs = CONTEXT.Pipe()  # On Linux a two-way pipe has the larger buffer.
                self._cleanup.enter_context(ours)
                with theirs:
                    process = CONTEXT.Process(target=_decode, args=(self._file, position, size, theirs), daemon=True)
                    process.start()
                self._cleanup.callback(process.join)
                self._cleanup.callback(process.kill)
                if os.path.samestat(ours.recv(), self._status):
                    return ours
        return None


def _received(connection: Connection, frames: Frames) -> Iterator[Piece | Span]:
    while True:
        try:
            frames.position, sent = connection.recv()
            if isinstance(sent, Piece):
                sent = sent._replace(data=connection.recv_bytes())
        except (EOFError, OSError) as error:
            raise TriageError("a worker process was killed, perhaps for lack of memory") from error
        if isinstance(sent, OSError):
            raise sent
        if sent is None:
            return
        yield sent


def _decode(file: LogFile, position: int, size: int, connection: Connection) -> None:
    from dsh_triage.system.children import become_worker

    become_worker()
    with suppress(OSError), file.open() as (stream, _):
        connection.send(os.stat(file.path))
        frames = Frames(stream, size)
        frames.position = position
        try:
            for piece in frames.rest():
                if isinstance(piece, Span):
                    connection.send((frames.position, piece))
                else:
                    # Unpickling would copy the bytes once more.
                    connection.send((frames.position, piece._replace(data=b"")))
                    connection.send_bytes(piece.data)
        except OSError as error:
            connection.send((frames.position, error))
        else:
            connection.send((frames.position, None))
