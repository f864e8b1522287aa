import pytest

from dsh_triage.conversation.calls import Calls, answered_id_of


def test_calls_that_share_an_id_are_answered_in_order_and_each_once():
    calls = Calls()
    for call_id, call in (("a", "first"), ("b", "other"), ("a", "second")):
        calls.start(call_id, call)
    assert [calls.answer("a") for _ in range(3)] == ["first", "second", None]
    assert (len(calls), calls.waiting("b")) == (1, "other")


def test_a_call_that_was_given_up_takes_no_later_result():
    calls = Calls()
    calls.start("a", "crashed")
    assert calls.give_up() == ["crashed"]
    calls.start("a", "next step")
    assert calls.answer("a") == "next step"
    assert not calls


@pytest.mark.parametrize(
    "data",
    [
        {"message": {"role": "tool", "toolCallId": "a"}},
        {"message": {"role": "user", "content": [{"type": "tool-result", "toolCallId": "a"}]}},
        {"callId": "a"},
        {"rootCallId": "root", "subCallId": "a"},
    ],
)
def test_a_result_names_its_call_in_every_format(data):
    assert answered_id_of(data) == "a"
