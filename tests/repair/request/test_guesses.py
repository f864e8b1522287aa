"""When a repair may hide a message, and that a wrong guess is given back."""

import json

import pytest

from dsh_triage.log.dispatch import Dispatch
from dsh_triage.log.reader import open_log
from dsh_triage.log.view import read_events
from dsh_triage.rules.next_request.history import History
from tests.harness.logs import read_rows, write_log
from tests.repair.home.homes import small_home
from tests.repair.request import flaws
from tests.repair.request.scenes import RISK, analysis_of, codes_of, fail, select, started, stored


@pytest.fixture
def repair(cli, root):
    return lambda *flags: cli("repair", "session-1", "--sessions-root", root, "--apply", *flags)


def sent(path):
    """The rows that the model is sent, as one text."""
    history = History(is_converted=False)
    with open_log(analysis_of(path).file) as log:
        Dispatch([history]).send(read_events(log))
    rows = read_rows(path)
    return json.dumps([rows[node.line - 1] for node in history.nodes()])


def refuse_again(root, path, prompt):
    rows = read_rows(path)
    turn = 1 + max(row["data"]["turn"] for row in flaws.of_type(rows, "turn/start"))
    message = {"role": "user", "id": f"again-{turn}", "source": {"kind": "user"}}
    error = {"kind": "error", "error": {"message": RISK, "code": "INVALID_REQUEST"}}
    for row in (
        {"type": "turn/start", "data": {"turn": turn}},
        {
            "type": "user/message",
            "data": {**message, "content": [{"type": "text", "text": prompt}]},
            "surfaceOp": "append",
        },
        {"type": "turn/end", "data": {"turn": turn, "reason": error}},
    ):
        rows.append({**row, "seq": len(rows) - 1, "time": rows[-1]["time"]})
    write_log(root, rows)


@pytest.mark.parametrize(
    ("code", "error"),
    [
        *(("INVALID_REQUEST", f"{status}: no") for status in (401, 402, 403, 408, 429, 500, 503)),
        ("INVALID_REQUEST", '400: {"code":"502","message":"upstream said no"}'),
        ("INVALID_REQUEST", "You have reached your specified API usage limits."),
        ("INVALID_REQUEST", "This model does not support assistant message prefill."),
        ("INVALID_REQUEST", "Requests ending with a model turn are not supported."),
        ("INVALID_REQUEST", '400: {"code":"1214","message":"角色信息不正确"}'),
        ("RATE_LIMIT", "429: too many images, Request too large"),
    ],
)
def test_some_errors_hide_nothing_however_often_they_come(root, tmp_path, repair, code, error):
    path = stored(root, fail(fail(started(cwd=tmp_path), error, code=code), error, code=code))
    before = path.read_bytes()

    repair("--allow-loss")

    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("code", "error", "kind"),
    [
        ("INVALID_REQUEST", "400: No. (request id: {})", "request-refused"),
        ("MALFORMED_RESPONSE", "DeepSeek Messages stream: unsupported stop reason refusal", "content-refused"),
        ("CONTENT_REFUSED", "The model declined.", "content-refused"),
        ("PI_AI_ERROR", "Provider finish_reason: sensitive", "content-refused"),
        ("SERVER", "500: sensitive_words_detected {}", "content-refused"),
    ],
)
def test_a_doubtful_refusal_counts_only_when_it_comes_back(root, tmp_path, repair, code, error, kind):
    log = fail(started(cwd=tmp_path), error.format("a1"), "THE-CAUSE", code)
    path = stored(root, log)
    assert (codes_of(path), repair("--allow-loss").status, "THE-CAUSE" in sent(path)) == (["refused-once"], 0, True)

    stored(root, fail(log, error.format("b2"), code=code))
    assert codes_of(path) == [kind]
    repair("--allow-loss")
    assert "THE-CAUSE" not in sent(path)


def test_two_different_refusals_are_not_one_that_came_back(root):
    assert codes_of(stored(root, fail(fail(started(), "No."), "Not now."))) == ["refused-once"]


def test_each_guess_gives_back_what_the_last_one_hid(root, tmp_path, repair):
    log = started(cwd=tmp_path)
    log.start_turn("ASK-TWO")
    log.use("read", {"file_path": "CALL-B"}, "FILE-B", reasoning="Look.")
    path = stored(root, fail(log, RISK, None))
    texts = ("ASK-ONE", "ASK-TWO", "CALL-B", "FILE-B", "AGAIN-0")
    hidden = []
    for attempt in range(5):
        repair("--allow-loss")
        assert codes_of(path) == []
        hidden.append({text for text in texts[: 4 + bool(attempt)] if text not in sent(path)})
        refuse_again(root, path, f"AGAIN-{attempt}")

    step = {"CALL-B", "FILE-B"}
    assert hidden == [{"FILE-B"}, step, {*step, "AGAIN-0"}, {*step, "ASK-TWO"}, {"ASK-ONE"}]


def test_a_new_choice_of_model_ends_a_problem_of_its_settings(root):
    log = fail(started(), 'model "m" does not support reasoning effort "medium"', code="UNSUPPORTED_REASONING_EFFORT")
    assert codes_of(stored(root, log)) == ["effort-unsupported"]
    assert codes_of(stored(root, select(log, "deepseek-official"))) == []


@pytest.mark.parametrize(("character", "codes"), [("字", ["context-overflow"]), ("x", [])])
def test_chinese_takes_more_tokens_than_english(root, character, codes):
    log = started()
    flaws.of_type(log.events, "request/context")[0]["data"]["contextWindow"] = 10_000
    log.user(character * 20_000)
    assert codes_of(stored(root, log)) == codes


def test_a_waiting_prompt_that_cannot_fit_is_found_and_shortened(root, tmp_path, repair):
    path = stored(root, flaws.queue_huge_prompt(started(cwd=tmp_path)))
    assert codes_of(path) == ["queued-too-long"]
    assert repair().status == 1

    assert repair("--allow-loss").status == 0
    assert codes_of(path) == []


def test_a_schema_in_a_result_is_repaired_without_loss(root, tmp_path, repair):
    log = started(cwd=tmp_path)
    log.start_turn("ASK-TWO")
    log.use("read", {}, 'KEPT {"$ref": "#/a"}', reasoning="Look.")
    path = stored(root, fail(log, "The referenced name `#/a` in function_response.response is unknown", None))

    assert repair().status == 0
    assert "KEPT" in sent(path) and "$ref" not in sent(path)


def test_refused_signatures_are_dropped_and_no_word(root, tmp_path, repair):
    path = stored(root, fail(started(cwd=tmp_path), "Invalid `signature` in `thinking` block", "ASK-TWO"))
    flaws.edit_log(path.parent, flaws.signed_reply)

    assert repair().status == 0
    assert "Look first." in sent(path) and "ASK-TWO" in sent(path) and "SIGNED" not in sent(path)


def test_only_a_named_session_is_sent_to_another_provider(tmp_path, cli):
    home = small_home(tmp_path)
    home.select_model("one", "private", "big")
    home.set_header("one", agentPreset="narrow")
    (path,) = home.folder("one").glob("*.zstd")
    before = path.read_bytes()

    assert cli("repair", "--all", "--apply", "--allow-loss", "--home", home.path).status == 1
    assert path.read_bytes() == before
    assert cli("repair", "one", "--apply", "--home", home.path).status == 0
