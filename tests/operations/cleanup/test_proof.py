"""Nothing goes for good unless it is proven unneeded, and what cannot be seen counts as needed."""

import errno
import shutil
from itertools import count

import pytest

from dsh_triage.analysis import cache, unchanged
from dsh_triage.changes import writes
from dsh_triage.changes.content import content_of
from dsh_triage.operations.cleanup import redundancy
from dsh_triage.store.database import record_path
from dsh_triage.store.kept import kept_folder, partial_path
from dsh_triage.system import durable, locks
from tests.changes.homes import workspaces_of
from tests.changes.test_interruptions import _no_waiting, stopped  # noqa: F401
from tests.harness.judge import WebDsh, png
from tests.harness.logs import snapshot, write_log
from tests.operations.cleanup.samples import attach, furnish, scheduled, session, traces, write_schedules
from tests.repair.scenes import find, in_format, short


def images(home):
    return sorted(path.read_bytes() for path in home.rglob("*") if path.is_file() and len(path.name) == 64)


def name_root(home, setting):
    (home / "profiles/web").mkdir(parents=True)
    patch = f"- id: session-persistence-jsonl\n  config:\n    root: {setting}\n"
    (home / "profiles/web/cordis.patch.yml").write_text(patch, encoding="utf-8")


HIDDEN = {
    "disk not mounted": lambda home, disk: (name_root(home, disk), shutil.rmtree(disk)),
    "empty mount point": lambda home, disk: (name_root(home, disk), shutil.rmtree(disk), disk.mkdir()),
    "link in the home": lambda home, disk: (
        name_root(home, "!!js dshHomePath('work')"),
        (home / "work").symlink_to(disk),
    ),
    "dangling link in the home": lambda home, disk: (
        name_root(home, "!!js dshHomePath('work')"),
        (home / "work").symlink_to(disk / "gone"),
    ),
    "computed": lambda home, disk: name_root(home, "!!js dshHomePath(process.env.WHERE)"),
    "unreadable patch": lambda home, disk: name_root(home, f"{disk}\n\t]"),
    "dangling bucket": lambda home, disk: (home / "sessions" / "--gone--").symlink_to(disk / "gone"),
    "database": lambda home, disk: (home / "sessions" / ".segments").mkdir(),
}


@pytest.mark.parametrize("how", HIDDEN)
def test_a_root_that_cannot_be_seen_keeps_its_attachments_and_checkpoints(change, home, project, tmp_path, how):
    shutil.move(session(home, "far", project, (1,)).parents[1], tmp_path / "disk" / "--far--")
    session(home, "near", project, (1,))
    HIDDEN[how](home, tmp_path / "disk")

    change("delete", "near", "--for-good")
    change("clean", "--missing")

    assert (images(home), len(list(home.rglob("far.json")))) == ([png(1)], 1)


@pytest.mark.parametrize("known_by", ["a look", "a change", "its checkpoints"])
def test_a_root_outside_the_home_counts_even_while_it_is_away(
    cli, change, home, project, tmp_path, monkeypatch, known_by
):
    disk = tmp_path / "elsewhere" / "disk"
    bucket = session(home, "far", project, (1,)).parents[1]
    shutil.move(bucket, disk / bucket.name)
    monkeypatch.setenv("DSH_HOME", str(home))
    if known_by != "its checkpoints":
        shutil.rmtree(home / "storages")
    if known_by == "a look":
        cli("ls", "--sessions-root", disk)
        assert not (home / "triage").exists()
    elif known_by == "a change":
        change("rewind", "far", "--turn", 0, "--sessions-root", disk)
        shutil.rmtree(next(home.glob("triage/backups/*/original")))
        shutil.rmtree(cache.cache_directory())
    assert not change("clean")["frees"]
    disk.rename(tmp_path / "away")
    assert "--missing would also free" in cli("clean", "--apply").out
    assert images(home) == [png(1)]

    assert change("clean", "--missing")["takenForGone"]
    assert images(home) == []


def test_a_session_in_the_database_is_not_deleted(cli, home, root, project):
    shutil.rmtree(session(home, "ann", project, (1,)).parent)
    record_path(root, "ann").parent.mkdir()
    record_path(root, "ann").write_text("{}", encoding="utf-8")
    before = snapshot(home)
    result = cli("delete", "ann", "--for-good", "--apply", "--home", home)
    assert (result.status, "database" in result.err, snapshot(home)) == (2, True, before)


