"""Which release a DSH is."""

import json
from contextlib import suppress

from dsh_triage.dsh.program import Dsh
from dsh_triage.language import tr
from dsh_triage.schema.releases import RELEASE
from dsh_triage.schema.values import as_object, as_string

_VERSION_SECONDS = 20
_WHEEL = "deepseek_harness_runtime_bin-"
_WHEEL_PLACES = ("../lib/python*/site-packages", "../Lib/site-packages", "../..")
"""From the folder of the command in a virtual environment, and from that of the runtime itself."""
_NPM_MANIFESTS = ("../package.json", "node_modules/@deepseek-ai/dsh/package.json")
"""From the folder of the script, and from that of the command on Windows."""


def stated_release(dsh: Dsh) -> str:
    """Going by the files of its package, without starting it. Empty if they do not say."""
    folder = dsh.path.resolve().parent
    for place in _NPM_MANIFESTS:
        with suppress(OSError, ValueError):
            manifest = as_object(json.loads((folder / place).read_bytes()))
            if manifest.get("name") == "@deepseek-ai/dsh":
                return _spelt_as_by_dsh(as_string(manifest.get("version")))
    wheels = (wheel for place in _WHEEL_PLACES for wheel in folder.glob(f"{place}/{_WHEEL}*.dist-info"))
    return next((_spelt_as_by_dsh(wheel.stem.removeprefix(_WHEEL)) for wheel in wheels), "")


def release_of(dsh: Dsh) -> str:
    """By its own word. Raises DshFailed, also for another program of that name."""
    from dsh_triage.dsh.scratch import DshFailed, Scratch

    if not dsh.has_profiles:
        return stated_release(dsh) or "0.1.1"
    with Scratch() as scratch, scratch.run(dsh, ["--version"]) as run:
        run.wait(lambda: run.process.poll() == 0, _VERSION_SECONDS)
        for line in run.output().splitlines():
            if RELEASE.fullmatch(line):
                return line
    raise DshFailed(tr("it does not name a release of DSH when run with --version"))


def _spelt_as_by_dsh(release: str) -> str:
    match = RELEASE.fullmatch(release)
    if not match or "-" in release or not match[4]:
        return release if match else ""
    stage = {"a": "alpha", "b": "beta"}.get(match[4], match[4])
    return f"{match[1]}.{match[2]}.{match[3]}-{stage}.{match[5]}"
