"""The rows of the benchmark, in groups that can be run alone."""

import shutil
import statistics
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks import commands, data, explorer, growth
from tests.benchmarks.checkouts import OURS, Checkout
from tests.benchmarks.commands import Cost
from tests.benchmarks.data import FAULTY, FEW, HUGE, HUNDRED, LARGE, MANY, MEDIUM, OLD, OTHER_FORMS, SMALL, STORE, TALKS


class Row(NamedTuple):
    work: str
    figure: float
    most: float | None = None
    basis: str = ""


@dataclass(frozen=True)
class Bench:
    """Each method that is named for a command gives a function that measures it once."""

    logs: Path
    scratch: Path
    scale: float
    rounds: int
    release: Checkout

    def root(self, case):
        return data.root_of(case, self.logs, self.scale)

    def medians(self, work):
        """In turns, so that a busy moment weighs on all alike."""
        rounds = [{name: measure() for name, measure in work.items()} for _ in range(self.rounds)]
        return {name: _median([each[name] for each in rounds]) for name in work}

    def command(self, *arguments, checkout=OURS, **how):
        return partial(commands.run, checkout, *arguments, cache=self.scratch / "cache", **how)

    def check(self, case):
        return self.command("check", "--no-cache", self.root(case), expected=int(case == FAULTY))

    def look(self, case, *arguments):
        return self.command(*arguments, "--sessions-root", self.root(case))

    def change(self, case, *arguments):
        """Applied to a copy, which is made before the clock starts."""

        def measure():
            with tempfile.TemporaryDirectory(dir=self.scratch) as home:
                shutil.copytree(self.root(case), Path(home, "sessions"))
                return self.command(*arguments, "--apply", "--home", home)()

        return measure


def _median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def _ratio(work, cost, against, most=None):
    return Row(work, cost.seconds / against.seconds, most, f"{cost} against {against}")


def _against_release(bench, work, *arguments, most, expected=0, warm=False, **more_work):
    """Yields the rows, and returns the costs by name."""
    both = {
        "ours": bench.command(*arguments, expected=expected),
        "release": bench.command(*arguments, expected=expected, checkout=bench.release),
    }
    for fill_the_cache in both.values() if warm else ():
        fill_the_cache()
    costs = bench.medians(both | more_work)
    yield _ratio(f"{work}: share of the release's time", costs["ours"], costs["release"], most)
    yield Row(f"{work}: share of the release's memory", costs["ours"].mib / costs["release"].mib, 1)
    return costs


def _cold_check(bench, case):
    root, work = bench.root(case), f"`check`, {case}"
    others = {"dsh": partial(commands.dsh, root), "floor": partial(commands.floor, root)}
    costs = yield from _against_release(bench, work, "check", "--no-cache", root, most=0.7, **others)
    yield _ratio(f"{work}: share of DSH's time", costs["ours"], costs["dsh"])
    yield _ratio(f"{work}: times the floor", costs["ours"], costs["floor"])


def check(bench):
    for case in (LARGE, STORE):
        yield from _cold_check(bench, case)


def cached(bench):
    for case in (SMALL, STORE):
        yield from _against_release(bench, f"`check`, {case}, cached", "check", bench.root(case), most=1, warm=True)


def forms(bench):
    for case in OTHER_FORMS:
        yield from _cold_check(bench, case)


def diagnose(bench):
    work, flags = f"`diagnose`, {LARGE}", ("--all", "--no-cache", "--sessions-root", bench.root(LARGE))
    costs = yield from _against_release(bench, work, "diagnose", *flags, most=0.7, check=bench.check(LARGE))
    yield _ratio(f"{work}: times `check`", costs["ours"], costs["check"], 1.6)


def planning(bench):
    flags = ("--all", "--no-cache", "--sessions-root", bench.root(OLD))
    yield from _against_release(bench, f"Planning `repair --all`, {OLD}", "repair", *flags, most=0.5, expected=1)


def start(bench):
    for case in (SMALL, HUNDRED):
        target = next(bench.root(case).glob("*/*/*.zstd")) if case == SMALL else bench.root(case)
        rounds = [
            [cost for each in (OURS, bench.release) for cost in explorer.start_and_keys(each, target, bench.scratch)]
            for _ in range(bench.rounds)
        ]
        ours, our_keys, theirs, their_keys = map(_median, zip(*rounds, strict=True))
        yield _ratio(f"The explorer's start, {case}: share of the release's time", ours, theirs, 1)
        yield Row(f"The explorer's start, {case}: share of the release's memory", ours.mib / theirs.mib, 1)
        yield _ratio(f"The explorer's keys, {case}: share of the release's time", our_keys, their_keys, 1)


def grown(bench):
    yield from growth.target_rows(bench.root(LARGE), bench.rounds)


