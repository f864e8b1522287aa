import json
import random
import string

import pytest

from dsh_triage.api_keys import mask_keys, masked_json, masks_in
from dsh_triage.text import safe_line, safe_text

HEX, ALNUM = "0123456789abcdef", string.ascii_letters + string.digits


def drawn(alphabet, length, seed=0):
    return "".join(random.Random(seed).choices(alphabet, k=length))


KEY = "sk-" + drawn(HEX, 32)
SHAPES = [
    ("sk-", HEX, 32),
    ("sk-", string.ascii_lowercase, 48),
    ("sk-ant-api03-", ALNUM + "_-", 95),
    ("sk-proj-", ALNUM + "_-", 156),
    ("sk-or-v1-", HEX, 64),
    ("AIza", ALNUM, 35),
    ("ghp_", ALNUM, 36),
    ("LTAI", ALNUM, 20),
    ("AKIA", string.ascii_uppercase + "234567", 16),
    ("hf_", string.ascii_letters, 34),
    (drawn(HEX, 32) + ".", ALNUM, 16),
]


@pytest.mark.parametrize(("prefix", "alphabet", "length"), SHAPES)
def test_every_key_of_a_known_shape_is_masked(prefix, alphabet, length):
    keys = [prefix + drawn(alphabet, length, seed) for seed in range(500)]
    assert [key for key in keys if key[:-4] in mask_keys(f"use {key}.")] == []


@pytest.mark.parametrize(
    "around", ["{}", "我的是{}。", '"a\\n{}\\n"', "\x1b[32m{}\x1b[0m", "KEY={} b", "https://x.test/v1/{}?a", "({}...)"]
)
def test_only_the_key_changes(around):
    masked = mask_keys(around.format(KEY))
    assert masked == around.format(f"MASKED-KEY-{KEY[-4:]}") == mask_keys(masked)


@pytest.mark.parametrize(
    "around",
    ["ARK_API_KEY={}", '{{\\"apiKey\\": \\"{}\\"}}', "Authorization: Bearer {}", "密钥：{}", "client_secret: '{}'"],
)
@pytest.mark.parametrize("value", [drawn(ALNUM, 32), "3f2b8c1e-9d4a-4f6b-8a7c-5e1d2c3b4a59"])
def test_a_value_that_is_named_as_a_key_is_masked(around, value):
    assert mask_keys(around.format(value)) == around.format(f"MASKED-KEY-{value[-4:]}")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", "\n12: "])
def test_a_private_key_is_masked(newline):
    lines = [drawn(ALNUM + "+/", length, length) for length in (64, 65, 22)]
    masked = mask_keys(newline.join(["-----BEGIN RSA PRIVATE KEY-----", *lines, "-----END RSA PRIVATE KEY-----"]))
    assert not any(line in masked for line in lines) and masked.endswith("-----END RSA PRIVATE KEY-----")


@pytest.mark.parametrize("before", ["\\u662f", "Bearer%20"])
def test_a_key_is_found_right_after_an_escape(before):
    assert mask_keys(before + KEY) == f"{before}MASKED-KEY-{KEY[-4:]}"


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_is_masked_as_it_reads_and_stays_json(ensure_ascii):
    value = drawn(ALNUM, 48)
    private = f"-----BEGIN PRIVATE KEY-----\n{value}\n-----END PRIVATE KEY-----"
    texts = [f"我的是{KEY}", f"密钥：{value}", private, f"token:\n{value}", 'a "b" \\']
    document = json.dumps({"texts": texts, "apiKey": value, "token": 1234567890123456}, ensure_ascii=ensure_ascii)
    masked = masked_json(document)
    assert masked.isascii() == ensure_ascii
    assert json.loads(masked) == {
        "texts": list(map(mask_keys, texts)),
        "apiKey": f"MASKED-KEY-{value[-4:]}",
        "token": 1234567890123456,
    }


def test_a_password_in_an_address_is_masked_whole():
    assert mask_keys("postgres://shop:hunter22@db/shop") == "postgres://shop:MASKED-KEY@db/shop"


@pytest.mark.parametrize(
    "text",
    [
        "session-3f2b8c1e-9d4a-4f6b-8a7c-5e1d2c3b4a59",
        f"commit {drawn(HEX, 40)}",
        f"/tmp/task-{drawn(HEX, 32)}",
        "sk-learn-classification-examples-2024",
        "apiKeyEnv: DEEPSEEK_API_KEY",
        "api_key = settings.authentication.oauth2Credentials",
        "DEEPSEEK_API_KEY=sk-" + "x" * 32,
        "npm_config_registry_authentication",
        "http://localhost:3080/a@b postgres://u:${PASSWORD}@db",
    ],
)
def test_what_only_looks_like_a_key_stays(text):
    assert mask_keys(text) == text


def test_different_keys_are_counted_once_each():
    assert len(masks_in(mask_keys(f"{KEY} {KEY} ghp_{drawn(ALNUM, 36)}"))) == 2


def test_text_that_is_safe_to_show_has_no_key_even_where_it_is_cut():
    assert not any(KEY[:12] in shown for shown in (safe_text(KEY), safe_line(KEY), safe_line(KEY, 16)))
