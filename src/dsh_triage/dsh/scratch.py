"""Starting a DSH where it can do no harm: in a scratch home, with no secrets, and with nothing left behind."""

import json
import os
import secrets
import site
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import psutil

from dsh_triage.dsh import cleanup
from dsh_triage.dsh.program import Dsh
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.system.durable import remove
from dsh_triage.text import safe_line

_UPLOADING_ROWS = (
    "session-log-deepseek",
    "session-title-llm",
    "session-telemetry-otel",
    "plugin-package-inventory-deepseek",
)
DEAD_ADDRESS = "http://127.0.0.1:0"
"""Nothing can listen on port 0."""
_KEPT_VARIABLES = ("PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "LANG", "LD_LIBRARY_PATH")
_TOOL_FOLDERS = {"VOLTA_HOME": ".volta", "ASDF_DATA_DIR": ".asdf", "MISE_DATA_DIR": ".local/share/mise"}
"""A `dsh` that is the shim of a version manager looks for these in the user's folder, which it does not get."""
_POLL_SECONDS = 0.005
_OUTPUT_BYTES = 2**16
_LINE_CHARACTERS = 200


class DshFailed(TriageError):
    """DSH did not start, ended too early or took too long. The message is a clause of one line."""


@dataclass(frozen=True, slots=True)
class Run:
    """A DSH that has been started. Its input stays open, since the profile `sdk` ends with that."""

    process: "subprocess.Popen[bytes]"
    output_file: Path

    def output(self) -> str:
        """The end of what it has printed, on either stream."""
        with self.output_file.open("rb") as stream:
            stream.seek(max(0, self.output_file.stat().st_size - _OUTPUT_BYTES))
            return stream.read().decode(errors="replace")

    def wait(self, until: Callable[[], object], seconds: float) -> None:
        """Raises DshFailed if DSH ends, or the time does, before `until` is true."""
        deadline = time.monotonic() + seconds
        while True:
            status = self.process.poll()
            if until():
                return
            if status is not None:
                lines = self.output().strip().splitlines() or [""]
                said = safe_line(next((line for line in lines if "error" in line.lower()), lines[-1]), _LINE_CHARACTERS)
                if not said:
                    raise DshFailed(tr("it ended with status {status}", status=status))
                raise DshFailed(tr("it ended with status {status}: {said}", status=status, said=said))
            if time.monotonic() > deadline:
                raise DshFailed(tr("it gave no answer within {seconds:g} seconds", seconds=seconds))
            time.sleep(_POLL_SECONDS)


class Scratch:
    """A private folder with an empty DSH `home`, for one DSH at a time. It is removed even if we are killed."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.gettempdir(), f"dsh-triage-{secrets.token_hex(6)}").resolve()
        self.home = self.folder / "home"

    def __enter__(self) -> Self:
        command = [sys.executable, "-P", "-m", cleanup.__name__, str(self.folder)]
        self._cleaner = _start_apart(command, subprocess.DEVNULL)
        self.folder.mkdir(mode=0o700)
        for name in ("home", "user", "tmp", "work"):
            (self.folder / name).mkdir(mode=0o700)
        return self

    def __exit__(self, *_: object) -> None:
        with self._cleaner, suppress(OSError):  # If this fails, the cleaner tries again as its input is closed.
            remove(self.folder)
            self._cleaner.kill()

    def start(
        self,
        dsh: Dsh,
        patch: Sequence[Mapping[str, Any]] = (),
        *,
        profile: str = "sdk",
        arguments: Sequence[str] = (),
        environment: Mapping[str, str] = {},
    ) -> AbstractContextManager[Run]:
        """Boot a profile of `home`, with these patch entries and with uploads off. Raises DshFailed."""
        file = self.folder / "patch.yml"
        if dsh.has_profiles:
            entries = [*patch, *({"id": row, "disabled": True} for row in _UPLOADING_ROWS)]
            file.write_text(json.dumps(entries), encoding="utf-8")
            return self.run(dsh, ["--profile", profile, "--patch", str(file), *arguments], environment)
        rows = dsh.path.resolve().with_name("cordis.yml").read_text(encoding="utf-8")
        for entry in patch:
            rows += "".join(f"\n- {json.dumps(row)}" for row in entry.get("insert", ()))
            if entry.get("config", {}).get("compression") == "none":
                rows = rows.replace("\n    root:", "\n    compression: none\n    root:")
        file.write_text(rows, encoding="utf-8")
        places = {"DSH_CORDIS_CONFIG": str(file), "DSH_SESSION_ROOT": str(self.home / "sessions")}
        return self.run(dsh, [], {**places, **environment})

    @contextmanager
    def run(self, dsh: Dsh, arguments: Sequence[str], environment: Mapping[str, str] = {}) -> Iterator[Run]:
        """Run `dsh ARGUMENTS`. It and all that it started are killed when the block ends. Raises DshFailed."""
        output_file = self.folder / "output.txt"
        variables = {**self._environment(), **dsh.environment, **environment}
        try:
            with output_file.open("wb") as output:
                process = _start_apart([*dsh.command, *arguments], output, env=variables, cwd=self.folder / "work")
        except OSError as error:
            raise DshFailed(tr("it could not be started: {reason}", reason=error.strerror or error)) from None
        started = []
        with process:
            try:
                with suppress(psutil.Error, OSError):
                    started.append(psutil.Process(process.pid))
                    assert self._cleaner.stdin
                    self._cleaner.stdin.write(f"{process.pid} {started[0].create_time()!r}\n".encode())
                yield Run(process, output_file)
            finally:
                cleanup.end_processes(self.folder, started)
                process.kill()

    def _environment(self) -> dict[str, str]:
        tools = {name: os.environ.get(name, str(Path.home() / usual)) for name, usual in _TOOL_FOLDERS.items()}
        return {
            **{name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ},
            **{name: folder for name, folder in tools.items() if os.path.isdir(folder)},
            **dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(self.folder / "user")),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.folder / "tmp")),
            # A `dsh` from `pip install --user` finds its package by this.
            "PYTHONUSERBASE": site.getuserbase(),
            "DSH_HOME": str(self.home),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": "not-a-key",
            "DEEPSEEK_BASE_URL": DEAD_ADDRESS,
            cleanup.MARK: str(self.folder),
        }


def _start_apart(command: list[str], output: int | IO[bytes], **options: Any) -> "subprocess.Popen[bytes]":
    """With no window, and out of reach of the terminal's signals."""
    if sys.platform == "win32":
        options["creationflags"] = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        options["start_new_session"] = True
    return subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=output, stderr=output, **options)
