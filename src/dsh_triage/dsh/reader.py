"""A DSH that has been started in order to say which logs it opens. It sees copies, one at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from dsh_triage.dsh.answers import Answer, Stage
from dsh_triage.dsh.program import Dsh
from dsh_triage.dsh.scratch import DshFailed, Run, Scratch
from dsh_triage.log.source import generation_name
from dsh_triage.log.writer import encode_log
from dsh_triage.schema.values import Object
from dsh_triage.system.durable import remove
from dsh_triage.text import safe_line

_START_SECONDS = 45
_ANSWER_SECONDS = 20
_BYTES_PER_SECOND = 2**20
_ERROR_CHARACTERS = 400
_RAW_LOG = re.compile(r" \(raw log: .*?session(?:\.v\d+)?\.jsonl(?:\.zstd)?\)")
_OF_THE_MACHINE = re.compile(r"\bE(?:NOSPC|DQUOT|[MN]FILE|NOMEM|ACCES|PERM|BUSY|IO|NAMETOOLONG): ")


class Reader:
    def __init__(self, scratch: Scratch, run: Run, release: str, compressed: bool) -> None:
        self._folder, self._run, self._release, self._compressed = scratch.folder, run, release, compressed
        self._root = scratch.home / "sessions"
        self._numbers = count(1)
        self._wait_for(0, _START_SECONDS)

    def ask(self, session_id: str, place: Path, content: Iterable[bytes], decoded_size: int) -> Answer:
        """`place` is the log's path from the root. Raises DshFailed or OSError."""
        copy, seconds = self._root / place, _ANSWER_SECONDS + decoded_size // _BYTES_PER_SECOND
        copy.parent.mkdir(parents=True)
        try:
            with copy.open("wb") as stream:
                stream.writelines(content)
            said, stage = self._ask(session_id, seconds), Stage.OPENS
            if "convertedTo" in said:
                converted = copy.with_name(generation_name(said["convertedTo"], self._compressed))
                with (self._folder / "converted.jsonl").open("rb") as lines, converted.open("wb") as stream:
                    stream.writelines(encode_log((line.rstrip(b"\n") for line in lines), self._compressed))
                said, stage = self._ask(session_id, seconds), Stage.CONVERTS
        finally:
            remove(copy.parent.parent)
        if "error" not in said:
            return Answer(stage, "", self._release, said.get("events"))
        error = _RAW_LOG.sub("", said["error"]).replace(str(self._root), "…")
        if _OF_THE_MACHINE.search(error):  # A full disk or a virus scanner says nothing about the log.
            raise DshFailed(safe_line(error, _ERROR_CHARACTERS))
        return Answer(Stage.REFUSED, safe_line(error, _ERROR_CHARACTERS), self._release)

    def _ask(self, session_id: str, seconds: float) -> Object:
        number = next(self._numbers)
        (self._folder / f"{number}.question").write_text(json.dumps({"id": session_id}), encoding="ascii")
        return self._wait_for(number, seconds)

    def _wait_for(self, number: int, seconds: float) -> Object:
        found: list[Object] = []

        def has_come() -> bool:
            with suppress(OSError, ValueError):  # It is not there yet, or not whole.
                found.append(json.loads((self._folder / f"{number}.answer").read_bytes()))
            return bool(found)

        self._run.wait(has_come, seconds)
        return found[0]


@contextmanager
def started_reader(dsh: Dsh, release: str, compressed: bool) -> Iterator[Reader]:
    """One DSH reads either plain logs or zstd ones. Raises DshFailed or OSError."""
    with Scratch() as scratch:
        root, probe = scratch.home / "sessions", scratch.folder / "probe.mjs"
        root.mkdir()
        probe.write_bytes(Path(__file__).with_name(probe.name).read_bytes())
        storage = {"root": str(root), "compression": "zstd" if compressed else "none"}
        patch: list[Object] = [
            {"id": "session-persistence-jsonl", "config": storage},
            # The checkpoint of an earlier log with the same id would let DSH skip its checks.
            {"id": "session-projection-cache", "disabled": True},
            {"insert": [{"id": "dsh-triage-probe", "name": str(probe), "config": {"folder": str(scratch.folder)}}]},
        ]
        with scratch.start(dsh, patch) as run:
            yield Reader(scratch, run, release, compressed)
