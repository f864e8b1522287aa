"""Makes its own logs, and prints each figure beside its target as soon as it is measured."""

import argparse
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.benchmarks.checkouts import LAST_RELEASE, OURS, checked_out
from tests.benchmarks.groups import GROUPS, Bench, Row


def print_row(row):
    figure = f"{row.figure:,.{2 if row.figure < 100 else 0}f}"
    target = ("", "") if row.most is None else (f"{row.most:,}", "yes" if row.figure <= row.most else "NO")
    print(f"| {' | '.join((row.work, figure, *target, row.basis))} |", flush=True)


def run_group(name, bench):
    """Whether it ran to its end. One that fails does not cost the figures of the others."""
    started = time.perf_counter()
    try:
        for row in GROUPS[name](bench):
            print_row(Row(*row))
    except Exception:
        traceback.print_exc()
        return False
    print(f"{name} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    return True


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS, help="these groups of rows, in this order")
    parser.add_argument("--data", type=Path, help="keep the logs (1.5 GB) here, and use them again")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many (default: 3)")
    parser.add_argument("--scale", type=float, default=1, help="to try it out: this share of each size, such as 0.01")
    parser.add_argument("--against", default=LAST_RELEASE, metavar="COMMIT", help="default: the last release")
    args = parser.parse_args()
    if args.rounds < 1 or args.scale <= 0:
        parser.error("--rounds and --scale must be above 0")
    if args.scale != 1:
        print(f"Sizes are {args.scale:g} of those named, so the targets do not apply.\n")
    print("| Work | Measured | At most | Met | From |\n|---|---|---|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        release = checked_out(args.against, Path(scratch, "release"))
        for checkout in (OURS, release):
            checkout.compile()
        bench = Bench(args.data or Path(scratch, "logs"), Path(scratch), args.scale, args.rounds, release)
        failed = [name for name in args.only if not run_group(name, bench)]
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
