"""Finding the DSH that the user has, whether it came from npm, from PyPI or as the desktop app."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.dsh import choice
from dsh_triage.settings import load_settings
from dsh_triage.system.places import named_dsh

_DESKTOP_APP = "DeepSeek Harness"
_DESKTOP_SCRIPT = "app.asar/dsh/node_modules/@deepseek-ai/dsh-desktop-host/lib/cli.js"


@dataclass(frozen=True, slots=True)
class Dsh:
    """`command` takes the arguments of `dsh`. It is one program, or Node or the desktop app with a script."""

    command: tuple[str, ...]

    @property
    def path(self) -> Path:
        """The file that is DSH: the script, if there is one."""
        return Path(self.command[-1])

    @property
    def environment(self) -> dict[str, str]:
        """What the command needs. Without it the desktop app would open its window."""
        return {"ELECTRON_RUN_AS_NODE": "1"} if "dsh-desktop-host" in self.path.parts else {}

    @property
    def has_profiles(self) -> bool:
        """PyPI's 0.1.0 and 0.1.1 take a file of rows instead, and no arguments."""
        return not self.path.resolve().name.startswith("dsh-jsonrpc-agent")


def find_dsh(home: Path | None) -> Dsh | None:
    """The one that was named, else one that runs on this home, else the path's, else the desktop app's.

    None with `--no-dsh` too. Nothing is started. Raises TriageError if the settings name a program that is not there.
    """
    if choice.is_off():
        return None
    if named := named_dsh() or load_settings().dsh_bin:
        return _at(Path(choice.executable(named)))
    if home is not None:
        from dsh_triage.system.processes import command_running_on  # slow to import

        if command := command_running_on(home):
            return Dsh(command)
    return next((_at(path) for path in _usual_places() if path.is_file() and os.access(path, os.X_OK)), None)


def _at(program: Path) -> Dsh:
    if program.stem != _DESKTOP_APP:
        return Dsh((str(program),))
    resources = program.parents[1] / "Resources" if program.parent.name == "MacOS" else program.parent / "resources"
    return Dsh((str(program), "--expose-internals", str(resources / _DESKTOP_SCRIPT)))


def _usual_places() -> Iterator[Path]:
    # Not `shutil.which`: on Windows that looks in the current folder first, which may be anybody's project.
    names = ("dsh.exe", "dsh.cmd") if sys.platform == "win32" else ("dsh",)
    yield from (Path(folder, name) for folder in os.get_exec_path() if os.path.isabs(folder) for name in names)
    yield from desktop_programs(sys.platform)


def desktop_programs(platform: str) -> list[Path]:
    """Where the official app is installed by default."""
    if platform == "darwin":
        inside = f"Applications/{_DESKTOP_APP}.app/Contents/MacOS/{_DESKTOP_APP}"
        return [Path.home() / inside, Path("/", inside)]
    if platform == "win32" and (local := os.environ.get("LOCALAPPDATA")):
        return [Path(local, "Programs", _DESKTOP_APP, f"{_DESKTOP_APP}.exe")]
    return []
