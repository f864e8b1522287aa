"""`move`, on homes built by hand. test_with_dsh.py asks the real DSH about the result."""

import os
import shutil
import tracemalloc

import pytest

from dsh_triage.changes.move import plan_move
from dsh_triage.changes.transfer import apply_transfer
from dsh_triage.errors import TriageError
from dsh_triage.store.checkpoints import checkpoint_path, single_file_path
from dsh_triage.store.folders import below
from dsh_triage.store.listing import list_sessions
from dsh_triage.store.paths import bucket_name, session_dir
from dsh_triage.store.targets import select
from dsh_triage.store.workspaces import registry_path
from dsh_triage.system.locks import hold_locks
from tests.changes.homes import (
    OLD,
    checkpoint_record,
    contents,
    family,
    read_json,
    workspaces_of,
    write_json,
    write_registry,
)
from tests.harness.logs import read_rows, snapshot, stored_pieces, write_log
from tests.repair.scenes import short, with_plugin_event


@pytest.fixture
def home(root):
    return root.parent


@pytest.fixture
def new(tmp_path):
    (tmp_path / "新 shop").mkdir()
    return os.path.realpath(tmp_path / "新 shop")


@pytest.fixture
def run(cli, home):
    return lambda *words: cli(*words, "--home", home)


def folders(root):
    """The `cwd` of each session, having checked that all its generations lie where that says."""
    found = {}
    for session in list_sessions(root).sessions:
        (found[session.id],) = {read_rows(file.path)[0].get("cwd") for file in session.generations}
        assert session.workspace == bucket_name(found[session.id])
    return found


def test_all_that_belongs_to_a_session_goes_along_and_undo_brings_it_back(run, home, root, new):
    log = family(home)
    short("neighbour").write(root)
    log.with_name("notes.txt").write_bytes(b"mine")
    write_registry(home, {OLD: ["neighbour", "parent"]}, archivedSessionIds=["parent"])
    before, rows = contents(home), read_rows(log)

    assert run("move", "parent", "--to", new).status == 1
    assert snapshot(home) == before
    report = run("move", "parent", "--to", new, "--apply", "--json").json

    assert [(each["sessionId"], each["subAgent"]) for each in report["sessions"]] == [
        ("parent", False),
        ("parent-child", True),
    ]
    assert folders(root) == {"parent": new, "parent-child": new, "neighbour": OLD}
    directory = session_dir(root, new, "parent")
    assert (read_rows(directory)[1:], (directory / "notes.txt").read_bytes()) == (rows[1:], b"mine")
    assert workspaces_of(home) == {OLD: ["neighbour"], new: ["parent"]}
    assert read_json(registry_path(home))["global"]["archivedSessionIds"] == ["parent"]
    record = read_json(checkpoint_path(home, "parent"))["record"]
    assert (record["identity"]["cwd"], list(record["rows"])) == (new, ["title", "turnOutline"])
    again = run("move", "parent", "--to", new, "--apply")
    assert (again.status, "already" in again.out) == (0, True)
    assert run("undo", "parent", "--apply").status == 0
    assert contents(home) == before


@pytest.mark.parametrize(
    ("old", "spelt", "separator"), [(OLD, OLD + "/", "/"), (r"C:\Users\张\Shop", "c:/users/张/shop", "\\")]
)
def test_a_project_moves_with_its_subfolders_and_its_workspaces(run, home, root, new, old, spelt, separator):
    inner, look_alike = f"{old}{separator}api", f"{old}-2"
    family(home, old)
    for name, cwd in (("second", old), ("inner", inner), ("apart", look_alike)):
        short(name, cwd=cwd).write(root)
    path = write_registry(home, {look_alike: ["apart"], old: ["second", "parent"], inner: ["inner"]})
    document = read_json(path)
    document["tables"]["workspaces"]["w1"]["title"] = "My own title"
    write_json(path, document)

    result = run("move", "--from", spelt, "--to", new, "--apply")

    assert (result.status, result.out.count("no such folder")) == (0, 1)
    api = os.path.join(new, "api")
    assert folders(root) == {"parent": new, "parent-child": new, "second": new, "inner": api, "apart": look_alike}
    assert list(workspaces_of(home).items()) == [(look_alike, ["apart"]), (new, ["second", "parent"]), (api, ["inner"])]
    assert read_json(path)["tables"]["workspaces"]["w1"]["title"] == "My own title"


def test_a_project_joins_the_workspace_that_its_new_folder_has(run, home, root, new):
    for name, cwd in (("a", OLD), ("b", OLD), ("there", new)):
        short(name, cwd=cwd).write(root)
    write_registry(home, {OLD: ["b", "a"], new: ["there"]})
    run("move", "--from", OLD, "--to", new, "--apply")
    assert workspaces_of(home) == {new: ["b", "a", "there"]}


def test_a_session_is_not_moved_from_a_folder_that_is_there_to_one_that_is_not(run, home, root, tmp_path, new):
    (tmp_path / "old" / "api").mkdir(parents=True)
    api = os.path.realpath(tmp_path / "old" / "api")
    short(cwd=api).write(root)
    write_registry(home, {api: ["session-1"]})
    before = snapshot(home)
    result = run("move", "--from", tmp_path / "old", "--to", new, "--apply")
    assert (result.status, "is still there" in result.out) == (1, True)
    assert snapshot(home) == before


def test_a_move_into_a_subfolder_is_not_made_twice(run, root, tmp_path, new):
    short(cwd=os.path.realpath(tmp_path)).write(root)
    assert [run("move", "--from", tmp_path, "--to", new, "--apply").status for _ in range(2)] == [0, 2]
    assert folders(root) == {"session-1": new}


