import json
import shutil

import pytest

from dsh_triage.demo.tools import edit, shell
from dsh_triage.query.edits import is_meant
from tests.history.samples import begun, save


def changes(run, *words):
    files = run("files", "--json", *words).json["files"]
    return [(each["path"], one["sessionId"], one["turn"], one["action"]) for each in files for one in each["changes"]]


def worked(name="parent", cwd="/srv/shop"):
    log = begun(name, cwd)
    with log.turn("Make a cart."):
        log.use("write", {"file_path": "src/cart.py", "content": "a = 1\n"}, "<content>\nCreated file\n</content>")
        log.use("edit", {"file_path": "src/cart.py", "old_string": "z", "new_string": "y"}, error="FS_EDIT_NOT_FOUND")
        log.use("str_replace_editor", {"command": "view", "path": "src/cart.py"}, "a = 1")
        shell(log, "Add a file", "touch other.py", "")
    with log.turn("Change it."):
        result = edit(log, "./src/cart.py", "1", "2") + 1
        log.events[result]["data"]["meta"] = {
            "diffs": [{"path": "src/cart.py", "oldText": "a = 1", "newText": "a = 2"}]
        }
        log.prune(result)
    return log


@pytest.mark.parametrize("version", [0, 3, 4])
def test_the_edits_that_succeeded_are_shown_with_their_diffs(run, root, version):
    save(root, worked(), version)
    path = "/srv/shop/src/cart.py"
    assert changes(run) == [(path, "parent", 1, "created"), (path, "parent", 2, "edited")]
    out = run("files", "cart.py").out
    assert "turn 2 · edited · Parent\n    -a = 1\n    +a = 2\n" in out
    assert "created · Parent\n    +a = 1\n" in out
    assert "shell commands are not recorded" in out
    assert "2 changes to 1 file" in run("files").out


def test_a_fork_answers_only_for_its_own_edits_while_its_parent_is_there(run, root):
    log = worked()
    folder = save(root, log).parent
    with (fork := log.fork("forked")).turn("More."):
        edit(fork, "src/cart.py", "2", "3")
    save(root, fork)
    assert [each[1:3] for each in changes(run)] == [("parent", 1), ("parent", 2), ("forked", 3)]
    assert [each[1:3] for each in changes(run, "forked")] == [("forked", 3)]
    shutil.rmtree(folder)
    assert "inherited turn 2" in run("files", "src").out


def test_a_session_includes_its_sub_agents_and_may_be_named_with_a_path(run, root):
    log = worked()
    with (child := log.sub_agent("child", "Write docs")).turn("Write."):
        child.add("working-directory/change", {"cwd": "/srv/docs"})
        child.use("str_replace_editor", {"command": "create", "path": "a.md", "file_text": "\x1b[2J"}, "Done")
    file = save(root, log)
    save(root, child)
    save(root, worked("unrelated"))
    assert changes(run, "parent", "*.md") == [("/srv/docs/a.md", "child", 1, "created")]
    assert len(changes(run, file)) == 3
    assert "\x1b" not in run("files", "a.md").out
    assert run("files", "session-none").status == 2


def test_an_edit_made_from_code_counts(run, root):
    log = begun("one", "C:\\Work")
    with log.turn("Go."), log.step():
        call = {"subCallId": "c:1", "name": "edit", "arguments": {"file_path": "a/b.py", "new_string": "x"}}
        log.add("tool/ptc-dispatch-start", call)
        log.add("tool/ptc-dispatch", {**call, "isError": False, "content": []})
    save(root, log)
    assert changes(run, "A/B.py") == [("C:\\Work\\a\\b.py", "one", 1, "edited")]


@pytest.mark.parametrize(
    ("wanted", "is_found"),
    [("cart.py", True), ("art.py", False), ("src/", True), ("/srv/shop", True), ("/shop", False), ("c*.py", True)],
)
def test_a_path_matches_by_whole_names(wanted, is_found):
    assert is_meant("/srv/shop/src/cart.py", wanted) is is_found


def test_the_edits_that_dsh_records(cli, corpus):
    found = changes(lambda *words: cli(*words, "--sessions-root", corpus / "recorded" / "sessions"), "cart.py")
    assert {"v3-edit-test", "v4-edit-test"} <= {each[1] for each in found}
    assert {each[0] for each in found} == {"/home/dev/shop/cart.py"}


@pytest.mark.parametrize("old", ["E:\\old", "/srv/old"])
@pytest.mark.parametrize("known_by", ["system prompt", "snapshot", "result"])
def test_the_files_of_a_moved_project_are_where_it_lies_now(run, root, old, known_by):
    log, path = begun("one", "/srv/new"), old + ("\\" if ":" in old else "/") + ".gitignore"
    with log.turn("Go."):
        log.say("Yes.")
        if known_by == "system prompt":
            log.events[log.surface[0]]["data"]["message"]["content"][0]["text"] = f"Your working directory is {old}."
        elif known_by == "snapshot":
            log.user(f"Now:\n\nCurrent working directory: {json.dumps(old)}.\n", "runtime-context")
        asked = ".gitignore" if known_by == "result" else path
        log.use("write", {"file_path": asked, "content": ""}, f"<path>{path}</path>\nCreated file\n")
        log.use("write", {"file_path": "D:\\else\\a", "content": ""}, "\nCreated file\n")
    save(root, log)
    assert {each[0] for each in changes(run)} == {"/srv/new/.gitignore", "D:\\else\\a"}
    assert len(changes(run, "/srv/new/.gitignore")) == 1


def test_a_short_word_that_no_path_has_is_a_part_of_an_id(run, root):
    save(root, worked("session-wreck"))
    save(root, worked("has-src", "/srv/other"))
    assert {each[1] for each in changes(run, "wreck")} == {"session-wreck"}
    assert len(changes(run, "src")) == 4


def test_an_edit_of_every_occurrence_shows_every_place(run, root):
    log = begun("one")
    with log.turn("Rename."):
        call = log.use("edit", {"file_path": "a", "old_string": "x", "new_string": "y", "replace_all": True})
    diffs = [{"path": "a", "oldText": f"x{n}", "newText": f"y{n}"} for n in range(3)]
    log.events[call + 1]["data"]["meta"] = {"diffs": diffs}
    save(root, log)
    assert all(f"+y{n}" in run(command, "one").out for n in range(3) for command in ("files", "export"))
    assert "replaced everywhere" in run("files", "one").out
