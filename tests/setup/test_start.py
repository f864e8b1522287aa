"""What keeps DSH from starting, as its files show it."""

import json
import os
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest

from dsh_triage.system.locks import hold_locks
from tests.harness.installs import CORE, add_bundle, bundles_of, manifest_text, write
from tests.harness.systems import needs_posix
from tests.setup.homes import KEYS, MANIFEST, PATCH, SECRET, SETUP_EXAMPLES, other_profile, start_log

REPAIR = ("repair", "one", "--apply", "--allow-loss")
MODULES_FAILED = (
    "Failed plugins (1):\n  modules (required)\n    Package: @deepseek-ai/dsh-client-modules\n    Error: {}"
)


def contents(home):
    files = (path for path in home.path.rglob("*") if path.is_file() and not path.is_relative_to(home.path / "triage"))
    return {path: (path.read_bytes(), path.stat().st_mode) for path in files if path.name != "session.lock"}


@pytest.mark.parametrize("code", SETUP_EXAMPLES)
def test_looking_writes_nothing_no_secret_is_told_and_one_undo_restores_all(home, run, codes, code, user_home):
    SETUP_EXAMPLES[code](home)
    before, said = contents(home), ""
    for command in (["check"], ["check", "--json"], ["repair", "one"], ["repair", "--all", "--json"]):
        result = run(*command)
        assert (result.status == 1 and code in result.out) or command[0] == "repair"
        said += result.out + result.err
    assert contents(home) == before and not (home.path / "triage").exists()
    result = run(*REPAIR)
    assert result.status == 0 and codes() == []
    kept = b"".join(
        path.read_bytes() for path in (*user_home.rglob("*"), *home.path.rglob("manifest.json")) if path.is_file()
    )
    assert SECRET not in said + result.out + kept.decode(errors="replace")
    assert run("undo", "one", "--apply").status == 0
    assert contents(home) == before


def test_the_start_comes_first_with_file_and_line_also_without_sessions(home, run, cli):
    assert "keeps it from starting" in run("check").out.splitlines()[1]
    shutil.rmtree(home.root)
    patch = write(home.path / PATCH, "# mine\n[]\n- id: x\n")
    for result in (run("check"), cli("check", home.path)):
        assert result.status == 1 and "DSH does not start" in result.out and f"{patch}, line 3" in result.out
    assert run("check", "--json").json["dshStarts"] is False
    assert run("repair", "--all", "--apply").status == 0
    assert patch.read_text() == "# mine\n- id: x\n" and run("check").status == 0
    assert run("undo", "--all", "--apply").status == 0 and run("check").status == 1


def test_a_problem_that_another_hid_is_repaired_in_the_same_change(home, run):
    add_bundle(home.path, "sound")
    SETUP_EXAMPLES["plugin-stops-start"](home)
    manifest = write(home.path / MANIFEST, "\ufeff" + manifest_text([CORE[1], "sound", "old"]).replace("\n", "\r\n"))
    before = manifest.read_bytes()
    assert run("repair", "one", "--apply").status == 1 and manifest.read_bytes() == before
    result = run(*REPAIR)
    assert result.status == 0 and "to get it back" in result.out
    assert manifest.read_bytes() == manifest_text([*CORE, "sound"]).replace("\n", "\r\n").encode()
    assert (manifest.parent / "node_modules/old/index.js").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.replace('"sound"', '"sound", // mine'),
        lambda text: text.replace('app",', 'app"'),
        lambda text: text[:-8],
        lambda text: b"\0" * len(text),
        lambda text: manifest_text(["sound"]),
    ],
)
def test_a_damaged_manifest_keeps_its_plugins(home, run, codes, damage):
    add_bundle(home.path, "sound")
    write(home.path / MANIFEST, damage(manifest_text([*CORE, "sound"])))
    assert codes() == ["manifest-invalid"]
    assert run(*REPAIR).status == 0 and bundles_of(home.path) == [*CORE, "sound"]


