import gettext
import json
import os
import re
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml

from dsh_triage import language
from dsh_triage.plugin.install import install
from dsh_triage.plugin.partial import read_partial_reply
from dsh_triage.store.kept import partial_path
from tests.harness.logs import snapshot
from tests.harness.recorder import Recorder

STORED = Path(__file__).with_name("stored")
MINE = """\
# My settings 设置
- id: llm-deepseek   # keep this
  config:
    apiKeyEnv: !!js process.env.WHICH ?? 'KEY'

# the end
"""


class AnyTag(yaml.SafeLoader):
    pass


AnyTag.add_constructor("tag:yaml.org,2002:js", AnyTag.construct_scalar)


@pytest.fixture
def patch(tmp_path):
    (tmp_path / "profiles/sdk").mkdir(parents=True)
    return tmp_path / "profiles/sdk/cordis.patch.yml"


@pytest.fixture
def plugin(cli, tmp_path):
    return lambda *words: cli("plugin", *words, "--home", tmp_path)


def entries(patch):
    return yaml.load(patch.read_bytes(), AnyTag)


@pytest.mark.parametrize(
    "text",
    [
        "# A comment\n[]\n",
        MINE,
        "\ufeff" + MINE.replace("\n", "\r\n"),
        "---\n  - id: a\n    disabled: true\n...\n",
        '[{"id": "a", "disabled": true}]',
        "[\n  {id: a},  # why\n]\n",
        "- id: a\n  config:\n    prompt: |\n      text\n",
    ],
    ids=["empty", "commented", "from Windows", "indented", "JSON", "flow", "block text"],
)
def test_installing_twice_and_uninstalling_keeps_what_was_there(plugin, patch, tmp_path, text):
    patch.write_bytes(text.encode())
    theirs, before = entries(patch), snapshot(tmp_path)
    assert plugin("install").status == 0
    *kept, ours = entries(patch)
    assert kept == theirs and ours["insert"][0]["config"]["python"] == sys.executable
    assert (patch.parent / ours["insert"][0]["name"]).is_file()
    installed = snapshot(tmp_path)
    assert plugin("install", "--json").json["changed"] is False
    assert snapshot(tmp_path) == installed
    assert plugin("uninstall").status == 0
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff[]\r\n",
        "[] # none yet\n",
        "[\n  # - later\n]\n",
        '[\n\t{\n\t\t"id": "tool-fs"\n\t}\n]\n',
        "- id: tool-fs\t# why\n\t\n",
        "[&a {id: tool-fs}, *a]\n",
        "- &a {id: tool-fs}\n- *a\n",
        "[{id: x, config: {url: http://localhost/?a=1}},]\n",
        "# a\u2028b: \x1b[0m\n- id: tool-fs\n",
        "- id: tool-fs\r",
    ],
)
@pytest.mark.dsh
@pytest.mark.slow
def test_dsh_loads_the_plugin_from_a_file_in_any_style(plugin, patch, tmp_path, text):
    patch.write_bytes(text.encode())
    assert plugin("install").status == 0
    with Recorder(tmp_path, tmp_path / "work") as dsh:
        dsh.run("s", "Hello.")
    assert "session_doctor" in [tool["name"] for tool in dsh.model.requests[0]["tools"]]
    assert plugin("uninstall").status == 0
    assert patch.read_bytes().decode() == text


@pytest.mark.parametrize("text", ["", "\ufeff", "# Nothing yet", "---\n# Nothing yet\n...\n"])
def test_a_file_with_no_list_is_left_with_an_empty_one(plugin, patch, text):
    patch.write_bytes(text.encode())
    assert plugin("install").status == 0 and len(entries(patch)) == 1
    assert plugin("uninstall").status == 0 and entries(patch) == []
    assert patch.read_bytes().decode().replace("[]", "").split() == text.split()


@pytest.mark.parametrize(
    "text",
    ["[{id: a}, # mine\n OURS]", "[OURS, # mine\n {id: a}]", "[{id: a}, OURS, # mine\n]", "[OURS # mine\n, {id: a}]"],
)
def test_uninstalling_keeps_the_comments_around_a_row_in_flow_style(plugin, patch, text):
    patch.write_text(text.replace("OURS", "{insert: [{id: dsh-triage}]}"))
    assert plugin("uninstall").status == 0
    assert entries(patch) == [{"id": "a"}] and "# mine" in patch.read_text()


