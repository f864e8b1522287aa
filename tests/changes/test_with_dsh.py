"""After a move, an import or a repair, the real DSH lists the session under its title and goes on with it."""

import json
import os
import shutil
import zipfile

import pytest

from dsh_triage.store.paths import session_dir
from tests.changes.homes import chat, contents, family
from tests.harness.judge import WebDsh, judge, png
from tests.harness.logs import read_rows, write_log
from tests.harness.strict import images_in

pytestmark = [pytest.mark.dsh, pytest.mark.slow]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A home that DSH wrote, its project folder, and the titles in its list."""
    base = tmp_path_factory.mktemp("made").resolve()
    with WebDsh(base / "home") as dsh:
        for name, images in (("plain", []), ("pictured", [png(7)])):
            dsh.create(name, base / "project")
            assert dsh.say(name, f"The {name} prompt", f"The {name} reply", images=images) is None
        return base / "home", base / "project", titles_in(dsh)


def titles_in(dsh):
    return {
        item["sessionId"]: item["projections"]["values"]["title"]
        for item in dsh.ask("list")["items"]
        if "projections" in item
    }


def listed_titles(home, tmp_path):
    with WebDsh(shutil.copytree(home, tmp_path / "listed")) as dsh:
        return titles_in(dsh)


def works_in(judgement, folder):
    told = [line for line in judgement.sent.splitlines() if line.startswith("Current working directory")]
    return judgement.usable and json.dumps(str(folder), ensure_ascii=False) in told[-1]


def test_moved_sessions_go_on_in_the_new_folder_although_the_old_one_is_still_there(cli, made, tmp_path):
    (source, project, titles), new = made, tmp_path.resolve() / "新的 project"
    home = shutil.copytree(source, tmp_path / "home")
    new.mkdir()
    family(home, r"C:\Users\dev\shop")
    wandering = chat("wandering", str(project))
    wandering.add("working-directory/change", {"cwd": str(project.parent)})
    wandering.write(home / "sessions")
    before = contents(home)

    for old in (project, "c:/users/dev/shop"):
        assert cli("move", "--from", old, "--to", new, "--apply", "--home", home).status == 0

    assert titles.items() | {("parent", "The cart")} <= listed_titles(home, tmp_path).items()
    found = judge(home, "plain", "wandering", "parent")
    assert {name: works_in(each, new) for name, each in found.items()} == dict.fromkeys(found, True)
    assert "The plain reply" in found["plain"].sent
    assert cli("undo", "--all", "--apply", "--home", home).status == 0
    assert contents(home) == before


def test_imported_sessions_go_on_with_their_pictures(cli, made, tmp_path):
    (source, project, titles), home, new = made, tmp_path / "home", tmp_path.resolve()
    with WebDsh(home) as dsh:
        dsh.create("native", project)
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        rows = read_rows(session_dir(source / "sessions", str(project), "pictured"))
        archive.writestr("session.v4.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        for image in source.glob("attachments/v1/objects/*/*"):
            archive.write(image, f"media/sha256:{image.name}.png")

    assert cli("import", tmp_path / "export.zip", "--to", new, "--apply", "--home", home).status == 0
    assert cli("import", source, "plain", "--apply", "--home", home).status == 0

    assert titles.items() <= listed_titles(home, tmp_path).items()
    found = judge(home, "plain", "pictured")
    assert (works_in(found["plain"], project), works_in(found["pictured"], new)) == (True, True)
    assert len(images_in(found["pictured"].request["messages"])) == 1


def test_while_dsh_runs_a_log_can_be_repaired_but_the_registry_is_left_alone(cli, made, tmp_path):
    (source, project, titles), home = made, tmp_path / "home"
    shutil.copytree(source, home)
    header, *events = read_rows(session_dir(home / "sessions", str(project), "plain"))
    write_log(
        home / "sessions", [header, {"type": "plan/mode", "seq": 0, "time": 1, "data": {"active": False}}, *events]
    )
    with WebDsh(home) as dsh:
        dsh.ask("start")
        before = contents(home)
        for words in (("move", "pictured", "--to", tmp_path), ("quarantine", home / "storages" / "workspace.json")):
            result = cli(*words, "--apply", "--home", home)
            assert (result.status, "Close process" in result.out) == (1, True)
        assert contents(home) == before
        assert cli("repair", "plain", "--apply", "--home", home).status == 0
    assert listed_titles(home, tmp_path) == titles
    assert works_in(judge(home, "plain")["plain"], os.fspath(project))