def test_for_good_leaves_the_attachments_while_dsh_runs(change, home, project, monkeypatch):
    session(home, "ann", project, (1,))
    with monkeypatch.context() as patch:
        patch.setattr(writes, "_running_on", lambda home: "process 7")
        assert "DSH is running" in " ".join(change("delete", "ann", "--for-good")["remaining"])
    assert images(home) == [png(1)]
    change("clean")
    assert images(home) == []


@pytest.mark.parametrize(
    "command", [["quarantine", "ann"], ["delete", "ann", "--for-good"], ["clean"], ["undo", "ann"]]
)
def test_where_dsh_cannot_be_seen_it_counts_as_running(cli, change, home, project, monkeypatch, command):
    session(home, "ann", project)
    attach(home, 1)
    change("rewind", "ann", "--turn", 0)
    monkeypatch.setattr(locks, "why_lock_is_blind", lambda _: "the store is on a Windows drive")
    monkeypatch.delenv(locks.CLOSED_ELSEWHERE)
    before = snapshot(home)
    result = cli(*command, "--apply", "--home", home)
    assert (result.status, locks.CLOSED_ELSEWHERE in result.out, snapshot(home)) == (1, True, before)
    monkeypatch.setenv(locks.CLOSED_ELSEWHERE, "1")
    change(*command)
    assert snapshot(home) != before


@pytest.fixture
def laptop(tmp_path, project):
    for shade, name in enumerate(("ann", "bob"), 1):
        session(tmp_path / "laptop", name, project, (shade,))
    return tmp_path / "laptop"


def test_a_fork_in_quarantine_keeps_the_images_of_an_undone_import(change, home, laptop):
    change("import", laptop)
    change("quarantine", change("fork", "ann")["sessionId"])
    change("undo", next(home.glob("triage/backups/000001-*")))
    change("clean", "--backups", 0)
    assert [path.read_bytes() for path in home.glob("attachments/v1/objects/*/*")] == [png(1)]


def test_an_image_that_an_undo_took_comes_back_if_a_log_needs_it(change, home, laptop, project):
    change("import", laptop)
    change("undo", "ann")
    session(home, "cy", project, (1,))
    attach(home, 1).unlink()
    change("clean", "--backups", 0)
    assert (images(home), attach(home, 1).parent.exists()) == ([png(1)], True)


def test_an_undone_import_is_waste_only_once_the_store_has_it_all(change, home, laptop):
    change("import", laptop)
    change("undo", "ann")
    assert not change("clean")["frees"]
    change("import", laptop)
    assert [each["kind"] for each in change("clean")["frees"]] == ["undone"]


def test_for_good_takes_the_images_out_of_an_undone_import(change, home, laptop):
    change("import", laptop)
    change("undo", "ann")
    change("delete", "ann", "--for-good")
    assert (images(home), traces("secret-ann", home)) == ([png(2)], [])


@pytest.mark.parametrize("made_by", [["repair"], ["move", "--to", "."], ["fork"], ["rewind", "--turn", 0]])
def test_the_record_of_an_ordinary_undo_is_waste(change, cli, home, root, project, made_by):
    log = short("ann", cwd=str(project))
    if made_by == ["repair"]:
        log.events.pop(find(log.events, "tool/result"))
    log.write(root)
    cli(made_by[0], "ann", *made_by[1:], *["--allow-loss"] * (made_by == ["repair"]), "--apply", "--home", home)
    change("undo", "--all")
    assert [(each["kind"], each["count"]) for each in change("clean")["frees"]] == [("undone", 1)]


def test_an_older_log_stays_if_it_has_a_result_that_the_newest_lost(change, root):
    log = short()
    old = write_log(root, in_format(log, 0))
    log.events[find(log.events, "tool/result")]["data"]["message"]["content"] = [{"type": "text", "text": "Lost."}]
    log.write(root)
    change("clean", "--generations", "--backups", 0)
    assert old.exists()


