import json

import pytest

from dsh_triage.errors import TriageError
from dsh_triage.store.layers import Profile, profiles_of
from dsh_triage.store.yaml_text import Code
from tests.harness.installs import add_bundle, write

ROUTES = """\ufeff# mine
- id: llm-pi-ai
  config:
    providers:
      relay:  # the cheap one
        baseURL: https://relay.example/v1?x=1
        apiKeyEnv: !!js process.env.A?.b
# the end
""".replace("\n", "\r\n")
SETTING = ("providers", "relay", "compat", "supportsDeveloperRole")


def test_a_setting_goes_into_the_users_own_row_and_every_other_byte_stays(tmp_path):
    gbk_comment = "# 中文\r\n".encode("gbk")
    write(tmp_path / "cordis.patch.yml", ROUTES.encode() + gbk_comment)
    profile = Profile(tmp_path, "web")
    edit = profile.with_setting("llm-pi-ai", SETTING, False)
    added = '        compat: {"supportsDeveloperRole": false}\r\n# the end'
    assert edit.after == ROUTES.replace("# the end", added).encode() + gbk_comment
    assert profile.after(edit).routes["relay"] == {
        "baseURL": "https://relay.example/v1?x=1",
        "apiKeyEnv": "process.env.A?.b",
        "compat": {"supportsDeveloperRole": False},
    }


def test_an_override_repeats_the_config_of_a_bundle(tmp_path):
    add_bundle(tmp_path, "relay", patch=ROUTES)
    patch = write(tmp_path / "profiles/web/cordis.patch.yml", "# fresh\n[]\n")
    profile = Profile(tmp_path, "web")
    edit = profile.with_setting("llm-pi-ai", SETTING, False)
    relay = profile.after(edit).routes["relay"]
    assert edit.path == patch and edit.after.startswith(b"# fresh\n- id: llm-pi-ai\n")
    assert isinstance(relay["apiKeyEnv"], Code) and relay["compat"] == {"supportsDeveloperRole": False}


def test_a_second_setting_builds_on_the_first(tmp_path):
    profile = Profile(tmp_path, "web")
    first = profile.with_setting("spill-policy", ("a",), 1, {"shipped": "1e3"})
    second = profile.with_setting("spill-policy", ("b",), 2, before=first)
    assert second.before is None
    assert profile.after(second).row("spill-policy").config == {"shipped": "1e3", "a": 1, "b": 2}


def test_the_homes_patch_has_the_last_word(tmp_path):
    write(tmp_path / "profiles/web/cordis.patch.yml", "- {id: x, config: {a: 1, b: 1}, disabled: true}\n")
    own = write(tmp_path / "cordis.patch.yml", "\n- {id: x, config: {a: 2}}\n")
    row = Profile(tmp_path, "web").row("x")
    assert (row.config, row.disabled, row.file, row.line) == ({"a": 2}, True, own, 2)


def test_a_route_in_the_older_settings_file_is_edited_there(tmp_path):
    settings = write(tmp_path / "settings.yaml", "llm-pi-ai:\n  providers:\n    relay:\n      api: x\n")
    profile = Profile(tmp_path, "web")
    edit = profile.with_setting("llm-pi-ai", SETTING, False)
    assert edit.path == settings and profile.after(edit).routes["relay"].keys() == {"api", "compat"}


@pytest.mark.parametrize("config", ["!!js mine()", "*shared"])
def test_a_config_that_is_not_written_out_is_left_alone(tmp_path, config):
    write(tmp_path / "cordis.patch.yml", f"- {{id: a, config: &shared {{k: 1}}}}\n- id: x\n  config: {config}\n")
    with pytest.raises(TriageError, match="alias or code"):
        Profile(tmp_path, "web").with_setting("x", ("a",), 1)


def test_profiles_with_a_window_come_first(tmp_path):
    assert [profile.name for profile in profiles_of(tmp_path)] == ["web"]
    for name in ("acp", "desktop", "sdk"):
        write(tmp_path / "profiles" / name / "package.json", json.dumps({}))
    assert profiles_of(tmp_path)[0].name == "desktop"
