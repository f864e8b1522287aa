"""`python -m tests.benchmarks`: makes its own logs, and prints each target beside what was measured."""

import argparse
import compileall
import statistics
import sys
import tempfile
from pathlib import Path

import dsh_triage
from tests.benchmarks import commands, explorer
from tests.benchmarks.commands import Cost
from tests.benchmarks.data import grow

LOGS = {
    "100,000 events": {"events": 100_000},
    "400,000 events": {"events": 400_000},
    "400,000 events in one frame": {"events": 400_000, "one_frame": True},
    "400,000 events of v0, a row for each chunk": {"events": 400_000, "version": 0},
    "400,000 events of v0, chunks packed": {"events": 400_000, "version": 0, "packed": True},
    "1,000,000 events": {"events": 1_000_000},
    "200 events": {"events": 200},
}
STORE = "800 sessions of 1,000"
HISTORY = ("ls", "usage")
AGAINST_DSH = [name for name in LOGS if name.startswith("400,000")] + [STORE]


def make_data(base):
    """The root of each case. Those that an earlier run left in `base` are used again."""
    roots = {name: base / f"case-{number}" / "sessions" for number, name in enumerate([*LOGS, STORE])}
    for name, root in roots.items():
        if not (finished := root.with_name("finished")).exists():
            print(f"making {name}", file=sys.stderr)
            for number in range(800 if name == STORE else 1):
                grow(root, f"grown-{number}", **LOGS.get(name, {"events": 1000}))
            finished.touch()
    return roots


def medians(work, rounds):
    """In turns, so that a busy moment weighs on all alike."""
    costs = {key: [] for key in work}
    for number in range(rounds):
        print(f"round {number + 1} of {rounds}", file=sys.stderr)
        for key, measure in work.items():
            costs[key].append(measure())
    return {key: Cost(*map(statistics.median, zip(*each, strict=True))) for key, each in costs.items()}


def measure_commands(roots, cache, rounds):
    def run(*arguments):
        return lambda: commands.ours(*arguments, cache=cache)

    work = {}
    for name, root in roots.items():
        work["check", name] = run("dsh-triage", "check", "--no-cache", root)
        if name in AGAINST_DSH:
            work["diagnose", name] = run("dsh-triage", "diagnose", "--all", "--no-cache", "--sessions-root", root)
            work["dsh", name] = lambda root=root: commands.dsh(root)
            work["floor", name] = lambda root=root: commands.floor(root)
    work["cached", STORE] = run("dsh-triage", "check", roots[STORE])
    for command in HISTORY:
        work[command, "cold"] = run("dsh-triage", command, "--no-cache", roots[STORE])
        work[command, "cached"] = run("dsh-triage", command, roots[STORE])
    work["doctor", "200 events"] = run("session-doctor", "--sessions-root", roots["200 events"])
    work["cached", STORE]()
    return medians(work, rounds)


def table(header, rows):
    print("", f"| {' | '.join(header)} |", "|---" * len(header) + "|", sep="\n")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def target_rows(costs, screen):
    def ratio(one, other):
        return costs[one].seconds / costs[other].seconds

    for name in AGAINST_DSH:
        most = 0.4 if name == STORE else 0.75
        yield f"`check`, {name}: share of DSH's time", ratio(("check", name), ("dsh", name)), most
    yield "`check`, 400,000 events: MiB over all processes", costs["check", "400,000 events"].mib, 200
    yield "The same store again: share of DSH's time", ratio(("cached", STORE), ("dsh", STORE)), 0.05
    for command in HISTORY:
        yield f"`{command}`, {STORE}: times `check`", ratio((command, "cold"), ("check", STORE)), 1.2
        yield f"`{command}`, cached: times `check`, cached", ratio((command, "cached"), ("cached", STORE)), 1.2
    yield "Ten times the events: times the time", ratio(("check", "1,000,000 events"), ("check", "100,000 events")), 11
    if screen:
        doctor = costs["doctor", "200 events"].seconds / screen["empty_app_seconds"]
        yield "`session-doctor`, one small log: empty app start-ups", doctor, 0.5
        yield "Launch to a usable tree: empty app start-ups", screen["tree_ratio"], 2
        yield "Launch to the first of a million rows: empty app start-ups", screen["first_rows_ratio"], 2
        yield "Key to repaint on a million events, while reading and scanning: ms, 95%", screen["key_p95_ms"], 30
        yield "Bytes sent per cursor move at 120x40, mean", screen["bytes_per_move"], 4000
        yield "Bytes sent in 5 idle seconds", screen["idle_bytes"], 0


def report(costs, screen):
    table(
        ["Work", "Measured", "At most", "Met"],
        [
            (work, f"{figure:,.{2 if most < 30 and most else 0}f}", f"{most:,}", "yes" if figure <= most else "NO")
            for work, figure, most in target_rows(costs, screen)
        ],
    )

    def cell(cost):
        return "" if cost is None else f"{cost.seconds:.2f} s" + (f", {cost.mib:,.0f} MiB" if cost.mib else "")

    columns = ("floor", "dsh", "check", "diagnose")
    table(
        ["Logs", "Floor", "DSH", "`check`", "`diagnose` (rules and detours)"],
        [(name, *(cell(costs.get((column, name))) for column in columns)) for name in [*list(LOGS)[:-1], STORE]],
    )
    if screen:
        table(["Explorer", "Measured"], [(name, f"{figure:,.2f}") for name, figure in screen.items()])


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, help="keep the logs (1.2 GB) here, and use them again")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of this many (default: 3)")
    parser.add_argument("--no-explorer", action="store_true", help="time only the commands")
    args = parser.parse_args()
    # As pip does on installing; a checkout may have no bytecode yet.
    compileall.compile_dir(Path(dsh_triage.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        roots = make_data(args.data or Path(scratch))
        costs = measure_commands(roots, Path(scratch) / "cache", args.rounds)
        million = next(roots["1,000,000 events"].glob("*/*/*.zstd"))
        report(costs, None if args.no_explorer else explorer.measure(million, roots[STORE]))


if __name__ == "__main__":
    main()
