import json

import pytest

from dsh_triage.catalogue import KINDS, errors, startup, wordings
from dsh_triage.catalogue.wordings import Sort, sort_of
from dsh_triage.query.pasted import read_pasted

ERRORS = {
    "key-refused": ["401 Authentication Fails", 'no API key for provider route "x" (MISSING_CREDENTIAL)', "无效的令牌"],
    "balance-empty": ["400: 账户余额不足", "You exceeded your current quota, please check your plan and billing"],
    "rate-limited": ["HTTP 429", "400 You have reached your specified API usage limits", "请求过于频繁"],
    "provider-down": ["502 Bad Gateway", '400: {"code":503,"message":"?"}', "服务器繁忙，请稍后再试"],
    "network-failed": ["TypeError: fetch failed", "getaddrinfo ENOTFOUND relay.test"],
    "bad-reply": ["DeepSeek Messages stream ended before message_stop"],
    "prompt-needed": ["400 The conversation must end with a user message."],
    "web-token-missing": ["dsh web authentication required"],
    "port-in-use": ["Error: listen EADDRINUSE: address already in use 127.0.0.1:3080"],
    "refused-once": ["HTTP 400", "本轮运行失败 400: 参数有问题"],
    "developer-role": ["400 messages[1].role: unknown variant `developer`, expected one of `system`", "400 角色无效"],
    "effort-unsupported": ["400 Unsupported value: 'reasoning_effort' does not support 'max'", "400 推理强度不支持"],
    "model-unknown": ["400 Model Not Exist", "404 page not found", "400: 模型 glm-3 不存在"],
    "route-setting": ["400 Invalid max_tokens value", "400 Unsupported parameter: store", "400 missing header x-team"],
    "gateway-refuses": ["403 Country, region, or territory not supported"],
    "too-many-tools": ["400 Invalid 'tools': array too long. Expected an array with maximum length 128"],
    "tool-schema": ["400 tools.3.custom.input_schema.type: Field required", "400 Tool names must be unique."],
    "plugin-fails-turn": ["This turn failed: session.events is not iterable", "本轮运行失败 x.y is not a function"],
    "patch-invalid": ["dsh: patches /h/cordis.patch.yml must be a top-level YAML array of loader patch entries"],
    "manifest-invalid": ["SyntaxError: Unexpected end of JSON input\n  at loadProfile (index.js:1)"],
    "credentials-mode": ["credentials-local: /h/.credentials.yaml is readable\n beyond its owner (mode 644)"],
    "credentials-invalid": ['startup failed\n credentials-local: /h/.credentials.yaml declares version "1"'],
    "lock-left": ["startup failed: timed out waiting for the writer lock at /h/.credentials.yaml.lock"],
    "env-refused": ['dsh: /h/.env sets "NODE_OPTIONS", which only the launching environment may set'],
    "settings-invalid": ["settings-file: invalid document at /h/settings.yaml"],
    "plugin-stops-start": ['dsh: cannot resolve profile bundle "x"', "dsh: 2 entries did not activate"],
    "preset-broken": ['preset "mine" failed to mount: invalid config'],
    "prompt-variable": ['malformed prompt variable reference "{{ x }}"'],
    "session-held": ["SessionAlreadyOwnedError"],
}


@pytest.mark.parametrize(("kind", "text"), [(kind, text) for kind, texts in ERRORS.items() for text in texts])
def test_an_error_is_known_by_its_meaning(kind, text):
    assert read_pasted(text).rules[0].id == kind


def test_every_row_names_a_kind_and_every_kind_of_error_has_a_text():
    rows = (*wordings._OF_DSH_ITSELF, *wordings._OF_THE_REQUEST, *wordings._THAT_PASS, *wordings._OF_A_SETTING)
    assert {row[0] for row in rows} <= KINDS.keys()
    assert {kind.id for kind in errors.KINDS} <= ERRORS.keys() <= {kind.id for kind in (*errors.KINDS, *startup.KINDS)}


def test_real_errors_are_known_and_those_that_pass_are_told_from_the_rest(corpus):
    real = [json.loads(line) for line in (corpus / "errors.jsonl").read_bytes().splitlines()]
    wrong = [
        each["error"]
        for each in real
        if (sort_of(read_pasted(each["error"]).rules[0]) is Sort.PASSING) != each["passing"]
    ]
    assert ["Internal Server Error" in text for text in wrong] == [True]  # Nothing in that text shows its cause.


def test_an_unknown_error_shows_what_check_finds_and_offers_a_rehearsal(root, cli):
    result = cli("explain", "the frobnicator has gone sideways", "--sessions-root", root)
    assert (result.status, "--rehearse" in result.out, "not know" in result.err) == (2, True, True)
