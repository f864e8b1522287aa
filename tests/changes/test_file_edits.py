import shutil
import stat
from pathlib import Path

import pytest

from dsh_triage.changes.file_edits import actions_for
from dsh_triage.changes.writes import carry_out
from dsh_triage.errors import TriageError
from dsh_triage.store.home import store_at
from dsh_triage.store.home_files import FileEdit
from tests.harness.installs import write
from tests.harness.systems import needs_posix

STORED = Path(__file__).with_name("stored") / "v3"


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@needs_posix("modes")
@pytest.mark.parametrize("after", [b"SECRET", b"SECRET, edited"])
def test_undo_restores_bytes_and_modes_and_the_backups_are_private(cli, tmp_path, after):
    home = tmp_path / "home"
    (home / "sessions").mkdir(parents=True)
    keys, env = write(home / ".credentials.yaml", "SECRET", 0o644), write(home / ".env", "A=SECRET", 0o640)
    lock, patch = write(home / ".credentials.yaml.lock", ""), home / "profiles/web/cordis.patch.yml"
    edits = [
        FileEdit(keys, b"SECRET", after, 0o600),
        FileEdit(env, b"A=SECRET", b"# A=SECRET"),
        FileEdit(lock, b"", None),
        FileEdit(patch, None, b"[]"),
    ]
    carry_out(store_at(home / "sessions", home), *actions_for(edits), "repair")
    assert (mode_of(keys), mode_of(env), lock.exists(), patch.read_bytes()) == (0o600, 0o640, False, b"[]")
    backups = [path for path in home.glob("triage/**/*") if path.is_file() and b"SECRET" in path.read_bytes()]
    assert [mode_of(path) for path in backups] == [0o600, 0o600]

    assert cli("undo", "--all", "--apply", "--home", home).status == 0
    assert (keys.read_bytes(), mode_of(keys), env.read_bytes(), mode_of(env)) == (b"SECRET", 0o644, b"A=SECRET", 0o640)
    assert lock.exists() and not (home / "profiles").exists()


def test_a_file_that_changed_after_it_was_read_is_left_alone(tmp_path):
    with pytest.raises(TriageError, match="has changed"):
        actions_for([FileEdit(write(tmp_path / ".env", "newer"), b"older", b"edited")])


@needs_posix("modes")
def test_what_version_3_stored_is_undone(cli, tmp_path):
    home = shutil.copytree(STORED / "changed", tmp_path / "home")
    (home / "sessions").mkdir()
    (home / ".credentials.yaml").chmod(0o600)  # Git keeps neither.
    assert cli("undo", "--all", "--apply", "--home", home).status == 0
    assert all((home / path.name).read_bytes() == path.read_bytes() for path in (STORED / "original").iterdir())
    assert mode_of(home / ".credentials.yaml") & 0o044 == 0o044
