"""A user who has stayed on an earlier release, with the real ones."""

import json
import shutil

import pytest

from dsh_triage.demo.builder import LogBuilder
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.demo.files import write_log
from dsh_triage.dsh.program import Dsh
from dsh_triage.dsh.release import stated_release
from tests.dsh.programs import chat, current, older
from tests.dsh.test_asking import by_name, codes
from tests.harness.logs import read_rows, snapshot
from tests.repair.home.homes import small_home


@pytest.fixture
def run(cli, root):
    return lambda command, *words: cli(command, "--home", root.parent, *words)


def old_sub_agent(root, folder, name="child", *, damaged=False, compressed=True):
    """As 0.1.1 writes it. DSH 0.2 refuses the version of its descriptor."""
    log = LogBuilder("parent", str(folder)).sub_agent(name, "Review")
    with log.turn("Review the cart."):
        log.say("It is fine.")
    rows = downgrade(log.rows, 0)
    rows[1]["data"]["version"] = 2
    return write_log(root, [*rows[:4], *rows[3 if damaged else 4 :]], compressed=compressed)


@pytest.mark.dsh
@pytest.mark.slow
@pytest.mark.parametrize("compressed", [True, False])
def test_what_only_a_later_release_refuses_is_no_problem_today(run, root, tmp_path, compressed):
    old_sub_agent(root, tmp_path, compressed=compressed)
    dsh, before = older("0.1.1rc1"), snapshot(root.parent)
    checked = run("check", "--dsh-bin", dsh)
    assert (checked.status, checked.out.count("1 session will need a repair after you upgrade")) == (0, 1)
    assert ("0.1.1-rc.1" in checked.out, "warning" in checked.out) == (True, False)
    assert run("repair", "--all", "--apply", "--dsh-bin", dsh).status == 0
    assert snapshot(root.parent) == before
    assert run("repair", "--all", "--apply", "--dsh-bin", current()).status == 0
    assert snapshot(root.parent) != before


@pytest.mark.dsh
@pytest.mark.slow
def test_real_damage_is_repaired_as_that_release_needs_it(run, root, tmp_path):
    whole = read_rows(old_sub_agent(root, tmp_path))
    path = old_sub_agent(root, tmp_path, damaged=True)
    assert run("repair", "--all", "--apply", "--dsh-bin", older("0.1.1rc1")).status == 0
    assert read_rows(path) == whole


def test_with_no_dsh_and_no_current_log_an_upgrade_is_not_assumed(run, root, tmp_path):
    whole = read_rows(old_sub_agent(root, tmp_path, "damaged"))
    damaged, healthy = old_sub_agent(root, tmp_path, "damaged", damaged=True), old_sub_agent(root, tmp_path)
    before = healthy.read_bytes()
    assert "nothing shows that you have upgraded" in run("repair", "--all", "--apply").out
    assert (read_rows(damaged), healthy.read_bytes()) == (whole, before)
    chat("recent", tmp_path).write(root)
    assert run("repair", "--all", "--apply").status == 0
    assert read_rows(healthy)[1]["data"]["version"] == 3


@pytest.mark.dsh
@pytest.mark.slow
@pytest.mark.parametrize("release", ["0.1.1rc1", "0.1.5rc1"])
def test_a_log_of_a_later_format_is_explained_as_that(run, root, tmp_path, release):
    chat("one", tmp_path).write(root)
    before = snapshot(root.parent)
    entry = by_name(run("check", "--json", "--dsh-bin", older(release)))["one"]
    assert (entry["verdict"], codes(entry)) == ("refused", ["newer-than-your-dsh"])
    assert run("repair", "--all", "--apply", "--allow-loss", "--dsh-bin", older(release)).status == 1
    assert snapshot(root.parent) == before


def old_home(tmp_path, version, **header):
    home = small_home(tmp_path)
    for name in ("one", "two"):
        first, *events = downgrade(home.rows(name), version)
        shutil.rmtree(home.folder(name))
        write_log(home.root, [first | header, *events])
    return home


@pytest.mark.dsh
@pytest.mark.slow
def test_only_what_that_release_knows_is_appended(cli, tmp_path):
    home = old_home(tmp_path, 0)
    home.rewrite("one", json.loads(json.dumps(home.rows("one")).replace("deepseek-official", "gone")))
    before = snapshot(home.path)
    for flags in (["--no-dsh"], ["--dsh-bin", older("0.1.1rc1")]):
        assert cli("repair", "one", "--home", home.path, "--apply", "--allow-loss", *flags).status == 1
        assert snapshot(home.path) == before
    assert cli("repair", "one", "--home", home.path, "--apply", "--allow-loss", "--dsh-bin", current()).status == 0
    assert home.rows("one")[-1]["type"] == "model/selection"


@pytest.mark.dsh
def test_a_preset_in_a_folder_is_there_until_the_upgrade(cli, tmp_path):
    home = old_home(tmp_path, 3, agentPreset="mine")
    home.write(".agent-presets/mine/agent.cordis.yml", "[]")
    flags = [["--no-dsh"], ["--dsh-bin", older("0.1.5rc1")], ["--dsh-bin", current()]]
    assert [cli("check", "--home", home.path, *each).status for each in flags] == [0, 0, 1]


@pytest.mark.parametrize(
    ("program", "package"),
    [
        ("lib/node_modules/@deepseek-ai/dsh/lib/bin.js", "lib/node_modules/@deepseek-ai/dsh/package.json"),
        ("npm/dsh.cmd", "npm/node_modules/@deepseek-ai/dsh/package.json"),
        ("bin/dsh", "lib/python3.12/site-packages/deepseek_harness_runtime_bin-0.1.5rc2.dist-info/METADATA"),
        ("Scripts/dsh.exe", "Lib/site-packages/deepseek_harness_runtime_bin-0.1.5rc2.dist-info/METADATA"),
    ],
)
def test_a_package_states_its_release(tmp_path, program, package):
    for path in (tmp_path / program, tmp_path / package):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"name": "@deepseek-ai/dsh", "version": "0.1.5-rc.2"}))
    assert stated_release(Dsh((str(tmp_path / program),))) == "0.1.5-rc.2"
