"""What `diagnose --all` leads with, and in which order."""

import pytest

from dsh_triage.log.messages import Usage, usage_of
from dsh_triage.settings import settings_path
from tests.detours import score
from tests.detours.support import bash, billed, grep, played, prompt, say, session, use
from tests.detours.test_cache_miss import WARM, pause
from tests.detours.test_siblings import dies, family
from tests.harness.logs import LogBuilder

NO_SOCKETS = bash("ss -ltn", "ss: Cannot open netlink socket: Permission denied", 1)
HIT, MISS = billed(20_400, 100), billed(0, 20_500)


@pytest.fixture
def report(root, cli):
    return lambda *words: cli("diagnose", "--sessions-root", root, "--all", *words)


def on(provider, name, *steps, model="big"):
    log = LogBuilder(name)
    log.route = {"provider": provider, "model": model}
    return played(log, *steps)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        (lambda n: [NO_SOCKETS, bash("netstat -ltn", "80")], ["`ss`", "Permission denied", "`netstat` worked"]),
        (lambda n: [bash(f"git clone https://a.test/{n}", f"fatal: 'https://a.test/{n}': SSL error", 128)], ["SSL"]),
        (lambda n: [use("web_search", "Error: no API key", "WEB_PROVIDER_ERROR", query=n)], ["web_search", "API key"]),
        (
            lambda n: [bash(f"python {n}.py", "bash: python: command not found", 127), bash(f"python3 {n}.py")],
            ["`python` has often failed with `command not found`", "`python3` worked"],
        ),
    ],
)
def test_a_trap_in_three_sessions_gets_a_line(root, report, steps, words):
    for name in "ab":
        session(*steps(name), name=name).write(root)
    assert (report().status, "AGENTS.md" in report().out) == (0, False)
    session(*steps("c"), name="c").write(root)
    (found,) = report("--json").json["suggestions"]
    assert all(word in found["paste"] for word in words)
    assert (report().status, report().out.count(found["paste"])) == (1, 1)


@pytest.mark.parametrize(
    "step",
    [
        bash("pytest", "1 failed", 1),
        bash("cat a", "cat: a: No such file or directory", 1),
        use("read", "Error: not found", "FS_NOT_FOUND", file_path="a"),
        use("bash", "Error: the user rejected this", "DENIED", command="rm a"),
    ],
)
def test_the_work_itself_is_no_trap(root, report, step):
    for name in "abcd":
        session(step, name=name).write(root)
    assert report("--json").json["suggestions"] == []


def test_a_way_round_is_not_offered_for_a_trap(root, report):
    for name in "abc":
        session(NO_SOCKETS, bash("sudo netstat -ltn", "80"), name=name).write(root)
    assert "netstat" not in report().out


def test_sub_agents_are_folded_into_their_parent(root, report):
    family(root, [*[grep("a")] * 5, NO_SOCKETS], [*[grep("b")] * 5, NO_SOCKETS])
    text = report().out
    assert "1. parent" in text and "2 retry-storm" in text
    assert "child" not in text and "AGENTS.md" not in text


def test_sub_agents_that_keep_failing_are_named_with_their_plugin(root, report):
    for name in "abc":
        child = played(LogBuilder(f"parent-{name}"), say()).sub_agent(f"child-{name}", name)
        child.start_turn()
        with child.step():
            child.user("Sum up.", "plugin:memory")
        dies("SERVER")(child)
        child.write(root)
    assert "3 sub-agents ended with `SERVER`, 3 of them for `memory`" in report().out


def test_a_provider_that_loses_its_cache_is_set_against_the_others(root, report):
    for name in "abc":  # too few in any one session
        on("relay", name, *WARM, MISS, HIT, pause, prompt(), MISS).write(root)
    on("steady", "d", *WARM, *[HIT] * 9).write(root)
    text = report().out
    assert "`relay` lost its cache for no reason in 3 of 9 requests; providers that keep it, in 0 of 10" in text
    assert "/compact" not in report("--json").json["suggestions"][0]["action"]
    assert len(report("--json").json["suggestions"]) == 1


def test_misses_in_many_turns_give_a_range_and_no_mark(root, cli):
    session(*WARM, prompt(), MISS, *[HIT] * 30, prompt(), prompt(), MISS).write(root)
    result = cli("diagnose", "--sessions-root", root, "session-1")
    assert (result.status, "[cache-miss/unknown] turns 2 to 4:" in result.out) == (0, True)


def test_money_sets_the_order_where_there_are_prices(root, report):
    on("p", "long", *[grep()] * 12, model="cheap").write(root)
    on("p", "short", *[grep()] * 4, model="dear").write(root)

    def order():
        return [each["sessionId"] for each in report("--json").json["sessions"]]

    assert (order(), "uncached tokens" in report().out) == (["long", "short"], True)
    settings_path().parent.mkdir(parents=True)
    settings_path().write_text("[prices.cheap]\ninput = 1\noutput = 1\n[prices.dear]\ninput = 500\noutput = 500\n")
    assert (order(), "$" in report().out) == (["short", "long"], True)


def test_what_has_no_remedy_sets_no_order(root, report):
    session(billed(0, 900_000), billed(899_000, 1000), billed(0, 900_000), name="costly").write(root)
    session(*[grep()] * 4, name="small").write(root)
    assert [each["sessionId"] for each in report("--json").json["sessions"]] == ["small", "costly"]
    assert "costly" not in report().out


def test_it_fits_in_forty_lines(root, report):
    large = [bash(f"cat {n}", n * 40_000) for n in "ab"]
    for n in range(24):
        trap = bash(f"tool{'abcdefgh'[n % 8]}", "error: no licence", 1)
        session(trap, *[grep(str(n % 12))] * 5, *(large if n == 0 else ()), *[say()] * 5, name=f"s{n}").write(root)
    assert len(report().out.splitlines()) <= 40 < len(report("--details").out.splitlines())


def test_input_that_is_reported_again_as_a_cache_write_counts_once(root, cli):
    twice = {"inputTokens": 3000, "cacheWriteTokens": 3000, "outputTokens": 10}
    assert usage_of({"usage": twice}) == Usage(3000, 0, 0, 10)
    assert usage_of({"usage": {**twice, "inputTokens": 4}}) == Usage(4, 0, 3000, 10)
    log = session(say())
    next(event for event in log.events if event["type"] == "assistant/message")["data"]["usage"] = twice
    log.write(root)
    assert "3010" in cli("usage", "--sessions-root", root, "--json").out


def test_the_shapes_of_waste(corpus, cli):
    sessions = corpus / "waste" / "sessions"
    found, text = score.diagnosed(sessions), cli("diagnose", sessions).out
    for label in score.read_lines(corpus / "waste" / "labels.jsonl"):
        signals = found[label["session"]]
        assert any(each.kind.is_loop and each.is_marked for each in signals) == label["loop"], label
        assert not (label.get("no_signal") and signals), label
        assert label.get("not_in_advice", "\0") not in repr([each.suggestion for each in signals]), label
        assert label.get("in_store", "") in text, label