def test_edits_made_after_installing_survive(plugin, patch):
    patch.write_text("- id: a")
    plugin("install", "--auto-resume")
    edited = patch.read_text().replace("2000", "50  # soon").replace(sys.executable, "/old/python")
    patch.write_text(edited + "  - id: neighbour\n    name: other\n# mine\n- id: z\n")
    plugin("install")
    assert entries(patch)[1]["insert"][0]["config"] == {"python": sys.executable, "enabled": True, "restoreDelayMs": 50}
    plugin("install", "--no-auto-resume")
    assert "enabled: false" in patch.read_text() and "# soon" in patch.read_text()
    plugin("uninstall")
    assert patch.read_text() == "- id: a\n- insert:\n  - id: neighbour\n    name: other\n# mine\n- id: z\n"


@pytest.mark.parametrize("config", ["", "\n    config:", "\n    config: {}", "\n    config: {restoreDelayMs: 1}"])
def test_a_row_that_lost_its_keys_gets_them_back(plugin, patch, config):
    patch.write_text(f"- insert:\n  - id: dsh-triage{config}\n")
    plugin("install", "--auto-resume")
    (row,) = entries(patch)[0]["insert"]
    assert (row["name"], row["config"]["python"], row["config"]["enabled"]) == (
        "./dsh-triage/dsh-triage.mjs",
        sys.executable,
        True,
    )


@pytest.mark.parametrize("content", [b"- id: [", b"id: a\n", b"\xff\xfe[\x00]\x00"])
def test_a_patch_that_cannot_be_understood_is_left_alone(plugin, patch, tmp_path, content):
    patch.write_bytes(content)
    before = snapshot(tmp_path)
    result = plugin("install")
    assert result.status == 2 and str(patch) in result.err
    assert snapshot(tmp_path) == before


def test_choosing_the_profile(plugin, tmp_path):
    assert "Choose from" in plugin("install", "--profile", "../elsewhere").err
    assert plugin("uninstall", "--json").json["changed"] is False
    assert list(tmp_path.iterdir()) == []
    assert plugin("install", "--json").json["profile"] == "web"


def test_a_plugin_with_the_same_job_is_pointed_out(plugin, patch):
    patch.write_text("- insert: [{id: resume, name: dsh-resume}]\n")
    assert "also mentions dsh-resume" in plugin("install").out
    patch.write_text("# - insert: [{id: resume, name: dsh-resume}]\n[]\n")
    assert "also mentions" not in plugin("install").out


def test_the_single_script_of_release_0_1_0_is_upgraded(plugin, patch):
    patch.write_bytes((STORED / "single-script.patch.yml").read_bytes())
    patch.with_name("dsh-triage.mjs").touch()
    assert plugin("install", "--guard", "ask").status == 0
    ((row,),) = (entry["insert"] for entry in entries(patch))
    assert row["config"] == {"python": sys.executable, "enabled": True, "restoreDelayMs": 2000, "guard": "ask"}
    assert (patch.parent / row["name"]).is_file()
    assert sorted(path.name for path in patch.parent.iterdir()) == ["cordis.patch.yml", "dsh-triage"]


def test_an_option_goes_into_the_config_that_counts(plugin, patch):
    plugin("install", "--profile", "sdk")
    with patch.open("a") as stream:
        stream.write("- {id: dsh-triage, config: {enabled: true}}\n- {id: dsh-triage, disabled: false}\n- id: z\n")
    plugin("install", "--guard", "nudge")
    assert entries(patch)[1]["config"] == {"enabled": True, "guard": "nudge", "python": sys.executable}
    plugin("uninstall")
    assert entries(patch) == [{"id": "z"}]


