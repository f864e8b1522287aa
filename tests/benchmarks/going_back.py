"""`python -m tests.benchmarks.going_back`: the cost of a fork and a rewind beside that of a check. Linux only."""

import resource
import shutil
import tempfile
from pathlib import Path

from tests.benchmarks.commands import ours
from tests.benchmarks.data import grow

WORK = (
    ("check", "--no-cache"),
    ("fork", "--apply"),
    ("fork", "--turn", "1", "--apply"),
    ("rewind", "--turn", "1", "--apply"),
    ("rewind", "--seq", "399001", "--apply"),
)


def cpu_seconds():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main():
    with tempfile.TemporaryDirectory() as scratch:
        source, home, baseline = Path(scratch, "source"), Path(scratch, "home"), None
        grow(source / "sessions", "grown", 400_000)
        for command, *options in WORK:
            shutil.copytree(source, home)
            started = cpu_seconds()
            cost = ours("dsh-triage", command, "grown", *options, "--home", home, cache=Path(scratch))
            seconds = cpu_seconds() - started
            baseline, name = baseline or seconds, " ".join([command, *options])
            print(f"{name:<32}{seconds / baseline:5.1f} times check's CPU time{cost.mib:5.0f} MiB")
            shutil.rmtree(home)


if __name__ == "__main__":
    main()
