"""`import`, from homes and ZIPs built by hand. test_with_dsh.py asks the real DSH about the result."""

import codecs
import hashlib
import os
import shutil
import zipfile

import pytest

from dsh_triage import api
from dsh_triage.store.checkpoints import checkpoint_path
from dsh_triage.store.database import record_path
from dsh_triage.store.kept import partial_path
from dsh_triage.store.listing import list_sessions
from dsh_triage.store.paths import session_dir
from dsh_triage.store.workspaces import read_registry
from tests.changes.homes import (
    OLD,
    contents,
    family,
    files_in,
    go_on,
    merely_open,
    read_json,
    workspaces_of,
    write_registry,
)
from tests.harness.judge import DEEPSEEK
from tests.harness.logs import LogBuilder, read_rows, snapshot, stored_pieces, write_log
from tests.operations.cleanup.samples import show_image, traces, write_schedules
from tests.repair.scenes import in_format, short

IMAGE, NOTES = b"picture", b"notes"
IMAGE_HASH, NOTES_HASH = (hashlib.sha256(content).hexdigest() for content in (IMAGE, NOTES))
IMAGE_PLACE = f"attachments/v1/objects/{IMAGE_HASH[:2]}/{IMAGE_HASH}"
NOTES_ENTRY = f"files/{NOTES_HASH[:2]}/{NOTES_HASH}/笔记.txt"


@pytest.fixture
def home(root):
    write_registry(root.parent, {})
    return root.parent


@pytest.fixture
def run(cli, home):
    return lambda *words: cli(*words, "--home", home)


def with_attachments(name="shown"):
    log = short(name)
    log.user("Look")
    image = {"attachmentId": f"sha256:{IMAGE_HASH}", "mediaType": "image/png", "bytes": 7, "width": 1, "height": 1}
    notes = {"attachmentId": f"sha256:{NOTES_HASH}", "name": "笔记.txt", "bytes": 5}
    log.events[-1]["data"]["content"] += [{"type": "image", "attachment": image}, {"type": "file", "attachment": notes}]
    return log


def plain(log):
    return b"".join(stored_pieces(log.rows, compressed=False))


def export_entries():
    log = with_attachments()
    child = log.sub_agent("helper", "Look")
    return {
        "session.v4.jsonl": plain(log),
        "subagents/helper/session.v4.jsonl": plain(child),
        f"media/sha256:{IMAGE_HASH}.png": IMAGE,
        NOTES_ENTRY: NOTES,
    }


def zipped(path, entries):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)
    return path


def unpacked_on_windows(path, entries):
    for name, content in entries.items():
        file = path / name.replace(":", "_")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n") if name.endswith(".jsonl") else content)
    return path


@pytest.mark.parametrize("save", [zipped, unpacked_on_windows])
def test_an_export_arrives_with_sub_agents_attachments_and_title(run, home, root, tmp_path, save):
    source, folder = save(tmp_path / "export", export_entries()), os.path.realpath(tmp_path)
    before = contents(home)
    assert run("import", source, "--to", folder).status == 1
    assert snapshot(home) == before

    report = run("import", source, "--to", folder, "--apply", "--json").json

    assert ([each["sessionId"] for each in report["sessions"]], report["attachments"]) == (["shown", "helper"], 2)
    assert not any(each["needsRepair"] for each in report["sessions"])
    assert [
        (each.analysis.passes, each.analysis.compressed) for each in api.check_selection(api.select(home=home)).entries
    ] == [(True, True)] * 2
    assert read_rows(session_dir(root, folder, "shown"))[1:-1] == with_attachments().events
    assert [(home / place).read_bytes() for place in (IMAGE_PLACE, f"attachments/v1/{NOTES_ENTRY}")] == [IMAGE, NOTES]
    assert workspaces_of(home) == {folder: ["shown"]}
    assert read_json(checkpoint_path(home, "shown"))["record"]["rows"]["title"]["val"] == "What is here?"
    assert run("undo", "shown", "--apply").status == 0
    assert contents(home) == before


def test_another_home_is_only_read_and_no_id_is_overwritten(run, home, root, tmp_path):
    other = tmp_path / "other"
    family(other)
    short("taken").write(other / "sessions")
    write_registry(other, {OLD: ["taken", "parent"]}, archivedSessionIds=["parent"])
    mine = short("taken", cwd="/elsewhere", created_at=5).write(root, compressed=False)
    (home / "cordis.patch.yml").write_text("- id: session-persistence-jsonl\n  config: {compression: none}\n")
    source, original = snapshot(other), mine.read_bytes()

    result = run("import", other, "--apply")

    assert (result.status, "taken is left" in result.out, "--to FOLDER" in result.out) == (1, True, True)
    assert (snapshot(other), mine.read_bytes()) == (source, original)
    names = {each.id: [file.path.name for file in each.generations] for each in list_sessions(root).sessions}
    assert (len(names), names["parent"]) == (3, ["session.v4.jsonl", "session.v3.jsonl"])
    assert read_json(checkpoint_path(home, "parent"))["record"]["rows"]["title"]["val"] == "The cart"
    assert (workspaces_of(home), read_registry(home).archived) == ({}, {"parent"})


