import json
import shutil
from pathlib import Path

import pytest

from dsh_triage.changes import writes
from dsh_triage.changes.logs import stored_lines
from dsh_triage.log.source import generation_at
from dsh_triage.log.writer import encode_log, pack_frame
from dsh_triage.system.locks import hold_locks
from tests.benchmarks.data import grow
from tests.changes.homes import contents, workspaces_of, write_registry
from tests.harness.logs import newest_log, read_rows, write_log
from tests.operations.stories import crash, in_view, play, story, texts_of
from tests.repair.scenes import in_format


@pytest.fixture
def fork(cli, root):
    def run(*arguments, source="story"):
        result = cli("fork", source, *arguments, "--apply", "--json", "--home", root.parent)
        assert result.status == 0, result
        return result.json

    return run


@pytest.mark.parametrize("version", [0, 1, 2, 3, 4])
def test_a_fork_has_the_first_turns_and_a_place_in_the_workspace(cli, fork, root, tmp_path, version):
    home, project = root.parent, str(tmp_path.resolve())
    write_log(root, in_format(crash(story(cwd=project)), version))
    write_registry(home, {project: ["story"]})
    before = contents(home)
    assert cli("fork", "story", "--turn", 2, "--home", home).status == 1
    assert contents(home) == before

    first, whole = fork("--turn", 2), fork()
    second = fork("--turn", 1, source=first["sessionId"])

    assert (first["title"], second["title"]) == ("The cart (1)", "The cart (2)")
    assert in_view(home, first["sessionId"]) == texts_of(1, 2)
    assert in_view(home, second["sessionId"]) == texts_of(1)
    assert in_view(home, whole["sessionId"]) > texts_of(1, 2, 3)
    assert workspaces_of(home) == {project: [*(each["sessionId"] for each in (second, whole, first)), "story"]}
    assert cli("undo", "--all", "--apply", "--home", home).status == 0
    assert contents(home) == before


def test_the_turns_before_the_damage_can_be_forked(cli, fork, root):
    log = story()
    del log.events[log.seqs[3]["reply"]]
    log.write(root)

    assert in_view(root.parent, fork("--turn", 2)["sessionId"]) == texts_of(1, 2)
    assert "is damaged" in cli("fork", "story", "--turn", 3, "--home", root.parent).err


def test_a_fork_brings_back_rewound_turns_but_not_a_message_rewound_at_its_cut(cli, fork, root):
    log = story()
    log.write(root)
    for flag, number in (("--seq", log.seqs[1]["prompt"]), ("--turn", 1)):
        cli("rewind", "story", flag, number, "--apply", "--home", root.parent)

    assert in_view(root.parent, fork("--turn", 3)["sessionId"]) == texts_of(1, 2, 3) - {"prompt-1"}
    assert "sees it again" in fork("--turn", 2)["remarks"][0]


def test_a_running_dsh_stops_it_only_if_there_is_a_registry(cli, fork, root, tmp_path, monkeypatch):
    path = story(cwd=tmp_path).write(root)
    monkeypatch.setattr(writes, "_running_on", lambda home: "process 7")
    with hold_locks([path.parent]):
        assert fork("--turn", 1, "--title", "另一条路")["title"] == "另一条路"

    write_registry(root.parent, {})
    before = contents(root.parent)
    result = cli("fork", "story", "--turn", 1, "--apply", "--home", root.parent)

    assert (result.status, "Close process 7" in result.out) == (1, True)
    assert contents(root.parent) == before


@pytest.mark.parametrize("turn", [0, 4, -1])
def test_a_turn_that_is_not_there_is_an_error(cli, root, turn):
    story().write(root)
    result = cli("fork", "story", "--turn", turn, "--apply", "--home", root.parent)
    assert (result.status, "has 3 turns" in result.err) == (2, True)


@pytest.mark.parametrize("compressed", [True, False])
@pytest.mark.parametrize("turn", [1, 7, None])
def test_a_long_log_is_copied_exactly_up_to_the_cut(fork, root, compressed, turn):
    path = grow(root, "grown", 1500)
    lines = list(stored_lines(generation_at(path)))
    if not compressed:
        path.unlink()
        path = path.with_suffix("")
        path.write_bytes(b"".join(line + b"\n" for line in lines))
    with path.open("ab") as stream:
        stream.write(pack_frame(b"{}\n")[:-9] if compressed else b'{"type":"turn/st')
    ends = [at for at, line in enumerate(lines) if line.startswith(b'{"type":"turn/end"')]

    made = fork(*(["--turn", turn] if turn else []), source="grown")["sessionId"]

    _, *inherited, marker, title = stored_lines(generation_at(path.parents[1] / made / path.name))
    assert inherited == lines[1 : ends[turn - 1 if turn else -1] + 1]
    assert (json.loads(marker)["type"], json.loads(title)["type"]) == ("session/end-seed", "session/title")


def test_a_bad_frame_just_after_the_cut_is_not_copied(fork, root):
    log = story()
    path = log.write(root)
    lines = list(stored_lines(generation_at(path)))
    cut = next(at for at, line in enumerate(lines) if b'"turn/end"' in line) + 1
    path.write_bytes(b"".join([*encode_log(lines[:cut], True), bytes(40), *encode_log(lines[cut:], True)]))

    assert in_view(root.parent, fork("--turn", 1)["sessionId"]) == texts_of(1)


def test_a_fork_of_a_moved_session_works_in_the_new_folder(cli, fork, root, tmp_path):
    old, new = (tmp_path.resolve() / name for name in ("old", "new"))
    (old / "api").mkdir(parents=True), (new / "api").mkdir(parents=True)
    log = story(cwd=old, turns=0)
    log.add("working-directory/change", {"cwd": str(old / "api")})
    play(log, 1), play(log, 2)
    log.write(root)
    assert cli("move", "story", "--to", new, "--apply", "--home", root.parent).status == 0
    rows = read_rows(newest_log(Path(fork("--turn", 1)["directory"])))
    assert [row["data"]["cwd"] for row in rows[1:] if "cwd" in row["data"]][-1] == str(new / "api")


@pytest.mark.parametrize(
    "case", ["preset-gone", "provider-gone", "too-many-images", "overflow-reply", "refused-prompt"]
)
def test_a_fork_keeps_the_repairs_that_it_needs(cli, corpus, tmp_path, case):
    home = shutil.copytree(corpus / "homes" / case, tmp_path / "home")
    source = next(home.glob("sessions/*/*")).name

    def run(*words):
        return cli(*words, "--home", home, "--apply", "--json").json

    run("move", source, "--to", tmp_path)
    run("repair", source, "--allow-loss")
    for turn in range(1, run("fork", source)["turns"]):
        made = run("fork", source, "--turn", turn)
        assert made["usable"], (turn, made["remarks"])
        assert cli("check", made["sessionId"], "--home", home).status == 0


def test_the_plan_says_if_the_fork_cannot_go_on(cli, root, tmp_path):
    log = story(cwd=tmp_path.resolve())
    log.header["agentPreset"] = "lost"
    log.write(root)
    write_registry(root.parent, {str(tmp_path.resolve()): ["story"]})
    result = cli("fork", "story", "--apply", "--home", root.parent)
    assert result.status == 1 and "cannot go on with it yet: this home has no preset" in result.out
