"""Mends of logs built by hand, in each format, judged by the real DSH where it matters."""

import json

import pytest

from dsh_triage.catalogue import request as kinds
from dsh_triage.repair.amendment import Amendment
from dsh_triage.repair.request.conversation import Conversation
from dsh_triage.repair.revision import Revision
from tests.harness.judge import GATEWAY, WebDsh, add_gateway, judge
from tests.harness.logs import read_rows
from tests.harness.model import Reply
from tests.harness.strict import FILTERED
from tests.repair.request import flaws
from tests.repair.request.scenes import RISK, add_image, analysis_of, codes_of, fail, started, stored

TOO_LONG = "prompt is too long: 101000 tokens > 60000 maximum"


@pytest.fixture
def repair(cli, root):
    def run(*flags):
        return cli("repair", "--all", "--sessions-root", root, "--apply", *flags)

    return run


def on_gateway(log):
    flaws.of_type(log.events, "request/header")[0]["data"]["header"]["config"] = dict(GATEWAY)
    return log


def huge_result(log, _):
    log.start_turn("ASK-TWO")
    log.use("read", {}, flaws.huge("X"), reasoning="Look.")
    return fail(log, TOO_LONG, None)


def huge_call(log, _):
    log.start_turn("ASK-TWO")
    log.use("write", {"content": flaws.huge("X")}, "Written.", reasoning="Write.")
    return fail(log, TOO_LONG, None)


def filtered_result(log, _):
    log.start_turn("ASK-TWO")
    log.use("read", {}, FILTERED, reasoning="Look.")
    return fail(log, RISK, None)


def no_reasoning(log, _):
    with log.turn("ASK-TWO"):
        log.use("read", {}, "Read.")
    return fail(log, "The `reasoning_content` in the thinking mode must be passed back to the API.")


def long_id_pruned(log, _):
    with log.turn("ASK-TWO"):
        log.prune(flaws.of_type(log.events, "tool/result")[0]["seq"], "FILE-A, pruned")
    flaws.long_id(log.events)
    return fail(log, "tool call id too long: 95 characters, at most 40 are allowed")


def note_among_results(log, _):
    with log.turn("ASK-TWO"), log.step():
        call = log.new_call("read", {})
        log.reply(calls=[call], reasoning="Look.")
        log.start_call(call)
        log.user("NOTE")
        log.result(call)
    return fail(on_gateway(log), "insufficient tool messages following tool_calls message")


def call_summarised(log, _):
    log.replace("user/message", log.message("user", "ASK-ONE", {"kind": "user"}), log.surface[1:3])
    return log


def many_images(log, home):
    for shade in range(7):
        add_image(log, home, shade)
    return fail(log, "Too many images in request. Max is 5.")


def mislabelled(log, home):
    add_image(log, home, 9)
    flaws.content(log.events[-1])[-1]["attachment"]["mediaType"] = "image/gif"
    return log


def forked(log, home):
    """Dropping an old reply's chunks moves the end of the inherited part."""
    no_reasoning(log, home)
    return log.fork(log.header["id"], parentSession="parent")


def too_many_bytes(log, home):
    for shade in range(20, 30):
        add_image(log, home, shade)
    return fail(log, "413 Request Entity Too Large")


def reasoning_of_another_model(log, _):
    return fail(on_gateway(log), "thinking is enabled but reasoning_content is missing in assistant tool call message")


SCENES = [
    *(huge_result, huge_call, filtered_result, no_reasoning, long_id_pruned, note_among_results),
    *(call_summarised, many_images, mislabelled, forked, too_many_bytes, reasoning_of_another_model),
]


@pytest.mark.dsh
@pytest.mark.slow
def test_every_format_goes_on_after_its_repair(root, tmp_path, repair):
    add_gateway(root.parent)
    paths = {}
    for scene in SCENES:
        for version in (0, 2, 3, 4):
            log = scene(started(f"{scene.__name__}-{version}", tmp_path.resolve()), root.parent)
            paths[log.header["id"]] = stored(root, log, version)

    repair("--allow-loss")

    assert [name for name, path in paths.items() if codes_of(path)] == []
    judged = judge(root.parent, *paths)
    assert {name: each.error for name, each in judged.items() if not each.usable} == {}
    assert [name for name, each in judged.items() if not all(w in each.sent for w in ("ASK-ONE", "FILE-A"))] == []


