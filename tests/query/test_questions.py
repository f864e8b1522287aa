"""The overview, links, and the comparison of generations."""

import pickle

import pytest

from dsh_triage.analysis.single_pass import Pass
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import generation_at
from dsh_triage.query.generations import compare
from dsh_triage.query.links import RowLink, links_of
from dsh_triage.query.overview import OverviewBuilder
from dsh_triage.reports.generations import comparison_blocks
from dsh_triage.reports.overview import overview_blocks
from dsh_triage.store.targets import select
from tests.harness.logs import LogBuilder, renumber, write_log
from tests.query.samples import row_of, shop, store


def overview_of(file):
    builder = OverviewBuilder()
    with open_log(file) as log:
        Pass(log, observers=[builder]).run()
    return pickle.loads(pickle.dumps(builder.overview()))


def text(blocks):
    return "\n".join(block.text for block in blocks)


@pytest.mark.parametrize("version", [0, 3, 4])
def test_the_overview_counts_turns_tokens_and_tools(root, version):
    log = shop()
    overview = overview_of(store(root, log, version))
    usages = [event["data"]["usage"] for event in log.events if "usage" in event["data"]]
    assert overview.usage.total == sum(usage["totalTokens"] for usage in usages)
    assert [tool[:3] for tool in overview.tools] == [("bash", 1, 1), ("edit", 1, 0), ("read", 1, 1)]
    assert "1 completed, 1 aborted" in text(overview_blocks(overview))
    assert "% from cache" in text(overview_blocks(overview))


def test_the_overview_of_a_long_session_stays_small_and_keeps_its_peak_and_compaction(root):
    log = LogBuilder()
    for turn in range(700):
        with log.turn("go"):
            log.say("done")
            if turn == 350:
                log.events[-2]["data"]["usage"].update(inputTokens=900_000, cacheReadTokens=0)
                log.compact("so far")
    log.start_turn("more")
    overview = overview_of(store(root, log))
    assert (overview.turn_count, len(overview.context)) == (701, 350)
    assert dict(overview.endings) == {"completed": 700, "open": 1}
    chart = [line for line in text(overview_blocks(overview, 49)).split("\n") if "│" in line or line.strip() == "▲"]
    assert max(map(len, chart)) == 49
    assert chart[0].startswith(" 900.0k")
    assert chart[-1].index("▲") == chart[0].index("█")


def test_links_lead_to_what_was_replaced_and_to_relatives():
    log = LogBuilder("parent")
    with log.turn("go"):
        result = log.use("subagent", {}, "started subagent child") + 1
        replacement = log.prune(result)
        child = log.sub_agent("child", "Help")
    assert links_of(row_of(log.events[result])) == [RowLink("sub-agent", session="child")]
    assert links_of(row_of(log.events[replacement])) == [RowLink("what it replaced", result)]
    assert links_of(row_of(log.events[-2])) == [RowLink("sub-agent", session="child")]
    assert links_of(row_of(child.header)) == [RowLink("parent session", session="parent")]


def test_a_comparison_tells_what_dshs_conversion_did(root, oracle):
    older = store(root, shop(), 0)
    converted = oracle.judge(older.path)
    events = [event for event in converted.events if event["type"] != "request/context"]
    renumber(events)
    newer = generation_at(write_log(root, [shop().header, *events]))
    first, second, _ = compare(older, newer).turns
    assert (first.added, first.left_out) == ({"system/message": 2}, {"request/context": 1})
    assert (second.added, second.left_out, second.renumbered) == ({}, {}, second.newer.events)
    assert second.chunks_folded == second.older.events - second.newer.events > 0


def test_upgraded_has_its_first_turn_in_both_generations_and_its_second_in_v4_only(corpus):
    (session,) = select(["upgraded"], corpus / "recorded").sessions
    said = text(comparison_blocks(compare(*reversed(session.generations))))
    assert "Turn 1 · in both" in said
    assert "Turn 2 · in v4 only" in said


def test_the_overview_of_a_fork_leaves_its_parents_tokens_out(root):
    parent = shop()
    fork = parent.fork("fork")
    with fork.turn("more"):
        own = fork.events[fork.say("done")]["data"]["usage"]["totalTokens"]
    overview = overview_of(store(root, fork))
    assert (overview.usage.total, overview.inherited_usage) == (own, overview_of(store(root, parent)).usage)
    assert "more inherited" in text(overview_blocks(overview))
