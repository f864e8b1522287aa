"""A process that really dies, with this system's locks held and its files open."""

import shutil
import subprocess
import sys
from itertools import count

import pytest

from tests.changes.homes import family, files_in

DYING = """
import os, sys
from dsh_triage.cli.main import main
from dsh_triage.system import durable

renames_left, replace = int(sys.argv[1]), durable.native.replace

def die_in_turn(source, destination):
    global renames_left
    if renames_left == 0:
        os._exit(9)
    renames_left -= 1
    replace(source, destination)

durable.native.replace = die_in_turn
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.slow
def test_killed_before_any_rename_a_move_loses_nothing(tmp_path, cli):
    home, start = tmp_path / "home", tmp_path / "start"
    family(start)
    move = ["move", "parent", "--to", tmp_path, "--apply", "--home", home]
    for renames in count():
        shutil.copytree(start, home)
        status = subprocess.run([sys.executable, "-c", DYING, str(renames), *move], capture_output=True).returncode
        assert cli("undo", "--all", "--apply", "--home", home).status == 0
        assert files_in(home) == files_in(start)
        if status != 9:
            break
        shutil.rmtree(home)
    assert status == 0
    assert renames > 4
