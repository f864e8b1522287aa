"""Every text that can be read in a damaged log is in DSH's history of the result, or the plan names it.

`python -m tests.repair.test_nothing_unsaid FIRST LAST` tries those seeds.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from dsh_triage.repair.plan import Outcome, apply_repair
from dsh_triage.schema.event_types import KNOWN_TYPES
from tests.harness.logs import write_log
from tests.harness.oracle import Oracle
from tests.repair.harms import MARKER, harmed
from tests.repair.scenes import plan_for, seen_by_the_model


def markers(value):
    return Counter(MARKER.findall(json.dumps(value, default=bytes.decode)))


def views(events):
    """The markers that the model sees, those in any message, and those in any event that DSH understands."""
    known = [event for event in events if event["type"] in KNOWN_TYPES]
    messages = [event["data"].get("message", event["data"])["content"] for event in known if "surfaceOp" in event]
    return markers(seen_by_the_model(events)), markers(messages), markers(known)


def broken_promises(seed, root, oracle):
    """The plan, and what is wrong with it."""
    healthy, rows, _ = harmed(seed)
    path = write_log(root, rows, compressed=False)
    plan = plan_for(path, allow_loss=True)
    if plan.outcome is not Outcome.READY:
        return plan, [plan.reason] if "a bug" in plan.reason else []
    apply_repair(plan)
    verdict = oracle.read(plan.directory)
    if not verdict.opens:
        return plan, [verdict.error]
    after, named = views(verdict.events), markers([quote.text for quote in plan.loss.quotes])
    before = views(oracle.read(write_log(root / "healthy", healthy, compressed=False)).events)
    whole, readable = markers(healthy), markers(rows)
    wrong = []
    for marker in readable.keys() - named.keys():
        # A text that is down to its copy in the inbox or a stream need only stay there.
        best = next(at for at, view in enumerate(before) if marker in view) if readable[marker] >= whole[marker] else 2
        if marker not in after[best]:
            wrong.append(f"{marker} is gone from view {best}")
    return plan, wrong


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 100, 20))
def test_no_text_goes_unnamed(tmp_path, oracle, first):
    results = {
        seed: broken_promises(seed, tmp_path / str(seed) / "sessions", oracle) for seed in range(first, first + 20)
    }
    assert {seed: wrong for seed, (_, wrong) in results.items() if wrong} == {}
    assert sum(plan.outcome is Outcome.READY and not plan.loss for plan, _ in results.values()) >= 8


def main(first, last):
    counts = Counter()
    with Oracle() as oracle:
        for seed in range(first, last):
            with tempfile.TemporaryDirectory() as folder:
                plan, wrong = broken_promises(seed, Path(folder) / "sessions", oracle)
            counts["broken" if wrong else "with loss" if plan.loss else plan.outcome.value] += 1
            if wrong:
                print(seed, wrong)
    print(dict(counts))
    return bool(counts["broken"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
