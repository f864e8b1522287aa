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


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("rate-limited", "413 Request too large for model m on tokens per minute (TPM): Limit 9000, Requested 9500"),
        ("rate-limited", "429 Limit reached on tokens per day (TPD). See https://relay.test/billing"),
        ("key-refused", "400 Your organization has been disabled."),
        ("key-refused", "400 该账号因发布违规内容已被封禁"),
        ("key-refused", "Access forbidden (403)"),
        ("provider-down", "400 内容审核服务暂时不可用"),
        ("provider-down", "400 Model is unloaded."),
        ("provider-down", "400 upstream: context deadline exceeded"),
        ("provider-down", "500 x.map is not a function"),
        ("provider-down", "400 x.map is not a function"),
        ("refused-once", "400 请求参数不合规"),
        ("bad-reply", "400 Output blocked by content filtering policy"),
        ("bad-reply", "400 模型生成的内容含有敏感信息"),
        ("content-refused", "400 输入或生成内容可能不安全"),
        (
            "route-setting",
            "400 maximum context length is 65536 tokens (30000 in the messages, 64000 in the completion)",
        ),
        ("route-setting", "400 input length and `max_tokens` exceed context limit: 90000 + 128000 > 200000"),
        (
            "route-setting",
            "400 'max_tokens' is too large: 32000. The maximum context length is 32768 and it has 900 input tokens",
        ),
        (
            "context-overflow",
            "400 maximum context length is 65536 tokens (60000 in the messages, 8000 in the completion)",
        ),
        ("context-overflow", "400 Image and text exceed max message tokens"),
        ("context-overflow", "Input prompt (9000 tokens) is too long"),
        ("route-setting", "400 The maximum tokens you requested is over the model's limit"),
        ("route-setting", "400 tiny:1b does not support tools"),
        ("route-setting", "400 当前模型不支持工具调用"),
        ("route-setting", "400 Store must be set to false"),
        ("route-setting", "400 System messages are not allowed"),
        ("route-setting", "<400> role: tool must be one of user,assistant"),
        ("route-setting", "400 invalid params, invalid chat setting"),
        ("model-unknown", '400 {"reason":"INVALID_MODEL_ID"}'),
        ("content-refused", "400 内容违规，多次触发将导致账号封禁"),
        ("gateway-refuses", "400 Instructions are required"),
        ("tool-schema", "400 Invalid decoding guidance syntax"),
        ("empty-message", "400 The text field in the ContentBlock object at messages.2.content.0 is blank"),
        ("call-order", "400 due to tool use concurrency issues"),
        ("manifest-invalid", r"ENOENT: no such file or directory, lstat 'D:\h\profiles\web\package.json'"),
        ("preset-broken", 'row "x" names a plugin that cannot be resolved: y'),
    ],
)
def test_the_history_is_blamed_only_for_its_own_errors(kind, text):
    assert read_pasted(text).rules[0].id == kind


def test_every_row_names_a_kind_and_every_kind_of_error_has_a_text():
    rows = (*wordings._OF_DSH_ITSELF, *wordings._OF_THE_REQUEST, *wordings._THAT_PASS, *wordings._OF_A_SETTING)
    rows += wordings._LOOK_ALIKES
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