@pytest.mark.dsh
@pytest.mark.slow
def test_dsh_converts_an_older_log_to_the_same_content(home, root, project):
    logs = {}
    for version in range(4):
        log = short(f"v{version}", cwd=str(project))
        logs[version] = write_log(root, in_format(log, version))
    with WebDsh(home) as dsh:
        for version in logs:
            dsh.save_conversion(f"v{version}")
    for old in logs.values():
        before, after = content_of(old), content_of(old.with_name("session.v4.jsonl.zstd"))
        assert (len(before.said) > 5, before.is_within(after), after.is_within(before)) == (True, True, True)


def test_clean_leaves_no_text_of_a_deleted_session(cli, change, home, project, monkeypatch):
    session(home, "ann", project)
    for path in (partial_path(home, "ann"), kept_folder(home, "ann") / "reply-1-1.txt"):
        path.parent.mkdir(parents=True)
        path.write_bytes(b"secret-ann")
    change("undo", change("delete", "ann")["sessionId"])
    assert partial_path(home, "ann").exists()
    monkeypatch.setattr(unchanged, "_CLOCK_TICK_NS", 0)
    cli("check", "--home", home)
    assert traces("secret-ann", cache.cache_directory())
    change("delete", "ann")
    change("clean", "--backups", 0)
    assert traces("secret-ann", cache.cache_directory(), home) == []


def test_each_undone_record_is_looked_at_once(change, home, project, monkeypatch):
    session(home, "ann", project)
    change("rewind", "ann", "--turn", 0)
    change("undo", "ann")
    (record,), calls, real = home.glob("triage/undone/*"), [], redundancy.Staying._has
    for number in range(2, 21):
        shutil.copytree(record, record.with_name(f"{number:06}-ann"))
    monkeypatch.setattr(redundancy.Staying, "_has", lambda *arguments: calls.append(1) or real(*arguments))
    assert change("clean")["frees"][0]["count"] == 20
    assert len(calls) == 20 * 2 * 2  # Its two logs, for the plan and again before they go.


@pytest.mark.slow
def test_wherever_a_purge_stops_the_other_sessions_can_be_undone(cli, change, home, project, tmp_path):
    bob = furnish(home, project)["bob"]
    before = bob.read_bytes()
    change("move", "--from", project, "--to", tmp_path)
    change("delete", "ann")
    start = shutil.copytree(home, tmp_path / "start")
    for step in count():
        shutil.rmtree(home)
        shutil.copytree(start, home)
        if not stopped(step, "killed", lambda: cli("delete", "ann", "--for-good", "--apply", "--home", home)):
            break
        cli("delete", "ann", "--for-good", "--apply", "--home", home)
        change("undo", "bob")
        assert (bob.read_bytes(), workspaces_of(home)[str(project)]) == (before, ["bob"]), step
        assert traces("secret-ann", home) == [], step
    assert step > 20


def test_for_good_finds_a_session_of_which_only_a_schedule_is_left(change, home):
    write_schedules(home, "ann", "bob")
    change("delete", "ann", "--for-good")
    assert (scheduled(home), traces("secret-ann", home)) == ({"bob"}, [])


@pytest.mark.slow
@pytest.mark.parametrize("earlier", [[], ["delete", "ann"]])
def test_for_good_works_however_little_room_is_left(change, home, project, tmp_path, monkeypatch, earlier):
    logs = furnish(home, project)
    logs["ann"].with_name("ballast").write_bytes(bytes(50_000))
    change("move", "--from", project, "--to", tmp_path)
    if earlier:
        change(*earlier)
    start, write_file = shutil.copytree(home, tmp_path / "start"), durable.write_file

    def used():
        return sum(path.stat().st_size for path in home.rglob("*") if path.is_file())

    def within_room(path, chunks, like=None):
        write_file(path, chunks, like)
        if used() > room:
            path.write_bytes(b"")
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(durable, "write_file", within_room)
    for free in range(0, 14_000, 1400):
        shutil.rmtree(home)
        shutil.copytree(start, home)
        room = used() + free
        change("delete", "ann", "--for-good")
        assert (traces("secret-ann", home), images(home), scheduled(home)) == ([], [png(2)], {"bob"}), free
        change("undo", "bob")
        assert logs["bob"].exists(), free
