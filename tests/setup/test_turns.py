"""What in the setup fails every turn, and the repairs of it that lose no message."""

import os
import time

import pytest

from dsh_triage.store.layers import Profile
from tests.harness.installs import CORE, add_bundle, bundles_of, write
from tests.repair.request.flaws import of_type
from tests.repair.request.scenes import MODEL
from tests.setup.homes import PATCH, RELAY, SETUP_EXAMPLES, bad_tool, failed, on_the_relay, preset_text, with_preset

APPLY = ("repair", "one", "--apply")


@pytest.mark.parametrize(
    ("error", "setting"),
    [
        ('400: {"code":"1214","message":"角色信息不正确"}', {"compat": {"supportsDeveloperRole": False}}),
        ("400: Unknown parameter: 'store'", {"compat": {"supportsStore": False}}),
        ("400: max_completion_tokens: Extra inputs are not permitted", {"compat": {"maxTokensField": "max_tokens"}}),
        ("400: Unknown parameter: 'reasoning_effort'", {"compat": {"supportsReasoningEffort": False}}),
        (
            "400: Invalid max_tokens value, the valid range of max_tokens is [1, 2048]",
            {"models": [{"id": "small", "contextWindow": 8192, "maxTokens": 2048}]},
        ),
    ],
)
def test_a_refused_setting_is_changed_in_the_users_row_and_the_log_stays(home, run, codes, error, setting):
    on_the_relay(error)(home)
    rows, route = home.rows("one"), Profile(home.path, "web").routes["relay"]
    assert run(*APPLY).status == 0 and codes() == []
    assert Profile(home.path, "web").routes["relay"] == route | setting
    assert home.rows("one") == rows and (home.path / PATCH).read_text().startswith("# my relay\n")


def test_the_field_that_a_route_has_chosen_stays_for_its_other_models(home, run, codes):
    on_the_relay("400: max_completion_tokens: Extra inputs are not permitted")(home)
    write(home.path / PATCH, RELAY + "        compat: {maxTokensField: max_completion_tokens}\n")
    assert run(*APPLY).status == 0 and codes() == []
    route = Profile(home.path, "web").routes["relay"]
    fields = [each["compat"]["maxTokensField"] for each in (route, *route["models"])]
    assert fields == ["max_completion_tokens", "max_tokens"]


def test_a_setting_of_the_model_outranks_that_of_its_route(home, run):
    SETUP_EXAMPLES["developer-role"](home)
    write(home.path / PATCH, RELAY + "            compat: {supportsDeveloperRole: true}\n")
    assert run(*APPLY).status == 0
    assert (home.path / PATCH).read_text() == RELAY + "            compat: {supportsDeveloperRole: false}\n"


def test_an_effort_that_the_model_lacks_is_dropped(home, run):
    SETUP_EXAMPLES["effort-unsupported"](home)
    assert run(*APPLY).status == 0
    assert home.rows("one")[-1]["data"] == {"provider": "relay", "model": "small"}


def overflowing(home):
    on_the_relay("request (20000 tokens) exceeds the available context size (8192 tokens)", "CONTEXT_WINDOW_EXCEEDED")(
        home
    )
    rows = home.rows("one")
    of_type(rows, "user/message")[0]["data"]["content"][0]["text"] = "word " * 16_000
    home.rewrite("one", rows)
    return rows


def test_the_larger_model_that_the_session_had_is_preferred_to_hiding(home, run, codes):
    rows = overflowing(home)
    assert codes() == ["context-overflow"]
    assert run(*APPLY, "--allow-loss").status == 0
    *kept, added = home.rows("one")
    assert kept == rows and (added["type"], added["data"]["model"]) == ("model/selection", MODEL)


def test_a_repair_of_all_cuts_nothing_where_naming_the_session_would_lose_nothing(home, run):
    rows = overflowing(home)
    result = run("repair", "--all", "--apply", "--allow-loss")
    assert result.status == 1 and home.rows("one") == rows and "Name the session" in " ".join(result.out.split())


def test_an_earlier_model_that_was_no_larger_is_not_chosen(home, run):
    rows = overflowing(home)
    of_type(rows, "request/context")[0]["data"]["contextWindow"] = 8192
    home.rewrite("one", rows)
    assert run(*APPLY).status == 1 and home.rows("one") == rows


