import json
import os
import random
import shutil
import subprocess

import pytest

from dsh_triage.demo.tools import shell
from dsh_triage.operations.project_files import files_put_back
from dsh_triage.store.targets import select
from tests.changes.homes import contents
from tests.harness.judge import WebDsh
from tests.harness.logs import read_rows, write_log
from tests.harness.model import call
from tests.operations.projects import Agent, files_in

LONG = "".join(f"line {number}\n" for number in range(40))
FOUND = {
    "long.py": LONG,
    "crlf.txt": LONG.replace("\n", "\r\n"),
    "说 明.md": "first\nlast",
    "run.sh": "echo one\n",
    "emptied.txt": "all\nof it\n",
    "unended.txt": "a\nb\n",
}
WRECKING = [
    ("edit", "long.py", "line 1", "LINE 1", {"replace_all": True}),
    ("edit", "long.py", "line 39\n", "", {}),
    ("edit", "crlf.txt", "line 20\nline 21", "one", {}),
    ("edit", "说 明.md", "last", "last\nand more\n", {}),
    ("write", "run.sh", "echo two\n"),
    ("write", "emptied.txt", ""),
    ("edit", "unended.txt", "b\n", "b", {}),
    ("write", "new/made.py", "x = 1"),
    ("edit", "new/made.py", "1", "2", {}),
    ("write", "new/__init__.py", ""),
]
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs Git")


@pytest.fixture
def project(tmp_path):
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    for name, text in FOUND.items():
        (folder / name).write_bytes(text.encode())
    (folder / "run.sh").chmod(0o755)
    return folder


@pytest.fixture
def run(cli, root):
    return lambda command, *words: cli(command, "story", *words, "--home", root.parent)


@pytest.fixture
def put_back(run):
    return lambda turn: run("rewind", "--turn", turn, "--files", "--apply", "--json").json


def wreck(agent):
    with agent.log.turn("Go on."):
        for tool, name, *texts in WRECKING:
            more = texts.pop() if tool == "edit" else {}
            getattr(agent, tool)(name, *texts, **more)
    return agent.log


def git_apply(folder, patch, *flags):
    command = ["git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn", *flags]
    subprocess.run(command, input=patch.encode(), cwd=folder, check=True)


def test_files_come_back_byte_for_byte_and_undo_takes_that_back(run, root, project):
    agent = Agent(project)
    with agent.log.turn("Begin."):
        agent.edit("long.py", "line 0", "kept")
    after_first = files_in(project)
    wreck(agent).write(root)
    wrecked, home = files_in(project), contents(root.parent)

    plan = run("rewind", "--turn", 1, "--files")
    assert all(words in plan.out for words in ("-echo two", "+echo one", "new/made.py is set aside"))
    assert files_in(project) == wrecked
    assert run("rewind", "--turn", 1, "--files", "--apply").status == 0
    assert files_in(project) == after_first
    assert run("rewind", "--turn", 1, "--files", "--apply").status == 0
    assert run("undo", "--apply").status == 0
    assert (files_in(project), contents(root.parent)) == (wrecked, home)


def test_a_file_that_has_changed_since_or_lacks_its_old_text_is_named_and_left_alone(put_back, root, project):
    agent = Agent(project)
    with agent.log.turn("Go."):
        agent.read("long.py")
        agent.edit("long.py", "line 2\n", "two\n")
        agent.edit("run.sh", "one", "two")
        agent.edit("unended.txt", "a", "A")
        agent.write("made.py", "x\n")
        agent.log.use("write", {"file_path": "crlf.txt", "content": FOUND["crlf.txt"]}, "Updated file")
        shell(agent.log, "Format", "black .", "")
    agent.log.write(root)
    for name, old, new in (("long.py", "line 30", "mine"), ("run.sh", "\n", "\nmine\n"), ("made.py", "x", "mine")):
        (project / name).write_bytes(agent.text(name).replace(old, new).encode())
    before = files_in(project)

    done = put_back(0)
    reasons = {each["path"]: each["reason"] for each in done["leftAlone"]}
    assert [name for name, why in reasons.items() if "changed since" in why] == ["long.py", "made.py", "run.sh"]
    assert "lacks its old text" in reasons["crlf.txt"] and done["shellCommands"] == ["black ."]
    assert [name for name, file in files_in(project).items() if file != before[name]] == ["unended.txt"]


def test_nothing_outside_the_folder_is_written_by_a_path_or_a_link(run, put_back, root, project, tmp_path):
    outside = tmp_path.resolve() / "outside"
    outside.mkdir()
    for name in "abc":
        (outside / name).write_bytes(b"old\n")
    os.symlink(outside / "a", project / "to-file")
    os.symlink(outside, project / "to-folder", target_is_directory=True)
    os.symlink(project / "run.sh", project / "to-inside")
    agent = Agent(project)
    with agent.log.turn("Go."):
        for name in ("to-file", "to-folder/b", "../outside/c"):
            agent.edit(name, "old", "new")
        agent.edit("to-inside", "one", "two")
    agent.log.write(root)
    before = files_in(outside)

    assert [line for line in run("files", "--patch").out.splitlines() if line.startswith("+++")] == ["+++ b/run.sh\t"]
    assert len(put_back(0)["leftAlone"]) == 3
    assert files_in(outside) == before
    assert (project / "to-inside").is_symlink() and agent.text("run.sh") == "echo one\n"


