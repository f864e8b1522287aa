"""Scores the detectors on labelled runs: `python -m tests.detours.score CORPUS`. See docs/developers/results.md."""

import argparse
import hashlib
import json
from collections import Counter
from pathlib import Path

from dsh_triage import api
from dsh_triage.detours.remedies import SessionInFamily, merged_remedies

# Runs that were known before the rules were written cannot be held out.
KNOWN = ("oh-sympy-16450", "databind-4131", "databind-4050", "databind-4469")


def is_held_out(label):
    """About a third of the runs that were not picked for being flagged."""
    name = label["session"]
    return (
        label["sample"] != "picked" and hashlib.sha256(name.encode()).digest()[0] % 3 == 0 and not name.endswith(KNOWN)
    )


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def diagnosed(root):
    return {each.session.name: each.detours.signals for each in api.diagnose(api.select([root]))}


def score_runs(labels, found):
    """For each sample and label, the runs, and whether each was flagged: a loop, only inside its stretch."""
    results = {}
    for label in labels:
        seqs = [seq for signal in found[label["session"]] if signal.kind.is_loop for seq in signal.evidence.seqs]
        if label["label"] == "loop":
            seqs = [seq for seq in seqs if label["first_seq"] <= seq <= label["last_seq"]]
        results.setdefault((label["sample"], label["label"]), {})[label["session"]] = bool(seqs)
    return results


def score_signals(judged, found):
    """For each verdict, the judged signals, and whether two of the seqs of each are still evidence."""
    results = {}
    for old in judged:
        seqs = {seq for signal in found[old["session"]] for seq in signal.evidence.seqs}
        reported = len(seqs.intersection(old["evidenceSeqs"])) >= min(2, len(old["evidenceSeqs"]))
        results.setdefault(("signals", old["verdict"]), {})[f"{old['session']}@{old['evidenceSeqs'][0]}"] = reported
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with sessions/, labels.jsonl and signals.jsonl")
    parser.add_argument("--part", choices=["all", "development", "held-out"], default="all")
    args = parser.parse_args()
    labels = read_lines(args.corpus / "labels.jsonl")
    if args.part != "all":
        labels = [label for label in labels if is_held_out(label) == (args.part == "held-out")]
    found = diagnosed(args.corpus / "sessions")
    found = {label["session"]: found[label["session"]] for label in labels}
    judged = [old for old in read_lines(args.corpus / "signals.jsonl") if old["session"] in found]
    for (sample, label), flags in sorted((score_runs(labels, found) | score_signals(judged, found)).items()):
        wanted = {"loop": True, "real": True, "clean": False, "false": False}.get(label)
        wrong = [name for name, flagged in flags.items() if wanted is not None and flagged != wanted]
        print(f"{sample:8}{label:9}{sum(flags.values()):3} of {len(flags):3} flagged  {' '.join(wrong)}".rstrip())
    signals = [(SessionInFamily(name, name), signal) for name, each in found.items() for signal in each]
    useful = sum(signal.suggestion.is_remedy for _, signal in signals)
    print(f"{len(signals)} signals, {useful} with a remedy, {len([*merged_remedies(signals)])} once merged")
    kinds = Counter(str(signal.kind) for _, signal in signals)
    print(", ".join(f"{count} {kind}" for kind, count in kinds.most_common()))


if __name__ == "__main__":
    main()
