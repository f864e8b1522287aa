"""`export -o FILE.zip`, and the way back through `import`."""

import json
import shutil
import tracemalloc
import zipfile
from pathlib import Path
from random import Random

import pytest

from dsh_triage.log import limits
from dsh_triage.log.writer import pack_frame
from dsh_triage.store.archive import COPY_MARK
from dsh_triage.store.database import record_path
from dsh_triage.store.kept import partial_path
from dsh_triage.store.workspaces import read_registry
from dsh_triage.system.locks import Lock, Writers, hold_locks
from tests.changes.homes import family, files_in
from tests.harness.judge import WebDsh, judge, png
from tests.harness.logs import snapshot
from tests.harness.strict import images_in
from tests.harness.systems import needs_posix
from tests.operations.cleanup.samples import attach, furnish
from tests.repair.scenes import short, with_plugin_event


@pytest.fixture
def home(root, tmp_path):
    furnish(root.parent, tmp_path.resolve())
    family(root.parent)
    (root.parent / ".credentials.yaml").write_text("key: the-credential", encoding="utf-8")
    return root.parent


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy.zip"


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_whole_store_comes_back_byte_for_byte(cli, home, copy, tmp_path):
    partial_path(home, "bob").parent.mkdir(parents=True)
    partial_path(home, "bob").write_bytes(b"half a reply")
    before, new = snapshot(home), tmp_path / "new"

    assert cli("export", "--all", "-o", copy, "--home", home).status == 0
    assert cli("import", copy, "--apply", "--home", new).status == 0

    assert snapshot(home) == before
    for folder in ("sessions", "attachments", "triage/partial"):
        assert files_in(new / folder) == files_in(home / folder)
    assert read_registry(new).state["pinnedSessionIds"] == ["ann"]
    assert b"the-credential" not in b"".join(unpacked(copy).values())


def test_one_session_brings_what_hangs_on_it_and_nothing_of_the_others(cli, home, copy):
    attach(home, 9)
    assert "1 session and 2 sub-agents, with 2 attachments" in cli("export", "ann", "-o", copy, "--home", home).out
    entries = unpacked(copy)
    assert {name.split("/")[2] for name in entries if name.startswith("sessions/")} == {
        "ann",
        "ann-child",
        "ann-grandchild",
    }
    assert b"bob" not in b"".join(content for name, content in entries.items() if name.startswith("storages/"))
    assert b"secret-ann" in entries["storages/schedule.json"]


@needs_posix("making a link takes a privilege")
def test_no_link_leads_it_to_the_credentials(cli, home, copy):
    log = short().write(home / "sessions")
    for path in (attach(home, 1), home / "storages/session_projcache/sessions/ann.json", log):
        path.unlink()
        path.symlink_to(home / ".credentials.yaml")
    cli("export", "--all", "-o", copy, "--home", home)
    assert b"the-credential" not in b"".join(unpacked(copy).values())


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize("is_open", [True, False])
def test_only_a_write_that_dsh_is_in_the_middle_of_is_left_out(cli, root, copy, compressed, is_open):
    path = short().write(root, compressed=compressed)
    whole, half = (
        path.read_bytes(),
        (pack_frame(b'{"type":"turn/start"}\n') if compressed else b'{"type":"turn/sta')[:14],
    )
    path.write_bytes(whole + half)
    with hold_locks([path.parent] * is_open):
        assert cli("export", "session-1", "-o", copy, "--home", root.parent).status == 0
    assert unpacked(copy)[path.relative_to(root.parent).as_posix()] == (whole if is_open else whole + half)


@pytest.mark.parametrize("lock", [Lock.HELD, Lock.UNKNOWN])
def test_a_cut_that_may_be_no_write_in_progress_is_copied(cli, root, copy, monkeypatch, lock):
    monkeypatch.setattr(Writers, "lock", lambda self, directory: lock)
    path = short().write(root, compressed=True)
    whole, frame = path.read_bytes(), pack_frame(b'{"type":"turn/sta')
    path.with_name("session.v4 (1).jsonl.zstd").write_bytes(whole + frame[:14])
    path.write_bytes(whole + (frame if lock is Lock.HELD else frame[:14]))
    assert cli("export", "session-1", "-o", copy, "--home", root.parent).status == 0
    entries = unpacked(copy)
    assert all(entries[each.relative_to(root.parent).as_posix()] == each.read_bytes() for each in path.parent.iterdir())