@pytest.mark.parametrize("by", ["id", "path"])
def test_one_session_of_a_home_brings_its_sub_agents_into_a_new_home(cli, tmp_path, by):
    log = family(tmp_path / "other")
    short("unwanted").write(tmp_path / "other" / "sessions")
    source = (tmp_path / "other", "parent") if by == "id" else (log.parent,)
    assert cli("import", *source, "--apply", "--home", tmp_path / "new").status == 0
    assert [each.id for each in list_sessions(tmp_path / "new" / "sessions").sessions] == ["parent", "parent-child"]


def test_undo_leaves_an_attachment_that_another_session_has_come_to_use(run, home, root, tmp_path):
    run("import", zipped(tmp_path / "export.zip", export_entries()), "--apply")
    with_attachments("later").write(root)
    assert run("undo", "shown", "--apply").status == 0
    assert (home / IMAGE_PLACE).exists()


def test_only_attachments_that_are_what_their_name_says_are_taken(run, home, tmp_path):
    entries = export_entries() | {f"media/sha256:{IMAGE_HASH}.png": b"another picture"}
    entries[NOTES_ENTRY] = b"other notes"
    result = run("import", zipped(tmp_path / "export.zip", entries), "--apply")
    assert (result.status, "lacks 2 attachments" in result.out) == (0, True)
    assert not (home / "attachments").exists()


@pytest.mark.parametrize("harm", ["cut", "log", "attachment"])
def test_a_zip_that_cannot_be_read_is_named_and_changes_nothing(run, home, tmp_path, harm):
    path = zipped(tmp_path / "export.zip", export_entries())
    stored = path.read_bytes()
    harmed = {
        "cut": stored[:-200],
        "log": stored.replace(b"Welcome", b"Wellcom"),
        "attachment": stored.replace(IMAGE, b"pictura"),
    }
    path.write_bytes(harmed[harm])
    before = snapshot(home)
    result = run("import", path, "--apply")
    assert (result.status, "export.zip" in result.err) == (2, True)
    assert snapshot(home) == before


def test_a_store_is_not_imported_into_itself(run, home):
    family(home)
    assert "dsh-triage move" in run("import", home, "--apply").err


def zipped_folder(path, folder, top=".dsh"):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, f"{top}/{file.relative_to(folder).as_posix()}")
    return path


def test_a_zipped_home_imports_as_the_home_does(cli, tmp_path):
    other = tmp_path / "other"
    log = family(other)
    go_on(shutil.copy(log, log.with_name("session.v4 (conflict).jsonl.zstd")))
    short("deleted").write(other / "sessions")
    short("spare").write(other / "my-backup" / "sessions")
    cli("delete", "deleted", "--apply", "--home", other)
    write_registry(other, {OLD: ["parent"]}, pinnedSessionIds=["parent"])
    for name, source in (("a", other), ("b", zipped_folder(tmp_path / "home.zip", other))):
        assert cli("import", source, "--apply", "--home", tmp_path / name).status == 0
    assert files_in(tmp_path / "a") == files_in(tmp_path / "b")
    assert [len(each.generations) for each in list_sessions(tmp_path / "b" / "sessions").sessions] == [2, 1]
    assert len(list(tmp_path.glob("b/sessions/*/parent/*conflict*"))) == 1
    assert read_registry(tmp_path / "b").state["pinnedSessionIds"] == ["parent"]


@pytest.mark.parametrize(
    ("lies_in", "named"),
    [("a/b", "a"), ("a/b/c/d", "a"), ("a/b", "a/b/session.v4.jsonl"), ("downloads/b", "downloads")],
)
def test_an_unpacked_export_is_whole_however_deep_it_lies(run, tmp_path, lies_in, named):
    unpacked_on_windows(tmp_path / lies_in, export_entries())
    unpacked_on_windows(tmp_path / "downloads", {"something else.txt": b""})
    report = run("import", tmp_path / named, "--apply", "--json").json
    assert ([each["sessionId"] for each in report["sessions"]], report["attachments"]) == (["shown", "helper"], 2)


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_a_file_gets_the_name_that_the_log_gives_it(run, home, tmp_path, encoding):
    stored, entries = "笔记.txt".encode(encoding), export_entries()
    entries[NOTES_ENTRY.replace("笔记.txt", "Q" * len(stored))] = entries.pop(NOTES_ENTRY)
    path = zipped(tmp_path / "export.zip", entries)
    path.write_bytes(path.read_bytes().replace(b"Q" * len(stored), stored))
    run("import", path, "--apply")
    assert [each.name for each in home.glob("attachments/v1/files/*/*/*")] == ["笔记.txt"]