def test_a_name_that_no_file_can_have_is_left_alone(put_back, root, project):
    agent = Agent(project)
    with agent.log.turn("Go."):
        agent.edit("run.sh", "one", "two")
    write_log(root, json.loads(json.dumps(agent.log.rows).replace("run.sh", "run\\ud83d.sh")))

    assert len(put_back(0)["leftAlone"]) == 1


def test_a_sub_agents_edits_go_with_the_turn_in_which_they_were_made(put_back, root, project):
    agent = Agent(project)
    for turn, (old, new) in enumerate((("one", "two"), ("two", "three"))):
        with agent.log.turn("Delegate."):
            child = Agent(project, agent.log.sub_agent(f"child-{turn}", "Edit"))
            with child.log.turn("Edit."):
                child.edit("run.sh", old, new)
            agent.log.time = child.log.time
        child.log.write(root)
    agent.log.write(root)
    put_back(1)
    assert agent.text("run.sh") == "echo two\n"


@pytest.mark.parametrize("with_files", [False, True])
def test_files_come_back_past_an_earlier_rewind(run, put_back, root, project, with_files):
    agent, found = Agent(project), files_in(project)
    for old, new in (("line 5\n", "five\n"), ("line 6\n", "six\n")):
        with agent.log.turn("Go."):
            agent.edit("long.py", old, new)
    file = agent.log.write(root)
    run("rewind", "--turn", 1, "--apply", *["--files"] * with_files)
    agent.log.events[:] = read_rows(file)[1:]
    with agent.log.turn("Again."):
        agent.edit("long.py", "line 7\n", "seven\n")
    agent.log.write(root)
    assert put_back(0)["leftAlone"] == [] and files_in(project) == found


def test_undo_does_not_overwrite_newer_work_on_a_file(run, put_back, root, project):
    wreck(Agent(project)).write(root)
    put_back(0)
    (project / "run.sh").write_bytes(b"mine\n")
    assert run("undo", "--apply").status == 1 and (project / "run.sh").read_bytes() == b"mine\n"


def test_undo_does_not_make_the_folder_of_a_project_that_has_moved(run, put_back, root, project):
    wreck(Agent(project)).write(root)
    wrecked = files_in(project)
    put_back(0)
    moved = project.rename(project.with_name("moved"))
    refused = run("undo", "--apply")
    assert (refused.status, project.exists()) == (1, False)
    assert "moved or removed" in " ".join((refused.out + refused.err).split())
    moved.rename(project)
    assert run("undo", "--apply").status == 0 and files_in(project) == wrecked


def test_delete_for_good_names_the_newer_work_that_a_forced_undo_kept(run, put_back, root, project):
    wreck(Agent(project)).write(root)
    put_back(0)
    (project / "run.sh").write_bytes(b"mine\n")
    assert run("undo", "--force", "--apply").status == 0
    (remark,) = json.loads(run("delete", "--for-good", "--json").out)["remarks"]
    assert str(project / "run.sh") in remark


def test_a_file_with_repeating_lines_comes_back_exactly_or_not_at_all(root, tmp_path):
    chance, agent, found = random.Random(1), Agent(tmp_path.resolve() / "random"), {}
    with agent.log.turn("Go."):
        for name in map(str, range(150)):
            found[name] = "".join(chance.choices(["a\n", "b\n", "c\n", "\n"], k=chance.randint(4, 40))) + "end\n"
            (agent.folder / name).write_bytes(found[name].encode())
            for _ in range(3):
                text = agent.text(name)
                start = chance.randrange(len(text) - 1)
                old = text[start : min(start + chance.randint(1, 12), len(text) - 1)]
                agent.edit(name, old, chance.choice(["a\nb", "z\n" + old, "c"]) + "!", replace_all=True)
    agent.log.write(root)
    files = files_put_back(select(["story"], root.parent).sessions[0], 0, root.parent)
    assert len(files.changes) > 140 and all(change.new == found[change.name] for change in files.changes)


@needs_git
def test_git_applies_the_patch_both_ways(run, root, project):
    def texts():
        return {name: content for name, (content, _) in files_in(project).items()}

    found = files_in(project)
    wreck(Agent(project)).write(root)
    wrecked, result = texts(), run("files", "--patch")
    assert (result.status, result.err) == (0, "")
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    git_apply(project, result.out, "-R")
    assert files_in(project) == found
    assert run("files", "--patch").out == result.out
    git_apply(project, result.out)
    assert texts() == wrecked


@needs_git
def test_the_patch_leaves_out_a_file_that_would_stop_it(run, root, project):
    wreck(Agent(project)).write(root)
    (project / "new" / "made.py").unlink()
    result = run("files", "--patch")
    assert result.status == 1 and "new/made.py is not in the patch" in result.err
    git_apply(project, result.out, "-R")


@pytest.mark.dsh
@pytest.mark.slow
def test_what_the_real_dsh_wrecked_comes_back(put_back, root, project):
    found, calls = files_in(project), [call("read", file_path=name) for name in FOUND]
    for tool, name, *texts in WRECKING:
        more = texts.pop() if tool == "edit" else {}
        keys = ("old_string", "new_string") if tool == "edit" else ("content",)
        calls.append(call(tool, file_path=name, **dict(zip(keys, texts, strict=True)), **more))
    with WebDsh(root.parent) as dsh:
        dsh.create("story", project)
        assert dsh.say("story", "Go.", *calls, "Done.") is None
    assert all(files_in(project)[name] != found[name] for name in FOUND)
    assert put_back(0)["leftAlone"] == [] and files_in(project) == found
    with WebDsh(root.parent) as dsh:
        dsh.ask("open", id="story")
        assert dsh.say("story", "Again.") is None
