"""python -m tests.differential: compares as many cases as you like, and keeps those that disagree."""

import argparse
import random
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from dsh_triage.schema.formats import DSH_RELEASE
from tests.differential.cases import VERSIONS, load_samples, make_case
from tests.differential.compare import compare
from tests.harness.oracle import Oracle
from tests.harness.scenarios import record_store


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, metavar="N")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a new one")
    parser.add_argument("--formats", type=int, nargs="+", choices=VERSIONS, default=VERSIONS)
    parser.add_argument("--corpus", type=Path, metavar="DIR", help="also edit the healthy zstd logs below DIR")
    parser.add_argument("--keep", type=Path, default=Path("disagreements"), metavar="DIR", help="where to save them")
    parser.add_argument("--replay", type=Path, metavar="DIR", help="compare the logs saved below DIR, and no new ones")
    return parser.parse_args()


def healthy_logs(oracle, folder):
    logs = sorted(folder.rglob("session*.jsonl.zstd"))
    return [log for log in logs if oracle.judge(log).opens and not compare(log, oracle.read(log)).codes]


def hunt(oracle, scratch, options):
    """Yields each case's log and comparison. A log that disagrees is moved to where it will stay."""
    logs = record_store(scratch / "recorded").logs() + (healthy_logs(oracle, options.corpus) if options.corpus else [])
    samples = load_samples(logs)
    for number in range(options.cases):
        case = make_case(options.seed, number, samples, options.formats)
        log = case.write(scratch / "case")
        comparison = compare(log, oracle.judge(log))
        if comparison.problem:
            log = case.write(options.keep / "-".join((case.name, *case.edits)))
        yield log, comparison
        shutil.rmtree(scratch / "case")


def report(results):
    tally, rules, groups = Counter(), set(), defaultdict(list)
    for log, comparison in results:
        tally[log.name.partition(".jsonl")[0].partition(".")[2] or "v0", comparison.theirs.verdict] += 1
        rules.update(comparison.codes)
        if comparison.problem:
            groups[comparison.kind].append((log, comparison))
        if sys.stderr.isatty():
            print(f"{tally.total()} cases, {len(groups)} kinds of disagreement", end="\r", file=sys.stderr)
    for kind, members in sorted(groups.items(), key=lambda group: -len(group[1])):
        log, comparison = members[0]
        print(f"\n{len(members)} x {kind}\n{log}\n{comparison.theirs.error or ''}\n{comparison.detail}")
    print(f"\nVerdicts of DSH {DSH_RELEASE}:")
    for version in sorted({version for version, _ in tally}):
        counts = (f"{tally[version, verdict]:6} {verdict}" for verdict in ("opens", "view-only", "refused"))
        print(f"  {version}", *counts)
    failed = sum(map(len, groups.values()))
    print(f"{tally.total()} cases broke {len(rules)} different rules; {failed} disagree")
    return 1 if failed else 0


def main():
    options = parse_arguments()
    with Oracle() as oracle, tempfile.TemporaryDirectory() as scratch:
        if options.replay:
            logs = sorted(options.replay.rglob("session*.jsonl*"))
            return report((log, compare(log, oracle.judge(log))) for log in logs)
        print(f"seed {options.seed}", flush=True)
        return report(hunt(oracle, Path(scratch), options))


if __name__ == "__main__":
    sys.exit(main())