@pytest.mark.parametrize(
    ("text", "corrected", "loses"),
    [
        ("version: 1\nrefs:\n  A: x\nrefs:\n", "version: 1\nrefs:\n  A: x\n# refs:\n", False),
        (
            "version: 1\nrefs:\n  A: x\nrecords: {}\nrefs:\n    B: y",
            "version: 1\nrefs:\n  A: x\n  B: y\nrecords: {}\n",
            False,
        ),
        ("version: 1\nrefs:\n  A: x\nrefs: {B: y, C: z}\n", "version: 1\nrefs:\n  A: x\n  B: y\n  C: z\n", False),
        ("# mine\r\nrefs:\r\n  A: x\r\n", "# mine\r\nversion: 1\r\nrefs:\r\n  A: x\r\n", False),
        ("version: 1\nrefs:\n  A: 0123\n  B:\n  C: z\n", 'version: 1\nrefs:\n  A: "0123"\n#   B:\n  C: z\n', False),
        ("version: 1\nrefs:\n  A: *x\n", 'version: 1\nrefs:\n  A: "*x"\n', False),
        ("version: 1\nrefs:\n\tA: x\n", "version: 1\nrefs:\n  A: x\n", False),
        ("A: 123\n", 'A: "123"\n', False),
        ("version: 1\nrefs:\n  A: x\n  A: y\n", "version: 1\nrefs:\n#   A: x\n  A: y\n", True),
        ("version: 1\nrefs:\n  a-b: x\n", "version: 1\nrefs:\n#   a-b: x\n", True),
        ("version: 1\nrecords:\n  a/b:\n    key: x\n", "version: 1\nrecords:\n#   a/b:\n#     key: x\n", True),
    ],
)
def test_the_file_of_keys_is_corrected_and_a_key_goes_only_with_leave(home, run, text, corrected, loses):
    keys = write(home.path / KEYS, text, 0o600)
    assert run("repair", "one", "--apply").status == loses
    assert run(*REPAIR).status == 0 and keys.read_bytes() == corrected.encode()


@pytest.mark.parametrize("refs", [f"[{SECRET}", f"{{A: x}}\nrefs: {{B: {SECRET}}}"])
def test_what_cannot_be_repaired_says_what_to_do_and_quotes_nothing(home, run, refs):
    write(home.path / KEYS, f"version: 1\nrefs: {refs}\n", 0o600)
    result = run(*REPAIR)
    assert result.status == 1 and "enter your keys in DSH again" in result.out and SECRET not in result.out


def test_entries_after_a_stray_zero_are_not_read_as_utf_16(home, run):
    before = b"- id: x\0\n- id: yz\n- id: z\n- id: ab\n"
    patch = write(home.path / PATCH, before)
    assert run(*REPAIR).status == 1 and patch.read_bytes() == before


def test_a_value_of_several_lines_is_commented_out_whole(home, run):
    env = write(home.path / ".env", 'A="x\r\nPATH=y"\r\nexport dsh_key="one\r\ntwo"\r\nHTTPS_PROXY=z\r\n')
    assert run(*REPAIR).status == 0
    assert env.read_bytes() == b'A="x\r\nPATH=y"\r\n# export dsh_key="one\r\n# two"\r\nHTTPS_PROXY=z\r\n'


def look_alikes(home):
    add_bundle(home.path, "unreadable", patch="- [\n")
    add_bundle(home.path, "vault", "ctx.provide('credentials')", "- {id: credentials, disabled: true}\n")
    write(home.path / MANIFEST, manifest_text([*CORE[::-1], "gone", "unreadable", "vault"]))
    write(home.path / PATCH, "- insert: [{id: a, name: gone}]\n" * 2)
    write(home.path / "settings.yaml", "a: [")
    write(home.path / ".env", "\ufeffDSH_A=1\n# DSH_B=1\n")
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        write(home.path / f"{KEYS}.lock", f"{ended.pid}\n")


@pytest.mark.parametrize("keys", ["", "A: x\n", "\ufeffversion: 1\r\nmine: 2\r\nrefs:\r\n", "version: 2\nrefs: []\n"])
def test_what_does_not_stop_dsh_is_left_alone(home, run, keys):
    look_alikes(home)
    write(home.path / KEYS, keys, 0o600)
    assert run("check").status == run(*REPAIR).status == 0 and not (home.path / "triage").exists()


def test_a_broken_profile_that_is_not_in_use_stops_no_session(home, run, codes):
    other_profile(home)
    assert [each["code"] for each in run("check", "--json").json["problems"]] == ["other-profile"]
    assert codes() == [] and run(*REPAIR).status == 0 and not (home.path / "triage").exists()