def test_lost_attachments_come_back_for_sessions_that_are_up_to_date(cli, home, copy):
    cli("export", "ann", "-o", copy, "--home", home)
    copied = {name: content for name, content in unpacked(copy).items() if name.startswith("attachments/")}
    shutil.rmtree(home / "attachments")
    imported = cli("import", copy, "--apply", "--home", home)
    assert imported.status == 0 and "Imported 2 attachments." in imported.out
    assert {name: (home / name).read_bytes() for name in copied} == copied
    assert "2 attachments" not in cli("import", copy, "--home", home).out
    assert cli("undo", home, "--apply", "--home", home).status == 0


def test_it_says_what_it_cannot_copy(cli, home, root, copy):
    record_path(root, "bob").parent.mkdir()
    record_path(root, "bob").touch()
    result = cli("export", "--all", "-o", copy, "--home", home)
    assert (result.status, "1 session is in DSH's database" in result.out) == (1, True)
    assert not [name for name in unpacked(copy) if "/bob/" in name]


def test_a_refusal_leaves_no_file(cli, home, root, copy, tmp_path, monkeypatch):
    lone = shutil.copy(next(root.glob("*/bob/*.zstd")), tmp_path / "lone.zstd")
    copy.write_bytes(b"mine")
    monkeypatch.setattr(limits, "MAX_ZIP_ENTRIES", 8)
    before = snapshot(tmp_path)
    for words, reason in (
        (["bob", "-o", copy], "already exists"),
        (["-o", copy], "--all"),
        (["bob", "-o", root / "copy.zip"], "inside a session store"),
        (["bob", "-o", copy, "--format", "jsonl"], "no --format"),
        ([lone, "-o", copy, "--force"], "one store"),
        (["--all", "-o", copy, "--force"], "fewer sessions"),
    ):
        result = cli("export", *words, "--home", home)
        assert (result.status, reason in result.err, snapshot(tmp_path) == before) == (2, True, True), result


def test_a_redacted_zip_has_the_same_problems_and_nothing_that_was_said(cli, root, copy):
    log = with_plugin_event(short("private-name"))
    log.sub_agent("private-child", "Look").write(root)
    log.write(root)
    assert "2 redacted logs" in cli("export", "private-name", "--redact", "-o", copy, "--home", root.parent).out
    report = cli("check", copy, "--json")
    assert (report.status, "unknown-event-type" in report.out) == (1, True)
    assert not [word for word in ("private", "shop", "What is here") if word in report.out + str(list(unpacked(copy)))]


def test_a_copy_of_version_1_is_restored_and_a_newer_one_is_refused(cli, tmp_path):
    stored = Path(__file__).with_name("safe-copy-version-1.zip")
    report = cli("import", stored, "--apply", "--json", "--home", tmp_path / "new").json
    assert (len(report["sessions"]), report["attachments"]) == (6, 2)
    with zipfile.ZipFile(tmp_path / "newer.zip", "w") as archive:
        for name, content in (unpacked(stored) | {COPY_MARK: json.dumps({"version": 2})}).items():
            archive.writestr(name, content)
    assert "upgrade dsh-triage" in cli("import", tmp_path / "newer.zip", "--home", tmp_path / "new").err


@pytest.mark.slow
def test_a_large_file_is_never_held_in_memory(cli, root, copy):
    path = short().write(root)
    path.write_bytes(path.read_bytes() + Random(1).randbytes(2**25))
    cli("export", "--help")
    tracemalloc.start()
    cli("export", "--all", "-o", copy, "--home", root.parent)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (copy.stat().st_size > 2**25, peak < 2**23) == (True, True)


@pytest.mark.dsh
@pytest.mark.slow
def test_dsh_goes_on_from_a_copy_that_was_made_while_it_ran(cli, tmp_path, copy):
    old, new, project, folder = (tmp_path.resolve() / name for name in ("old", "new", "project", "新的"))
    folder.mkdir()
    with WebDsh(old) as dsh:
        for name in ("ann", "put-away"):
            dsh.create(name, project)
            assert dsh.say(name, "Look at this", "A square.", images=[png(1)]) is None
        assert cli("export", "--all", "-o", tmp_path / "first.zip", "--home", old).status == 0
        assert dsh.say("ann", "And at this", "A darker square.", images=[png(2)]) is None
        assert cli("export", "ann", "-o", copy, "--home", old).status == 0
    registry = read_registry(old)
    registry.mark("archivedSessionIds", "put-away")
    registry.path.write_bytes(registry.encoded())
    cli("export", "put-away", "-o", tmp_path / "archived.zip", "--home", old)

    for source in (tmp_path / "archived.zip", tmp_path / "first.zip", copy):
        assert cli("import", source, "--to", folder, "--apply", "--home", new).status == 0

    found = judge(new, "ann", "put-away")
    assert {name: each.error for name, each in found.items()} == {"ann": None, "put-away": "archived"}
    assert ("A darker square." in found["ann"].sent, len(images_in(found["ann"].request["messages"]))) == (True, 2)
