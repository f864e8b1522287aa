"""What we print, through the system's own shell."""

import json
import subprocess
import sys

import pytest

from dsh_triage.system.shell import command_line, quote_for_windows
from tests.harness.logs import LogBuilder

PROMPT = "请修好它 🙂"


def in_shell(line):
    return subprocess.run(line, shell=True, capture_output=True, check=False)


def test_a_printed_command_gets_its_words_back():
    words = ["session-1", "C:\\My Work\\笔记", "a&b", "it's", "(x);y,z", "100%", "\\\\wsl$\\Ubuntu", "--home=a"]
    line = command_line(sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", *words)
    assert json.loads(in_shell(line).stdout) == words


@pytest.mark.parametrize(
    ("word", "quoted"),
    [
        ("C:\\Users\\李\\.dsh", "C:\\Users\\李\\.dsh"),
        ("C:\\My Work", '"C:\\My Work"'),
        ("C:\\My Work\\", '"C:\\My Work/"'),
        ("", '""'),
        ("it's $(calc)", "'it''s $(calc)'"),
        ('"&calc', "'\"?calc'"),
    ],
)
def test_quoting_for_both_windows_shells(word, quoted):
    assert quote_for_windows(word) == quoted


@pytest.fixture
def log(root):
    built = LogBuilder("笔记")
    with built.turn(PROMPT):
        built.say("好。" * 100_000)
    return built.write(root)


@pytest.mark.slow
def test_chinese_survives_a_pipe_and_a_redirect(log, tmp_path):
    export = command_line(sys.executable, "-m", "dsh_triage", "export", log)
    piped = in_shell(export).stdout
    in_shell(f"{export} > {command_line(tmp_path / '笔记 1.md')}")
    assert PROMPT in piped.decode()
    assert b"\r" not in piped
    assert (tmp_path / "笔记 1.md").read_bytes() == piped


def test_json_survives_any_code_page(log, cli):
    result = cli("grep", "修好", log, "--json")
    assert PROMPT in json.dumps(result.json, ensure_ascii=False)
    assert result.out.isascii()


@pytest.mark.slow
def test_a_reader_that_leaves_early_is_no_error(log):
    command = [sys.executable, "-m", "dsh_triage", "export", log]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as export:
        export.stdout.read(1)
        export.stdout.close()
        assert (export.stderr.read(), export.wait()) == (b"", 0)
