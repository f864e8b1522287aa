"""Formats, forks, damage, live logs and long logs."""

import copy
import json
import pickle
import random

import pytest

from dsh_triage.analysis.diagnosis import diagnose
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.detours import signal, stretch, tally
from dsh_triage.detours.registry import CALL_DETECTORS, WATCHERS
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile
from dsh_triage.reports.signal import signal_text
from dsh_triage.settings import Thresholds
from dsh_triage.store.targets import select
from tests.detours import score
from tests.detours.support import bash, billed, compact, detours_in, edit, grep, names, prompt, read, say, session, use
from tests.detours.test_requests import fail, large, rejected, retries, steps


def every_kind():
    return session(
        *[grep()] * 4,
        *(edit(f"guess {n}", "x", error="FS_EDIT_NOT_FOUND") for n in range(3)),
        *[edit("a", "b"), edit("b", "a")] * 2,
        *[read()] * 4,
        *(step for n in "abcde" for step in (bash("pytest", "1 failed", 1), edit(n, n + "!", "b.py"))),
        billed(9000, 1000),
        billed(0, 10_000),
        say("Let me check. " * 40),
        retries(3),
        *[rejected] * 3,
        large("a"),
        large("b"),
        *steps(5),
        compact,
        fail("AUTH"),
    )


@pytest.mark.parametrize("version", [0, 1, 2, 3, 4])
def test_every_kind_in_every_format_points_at_stored_rows(version):
    rows = every_kind().rows if version == 4 else downgrade(every_kind().rows, version)
    found = detours_in(rows)
    assert (
        set(found.counts)
        == {*CALL_DETECTORS.values(), *WATCHERS.values()}
        == set(signal.DetourKind) - {"sibling-failure", "self-kill"}
    )
    assert pickle.loads(pickle.dumps(found)) == found
    for each in found.signals:
        assert tuple(rows[line - 1]["seq"] for line in each.evidence.lines) == each.evidence.seqs
    assert {rows[line - 1]["type"] for line in found.signals[0].evidence.lines} == {"tool/call"}


def test_cost_is_what_the_repeats_took():
    log = session(*[grep()] * 3)
    used = [event["data"]["usage"]["totalTokens"] for event in log.events if event["type"] == "assistant/message"]
    starts, ends = ([e["time"] for e in log.events if e["type"] == kind] for kind in ("step/start", "tool/result"))
    assert detours_in(log.rows).cost[:3] == (2, sum(used[1:]), sum(ends[1:]) - sum(starts[1:]))


def test_a_fork_counts_only_its_own_calls():
    fork = session(*[grep()] * 4).fork("child").fork("grandchild")
    with fork.turn():
        for step in [grep()] * 2 + [bash("ls")] * 3:
            step(fork)
    assert names(detours_in(fork.rows).signals) == ["retry-storm/repeat:bash"]


def test_repeated_rows_are_no_loop():
    rows = session(grep(), grep(), retries(2), rejected, fail("AUTH"), large("a"), *steps(5)).rows
    for length in (1, 2, 5, 12, len(rows)):
        for start in range(1, len(rows), 3):
            block = rows[start : start + length]
            assert not detours_in([*rows[:start], *block * 3, *rows[start + length :]]), (start, length)


def test_lost_rows_may_have_held_the_edit():
    rows = session(grep(), grep(), edit("a", "b"), grep(), prompt(), grep(), grep()).rows
    for length in (1, 2, 5):
        for start in range(1, len(rows)):
            assert not detours_in([*rows[:start], *rows[start + length :]]), (start, length)


def test_a_stray_line_does_not_hide_a_loop():
    rows = session(*[grep()] * 3).rows
    for at in range(1, len(rows)):
        assert detours_in([*rows[:at], b"garbage", *rows[at:]]).total == 1, at


def _holders(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if key != "stream":
                yield value, key
                yield from _holders(value[key])


def test_any_field_may_be_of_any_type():
    rng, whole = random.Random(4), every_kind().rows
    odd = [None, True, -1, 1e300, 2**70, "", "\ud83d", [], [[]], {}, {"type": []}]
    for _ in range(40):
        rows = copy.deepcopy(whole)
        for holder, key in rng.sample([pair for row in rows[1:] for pair in _holders(row)], 60):
            holder[key] = copy.deepcopy(rng.choice(odd))
        found = detours_in(rows)
        assert found.total < 20
        assert all(signal_text(each).encode() for each in found.signals)


def test_a_signal_appears_and_grows_while_the_log_is_read(root):
    with open_log(LogFile(session(*[grep()] * 5).write(root))) as log:
        reading, metrics = Pass(log, Thresholds()), []

        def see(row):
            if row.type == "step/end":  # Its step's result has been read.
                metrics.append([each.metric for each in reading.so_far().detours.signals])

        assert reading.run(see).detours.total == 1
    assert metrics == [[], [], [3], [4], [5]]


def test_a_long_stretch_is_cut_only_between_signals(monkeypatch):
    monkeypatch.setattr(stretch, "_USUAL_SIZE", 100_000)
    script = [
        step
        for n in range(20)
        for step in (*(use("grep", "found", pattern=f"{n}.{m}") for m in range(n + 20)), *[bash(f"job {n}")] * 3)
    ]
    found = detours_in(session(*script, *[grep()] * 200).rows)
    assert [each.metric for each in found.signals] == [3] * 20 + [200]


def test_signals_past_the_limit_are_counted(monkeypatch):
    monkeypatch.setattr(tally, "MAX_SIGNALS", 4)
    found = detours_in(session(*(step for n in range(7) for step in [bash(f"job {n}")] * 3)).rows)
    assert (len(found.signals), found.omitted, found.cost.calls) == (4, 3, 14)


def test_the_labelled_corpus(corpus):
    lines = (corpus / "recorded" / "verdicts.jsonl").read_text().splitlines()
    labels = {entry["session"]: entry["detour"] for entry in map(json.loads, lines) if "detour" in entry}
    found = {each.session.name: set(each.detours.counts) for each in diagnose(select([corpus / "recorded"]))}
    assert {name: found[name] for name in labels} == {name: {kind} - {None} for name, kind in labels.items()}


@pytest.mark.slow
def test_the_real_runs(corpus):
    runs = corpus / "trajectories"
    found = score.diagnosed(runs / "sessions")
    results = score.score_runs(score.read_lines(runs / "labels.jsonl"), found)
    results |= score.score_signals(score.read_lines(runs / "signals.jsonl"), found)
    flagged = {key: sum(flags.values()) for key, flags in results.items()}
    assert flagged["blind", "loop"] >= 25
    assert flagged["blind", "clean"] == flagged["signals", "false"] == 0
    assert flagged["source", "clean"] <= 1
    assert all(all(results[key].values()) for key in [("picked", "loop"), ("source", "loop"), ("signals", "real")])
