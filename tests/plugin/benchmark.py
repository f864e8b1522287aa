"""`python -m tests.plugin.benchmark [STEPS]`: what the live guard adds to a step of the real DSH, early and late."""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.harness.model import call
from tests.harness.recorder import Recorder
from tests.plugin.support import warnings_of

TARGET_MS = 20
SAMPLE = 100


def main(steps=1000):
    with tempfile.TemporaryDirectory() as scratch:
        base = Path(scratch)
        config = {"python": sys.executable, "times": str(base / "times")}
        row = {"id": "stopwatch", "name": str(Path(__file__).resolve().with_name("stopwatch.mjs")), "config": config}
        with Recorder(base / "home", base / "work", patch=[{"insert": [row]}]) as dsh:
            for number in range(steps):
                (dsh.workspace / f"{number}.txt").write_text(f"A line of file {number}.\n" * 20, encoding="utf-8")
            began = time.monotonic()
            dsh.run("long", "Read them.", *(call("read", file_path=f"{number}.txt") for number in range(steps)))
            whole = 1000 * (time.monotonic() - began)
            assert not warnings_of(dsh), warnings_of(dsh)
        times = [float(line) for line in (base / "times").read_text(encoding="utf-8").split()]
    for label, sample in (("first", times[:SAMPLE]), ("last", times[-SAMPLE:]), ("all", times)):
        median, high = statistics.median(sample), statistics.quantiles(sample, n=20)[-1]
        print(
            f"{label} {len(sample)} steps: median {median:.1f} ms, 95th percentile {high:.1f} ms (target {TARGET_MS})"
        )
    print(f"the guard's share of the turn, with a model that answers at once: {sum(times) / whole:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
