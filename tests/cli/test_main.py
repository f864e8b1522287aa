"""Finding the command."""

import pytest

from dsh_triage.cli.parsers import COMMANDS
from tests.harness.logs import LogBuilder


def test_the_help_lists_each_command_once_under_a_job_and_fits_the_screen(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    groups = [group.splitlines() for group in cli("--help").out.split("\n\n")]
    jobs = [group for group in groups if group[1:] and group[1].split()[0] in COMMANDS]
    assert sorted(line.split()[0] for _, *lines in jobs for line in lines if line[2] != " ") == sorted(COMMANDS)
    assert len(jobs) > 2
    assert max(len(line) for group in jobs for line in group) <= 80


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["list"], "ls"),
        (["stats"], "usage"),
        (["repiar", "8bc9", "--apply"], "repair"),
        (["help"], "--help"),
        (["backup"], "export"),
    ],
)
def test_a_word_that_is_no_session_gets_the_nearest_command(cli, root, words, meant):
    LogBuilder("shop").write(root)
    result = cli("--home", root.parent, *words)
    assert (result.status, f"`dsh-triage {meant}`" in result.err) == (2, True)


@pytest.mark.parametrize(("word", "complaint"), [("list", "needs a terminal"), ("8bc9", "no session")])
def test_a_session_and_a_word_like_no_command_go_to_the_explorer(cli, root, word, complaint):
    LogBuilder("shopping-list").write(root)
    assert complaint in cli("--home", root.parent, word).err
