"""`diagnose --apply`: a suggested setting joins the user's own row, where DSH reads it."""

import pytest

from dsh_triage.demo.downgrade import downgrade
from dsh_triage.store.layers import Profile
from tests.detours.support import grep, say, session
from tests.detours.test_requests import fail, large, retries
from tests.detours.test_store_report import on
from tests.harness.logs import snapshot, write_log
from tests.harness.runtime import composed_rows

ENDLESS = say("The value stays as it was. " * 6000)
OUTAGE = [retries(5), fail("SERVER")]
BLOAT = [large("a", 40_000), large("b", 40_000), *[say()] * 5]
OWN = "# mine\n- id: llm-deepseek\n  config:\n    baseURL: http://127.0.0.1:9\n    apiKeyEnv: MY_KEY\n"
OWN_CONFIG = {"baseURL": "http://127.0.0.1:9", "apiKeyEnv": "MY_KEY"}
RELAY = """\
- id: llm-pi-ai
  config:
    providers:
      relay:
        api: openai-completions
        baseURL: http://127.0.0.1:9
        models:
          - id: small
          - id: big
"""
RELAY_CONFIG = {
    "api": "openai-completions",
    "baseURL": "http://127.0.0.1:9",
    "models": [{"id": "small"}, {"id": "big"}],
}
REPLACED = """\
- id: llm-deepseek
  disabled: true
- insert:
    - id: mine
      name: '@deepseek-ai/dsh-llm-deepseek-api-key'
      config: {apiKeyEnv: MY_KEY}
"""
SOONER = {"retryPolicy": {"mode": "normal", "maxRetries": 2}}
OFFICIAL, CAP, GIVE_UP = "deepseek-official", "output-loop-cut", "provider-retry-give-up"

CASES = {
    "a fresh file": ("[]\n", OFFICIAL, [ENDLESS], CAP, "llm-deepseek", {"maxTokens": 32768}),
    "the user's row": (OWN, OFFICIAL, [ENDLESS], CAP, "llm-deepseek", {**OWN_CONFIG, "maxTokens": 32768}),
    "a row of their own": (REPLACED, OFFICIAL, [ENDLESS], CAP, "mine", {"apiKeyEnv": "MY_KEY", "maxTokens": 32768}),
    "a relay's model": (
        *(OWN + RELAY, "relay", [ENDLESS], CAP, "llm-pi-ai"),
        {"providers": {"relay": {**RELAY_CONFIG, "models": [{"id": "small"}, {"id": "big", "maxTokens": 32768}]}}},
    ),
    "a known provider's model": (
        *("- {id: llm-pi-ai, config: {providers: {openai: {}}}}\n", "openai", [ENDLESS], CAP, "llm-pi-ai"),
        {"providers": {"openai": {"modelOverrides": {"big": {"maxTokens": 32768}}}}},
    ),
    "retries": (OWN, OFFICIAL, OUTAGE, GIVE_UP, "llm-deepseek", {**OWN_CONFIG, **SOONER}),
    "retries of the account": ("[]\n", "deepseek-account", OUTAGE, GIVE_UP, "llm-deepseek-account", SOONER),
    "retries of a relay": (
        *(RELAY, "relay", OUTAGE, GIVE_UP, "llm-pi-ai"),
        {"providers": {"relay": {**RELAY_CONFIG, **SOONER}}},
    ),
    "long results": (OWN, OFFICIAL, BLOAT, "context-bloat-spill", "spill-policy", {"maxInlineTokens": 7500}),
}


@pytest.fixture
def home(root):
    return root.parent


@pytest.fixture
def diagnose(home, cli):
    return lambda *words: cli("diagnose", "--home", home, *words)


def prepare(home, patch, provider, steps, profile="web"):
    file = home / "profiles" / profile / "cordis.patch.yml"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(patch.encode())
    on(provider, "wasteful", *steps).write(home / "sessions")
    return file


@pytest.mark.parametrize("case", CASES)
def test_it_is_shown_then_merged_then_undone(case, home, diagnose, cli):
    patch, provider, steps, name, row, config = CASES[case]
    file = prepare(home, patch, provider, steps)
    before = snapshot(home)
    assert "\n    +" in diagnose("--preview", name).out
    assert snapshot(home) == before
    made = diagnose("--apply", name, "--json")
    assert (made.status, Profile(home, "web").row(row).config) == (0, config)
    assert "already" in diagnose("--apply", name).out
    assert cli("undo", "--home", home, made.json["backup"], "--apply").status == 0
    assert file.read_bytes() == patch.encode()


@pytest.mark.dsh
@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_dsh_composes_it_into_a_live_row_and_changes_no_other(case, home, diagnose):
    patch, provider, steps, name, row, config = CASES[case]
    prepare(home, patch, provider, steps)
    before = composed_rows(home)
    assert diagnose("--apply", name).status == 0
    after = composed_rows(home)
    assert after == {**before, row: {**before[row], "config": config}}
    assert not after[row].get("disabled")


def test_every_id_that_is_shown_is_taken(home, diagnose):
    prepare(home, RELAY, "relay", [ENDLESS])
    (own,), (merged,) = (diagnose(word, "--json").json["suggestions"] for word in ("wasteful", "--all"))
    assert (own["paste"], f"--preview {merged['id']}" in own["action"]) == ("", True)
    assert {diagnose("--preview", name, "--json").json["row"] for name in (own["id"], merged["id"])} == {"llm-pi-ai"}
    assert diagnose("--preview", CAP, "--apply", "--json").json["applied"]


def test_the_profile_is_one_that_has_the_route(home, diagnose):
    prepare(home, "[]\n", "relay", [ENDLESS])
    (home / "profiles" / "headless").mkdir()
    (home / "profiles" / "headless" / "cordis.patch.yml").write_text(RELAY)
    assert diagnose("--preview", CAP, "--json").json["profile"] == "headless"
    assert diagnose("--preview", CAP, "--profile", "web").status == 2


@pytest.mark.parametrize(
    ("patch", "provider", "words", "named"),
    [
        (OWN, "gone", [CAP], "not in use"),
        ("- {id: llm-deepseek, disabled: true}\n", OFFICIAL, [CAP], "not in use"),
        ("- id: [\n", OFFICIAL, [CAP], "YAML"),
        (OWN, OFFICIAL, ["retry-storm-repeat"], "not a setting"),
        (OWN, OFFICIAL, ["typo"], CAP),
        (OWN, OFFICIAL, [], "SUGGESTION_ID"),
        (OWN, OFFICIAL, [CAP, "--profile", "typo"], "web"),
    ],
)
def test_what_cannot_be_applied_is_refused(home, diagnose, patch, provider, words, named):
    prepare(home, patch, provider, [ENDLESS, *[grep()] * 4])
    before = snapshot(home)
    result = diagnose("--apply", *words)
    assert (result.status, named in result.err, snapshot(home)) == (2, True, before)


def test_a_key_that_an_older_dsh_lacks_is_not_set(home, root, diagnose):
    (home / "profiles" / "web").mkdir(parents=True)
    write_log(root, downgrade(session(*BLOAT).rows, 3))
    assert "older DSH" in diagnose("--apply", "context-bloat-spill").err
