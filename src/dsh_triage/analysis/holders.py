"""Which process holds a session, so that no other DSH can go on with it."""

from contextlib import suppress
from dataclasses import replace

from dsh_triage.analysis.check import CheckReport
from dsh_triage.analysis.checked import Checked
from dsh_triage.catalogue.startup import SESSION_HELD
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.system.locks import Lock, Writers


def with_holders(report: CheckReport) -> CheckReport:
    """In a whole home, one DSH with its own sessions open is nothing to tell of."""
    writers = Writers()
    folders = [each.session.directory for each in report.entries if each.is_current and each.session.directory]
    holders = {folder: writers.holder(folder) for folder in folders if writers.lock(folder) is Lock.HELD}
    if not holders or (report.is_whole and len(set(holders.values())) == 1):
        return report

    def told(entry: Checked) -> Checked:
        if not entry.is_current or entry.session.directory not in holders:
            return entry
        problem = Problem(SESSION_HELD.id, _held_by(holders[entry.session.directory]))
        return replace(entry, problems=(*entry.problems, problem))

    return replace(report, entries=tuple(map(told, report.entries)))


def _held_by(pid: int | None) -> str:
    if pid is None:
        return tr("another process holds it, and this system does not say which")
    import psutil

    with suppress(psutil.Error):
        return tr("process {pid} ({name}) holds it", pid=pid, name=psutil.Process(pid).name())
    return tr("process {pid} holds it", pid=pid)