def test_the_last_uninstall_leaves_nothing_but_a_reply_that_no_log_has(plugin, tmp_path):
    for profile in ("web", "sdk"):
        install(str(tmp_path), profile, auto_resume=True)
    reply = partial_path(tmp_path, "cut")
    reply.parent.mkdir(parents=True)
    reply.write_bytes((STORED / "partial-reply-1.jsonl").read_bytes() + b'{"index":1,"ty')
    assert read_partial_reply(tmp_path, "cut").text == "The moon pulls the sea, and"
    for name in ("resume-state.json", "resume-state.log", "triage/resume-attempts.json"):
        (tmp_path / name).touch()
    plugin("uninstall", "--profile", "web")
    assert (tmp_path / "resume-state.json").exists() and reply.exists()
    said = plugin("uninstall").out
    (saved,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert str(saved) in said and saved.read_text() == "Think.\n\nThe moon pulls the sea, and"
    shutil.rmtree(tmp_path / "triage")
    plugin("install")
    plugin("uninstall")
    assert list(tmp_path.iterdir()) == []


def test_path_gives_a_whole_package_that_knows_its_python(plugin):
    folder = Path(plugin("path").out.strip())
    manifest = json.loads((folder / "package.json").read_bytes())
    assert manifest["version"] == version("dsh-triage")
    for named in (*manifest["exports"].values(), manifest["dsh"]["bundle"]["patch"]):
        assert list(folder.glob(named)), named
    assert json.loads((folder / "installed.json").read_bytes())["python"] == sys.executable
    (folder / "host/outdated.mjs").touch()
    assert plugin("path", "--json").json == {"path": str(folder)}
    assert not (folder / "host/outdated.mjs").exists()


def test_an_overlay_keeps_a_chinese_path_in_any_code_page(plugin, monkeypatch):
    monkeypatch.setattr(sys, "executable", "C:\\Users\\张三\\python.exe")
    (entry,) = yaml.safe_load(plugin("patch").out.encode().decode("cp936", "replace"))
    assert entry["insert"][0]["config"]["python"] == sys.executable


def test_a_folder_of_the_same_name_is_left_alone(plugin, patch, tmp_path):
    patch.write_text("[]")
    (patch.parent / "dsh-triage").mkdir()
    (patch.parent / "dsh-triage/notes.md").touch()
    before = snapshot(tmp_path)
    assert "in the way" in plugin("install").err
    assert plugin("uninstall", "--json").json["changed"] is False
    assert snapshot(tmp_path) == before


def test_the_desktop_profile_is_the_default_where_it_was_started_last(plugin, tmp_path):
    for age, name in enumerate(("web", "desktop", "sdk"), 1):
        (folder := tmp_path / "profiles" / name).mkdir(parents=True)
        (folder / "package.json").write_text("{}")
        (folder / "cordis.yml").touch()
        os.utime(folder / "cordis.yml", (age, age))
    assert plugin("install", "--json").json["profile"] == "desktop"
    (tmp_path / "profiles/web/cordis.yml").touch()
    assert plugin("uninstall", "--json").json.items() >= {"profile": "desktop", "changed": True}.items()
    assert plugin("install", "--json").json["profile"] == "web"


def test_installing_says_which_options_are_in_force_and_whether_it_is_switched_off(plugin, patch):
    assert "Auto-resume is on" in plugin("install", "--profile", "sdk", "--auto-resume", "--guard", "ask").out
    assert plugin("install", "--json").json.items() >= {"autoResume": True, "guard": "ask"}.items()
    with patch.open("a") as stream:
        stream.write("- {id: dsh-triage, disabled: true}\n")
    result = plugin("install")
    assert result.status == 1 and "switched off" in result.out and "Installed" not in result.out


def test_a_folder_that_is_no_home_is_left_alone(cli, tmp_path):
    (tmp_path / "notes.md").touch()
    for home in (tmp_path / "typo", tmp_path):
        result = cli("plugin", "install", "--home", home)
        assert result.status == 2 and "is no DSH home" in result.err
    assert list(snapshot(tmp_path)) == [Path("notes.md")]


def test_each_word_of_the_page_is_in_each_locale_file(plugin, monkeypatch):
    class Shouting(gettext.NullTranslations):
        def gettext(self, message):
            return message.upper()

    catalogues = {"en": gettext.NullTranslations(), "zh_CN": Shouting()}
    monkeypatch.setattr(language, "_catalogue", catalogues.get)
    folder = Path(plugin("path").out.strip())
    english, other = (json.loads((folder / f"locale/{name}.json").read_bytes())["words"] for name in ("en", "zh"))
    assert other == {key: text.upper() for key, text in english.items()} != english
    scripts = "".join(path.read_text(encoding="utf-8") for path in folder.rglob("*js"))
    used = set(re.findall(r"\b(?:t|say|button|failure)\('([\w.-]+)'", scripts))
    assert len(used) > 30 and used <= english.keys()
