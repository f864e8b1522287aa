"""The line between what stops DSH's standard plugins and what they pass over, confirmed by DSH each time."""

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.log.source import generation_at
from tests.harness.logs import write_log
from tests.rules.examples import DISPATCH, busy_log, lose, put

IMAGE = {"type": "image", "attachment": {}}


def appended(*events):
    def edit(log):
        log.start_turn()
        for kind, data in events:
            log.add(kind, data)

    return edit


def question(**result):
    asked = {**DISPATCH, "subCallId": "root:2", "name": "ask_user_question"}
    return appended(("tool/ptc-dispatch-start", asked), ("tool/ptc-dispatch", asked | result))


def inherit(log):
    log.header["isSeeded"] = True
    log.add("session/end-seed", {"inherited": True})


def command(name):
    return appended(("command/run", {"commandId": "c2", "name": name, "args": None}))


NO_USAGE = lose("assistant/message", "data.usage")
UNEXPLAINED_END = ("turn/end", {"turn": 3})
STOPS_A_PLUGIN = {
    "null block": [put("user/message", "data.content.0", None)],
    "block without text": [lose("assistant/message", "data.message.content.0.text")],
    "null usage": [put("assistant/message", "data.usage", None)],
    "null record after the usage": [NO_USAGE, put("assistant/message", "data.stream.4", None)],
    "null usage in the stream": [NO_USAGE, put("assistant/message", "data.stream.3.chunk.usage", None)],
    "attempt without its chunk": [lose("assistant/attempt", "data.stream.0.chunk")],
    "null tools": [put("request/header", "data.header.tools", None)],
    "null setting": [appended(("todo/write", None))],
    "null arguments of /plan": [command("plan")],
    "sub-agent's turn without a reason": [appended(("subagent/descriptor", {}), UNEXPLAINED_END)],
    "answer without content": [question()],
    "null before the answer": [question(content=[None])],
}
PASSED_OVER = {
    "number as a block": [put("user/message", "data.content.0", 7)],
    "number as text": [put("user/message", "data.content.0.text", 7)],
    "null record beside a usage": [put("assistant/message", "data.stream.4", None)],
    "null record before the usage": [NO_USAGE, put("assistant/message", "data.stream.0", None)],
    "number as a setting": [appended(("todo/write", 7))],
    "null payload that no plugin reads": [appended(("hook/result", None))],
    "null arguments of another command": [command("compact")],
    "turn without a reason": [appended(UNEXPLAINED_END)],
    "failed question": [question(isError=[])],
    "inherited question": [question(), inherit],
}


def codes_and_verdicts(path, oracle):
    analysis = analyse(generation_at(path))
    return [issue.code for issue in analysis.issues], analysis.verdict, oracle.judge(path).stage


@pytest.mark.parametrize("name", STOPS_A_PLUGIN | PASSED_OVER)
def test_we_refuse_exactly_what_a_plugin_throws_on(name, root, oracle):
    log = busy_log()
    for edit in (STOPS_A_PLUGIN | PASSED_OVER)[name]:
        edit(log)
    expected = (["plugin-cannot-read"], "refused", "resume") if name in STOPS_A_PLUGIN else ([], "opens", None)
    assert codes_and_verdicts(log.write(root), oracle) == expected


def test_a_catalog_version_may_be_negative_zero(root, oracle):
    log = busy_log()
    log.add("subagent/catalog", {"version": -0.0, "childId": "c", "childCreatedAt": 1, "mode": "one-shot"})
    assert codes_and_verdicts(log.write(root), oracle) == ([], "opens", None)


def test_an_image_index_may_be_negative_zero_only_until_it_is_saved_as_v4(root, oracle):
    log = busy_log()
    seq = log.user("Look")
    log.events[seq]["data"]["content"] = [IMAGE]
    log.add("image/offload", {"targets": [{"seq": seq, "imageIndexes": [-0.0]}]})
    assert codes_and_verdicts(write_log(root, downgrade(log.rows, 3)), oracle) == ([], "opens", None)
    assert codes_and_verdicts(log.write(root), oracle) == (["image-offload"], "refused", "resume")