@pytest.mark.dsh
@pytest.mark.slow
def test_a_second_refusal_gets_the_next_best_guess(root, tmp_path, repair):
    home = root.parent
    with WebDsh(home) as dsh:
        dsh.create("guessed", tmp_path / "project")
        dsh.say("guessed", "ASK-ONE", "SAID-ONE")
        dsh.say("guessed", "ASK-TWO", Reply(FILTERED))
        assert dsh.say("guessed", "INNOCENT")
    first = repair("--allow-loss").out
    with WebDsh(home) as dsh:
        assert dsh.say("guessed", "Hello?")
    second = repair("--allow-loss").out

    assert "INNOCENT" in first and FILTERED not in first and FILTERED in second
    assert "guess" in first.replace("guessed", "")
    judged = judge(home, "guessed")["guessed"]
    assert judged.usable and "SAID-ONE" in judged.sent and "ASK-TWO" in judged.sent and "INNOCENT" in judged.sent


def test_a_prompt_is_hidden_by_appending_and_only_once(root, tmp_path, repair):
    path = stored(root, fail(started(cwd=tmp_path), RISK, "THE-CAUSE"))
    before = path.read_bytes()

    assert "THE-CAUSE" in repair().out
    assert path.read_bytes() == before
    repair("--allow-loss")
    mended = path.read_bytes()
    repair("--allow-loss")

    assert mended.startswith(before) and mended != before
    assert path.read_bytes() == mended
    assert codes_of(path) == []


def test_no_message_is_hidden_for_an_error_about_a_setting(root, tmp_path, repair):
    path = stored(root, fail(started(cwd=tmp_path), "Invalid max_tokens value"))
    before = path.read_bytes()

    repair("--allow-loss")

    assert path.read_bytes() == before
    assert codes_of(path) == ["route-setting"]


def test_a_long_history_of_short_messages_loses_its_start(root, tmp_path, repair):
    log = started(cwd=tmp_path)
    for number in range(40):
        with log.turn(f"ASK-{number}"):
            log.use("read", {}, "x" * 2000, reasoning="Look.")
    path = stored(root, fail(log, "prompt is too long: 20500 tokens > 16000 maximum"))

    repair("--allow-loss")

    covered = read_rows(path)[-1]["sourceEventSeqs"]
    assert covered == log.surface[1 : len(covered) + 1]
    assert 0.4 < len(covered) / len(log.surface) < 0.5
    assert codes_of(path) == []


def test_repeated_ids_are_told_apart(root, tmp_path, repair):
    log = started(cwd=tmp_path)
    with log.turn("ASK-TWO"):
        log.use("read", {}, "FILE-B", reasoning="Look.")
    first, second = (call["data"]["callId"] for call in flaws.of_type(log.events, "tool/call"))
    log.events[:] = json.loads(json.dumps(log.events).replace(second, first))
    path = stored(root, fail(log, "messages.3.content.1: `tool_use` ids must be unique"))

    repair()

    assert len({call["data"]["callId"] for call in flaws.of_type(read_rows(path), "tool/call")}) == 2
    assert codes_of(path) == []


def test_an_error_that_the_repair_of_the_rows_answers_costs_no_message(root, tmp_path, repair):
    log = on_gateway(started(cwd=tmp_path))
    with log.turn("ASK-TWO"), log.step():
        log.reply(calls=[log.new_call("read", {})], reasoning="Look.")
    add_gateway(root.parent)
    path = stored(root, fail(log, "insufficient tool messages following tool_calls message"))

    repair("--allow-loss")

    assert codes_of(path) == []
    assert not any(isinstance(row.get("surfaceOp"), dict) for row in read_rows(path))


def test_a_sub_agent_is_mended_like_any_session(root, tmp_path, repair):
    parent = started(cwd=tmp_path)
    child = parent.sub_agent("child", "Search")
    stored(root, parent)
    path = stored(root, filtered_result(child, None))
    assert codes_of(path) == ["content-refused"]

    repair("--allow-loss")

    assert codes_of(path) == []
    assert FILTERED not in json.dumps(read_rows(path)[-1]) and read_rows(path)[-1]["surfaceOp"] != "append"


def test_a_note_does_not_part_a_crashed_call_from_its_result(root):
    log = started()
    log.start_turn("ASK-TWO")
    log.start_step()
    calls = [log.new_call("read", {}), log.new_call("read", {})]
    log.reply(calls=calls)
    log.start_call(calls[0])
    path = stored(root, log)
    amendment = Amendment(Revision(path.read_bytes(), analysis_of(path)), root.parent)

    Conversation(amendment).note(kinds.CALL_ORDER)

    amended = amendment.result()
    assert amended.analysis.passes
    assert [row.type for row in amended.open().rows()][-3:] == ["tool/result", "tool/result", "user/message"]
