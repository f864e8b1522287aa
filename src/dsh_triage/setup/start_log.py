"""What DSH says when it does not start, on its terminal and in `logs/startup-*.log`, and whom that blames."""

import re
import textwrap
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from dsh_triage.catalogue.startup import PLUGIN_STOPS_START
from dsh_triage.catalogue.wordings import read_error
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.setup.core_rows import USUAL_SERVICES, services_in, stops_start, waits_for
from dsh_triage.setup.found import SetupProblem
from dsh_triage.setup.parts import last_changed, part_with, parts_of
from dsh_triage.setup.secrets import quotable
from dsh_triage.store.layers import Profile, modified
from dsh_triage.store.workspaces import registry_path

SAME_MOMENT = 3
"""Seconds within which file times say nothing about order, as in a home that was copied."""
_MOST_BYTES = 2**19
_FAILED = re.compile(r"(?m)^  (\S+)( \(required\))?\n    Package: .*\n((?:    .*\n?)*)")
_WAITING = re.compile(r"(?m)^  (\S+)( \(required\))? {2,}(\S.*)")


class Stopped(NamedTuple):
    """A row that keeps DSH from starting: it failed with `error`, or it waits for the `missing` services."""

    row: str
    error: str = ""
    missing: tuple[str, ...] = ()


def stopped_rows(said: str) -> list[Stopped]:
    """The required rows, after any that failed to give them a service. Other rows may fail on any start."""
    said = re.sub(r"(?m)^\s+at .*\n", "", said)
    waiting = [
        Stopped(row, "", tuple(names.split(", "))) for row, required, names in _WAITING.findall(said) if required
    ]
    wanted = {name.lower().rstrip("s") for each in waiting for name in each.missing}
    failed = [
        Stopped(row, " ".join(error.split()))
        for row, required, error in _FAILED.findall(said)
        if required or row.replace("-", "").rstrip("s") in wanted
    ]
    return failed + waiting


def gist(said: str) -> str:
    """The one line that says why DSH ended."""
    if stopped := stopped_rows(said):
        row, error, missing = stopped[0]
        if error:
            return f"{row}: {error}"
        return tr("its row {row} waits for the service {service}", row=row, service=missing[0])
    lines = [line.strip() for line in said.strip().splitlines()] or [""]
    fatal = (line for line in reversed(lines) if re.match(r"dsh: fatal|\w*Error\b|error:", line))
    return next(fatal, lines[-1])


def of_start_log(profile: Profile, is_unexplained: bool) -> SetupProblem | None:
    """About the last start, if that failed. `is_unexplained` if the home shows no other reason for it."""
    home = profile.files.home
    path = max(home.glob("logs/startup-*.log"), default=None)
    if path is None or max(profile.last_started, modified(registry_path(home))) > modified(path) + SAME_MOMENT:
        return None
    report = _start_of(path)
    said = textwrap.dedent(report.partition("StartupError:")[2].partition("\n")[2].partition("\n  }")[0])
    stopped = stopped_rows(said)
    if f"profile: '{profile.name}'" not in report or not stopped:
        return None
    reading = read_error(stopped[0].error)
    if reading and reading.kind.id.startswith(("credentials-", "lock-", "port-")):
        return None  # The files themselves show these, or they pass.
    for each in stopped:
        if found := _blamed(profile, each, modified(path)):
            return found
    if not is_unexplained or last_changed(profile) > _written_at(report):
        return None
    detail = tr("DSH's last start failed, and nothing has changed since: {error}", error=quotable(gist(said), home))
    return SetupProblem(Problem(PLUGIN_STOPS_START.id, detail, path=path))


def _start_of(path: Path) -> str:
    with suppress(OSError), path.open("rb") as stream:
        return stream.read(_MOST_BYTES).decode(errors="replace").replace("\r\n", "\n")
    return ""


def _written_at(report: str) -> float:
    with suppress(ValueError):
        return datetime.fromisoformat(report.partition("timestamp: '")[2].partition("'")[0]).timestamp()
    return 0


def _blamed(profile: Profile, stopped: Stopped, time: float) -> SetupProblem | None:
    row = profile.row(stopped.row)
    written = row.source_of("inject" if stopped.missing else "config") if row else None
    part = part_with(profile, written) if written else None
    if stopped.missing:
        asked = [name for name in stopped.missing if written and name in services_in(written)]
        is_new = asked and asked[0] not in USUAL_SERVICES
        return waits_for(profile, part, written, stopped.row, asked[0]) if part and written and is_new else None
    words = set(re.findall(r"[@\w./-]+", stopped.error))
    named = [each for each in parts_of(profile) if each.written is None and each.name in words]
    if named or "invalid config" not in stopped.error:
        part, written = next(iter(named), None), None
    if part is None or last_changed(profile, part) > time + SAME_MOMENT:
        return None
    error = quotable(f"{stopped.row}: {stopped.error}", profile.files.home)
    detail = tr("DSH's last start failed because of {part}: {error}", part=part.label, error=error)
    return stops_start(profile, part, detail, written)
