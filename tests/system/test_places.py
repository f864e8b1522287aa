from pathlib import Path

import pytest

from dsh_triage.store.home import find_store
from dsh_triage.system.places import dsh_home, dsh_opens_cwd, is_place_to_work
from tests.harness.logs import LogBuilder
from tests.harness.systems import ON_WINDOWS

WINDOWS_PLACES = ["C:\\x", "c:/x", "\\\\server\\share\\x", "//server/share", "\\\\?\\C:\\x"]
POSIX_PLACES = ["/home/x", "//server/share"]
NO_PLACES = ["\\x", "C:x", "C:", "1:\\x", "x"]
CWDS = sorted({*WINDOWS_PLACES, *POSIX_PLACES, *NO_PLACES})


@pytest.mark.parametrize("cwd", CWDS)
def test_we_know_which_cwds_dsh_opens_here(oracle, root, cli, cwd):
    log = LogBuilder(cwd=cwd).write(root)
    opens = oracle.read(log).opens
    assert dsh_opens_cwd(cwd) == opens
    assert opens or cli("check", log).status == 1


def test_only_this_systems_folders_are_places_to_work():
    assert set(filter(is_place_to_work, CWDS)) == set(WINDOWS_PLACES if ON_WINDOWS else POSIX_PLACES)


def test_dsh_home_is_read_as_dsh_reads_it(user_home, monkeypatch):
    expected = {
        " ": user_home / ".dsh",
        "~": user_home,
        "~/a": user_home / "a",
        "~\\a": user_home / "a",
        "~root/a": Path("~root/a"),
        " a": Path(" a"),
    }
    for named, home in expected.items():
        monkeypatch.setenv("DSH_HOME", named)
        assert dsh_home() == home


def test_a_store_can_be_named_by_strings(root):
    assert find_store(str(root.parent)) == find_store(sessions_root=str(root)) == find_store(root.parent)
