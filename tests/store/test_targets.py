import shutil
import zipfile
from pathlib import Path

import pytest

from dsh_triage.cli import session_doctor
from dsh_triage.errors import TriageError
from dsh_triage.log import limits
from dsh_triage.log.header import Header
from dsh_triage.store.lineage import parents_of
from dsh_triage.store.listing import Session
from dsh_triage.store.paths import bucket_name, session_dir_name, unescape
from dsh_triage.store.targets import select
from tests.harness.logs import LogBuilder
from tests.rules.store_examples import short_log


@pytest.fixture
def logs(root):
    return {name: short_log(name).write(root) for name in ("abc", "abc-2", "xyz")}


def ids(selection):
    return [session.id for session in selection.sessions]


@pytest.mark.parametrize(
    ("cwd", "bucket"),
    [
        ("/home/me/my app", "--home-me-my~0020app--"),
        ("C:\\work\\x", "--C-work-x--"),
        ("/", "--root--"),
        ("/a/", "--a---"),
        ("/😀", "--~D83D~DE00--"),
        ("/" + "a" * 300, f"--{'a' * 251}--"),
        (None, "_no-cwd"),
    ],
)
def test_bucket_names(cwd, bucket):
    assert bucket_name(cwd) == bucket


@pytest.mark.parametrize("session_id", [".", "..", "a/b~c", "笔记😀", "\ud83d"])
def test_directory_names_are_reversible_and_stay_inside_the_bucket(session_id):
    name = session_dir_name(session_id)
    assert (unescape(name), Path(name).name) == (session_id, name)


def test_every_level_of_a_store_is_a_target(root, logs):
    for path in (root.parent, root, logs["abc"].parents[1]):
        selection = select([path])
        assert (ids(selection), selection.store.home) == (["abc", "abc-2", "xyz"], root.parent)
    for path in (logs["xyz"], logs["xyz"].parent):
        selection = select([path])
        assert (ids(selection), selection.store.root) == (["xyz"], root)


def test_an_exact_id_wins_and_a_part_must_be_unique(root, logs):
    assert ids(select(["abc", "y"], sessions_root=root)) == ["abc", "xyz"]
    with pytest.raises(TriageError, match="ambiguous: it matches abc, abc-2"):
        select(["ab"], sessions_root=root)
    with pytest.raises(TriageError, match="Near matches: xyz"):
        select(["xyy"], sessions_root=root)


def test_only_session_doctor_falls_back_from_a_dsh_home_that_is_set(user_home, tmp_path, monkeypatch, cli, capsys):
    LogBuilder("at-home").write(user_home / ".dsh" / "sessions")
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "typo"))
    for words in (["check"], ["ls"], ["repair", "--all"], ["check", "at-home"]):
        result = cli(*words)
        assert (result.status, result.out, "typo" in result.err) == (2, "", True)
    assert session_doctor.main([]) == 0
    assert str(user_home) in capsys.readouterr().out


def test_a_session_copied_out_of_its_store_is_not_misplaced(tmp_path, logs, cli):
    copy = shutil.copytree(logs["abc"].parent, tmp_path / "downloads" / "from a friend")
    for target in (copy, copy / logs["abc"].name):
        assert cli("check", target).status == 0


@pytest.fixture
def export(tmp_path, root):
    parent = short_log("parent")
    child = parent.sub_agent("child", "Look")
    with zipfile.ZipFile(tmp_path / "dsh-session-parent.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(parent.write(root, compressed=False), "session.v4.jsonl")
        archive.write(child.write(root, compressed=False), "subagents/child/session.v4.jsonl")
        archive.writestr("files/ab/abcd/session.jsonl", "an attachment")
    return tmp_path / "dsh-session-parent.zip"


def test_an_export_zip_gives_its_session_and_descendants(export, cli):
    entries = cli("check", export, "--json").json["sessions"]
    assert {entry["sessionId"]: entry["verdict"] for entry in entries} == {"parent": "opens", "child": "opens"}


def test_a_bad_zip_is_an_error_that_says_so(export, cli, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ZIP_ENTRIES", 2)
    assert "more than 2 entries" in cli("check", export).err
    export.write_bytes(export.read_bytes()[:100])
    result = cli("check", export)
    assert (result.status, "damaged or incomplete ZIP" in result.err) == (2, True)


def test_lineage_cuts_cycles():
    a, b, c = (Session(name, "w", ()) for name in "abc")
    headers = {
        a: Header(id="a", parent_session="b"),
        b: Header(id="b", parent_session="a"),
        c: Header(parent_session="c"),
    }
    assert parents_of(headers) == {a: b}
