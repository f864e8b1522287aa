"""In a large log only the turns around a fault are held in memory. The result must be that of the whole engine."""

from pathlib import Path
from random import Random

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.source import generation_at
from dsh_triage.log.writer import pack_frame
from dsh_triage.repair.log import engine, excerpt
from dsh_triage.repair.plan import Outcome
from dsh_triage.repair.planner import plan_repairs
from dsh_triage.store.targets import select
from tests.harness.logs import LogBuilder, write_log
from tests.repair.causes import CAUSES, CLOSERS, strike
from tests.repair.scenes import in_format

EVERY_CAUSE = CAUSES | CLOSERS
ALWAYS_IN_AN_EXCERPT = {"plugin-event", "call-without-result", "turn-never-ended", "closers-race-writer"}


def long_log():
    log = LogBuilder()
    for turn in range(12):
        with log.turn(f"Prompt {turn}"):
            log.use("bash", {"command": f"cat {turn}"}, f"output {turn}")
            log.say(f"Done {turn}.")
    return log


@pytest.mark.parametrize(
    ("cause", "version"),
    [(cause, version) for cause, (_, versions) in EVERY_CAUSE.items() for version in (0, 4) if version in versions],
)
def test_an_excerpt_is_mended_as_the_whole_would_be(root, monkeypatch, cause, version):
    log, _ = strike(in_format(long_log(), version), Random(version), [cause])
    path = write_log(root, log.rows)
    before = analyse(generation_at(path))
    whole = engine.mend(before, path.read_bytes(), before.file)

    monkeypatch.setattr(excerpt, "MOST_LINES", len(log.rows) // 2)
    if cause in ALWAYS_IN_AN_EXCERPT:
        monkeypatch.delattr(engine, "_best_run")
    assert engine.mend(before, path, before.file) == whole


def prompt_of_another_type(log):
    prompt = next(event for event in log.events if event["type"] == "user/message" and "Prompt 6" in str(event))
    prompt.update(type="plugin/note", data={})
    del prompt["surfaceOp"]


def claim_without_a_count(log):
    claims = [event for event in log.events if "removedCount" in event["data"]]
    claims[6]["data"]["removedCount"] = None


def later_request_without_a_reason(log):
    with log.turn("Once more"), log.step():
        first = next(event for event in log.events if event["type"] == "request/header")
        log.add("request/header", {**first["data"], "reason": None})
        log.reply("Done.")


def mended_both_ways(path, log, monkeypatch):
    before = analyse(generation_at(path))
    assert before.issues
    whole = engine.mend(before, path, before.file)
    monkeypatch.setattr(excerpt, "MOST_LINES", len(log.rows) // 2)
    return engine.mend(before, path, before.file), whole


@pytest.mark.parametrize("harm", [prompt_of_another_type, claim_without_a_count, later_request_without_a_reason])
def test_what_takes_earlier_rows_is_mended_as_in_the_whole(root, monkeypatch, harm):
    harm(log := long_log())
    short_cut, whole = mended_both_ways(write_log(root, in_format(log, 0)), log, monkeypatch)
    assert short_cut == whole


def test_a_line_that_the_last_frame_cuts_is_accounted_for_alike(root, monkeypatch):
    path = write_log(root, (log := long_log()).rows)
    path.write_bytes(path.read_bytes() + pack_frame(b'{"type":'))
    short_cut, whole = mended_both_ways(path, log, monkeypatch)
    assert short_cut == whole


def test_planning_does_not_load_the_old_file(root, monkeypatch):
    log, _ = strike(in_format(long_log(), 4), Random(0), ["turn-never-ended"])
    path = write_log(root, log.rows)
    monkeypatch.setattr(excerpt, "MOST_LINES", len(log.rows) // 2)
    loaded, read_bytes = [], Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda each: loaded.append(each) or read_bytes(each))

    (plan,) = plan_repairs(select([str(path)]))

    assert plan.outcome is Outcome.READY
    assert path not in loaded