def exports(bench):
    def export(name, *flags):
        return bench.look(MEDIUM, "export", "grown-0", *flags, "--force", "--out", bench.scratch / name)

    work = {
        "Redacted export as JSONL": (export("redacted.jsonl", "--redact"), 5),
        "Redacted export as a root, with both checked": (export("redacted", "--redact"), 5),
        "Markdown export": (export("transcript.md"), 2.5),
    }
    costs = bench.medians({"check": bench.check(MEDIUM)} | {name: measure for name, (measure, _) in work.items()})
    for name, (_, most) in work.items():
        # By the clock, since an export uses every core.
        waits = (Cost(costs[each].wall_seconds, costs[each].mib) for each in (name, "check"))
        yield _ratio(f"{name}, {MEDIUM}: times `check`, by the clock", *waits, most)


def changes(bench):
    yield from _changes(bench, FAULTY, {"repair": ()}, most_checks=4, most_mib=200)
    flags = {"move": ("--to", bench.scratch), "fork": (), "rewind": ("--turn", "1")}
    yield from _changes(bench, LARGE, flags, most_checks=2, most_mib=100)


def _changes(bench, case, flags, most_checks, most_mib):
    work = {name: bench.change(case, name, "grown-0", *each) for name, each in flags.items()}
    costs = bench.medians({"check": bench.check(case), **work})
    for name in work:
        yield _ratio(f"`{name}`, {case}: times `check`", costs[name], costs["check"], most_checks)
        yield Row(f"`{name}`, {case}: MiB over all processes", costs[name].mib, most_mib)


def history(bench):
    for state, flags in (("cold", ["--no-cache"]), ("cached", [])):
        work = {name: bench.look(STORE, name, *flags) for name in ("check", "ls", "usage")}
        work["search"] = bench.look(STORE, "search", "return", *flags)
        if state == "cached":
            for fill_the_cache in work.values():
                fill_the_cache()
        costs = bench.medians(work)
        for name in ("ls", "usage", "search"):
            yield _ratio(f"`{name}`, {STORE}, {state}: times a {state} `check`", costs[name], costs["check"])


def search(bench):
    """The hardest case for the ratio: `search` finds its words in every session, and `grep` finds nothing."""
    runs = {
        "search": bench.look(TALKS, "search", "return", "配置"),
        "grep": bench.look(TALKS, "grep", "zebra"),
    }
    first = runs["search"]()
    costs = bench.medians(runs)
    yield _ratio(f"A first `search`, {TALKS}: share of `grep`'s CPU time", first, costs["grep"])
    yield _ratio(f"A second `search`, {TALKS}: share of `grep`'s CPU time", costs["search"], costs["grep"], 0.3)


def tenfold(bench):
    works = {
        "`repair --all`": lambda case: bench.change(case, "repair", "--all"),
        "`move`": lambda case: bench.change(case, "move", "--from", data.WORKSPACE, "--to", bench.scratch),
        "`usage`": lambda case: bench.look(case, "usage", "--no-cache"),
        "`files`": lambda case: bench.look(case, "files"),
    }
    yield from _tenfold(bench, "`check`, 100,000 events to 1,000,000", bench.check(MEDIUM), bench.check(HUGE))
    for name, work in works.items():
        yield from _tenfold(bench, f"{name}, 20 sessions to 200", work(FEW), work(MANY))


def _tenfold(bench, work, on_the_usual, on_ten_times):
    usual, large = bench.medians({"usual": on_the_usual, "large": on_ten_times}).values()
    yield _ratio(f"{work}: times the time", large, usual, 11)
    yield Row(f"{work}: times the memory", large.mib / usual.mib, 10)


def screen(bench):
    figures = explorer.measure(next(bench.root(HUGE).glob("*/*/*.zstd")), bench.root(STORE))
    yield from explorer.target_rows(figures)
    doctor = bench.medians({"doctor": bench.command("--sessions-root", bench.root(SMALL), program="session-doctor")})
    yield _ratio(
        "`session-doctor`, one small log: empty app start-ups",
        Cost(doctor["doctor"].wall_seconds),
        Cost(figures["empty_app_seconds"]),
        0.5,
    )
    for name, figure in figures.items():
        yield Row(f"Explorer: {name}", figure)


def home(bench):
    """The same logs in a bare root, and in a home with twenty plugins, routes, keys and a start that once failed."""
    root = bench.root(HUNDRED)
    for name in ("bare", "whole"):
        shutil.copytree(root, bench.scratch / name / "sessions")
    data.set_up_home(bench.scratch / "whole")
    looks = {name: bench.command("check", "--no-cache", bench.scratch / name) for name in ("bare", "whole")}
    costs = bench.medians({**looks, "look": partial(commands.look_at_setup, bench.scratch / "whole")})
    yield _ratio(
        f"The look at the home, with its imports: share of `check`, {HUNDRED}", costs["look"], costs["bare"], 0.1
    )
    yield _ratio(f"`check`, {HUNDRED}: a whole home against its sessions alone", costs["whole"], costs["bare"], 1.1)


GROUPS = {
    group.__name__: group
    for group in (
        check,
        cached,
        forms,
        diagnose,
        planning,
        start,
        home,
        grown,
        exports,
        changes,
        history,
        search,
        tenfold,
        screen,
    )
}
