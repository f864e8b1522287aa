"""`python -m tests.repair.score ROOT`: repairs a copy of a zstd session root, and has the real DSH judge it."""

import argparse
import json
import shutil
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import zstandard

from dsh_triage import api
from dsh_triage.dsh.asker import asking
from tests.harness.oracle import Oracle
from tests.repair.causes import spoken
from tests.repair.scenes import logs_in


@dataclass(frozen=True)
class Score:
    refused: int
    mended_without_loss: int
    mended_with_loss: int
    refused_with_early_message: int
    of_those_mended: int
    failures: list[str]
    """Each broken promise. A session that merely stays refused is none."""


def lines_of(log):
    """Up to the first frame that fails its checksum, without the product's reader."""
    data = b""
    with suppress(zstandard.ZstdError):
        while log:
            frame = zstandard.ZstdDecompressor().decompressobj()
            data += frame.decompress(log)
            log = frame.unused_data
    return data.split(b"\n")[:-1]


def said_in(log, before_line=None):
    said = set()
    for line in lines_of(log)[: before_line and before_line - 1]:
        with suppress(ValueError, TypeError, KeyError, AttributeError):
            said |= {(kind, text) for kind, *texts in spoken([json.loads(line)]) for text in texts if text}
    return said


def repair_all(home, allow_loss):
    plans = api.plan_repairs(api.select(home=home, writing=True), allow_loss=allow_loss)
    return [api.apply_repair(plan) for plan in plans if plan.outcome == "ready"]


def judged(home, oracle):
    """By directory name: whether DSH opens the session, its bytes, and the line of its first fault."""
    return {
        entry.session.directory.name: (
            oracle.judge(entry.session.directory).opens,
            entry.analysis.file.path.read_bytes(),
            min((issue.line or 1 for issue in entry.analysis.issues), default=None),
        )
        for entry in api.check_selection(api.select(home=home)).entries
    }


def score(root, home, oracle):
    shutil.copytree(root, home / "sessions", copy_function=shutil.copyfile)
    for folder in home.rglob("*/"):
        folder.chmod(0o700)
    originals, before = logs_in(home / "sessions"), judged(home, oracle)
    repair_all(home, allow_loss=False)
    careful = judged(home, oracle)
    repair_all(home, allow_loss=True)
    after = judged(home, oracle)

    counts, failures = Counter(), []
    for name, (opened, log, first_fault) in before.items():
        if name not in after:  # A misplaced session has moved to the id in its header.
            name = json.loads(lines_of(log)[0])["id"]
        opens, mended, _ = after[name]
        if opened:
            failures += [] if opens else [f"{name} opened before, and is refused now"]
            continue
        early, lossless = said_in(log, first_fault), careful[name][0]
        counts.update(refused=1, lossless=lossless, lossy=opens and not lossless)
        counts.update(early=bool(early), early_mended=bool(early) and opens)
        if opens and (missing := (said_in(log) if lossless else early) - said_in(mended)):
            failures.append(f"{name} lost {sorted(missing)!r:.200}")
    if repair_all(home, allow_loss=True):
        failures.append("a second run changed something")
    for change in api.plan_undo(api.find_store(home=home, writing=True)):
        api.apply_undo(change)
    if logs_in(home / "sessions") != originals:
        failures.append("undo did not give back every byte")
    return Score(*(counts[key] for key in ("refused", "lossless", "lossy", "early", "early_mended")), failures)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.repair.score", description=__doc__)
    parser.add_argument("root", type=Path, help="it is only read")
    root = parser.parse_args().root
    with tempfile.TemporaryDirectory() as home, Oracle() as oracle, asking():
        result = score(root, Path(home), oracle)
    print(json.dumps(vars(result), indent=2))
    return bool(result.failures)


if __name__ == "__main__":
    sys.exit(main())