def test_a_loss_in_a_profile_that_is_not_in_use_does_not_hold_back_the_start(home, run):
    other_profile(home)
    unused, used = write(home.path / "profiles/headless/cordis.patch.yml", "- [\n"), write(home.path / PATCH, "")
    run("repair", "--all", "--apply")
    assert (used.read_text(), unused.read_text()) == ("[]\n", "- [\n")
    assert "--allow-loss" in run("repair", "--all", "--apply").out
    assert run("repair", "--all", "--apply", "--allow-loss").status == 0 and unused.read_text() == "# - [\n[]\n"


def test_a_plugin_whose_page_is_not_exported_is_named(home, run):
    package = add_bundle(home.path, "half") / "package.json"
    manifest = json.loads(package.read_bytes())
    write(package, json.dumps({**manifest, "dsh": {**manifest["dsh"], "client": {"platform": "web"}}}))
    assert "The package half" in run("check").out
    assert run(*REPAIR).status == 0 and bundles_of(home.path) == CORE


def test_the_log_of_the_last_start_names_the_plugin_until_dsh_starts_again(home, run, codes):
    write(home.path / ".env", f"A={SECRET}")
    add_bundle(home.path, "dsh-one")
    add_bundle(home.path, "dsh-one-more")
    start_log(home, MODULES_FAILED.format(f"dsh-one-more has no page for {SECRET}"))
    said = run("check").out
    assert "because of the plugin dsh-one-more" in said and SECRET not in said
    later = time.time() + 60
    os.utime(write(home.path / "profiles/web/cordis.yml", "[]"), (later, later))
    assert codes() == []


@pytest.mark.parametrize(
    ("name", "text"), [(PATCH, "- id: x\n  config:\n    password: 9{} # mine\n"), (".env", "A=9{} # mine\n")]
)
def test_a_secret_that_the_log_of_the_last_start_quotes_is_not_shown(home, run, name, text):
    write(home.path / name, text.format(SECRET))
    add_bundle(home.path, "dsh-one")
    start_log(home, MODULES_FAILED.format(f"dsh-one refuses 9{SECRET}"))
    said = run("check", "--json").out
    assert "dsh-one refuses" in said and SECRET not in said


def test_a_start_that_failed_for_no_known_cause_leads_to_the_rehearsal(home, run, codes):
    add_bundle(home.path, "sound")
    old = start_log(home, MODULES_FAILED.format("strange"), datetime(2020, 1, 1, tzinfo=UTC))
    assert codes() == []
    old.unlink()
    start_log(home, MODULES_FAILED.format("strange"))
    assert codes() == ["plugin-stops-start"] and "--rehearse" in run("check").out
    assert run(*REPAIR).status == 1 and bundles_of(home.path) == [*CORE, "sound"]


@needs_posix("a lock there has no owner")
def test_a_held_session_says_by_which_process(home, run):
    with hold_locks([home.folder("one")]):
        result = run("check", "one")
    assert result.status == 0 and f"process {os.getpid()} (" in result.out


@needs_posix("modes")
def test_keys_that_others_may_read_become_private(home, run, codes):
    keys = write(home.path / KEYS, f"version: 1\nrefs:\n  A: {SECRET}\n", 0o640)
    assert codes() == ["credentials-mode"]
    assert run("repair", "one", "--apply").status == 0 and keys.stat().st_mode & 0o777 == 0o600
    assert run("undo", "one", "--apply").status == 0 and keys.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name", ["BROWSER", "https_proxy"])
def test_the_env_of_the_current_folder_is_named_and_left_alone(home, run, monkeypatch, name):
    text = f"PORT=3000\r\n{name}={SECRET}\r\n"
    env = write(home.project / ".env", text)
    assert run("check", "--json").json["problems"] == []
    monkeypatch.chdir(home.project)
    found, told = run("check", "--json"), run("check")
    [problem] = found.json["problems"]
    assert (found.status, problem["code"], problem["line"]) == (0, "folder-env", 2)
    assert name in told.out and SECRET not in found.out + told.out
    assert run("repair", "--all", "--apply", "--allow-loss").status == 0
    assert env.read_bytes() == text.encode()


def test_the_home_may_set_a_proxy_also_when_it_is_the_current_folder(home, run, monkeypatch):
    write(home.path / ".env", "HTTPS_PROXY=z\n")
    monkeypatch.chdir(home.path)
    assert run("check", "--json").json["problems"] == []
