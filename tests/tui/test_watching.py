"""What the explorer does while nothing happens, and who judges the open log."""

import time

import pytest

from dsh_triage.analysis import home_problems, silent_loss
from dsh_triage.analysis.unchanged import state_of
from dsh_triage.settings import Thresholds
from dsh_triage.store.targets import select
from dsh_triage.tui.controllers import opening
from dsh_triage.tui.work import watching
from tests.repair.home.homes import small_home
from tests.tui.driver import explore
from tests.tui.logs import LogBuilder

CHECKPOINT = "storages/session_projcache/sessions/one.json"


class Enough(Exception):
    pass


@pytest.fixture
def home(tmp_path):
    return small_home(tmp_path)


def write_checkpoint(home, turns):
    outline = {"seq": 999, "val": {"turns": [{"turn": turn, "prompt": "Question?"} for turn in range(1, turns + 1)]}}
    identity = {"createdAt": home.rows("one")[0]["createdAt"], "formatVersion": 4}
    home.write(CHECKPOINT, {"record": {"identity": identity, "rows": {"turnOutline": outline}}})


def watch(home, monkeypatch, *between_polls):
    """The blockers that were known after each poll. A step is run in place of each sleep."""
    blockers, history, steps, sleep = {}, [], iter(between_polls), time.sleep

    def rest(_):
        history.append(sorted(blocker.code for known in blockers.values() for blocker in known.blockers))
        if (step := next(steps, None)) is None:
            raise Enough
        step()

    while not all(state_of(path) for path in home.path.rglob("*") if path.is_file()):
        sleep(0.005)
    with monkeypatch.context() as patch, pytest.raises(Enough):
        patch.setattr(time, "sleep", rest)
        watching.watch_store(
            select([home.path]), Thresholds(), False, lambda news: blockers.update(getattr(news, "checked", {}))
        )
    return history


def count_calls(monkeypatch, module, name):
    calls, original = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given, **named: calls.append(given) or original(*given, **named))
    return calls


def test_an_idle_store_is_not_judged_again_until_there_is_a_sign(home, monkeypatch):
    monkeypatch.setattr(watching, "_bounded", lambda _: 3600)
    reports = count_calls(monkeypatch, watching, "report_on")
    counts = []
    idle = [lambda: counts.append(len(reports))] * 5
    history = watch(home, monkeypatch, *idle, home.project.rmdir, home.project.mkdir)
    assert len(set(counts[1:])) == 1
    assert history[-3:] == [[], ["folder-gone"], []]


def test_files_behind_a_blocker_are_read_once_and_a_change_without_a_sign_is_still_seen(home, monkeypatch):
    monkeypatch.setattr(watching, "_bounded", lambda _: 0)
    write_checkpoint(home, turns=3)
    copy = home.folder("two") / "session.v4.jsonl (conflicted copy).zstd"
    copy.write_bytes(home.keep_turns("two", 1))
    reads = [
        count_calls(monkeypatch, *each)
        for each in ((home_problems, "analyse"), (silent_loss, "analyse"), (silent_loss, "read_checkpoints"))
    ]
    counts = []
    idle = [lambda: counts.append([sum("two.json" not in str(call) for call in calls) for calls in reads])] * 3
    history = watch(home, monkeypatch, *idle, lambda: write_checkpoint(home, 2), lambda: copy.write_bytes(b""))
    assert counts[0] == counts[-1]
    assert all(counts[0])
    assert history[-3:] == [["conflict-copy", "lost-turns"], ["conflict-copy"], []]


def never_scan(*_):
    time.sleep(3600)


async def test_the_open_log_is_judged_without_waiting_for_the_scan(root, monkeypatch):
    monkeypatch.setattr(opening, "watch_store", never_scan)
    monkeypatch.setattr("tests.tui.driver.User._is_at_rest", lambda user: user.state.document.is_done)
    log = LogBuilder()
    with log.turn("go"):
        log.add("plugin/unknown", {})
    async with explore(log.write(root)) as user:
        assert user.state.store.scanning
        assert user.row.type == "plugin/unknown"
        assert "DSH refuses this log" in user.screen