def test_a_name_in_a_log_leads_nowhere_else(run, home, tmp_path):
    entries = export_entries()
    entries["session.v4.jsonl"] = entries["session.v4.jsonl"].replace("笔记.txt".encode(), b"../../../../../profiles/x")
    run("import", zipped(tmp_path / "export.zip", entries), "--apply")
    assert [path.name for path, content in files_in(home).items() if content == NOTES] == [NOTES_HASH]


def test_the_kept_reply_comes_along_and_the_plan_names_the_schedules_that_do_not(run, home, tmp_path):
    other = tmp_path / "other"
    for name in ("ann", "bob"):
        short(name).write(other / "sessions")
    partial_path(other, "ann").parent.mkdir(parents=True)
    partial_path(other, "ann").write_bytes(b"half a reply")
    write_schedules(other, "ann")
    assert "Its schedule stays behind" in run("import", other, "--apply").out
    assert (partial_path(home, "ann").read_bytes(), (home / "storages/schedule.json").exists()) == (
        b"half a reply",
        False,
    )
    run("undo", "ann", "--apply")
    assert not partial_path(home, "ann").exists()
    run("delete", "ann", "--for-good", "--apply")
    assert traces("half a reply", home) == []


@pytest.mark.parametrize("lack", [None, "provider", "image"])
def test_the_plan_says_what_check_will_say(run, tmp_path, lack):
    log = LogBuilder("ann", str(tmp_path))
    log.route = {"provider": "acme", "model": "m1"} if lack == "provider" else DEEPSEEK
    with log.turn("Look"):
        log.say("A square.")
    show_image(log, tmp_path / "other", 1)
    if lack == "image":
        shutil.rmtree(tmp_path / "other" / "attachments")
    log.write(tmp_path / "other" / "sessions")
    said = run("import", tmp_path / "other", "--apply").out
    assert ("You cannot go on with it yet" in said, run("check", "ann").status) == (bool(lack), int(bool(lack)))


def test_a_session_that_the_source_keeps_in_its_database_is_left(run, tmp_path):
    short().write(tmp_path / "other" / "sessions")
    record = record_path(tmp_path / "other" / "sessions", "session-1")
    record.parent.mkdir()
    record.touch()
    for source in (tmp_path / "other", zipped_folder(tmp_path / "home.zip", tmp_path / "other")):
        assert "database" in run("import", source, "--json").json["left"][0]["reason"]


@pytest.mark.parametrize("here", ["as it came", "opened", "moved", "torn", "old format"])
def test_a_session_is_brought_up_to_date(run, home, root, tmp_path, here):
    log, other = short("ann"), tmp_path / "other"
    mine = write_log(root, in_format(log, 3 if here == "old format" else 4))
    with log.turn("Delegate"):
        log.sub_agent("helper", "Look").write(other / "sessions")
        log.say("Done.")
    log.write(other / "sessions")
    if here == "opened":
        merely_open(mine)
    elif here == "moved":
        run("move", "ann", "--to", tmp_path, "--apply")
    elif here == "torn":
        mine.write_bytes(mine.read_bytes()[:-9])
    before, (directory,) = contents(home), root.glob("*/ann")

    report = run("import", other, "--apply", "--json")

    assert (report.status, [each["updated"] for each in report.json["sessions"]]) == (0, [True, False])
    assert (read_rows(directory)[1:], directory.with_name("helper").is_dir()) == (log.events, True)
    again = run("import", other, "--apply", "--json")
    assert (again.status, again.json["upToDate"]) == (0, ["ann", "helper"])
    assert (run("undo", "ann", "--apply").status, contents(home)) == (0, before)


@pytest.mark.parametrize("here", ["gone on", "rewound", "damaged"])
def test_a_session_that_differs_here_is_never_overwritten(run, home, root, tmp_path, here):
    mine = short("ann").write(root)
    go_on(short("ann").write(tmp_path / "other" / "sessions"), "There")
    if here == "gone on":
        go_on(mine, "Here")
    elif here == "rewound":
        run("rewind", "ann", "--turn", 1, "--apply")
    else:
        mine.write_bytes(mine.read_bytes()[:-9] + b"\xff" + mine.read_bytes()[-8:])
    before = snapshot(home)
    result = run("import", tmp_path / "other", "--apply")
    assert (result.status, "quarantine that one first" in result.out, snapshot(home)) == (1, True, before)
