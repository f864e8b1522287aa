"""The two versions that are compared: this checkout, and the last release."""

import compileall
import io
import os
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path
from typing import NamedTuple

LAST_RELEASE = "aa5b2f6"


class Checkout(NamedTuple):
    folder: Path

    def command(self, program="dsh-triage"):
        """As the script that pip would install."""
        scripts = tomllib.loads((self.folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]["scripts"]
        module, function = scripts[program].split(":")
        return sys.executable, "-c", f"import sys; from {module} import {function}; sys.exit({function}())"

    def environment(self, scratch):
        """No DSH is asked, and none of the user's files is used. Each version has a cache of its own."""
        private = str(Path(scratch, self.folder.name))
        return {
            **os.environ,
            **dict.fromkeys(("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "DSH_HOME"), private),
            "PYTHONPATH": str(self.folder / "src"),
            "DSH_TRIAGE_DSH": "off",
            "DSH_TRIAGE_LANG": "en",
        }

    def compile(self):
        """As pip does on installing."""
        compileall.compile_dir(self.folder / "src", quiet=1)


OURS = Checkout(Path(__file__).parents[2])


def checked_out(revision: str, folder: Path) -> Checkout:
    archive = subprocess.check_output(["git", "archive", revision, "src", "pyproject.toml"], cwd=OURS.folder)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return Checkout(folder)
