"""What every command's output has in common."""

import json
import shlex

import pytest
from rich.cells import cell_len

from dsh_triage.render.columns import folded
from tests.changes.test_groups import damage
from tests.repair.home.homes import small_home
from tests.repair.scenes import short


@pytest.fixture
def homes(tmp_path):
    built = []
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        built.append(home := small_home(tmp_path / name))
        home.add_session(f"only-in-{name}")
        damage(home, f"only-in-{name}")
    return [home.path for home in built]


def suggested(result, command):
    return [shlex.split(line.partition("dsh-triage ")[2]) for line in result.out.splitlines() if command in line]


def test_the_commands_suggested_for_each_of_two_homes_work(cli, homes):
    for words in suggested(cli("check", *homes), "dsh-triage repair"):
        assert cli(*words, "--apply").status == 0
    assert cli("check", *homes).status == 0


def test_a_repair_of_two_homes_says_how_to_undo_each(cli, homes):
    for words in suggested(cli("repair", *homes, "--apply"), "dsh-triage undo"):
        assert cli(*words).status == 0
    assert [cli("check", home).status for home in homes] == [1, 1]


@pytest.mark.parametrize("flag", ["--home", "--sessions-root"])
def test_a_second_store_flag_is_refused(cli, homes, flag):
    result = cli(flag, homes[0], "check", flag, homes[1])
    assert (result.status, result.out, flag in result.err) == (2, "", True)


def test_json_in_a_pipe_is_ascii_and_shows_no_key(cli, root):
    log = short()
    log.add("acme/sample", {"text": "密钥\x9b\nsk-" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4"})
    log.write(root)
    out = cli("repair", "--json", "--home", root.parent).out
    assert out.isascii()
    [change] = json.loads(out)["sessions"][0]["repairs"][0]["changes"]
    assert json.loads(change["before"])["data"]["text"] == "密钥\x9b\nMASKED-KEY-m3N4"


@pytest.mark.parametrize("width", range(14, 44, 3))
def test_chinese_mixed_with_latin_fills_its_lines(width):
    text = "请检查 DSH 的会话日志，然后运行 repair 命令（不会丢失任何内容）。修复以后请重新启动DSH再试一次。" * 3
    lines = list(folded(text, width))
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(width - len("repair ") <= cell_len(line) <= width for line in lines[:-1])
    assert not any(line[0] in "，。）" or line[-1] == "（" for line in lines)
    assert sum(line.count("DSH") + line.count("repair") for line in lines) == 9


@pytest.mark.parametrize("words", [["completion", "bash"], ["grep", "-l", "here"], ["explain", "--markdown"]])
def test_a_closing_remark_stays_out_of_output_that_a_program_reads(cli, root, monkeypatch, words):
    short().write(root)
    plain = cli(*words, "--home", root.parent).out
    monkeypatch.setattr("dsh_triage.cli.footer.database_sentences", lambda _: ["A database was not read."])
    result = cli(*words, "--home", root.parent)
    assert (result.out, "A database was not read." in result.err) == (plain, True)
