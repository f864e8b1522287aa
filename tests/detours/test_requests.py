"""The signals about the provider and the context, each with its look-alikes."""

import pytest

from tests.detours.support import bash, compact, grep, names, prompt, say, signals, use


def retries(count, code="SERVER"):
    def step(log):
        with log.step():
            log.retries(count, code)

    return step


def fail(code):
    def next_turn(log):
        log.end_turn("error", error={"code": code, "message": "No"})
        log.start_turn("Again.")

    return next_turn


def rejected(log):
    owner = {"compactionId": log.new_id(), "turn": log.turn_number}
    log.add("compaction/start", owner)
    log.add("compaction/end", {**owner, "error": "summary is not smaller"})


def compact_on_request(log):
    compact(log)
    log.events[-4]["data"]["sourceCommandId"] = "command"


def large(letter, size=30_001):
    return bash(f"cat {letter}", letter * size)


def prune_all(log):
    for seq in [seq for seq in log.surface if log.events[seq]["type"] == "tool/result"]:
        log.prune(seq)


def steps(count):
    return [say()] * count


CASES = {
    "three retries": ([retries(3)], "provider-retry/SERVER"),
    "one retry": ([retries(1)], None),
    "retries spread over steps": ([retries(2)] * 3, None),
    "two failed turns": ([fail("AUTH")] * 2, "provider-retry/AUTH"),
    "turns that fail differently": ([fail("AUTH"), fail("SERVER")], None),
    "a good turn between": ([fail("AUTH"), prompt(), fail("AUTH")], None),
    "three rejected": ([say(), rejected] * 3, "compaction-thrash/rejected"),
    "one rejected": ([say(), compact, rejected], None),
    "a success between": ([say(), rejected, rejected, compact, rejected], None),
    "refills": ([*steps(2), compact] * 3, "compaction-thrash/refill"),
    "compactions far apart": ([*steps(6), compact] * 4, None),
    "compactions on request": ([say(), compact_on_request] * 4, None),
    "two large results": ([large("a"), large("b"), *steps(5)], "context-bloat/bash"),
    "from two tools": ([large("a"), use("web_fetch", "b" * 40_000), *steps(5)], "context-bloat/web_fetch"),
    "one large result": ([large("a"), *steps(9)], None),
    "results at the limit": ([large("a", 30_000), large("b", 30_000), *steps(9)], None),
    "a short stay": ([large("a"), large("b"), *steps(4)], None),
    "pruned": ([large("a"), large("b"), prune_all, *steps(9)], None),
    "compacted": ([large("a"), large("b"), compact, *steps(9)], None),
    "pruned results are not more calls": ([grep(), grep(), prune_all, say()], None),
}


@pytest.mark.parametrize("case", CASES)
def test_case(case):
    script, expected = CASES[case]
    assert names(signals(*script)) == ([expected] if expected else [])


def test_retries_cost_the_recorded_waiting_time():
    (recovered,) = signals(retries(3))
    (hopeless,) = signals(retries(3), fail("SERVER"))
    assert recovered.cost.milliseconds == hopeless.cost.milliseconds == 500 + 1000 + 2000
    assert recovered.suggestion.replay.badge == "not verified"
    assert (hopeless.suggestion.replay.avoided, hopeless.suggestion.replay.verified) == (2000, True)


def test_bloat_is_an_estimate_of_the_excess_times_later_requests():
    (signal,) = signals(large("a", 34_000), large("b", 38_000), *steps(5))
    replay = signal.suggestion.replay
    assert (replay.avoided, replay.simulated, replay.verified) == ((4000 * 6 + 8000 * 5) // 4, True, False)


@pytest.mark.parametrize(("work", "is_waste"), [([say()], True), ([grep("a"), grep("b"), say()], False)])
def test_failed_turns_that_did_work_are_no_waste(work, is_waste):
    (signal,) = signals(*[*work, fail("SERVER")] * 3)
    assert signal.suggestion.replay.badge == "simulated"
    assert bool(signal.cost.milliseconds) == is_waste


def test_fewer_retries_are_not_suggested_if_more_once_helped():
    def recovers(log):
        with log.step():
            log.retries(4)
            log.reply("At last.")

    hopeless, _ = signals(retries(3), fail("SERVER"), recovers)
    assert (hopeless.suggestion.is_remedy, hopeless.suggestion.setting) == (False, None)
