"""Where a session's time, tokens and context went."""

import pytest

from dsh_triage.conversation.usage import add_up
from dsh_triage.demo.tools import shell
from dsh_triage.log.source import generation_at
from dsh_triage.query.context import PartSort
from dsh_triage.query.turns import breakdown_of
from tests.history.samples import TOKENS, begun, save, talk

TOOLS = [{"name": "bash", "description": "Runs a command.", "parameters": {}}]


def breakdown(root, log, *sub_agents, version=4):
    file, *others = (generation_at(save(root, each, version)) for each in (log, *sub_agents))
    return breakdown_of(file, others)


def tokens(turn):
    return add_up(each.usage for each in turn.spent).total


@pytest.mark.parametrize("version", [0, 3, 4])
def test_time_goes_to_the_model_the_tools_or_the_user_and_an_open_turn_has_its_own(root, version):
    log = talk(begun("one"))
    with log.turn("Build."):
        for tool, seconds in (("bash", 2000), ("ask_user_question", 3000)):
            with log.step():
                log.wait(500)
                log.reply(calls=[call := log.new_call(tool, {})])
                log.start_call(call)
                log.wait(seconds)
                log.result(call, "done")
    log.start_turn("And on.")
    log.wait(4000)
    log.say("Nearly.")
    first, second, third = breakdown(root, log, version=version).turns
    assert (tokens(first), first.prompt, first.outcome[0]) == (TOKENS, "Hello.", "completed")
    assert [round(time / 1e6) for time in second.time] == [1, 2, 3]
    assert ([round(time / 1e6) for time in third.time], third.outcome) == ([4, 0, 0], None)


def test_the_rows_add_up_to_the_usage_and_a_fork_pays_nothing_for_what_it_inherited(run, root):
    fork = talk(talk(begun("one")).fork("fork"))
    child = talk(talk(fork.sub_agent("child", "Count")))
    fork.wait(3600)
    turns = breakdown(root, talk(fork), child).turns
    assert [(turn.number, turn.is_inherited, tokens(turn) / TOKENS) for turn in turns] == [
        (1, True, 0),
        (2, False, 1),
        (2, False, 2),
        (3, False, 1),
    ]
    assert sum(map(tokens, turns)) == run("usage", "fork", "--json").json["total"]["totalTokens"]


def test_the_context_has_only_what_the_model_still_sees(root):
    log = begun("one")
    with log.turn("Look."):
        log.say("I will.")
        next(event["data"]["header"] for event in log.events if event["type"] == "request/header")["tools"] = TOOLS
        shell(log, "Dump", "cat old.log", "x" * 90_000)
        log.prune(next(event["seq"] for event in log.events if event["type"] == "tool/result"))
        shell(log, "Dump", "cat new.log", "y" * 30_000)
    context = breakdown(root, talk(log)).context
    assert [part.sort for part in context.parts[:3]] == [PartSort.SYSTEM, PartSort.TOOLS, PartSort.RESULT]
    assert {part.turn for part in context.parts if part.sort is PartSort.PROMPT} == {1, 2}
    assert "cat new.log" in context.parts[2].words
    assert context.tokens_in(context.size) == pytest.approx(TOKENS, rel=0.01)
    with log.turn("Shorter."):
        log.compact("So far.")
    sorts = {part.sort for part in breakdown(root, log).context.parts}
    assert (PartSort.SUMMARY in sorts, PartSort.RESULT in sorts) == (True, False)