def test_a_session_that_was_moved_by_hand_is_changed_where_it_lies(run, home, root, new):
    directory = session_dir(root, new, "parent")
    directory.parent.mkdir()
    family(home).parent.rename(directory)
    assert run("move", "parent", "--to", new, "--apply").status == 0
    assert folders(root) == {"parent": new, "parent-child": new}


@pytest.mark.parametrize("went_to", ["api", "gone"])
def test_a_session_that_changed_its_directory_is_brought_along(run, root, new, went_to):
    os.mkdir(os.path.join(new, "api"))
    log = short()
    log.add("working-directory/change", {"cwd": f"{OLD}/{went_to}"})
    path = log.write(root)
    path.write_bytes(path.read_bytes() + b"\x28\xb5\x2f")
    run("move", "session-1", "--to", new, "--apply")
    *kept, added = read_rows(session_dir(root, new, "session-1"))[1:]
    assert (kept, added["data"]) == (log.events, {"cwd": os.path.join(new, "api") if went_to == "api" else new})
    assert "already" in run("move", "session-1", "--to", new).out


@pytest.mark.parametrize("compressed", [True, False])
def test_a_damaged_log_moves_with_every_byte_after_its_header(run, root, new, compressed):
    path = with_plugin_event(short()).write(root, compressed=compressed)
    header_size = len(stored_pieces(short().rows, compressed=compressed)[0])
    path.write_bytes(damaged := path.read_bytes() + b"\0rot\n")
    result = run("move", "session-1", "--to", new, "--apply")
    assert (result.status, "still need a repair" in result.out) == (0, True)
    assert (session_dir(root, new, "session-1") / path.name).read_bytes().endswith(damaged[header_size:])


def test_the_title_in_the_single_file_of_earlier_releases_goes_along(run, home, root, new):
    short().write(root)
    write_json(single_file_path(home), {"tables": {"sessions": {"session-1": checkpoint_record(short())}}})
    run("move", "session-1", "--to", new, "--apply")
    assert read_json(single_file_path(home))["tables"]["sessions"]["session-1"]["identity"]["cwd"] == new


def test_a_session_that_cannot_move_stays_with_its_sub_agents_and_the_rest_go(run, home, root, new):
    shutil.copytree(family(home).parent, root / "--elsewhere--" / "parent")
    write_log(root, [short("headless").header | {"createdAt": "yesterday"}])
    short("fine").write(root)
    result = run("move", "--from", OLD, "--to", new, "--apply", "--json")
    assert (result.status, [each["sessionId"] for each in result.json["sessions"]]) == (1, ["fine"])
    assert {each["sessionId"] for each in result.json["left"]} == {"parent", "parent-child", "headless"}


@pytest.mark.parametrize(
    ("words", "spoilt", "complaint"),
    [
        (["parent", "--to", "nowhere"], None, "not a folder"),
        (["--to", "."], None, "--from"),
        (["--from", "/somewhere/else", "--to", "."], None, f"They work in {OLD}"),
        (["parent-child", "--to", "."], None, "Move parent"),
        (["parent", "--to", "."], "storages/workspace.json", "workspace.json"),
        (["parent", "--to", "."], "storages/session_projcache/sessions/parent.json", "parent.json"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(run, home, words, spoilt, complaint):
    family(home)
    write_registry(home, {OLD: ["parent"]})
    if spoilt:
        (home / spoilt).write_bytes(b'{"cut')
    before = snapshot(home)
    result = run("move", *words, "--apply")
    assert (result.status, complaint in result.err) == (2, True)
    assert snapshot(home) == before


def test_one_session_in_use_stops_the_whole_move(run, home, root, new):
    family(home)
    with hold_locks([session_dir(root, OLD, "parent-child")]):
        before = snapshot(home)
        result = run("move", "parent", "--to", new, "--apply")
        assert (result.status, "in use" in result.out) == (1, True)
        assert snapshot(home) == before


def test_a_plan_goes_stale_when_the_registry_changes(home, new):
    family(home)
    write_registry(home, {OLD: ["parent"]})
    selection = select(["parent"], home)
    plan = plan_move(selection.store, selection.sessions, new)
    write_registry(home, {OLD: ["newer", "parent"]})
    before = contents(home)
    with pytest.raises(TriageError, match=r"workspace\.json has changed"):
        apply_transfer(plan)
    assert contents(home) == before


@pytest.mark.slow
def test_a_large_log_moves_in_little_memory(run, root, new):
    log = short()
    for _ in range(400):
        log.add("plan/mode", {"active": False, "note": "x" * 50_000})
    size = log.write(root, compressed=False).stat().st_size
    run("move", "session-1", "--to", new)
    tracemalloc.start()
    try:
        assert run("move", "session-1", "--to", new, "--apply").status == 0
        assert tracemalloc.get_traced_memory()[1] < size / 3
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("path", "folder", "parts"),
    [
        ("/a/b/c", "/a/b/", ("c",)),
        ("/a/bc", "/a/b", None),
        ("/A/b", "/a", None),
        (r"\\?\C:\Work\Api", "c:/work", ("Api",)),
        (r"\\nas\share\x", r"\\NAS\share", ("x",)),
        (r"D:\work", "C:\\", None),
        ("/work", "C:\\", None),
    ],
)
def test_folders_are_compared_as_their_own_system_does(path, folder, parts):
    assert below(path, folder) == parts
