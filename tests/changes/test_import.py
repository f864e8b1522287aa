"""`import`, from homes and ZIPs built by hand. test_with_dsh.py asks the real DSH about the result."""

import codecs
import hashlib
import os
import zipfile

import pytest

from dsh_triage import api
from dsh_triage.store.checkpoints import checkpoint_path
from dsh_triage.store.listing import list_sessions
from dsh_triage.store.paths import session_dir
from dsh_triage.store.workspaces import read_registry
from tests.changes.homes import OLD, contents, family, read_json, workspaces_of, write_registry
from tests.harness.logs import read_rows, snapshot, stored_pieces
from tests.repair.scenes import short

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
    mine = short("taken", cwd="/elsewhere").write(root, compressed=False)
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
    entries[f"files/{NOTES_HASH[:2]}/{NOTES_HASH}/../../../outside"] = entries.pop(NOTES_ENTRY)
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
