import os
import sys
from pathlib import Path

import pytest

from dsh_triage.dsh import program
from dsh_triage.dsh.choice import using_dsh
from dsh_triage.dsh.program import find_dsh
from dsh_triage.dsh.release import release_of
from dsh_triage.dsh.scratch import DshFailed
from dsh_triage.errors import TriageError
from dsh_triage.settings import settings_path
from tests.dsh.programs import script
from tests.system.test_processes import npm_dsh

NAME = "dsh.cmd" if sys.platform == "win32" else "dsh"


def program_at(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o755)
    return path


@pytest.fixture(autouse=True)
def nothing_installed(monkeypatch, tmp_path):
    monkeypatch.delenv("DSH_TRIAGE_DSH")
    monkeypatch.setenv("PATH", os.pathsep.join([".", "", str(tmp_path / "bin")]))
    monkeypatch.setenv("LOCALAPPDATA", str(tmp_path / "local"))


def test_each_way_to_find_it_wins_over_the_next(tmp_path, monkeypatch):
    (app,) = program.desktop_programs("win32")
    monkeypatch.setattr(program, "desktop_programs", lambda platform: [app])
    assert find_dsh(tmp_path) is None
    program_at(app)
    assert find_dsh(tmp_path).command[0] == str(app)
    on_path = program_at(tmp_path / "bin" / NAME)
    assert find_dsh(tmp_path).path == on_path
    with npm_dsh(tmp_path, DSH_HOME=str(tmp_path)):
        assert find_dsh(tmp_path).path.name == "bin.js"
        assert find_dsh(tmp_path / "bin").path == on_path
        in_settings = program_at(tmp_path / "set" / NAME)
        settings_path().parent.mkdir(parents=True)
        settings_path().write_text(f"dsh_bin = '{in_settings}'", encoding="utf-8")
        assert find_dsh(tmp_path).path == in_settings
        with using_dsh(program_at(tmp_path / "flag" / NAME)):
            assert find_dsh(tmp_path).path == tmp_path / "flag" / NAME
            with using_dsh(no_dsh=True):
                assert find_dsh(tmp_path) is None
        assert find_dsh(tmp_path).path == in_settings


def test_a_dsh_in_the_current_folder_is_not_run(tmp_path, monkeypatch):
    monkeypatch.chdir(program_at(tmp_path / "project" / NAME).parent)
    assert find_dsh(tmp_path) is None


@pytest.mark.parametrize(("platform", "resources"), [("win32", "resources"), ("darwin", "../Resources")])
def test_the_desktop_app_is_run_as_node_with_its_own_script(platform, resources):
    app = program_at(program.desktop_programs(platform)[0])
    found = program._at(app)
    assert found.environment == {"ELECTRON_RUN_AS_NODE": "1"}
    assert found.path.is_relative_to(Path(os.path.normpath(app.parent / resources), "app.asar"))


def test_naming_what_is_no_program_is_an_error(tmp_path):
    with pytest.raises(TriageError, match="not a program"), using_dsh(tmp_path):
        pass


def test_a_stand_in_for_the_desktop_app_names_its_release(tmp_path):
    as_node = '[ "$ELECTRON_RUN_AS_NODE $1 ${2##*/} $3" = "1 --expose-internals cli.js --version" ] && echo 0.2.2-rc.5'
    with using_dsh(script(tmp_path / "DeepSeek Harness", as_node)):
        assert release_of(find_dsh(None)) == "0.2.2-rc.5"


def test_another_program_called_dsh_is_given_no_session(tmp_path):
    with using_dsh(script(tmp_path / "dsh", "echo Distributed shell 0.25.10")), pytest.raises(DshFailed):
        release_of(find_dsh(None))
