"""Real releases of DSH, and programs that stand between us and them."""

import shlex
import sys
from pathlib import Path

import pytest

from dsh_triage.demo.builder import LogBuilder

_LATER = """
const types = %r
const { has } = Set.prototype
Set.prototype.has = function (value) {
  const isVocabulary = this.size > 60 && has.call(this, 'turn/start') && has.call(this, 'todo/write')
  return (isVocabulary && types.includes(value)) || has.call(this, value)
}
"""


def current():
    from deepseek_harness_runtime import bundled_runtime_path

    return bundled_runtime_path()


def older(release):
    folder = Path(sys.prefix, "older-dsh", release, "deepseek_harness_runtime", "runtime")
    found = [path for path in folder.glob("*") if path.name.endswith(("x64", "arm64")) and path.is_file()]
    if not found:
        pytest.skip(f"DSH {release} is not installed; .ci/run does that")
    return found[0]


def script(path, body):
    if sys.platform == "win32":
        pytest.skip("not on Windows: it takes a shell script")
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def preloading(path, javascript):
    """The current DSH, which runs this first. Each start adds a line to `starts(path)`."""
    path.with_suffix(".cjs").write_text(javascript)
    preload, calls, dsh = (shlex.quote(str(each)) for each in (path.with_suffix(".cjs"), f"{path}.calls", current()))
    return script(path, f'echo "$1" >> {calls}\nNODE_OPTIONS=--require={preload} exec {dsh} "$@"')


def starts(path):
    calls = Path(f"{path}.calls")
    return calls.read_text().split() if calls.exists() else []


def later(path, *types):
    """A release yet to come, which knows these event types too."""
    return preloading(path, _LATER % list(types))


def chat(name, folder, *events, **header):
    """Two turns, with these events between them."""
    log = LogBuilder(name, str(folder))
    log.header.update(header)
    with log.turn("Count the carts."):
        log.say("Three.")
    for kind, data in events:
        log.add(kind, data)
    with log.turn("And the baskets?"):
        log.say("Four.")
    return log


def without_a_turn_end(log):
    """Damage for which DSH refuses the log, and which a repair puts right with no loss."""
    next(event for event in log.events if event["type"] == "turn/end")["data"]["turn"] = 7
    return log
