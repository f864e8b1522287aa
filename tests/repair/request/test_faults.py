import pytest

from tests.repair.request import flaws
from tests.repair.request.scenes import RISK, analysis_of, codes_of, fail, select, started, stored, succeed


def with_card():
    log = started()
    log.user("A card follows.", "plugin:cards")
    flaws.content(log.events[-1]).append({"type": "card"})
    return log


def with_late_note():
    log = started()
    with log.turn("ASK-TWO"), log.step():
        call = log.new_call("read", {})
        log.reply(calls=[call], reasoning="Look.")
        log.start_call(call)
        log.user("NOTE", "plugin:notes")
        log.result(call)
    return log


def crashed_in_a_call():
    log = started()
    log.compact("Summary.", in_turn=False)
    log.start_turn("ASK-TWO")
    log.start_step()
    log.reply(calls=[log.new_call("read", {})])
    return log


def rewound(log):
    log.replace("user/message", log.message("user", "", {"kind": "plugin:rewind"}), log.surface[-1:])
    return log


def made_without_thinking():
    log = started(reasoning="")
    flaws.of_type(log.events, "request/header")[0]["data"]["header"]["config"]["reasoningEffort"] = "off"
    return log


def with_runaway_reply(size):
    log = started()
    flaws.of_type(log.events, "request/context")[0]["data"]["contextWindow"] = 1000
    with log.turn("ASK-TWO"):
        log.say("x" * size)
    return log


SCENES = {
    "a refusal": (lambda: fail(started(), RISK), ["content-refused"]),
    "a refusal, then a reply": (lambda: succeed(fail(started(), RISK)), []),
    "a refusal, then a rate limit": (
        lambda: fail(fail(started(), RISK), "Slow", code="RATE_LIMIT"),
        ["content-refused"],
    ),
    "a refusal, then another provider": (lambda: select(fail(started(), RISK), "gateway"), []),
    "a refusal, then another model": (lambda: select(fail(started(), RISK), "deepseek-official"), ["content-refused"]),
    "a refusal, then a rewind": (lambda: rewound(fail(started(), RISK)), []),
    "an error in unknown words": (lambda: fail(started(), "No."), ["refused-once"]),
    "an error about a flaw that is not there": (lambda: fail(started(), "Name cannot be empty"), ["request-refused"]),
    "an overflow of a short history": (lambda: fail(started(), "prompt is too long"), ["request-refused"]),
    "a block never sent": (with_card, ["foreign-block"]),
    "a block sent since": (lambda: succeed(with_card()), []),
    "a block that the next route leaves out": (lambda: select(with_card(), "gateway"), []),
    "a note among results": (with_late_note, []),
    "a note among results, and a relay next": (lambda: select(succeed(with_late_note()), "gateway"), ["call-order"]),
    "a crash in a call": (crashed_in_a_call, []),
    "no reasoning, which the provider took": (lambda: started(reasoning=""), []),
    "no reasoning, with thinking off": (made_without_thinking, []),
    "no reasoning, and thinking next": (
        lambda: select(made_without_thinking(), "deepseek-official", reasoningEffort="high"),
        ["reasoning-missing"],
    ),
    "thinking turned off after the error": (
        lambda: select(
            fail(started(reasoning=""), "`thinking` in the thinking mode must be passed back"),
            "deepseek-official",
            reasoningEffort="off",
        ),
        [],
    ),
    "a reply larger than the context": (lambda: with_runaway_reply(5000), ["context-overflow"]),
    "a reply larger than the context, behind another error": (
        lambda: fail(with_runaway_reply(5000), RISK),
        ["context-overflow", "content-refused"],
    ),
    "a reply that fits": (lambda: with_runaway_reply(3000), []),
}


@pytest.mark.parametrize("name", SCENES)
def test_it_is_judged_by_the_route_and_by_what_happened_since(root, name):
    build, expected = SCENES[name]

    assert codes_of(stored(root, build())) == expected


@pytest.mark.parametrize("version", [0, 3, 4])
def test_a_guess_points_at_the_stored_row_of_the_first_refused_prompt(root, version):
    path = stored(root, fail(fail(started(), RISK, "THE-CAUSE"), RISK), version)

    (blocker,) = analysis_of(path).blockers

    row = flaws.read_rows(path)[blocker.line - 1]
    assert (row["seq"], flaws.content(row)[0]["text"]) == (blocker.seq, "THE-CAUSE")
    assert RISK in blocker.detail