def test_only_the_unknown_variables_lose_their_braces_and_only_that_session_is_blocked(home, run):
    with_preset({"prefix": "{{model}} on {{date}}: {{ a.b }}"})(home)
    assert run("check", "two").status == 0
    assert run(*APPLY).status == 0
    assert (home.path / "cordis.patch.yml").read_text() == preset_text({"prefix": "{{model}} on {date}: { a.b }"})


def test_a_variable_that_a_plugin_brings_is_left_alone(home, codes):
    with_preset({"prefix": "Today is {{date}}."})(home)
    add_bundle(home.path, "dates", "ctx.systemPrompt.variable('date', today)")
    assert codes() == []


def test_the_preset_of_a_package_is_corrected_in_the_users_patch(home, run, codes):
    package = add_bundle(home.path, "presets") / "cordis.patch.yml"
    write(package, preset_text({"text": "You review."}))
    home.set_header("one", agentPreset="mine")
    assert run(*APPLY).status == 0 and codes() == []
    assert package.read_text() == preset_text({"text": "You review."})
    assert Profile(home.path, "web").row("preset-mine").config["plugins"][0]["config"] == {"prefix": "You review."}


def test_a_plan_says_that_it_replaces_the_condition_of_a_plugin(home, run):
    write(home.path / "profiles/web/notes.mjs", "section({ text: 'Use {{name}} here' })")
    write(
        home.path / PATCH, "- insert:\n    - id: notes\n      name: ./notes.mjs\n      disabled: !!js process.env.CI\n"
    )
    failed(home, 'unknown prompt variable "{{name}}" in section "notes"; registered variables: model', "UNKNOWN")
    plan = " ".join(run("repair", "one", "--allow-loss").out.split())
    assert "replaces your condition" in plan and "remove its" not in plan


def test_a_plugin_whose_text_a_turn_failed_on_is_switched_off(home, run):
    add_bundle(home.path, "sound")
    write(home.path / "profiles/web/notes.mjs", "section({ text: 'Use {{name}} here' })")
    patch = write(home.path / PATCH, "- insert:\n    - id: notes  # mine\n      name: ./notes.mjs\n")
    failed(home, 'unknown prompt variable "{{name}}" in section "notes"; registered variables: model', "UNKNOWN")
    assert run(*APPLY).status == 1
    assert run(*APPLY, "--allow-loss").status == 0
    assert patch.read_text() == "- insert:\n    - id: notes  # mine\n      name: ./notes.mjs\n      disabled: true\n"


def test_the_plugin_with_the_refused_tool_and_no_other_is_switched_off(home, run):
    bad_tool(home)
    assert "the plugin hub" in run("check", "one").out
    result = run(*APPLY, "--allow-loss")
    assert result.status == 0 and bundles_of(home.path) == [*CORE, "sound"]
    assert "You can go on" not in result.out and "DSH started" not in result.out


def test_a_plugin_that_only_names_the_refused_tool_stays(home, run):
    add_bundle(home.path, "guard", "export const watched = ['bash']")
    failed(home, "Invalid schema for function 'bash': schema must be a JSON Schema of 'type: \"object\"'")
    assert run(*APPLY, "--allow-loss").status == 1 and bundles_of(home.path) == [*CORE, "guard"]


def test_a_plugin_that_was_updated_since_is_not_blamed(home, run, codes):
    bad_tool(home)
    os.utime(home.path / "profiles/web/node_modules/hub", (time.time() + 60,) * 2)
    assert codes() == [] and "--rehearse" in run("check", "one").out


@pytest.mark.parametrize("error", ["Cannot read properties of undefined (reading 'kind')", "the moon is wrong"])
def test_a_failure_of_no_known_cause_is_no_all_clear_and_leads_to_the_rehearsal(home, run, error):
    failed(home, error, "UNKNOWN")
    said = run("check", "one").out
    assert "You can go on" not in said and "--rehearse" in said


@pytest.mark.parametrize(
    "harm",
    [
        with_preset({"prefix": "You review."}, {"id": "gone", "name": "dsh-gone"}),
        lambda home: add_bundle(home.path, "odd", patch="- {id: agent-loop, inject: [oddService]}\n"),
    ],
)
def test_what_only_dsh_can_judge_is_neither_a_problem_nor_an_all_clear(home, run, harm):
    harm(home)
    result = run("check", "one")
    assert result.status == 0 and "You can go on" not in result.out and "--rehearse" in result.out
