from dsh_triage.store import listing
from dsh_triage.store.home import find_store
from dsh_triage.system import places
from tests.dsh.programs import chat


def test_the_home_of_the_communitys_desktop_app_is_found(cli, user_home):
    desktop = user_home / "AppData" / "Roaming" / "dsh-desktop" / "harness"
    chat("one", user_home).write(desktop / "sessions")
    assert find_store().home == desktop
    chat("two", user_home).write(user_home / ".dsh" / "sessions")
    assert find_store().home == user_home / ".dsh"
    assert str(desktop) in cli("check").out


def test_a_path_that_windows_hides_for_its_length_is_unreadable_and_not_gone(tmp_path, monkeypatch):
    hidden = tmp_path / ("a" * 130) / ("b" * 130)
    monkeypatch.setattr(places, "_HAS_LIMIT", True)
    found = listing.Listing()
    listing.session_in(hidden, found)
    listing.session_in(tmp_path / "gone", found)
    assert found.unreadable == [(hidden, places.TOO_LONG)]
    assert "LongPathsEnabled" in places.reason_for(FileNotFoundError(2, "not found", str(hidden)))
