"""What the cache saves on a log that has grown."""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from dsh_triage.log.frames import Frames
from tests.benchmarks import commands
from tests.benchmarks.checkouts import OURS

_SETTLING_SECONDS = 0.1


def target_rows(root: Path, rounds: int):
    """`root` holds one large log, and is left as it is."""
    shares = [_share_of_a_cold_check(root) for _ in range(rounds)]
    yield "`check` of a log that has grown by 1%: share of a cold `check`", statistics.median(shares), 0.2


def _share_of_a_cold_check(root):
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(root, Path(scratch, "sessions"))
        (log,) = copy.glob("*/*/*.zstd")

        def check(*flags):
            time.sleep(_SETTLING_SECONDS)
            return commands.run(OURS, "check", *flags, copy, cache=Path(scratch, "cache")).seconds

        with open(log, "r+b") as stream:
            frames, cut, wanted = Frames(stream), 0, log.stat().st_size / 1.01
            while cut < wanted:
                cut = frames.measure(cut).end
            stream.seek(cut)
            later = stream.read()
            stream.truncate(cut)
        check()
        with open(log, "ab") as stream:
            stream.write(later)
        return check() / check("--no-cache")
