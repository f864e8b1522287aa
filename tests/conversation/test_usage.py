import pickle

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.conversation.usage import SLOT_MILLISECONDS
from dsh_triage.log.messages import Usage
from dsh_triage.log.source import generation_at
from tests.harness.logs import LogBuilder, write_log
from tests.query.samples import store


def spend(log, fresh, output=0, **more):
    """A turn of one request."""
    with log.turn("go"):
        data = log.events[log.say("done")]["data"]
    data["usage"] = data["stream"][-2]["chunk"]["usage"] = {"inputTokens": fresh, "outputTokens": output, **more}
    return data


def failed_attempt(log, fresh):
    log.retries(1)
    chunk = {"type": "usage", "usage": {"inputTokens": fresh, "outputTokens": 0}}
    log.events[-3]["data"]["stream"].insert(0, {"type": "chunk", "time": log.events[-3]["time"], "chunk": chunk})


def spending_of(root, log, version=4):
    return pickle.loads(pickle.dumps(analyse(store(root, log, version)).facts.spending))


@pytest.mark.parametrize("version", [0, 1, 2, 3, 4])
def test_replies_failed_attempts_and_compactions_are_each_counted_once(root, version):
    log = LogBuilder()
    spend(log, 1, 2, cacheReadTokens=3, cacheWriteTokens=4)
    with log.turn("more"):
        with log.step():
            failed_attempt(log, 10)
            data = log.events[log.reply("done")]["data"]
        data["usage"] = data["stream"][-2]["chunk"]["usage"] = {"inputTokens": 100, "outputTokens": 0}
        summary = log.events[log.compact("so far") - 1]["data"]
        summary |= {"usage": {"inputTokens": 1000, "outputTokens": 0}, "model": "small"}
    spending = spending_of(root, log, version)
    assert spending.own == Usage(1111, 3, 4, 2)
    assert [(each.model, each.requests) for each in spending.spent] == [("deepseek-v4-flash", 3), ("small", 1)]
    assert (spending.turns, spending.model) == (2, "deepseek-v4-flash")


@pytest.mark.parametrize("version", [0, 3, 4])
def test_a_fork_is_not_charged_for_what_it_inherited(root, version):
    parent = LogBuilder("parent")
    spend(parent, 1)
    child = parent.fork("child")
    spend(child, 10)
    grandchild = child.fork("grandchild")
    spend(grandchild, 100)
    spending = spending_of(root, grandchild, version)
    assert (spending.own.total, spending.inherited.total, spending.turns, spending.inherited_turns) == (100, 11, 3, 2)


def test_tokens_are_kept_apart_by_time_and_model(root):
    log = LogBuilder(created_at=7 * SLOT_MILLISECONDS)
    spend(log, 1)
    spend(log, 10)["message"]["source"]["model"] = "large"
    log.wait(24 * 3600)
    spend(log, 100)["message"]["source"]["model"] = "large"
    spending = spending_of(root, log)
    slots = [(each.time // SLOT_MILLISECONDS, each.model, each.usage.total) for each in spending.spent]
    assert slots == [(7, "deepseek-v4-flash", 1), (7, "large", 10), (103, "large", 100)]
    assert spending.model == "large"


def test_a_second_figure_for_a_step_replaces_the_first(root):
    log = LogBuilder()
    with log.turn("go"), log.step():
        log.reply("one", usage={"inputTokens": 1})
        log.reply("two", usage={"inputTokens": 10})
    assert spending_of(root, log).own.total == 10


def test_a_step_that_started_again_is_another_request(root):
    log = LogBuilder()
    with log.turn("go"):
        for fresh in (1, 10):
            log.step_number = 0
            with log.step():
                log.reply("done", usage={"inputTokens": fresh})
    assert spending_of(root, log).own.total == 11


def test_a_refused_log_counts_rows_written_twice_once_and_skips_figures_that_are_no_counts(root):
    log = LogBuilder()
    spend(log, 1)
    spend(log, 10, -5, cacheReadTokens="7", cacheWriteTokens=True)
    log.events += log.events[:]
    analysis = analyse(generation_at(write_log(root, log.rows)))
    assert analysis.verdict == "refused"
    assert (analysis.facts.spending.own, analysis.facts.spending.turns) == (Usage(11), 2)


def test_a_long_session_loses_no_request(root, monkeypatch):
    monkeypatch.setattr("dsh_triage.conversation.usage._REQUESTS_HELD", 3)
    log = LogBuilder()
    for _ in range(10):
        spend(log, 1)
    assert [(each.requests, each.usage.total) for each in spending_of(root, log).spent] == [(10, 10)]
