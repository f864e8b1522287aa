"""The user's DSH says whether, and our rules say where and why."""

import json
import tempfile

import pytest

from dsh_triage import api
from dsh_triage.cli import session_doctor
from dsh_triage.dsh import release
from dsh_triage.dsh.answers import Answer, Stage, told
from dsh_triage.dsh.choice import using_dsh
from tests.dsh.programs import chat, current, later, preloading, script, starts, without_a_turn_end
from tests.harness.logs import read_rows, snapshot

pytestmark = [pytest.mark.dsh, pytest.mark.slow]
NOVEL = ("tool/handed-over", {"to": "a colleague"}), ("memory/saved", {"key": "carts"})


@pytest.fixture
def run(cli, root):
    return lambda command, *words: cli(command, "--home", root.parent, *words)


def by_name(result):
    return {entry["sessionId"]: entry for entry in result.json["sessions"]}


def codes(entry):
    return [issue["code"] for issue in entry["issues"]]


def test_dsh_judges_the_log_and_then_its_repair(run, root, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "temporary"))
    scratch.mkdir()
    chat("fine", tmp_path).write(root)
    without_a_turn_end(chat("broken", tmp_path)).write(root)
    before = snapshot(root.parent)
    checked = run("check", "--json", "--dsh-bin", current())
    assert checked.json["dshRelease"] == "0.2.1-rc.2"
    verdicts = {name: (entry["verdict"], entry["judgedBy"]) for name, entry in by_name(checked).items()}
    assert verdicts == {"broken": ("refused", "dsh"), "fine": ("opens", "rules")}
    assert "turn" in by_name(checked)["broken"]["dshSays"]
    assert snapshot(root.parent) == before
    repaired = run("repair", "--all", "--apply", "--dsh-bin", current())
    assert (repaired.status, "Your DSH (0.2.1-rc.2)" in repaired.out) == (0, True)
    assert list(scratch.iterdir()) == []


def test_one_start_serves_a_store_and_none_is_needed_twice(run, root, tmp_path):
    dsh = later(tmp_path / "later")
    chat("fine", tmp_path).write(root)
    assert (run("check", "--dsh-bin", dsh).status, starts(dsh)) == (0, [])
    for name in "abc":
        without_a_turn_end(chat(name, tmp_path)).write(root)
    assert "Only our rules" in run("check", "--dsh-bin", dsh, "--no-dsh").out
    with using_dsh(dsh):
        assert session_doctor.main(["--home", str(root.parent)]) == 1
    assert starts(dsh) == []
    first, second = run("check", "--dsh-bin", dsh), run("check", "--dsh-bin", dsh)
    assert (first, starts(dsh)) == (second, ["--version", "--profile"])
    assert f"--dsh-bin {dsh}" in first.out
    assert run("repair", "--all", "--apply", "--dsh-bin", dsh).status == 0
    assert starts(dsh).count("--profile") == 2


def test_one_start_serves_all_the_plans_of_a_script(root, tmp_path):
    dsh = later(tmp_path / "later")
    for name in "abc":
        without_a_turn_end(chat(name, tmp_path)).write(root)
    with using_dsh(dsh):
        outcomes = [plan.outcome for plan in api.plan_repairs(api.select(home=root.parent))]
    assert (outcomes, starts(dsh)) == (["ready"] * 3, ["--version", "--profile"])


def test_what_only_their_dsh_knows_is_sound_and_survives_a_repair(run, root, tmp_path, monkeypatch):
    monkeypatch.setenv("DSH_TRIAGE_DSH", str(later(tmp_path / "later", *dict(NOVEL))))
    whole = chat("whole", tmp_path, *NOVEL).write(root)
    broken = without_a_turn_end(chat("broken", tmp_path, *NOVEL, ("acme/note", {}))).write(root)
    entries, before = by_name(run("check", "--json")), whole.read_bytes()
    assert (entries["whole"]["verdict"], entries["whole"]["usable"], codes(entries["whole"])) == ("opens", True, [])
    assert [issue["type"] for issue in entries["broken"]["issues"]] == ["turn/end", "acme/note"]
    novel = [row for row in read_rows(broken) if row["type"] in dict(NOVEL)]
    assert run("repair", "--all", "--apply").status == 0
    assert ([row for row in read_rows(broken) if row["type"] in dict(NOVEL)], whole.read_bytes()) == (novel, before)
    assert run("fork", "whole", "--apply").status == 0


def test_what_a_later_release_wrote_is_explained_and_left(run, root, tmp_path):
    chat("team", tmp_path, ("team/mode", {"enabled": True})).write(root)
    chat("novel", tmp_path, NOVEL[0]).write(root)
    before = snapshot(root.parent)
    entries = by_name(run("check", "--json", "--dsh-bin", current()))
    found = {name: (entry["verdict"], *codes(entry)) for name, entry in entries.items()}
    assert found == {"team": ("refused", "newer-than-your-dsh"), "novel": ("refused", "looks-newer")}
    assert run("repair", "--all", "--apply", "--allow-loss", "--dsh-bin", current()).status == 1
    assert snapshot(root.parent) == before


def test_a_result_that_their_dsh_refuses_is_quoted_and_not_written(run, root, tmp_path):
    strict = "const { parse } = JSON; JSON.parse = (text, f) => parse(/unheard-of/.test(text) ? '{' : text, f)"
    chat("fine", tmp_path).write(root)
    without_a_turn_end(chat("broken", tmp_path, ("todo/write", {"todos": [], "odd": "unheard-of"}))).write(root)
    dsh, before = preloading(tmp_path / "strict", strict), snapshot(root)
    repaired = run("repair", "broken", "--apply", "--dsh-bin", dsh)
    assert (repaired.status, "would refuse the result" in repaired.out) == (1, True)
    forked = run("fork", "fine", "--title", "unheard-of", "--apply", "--dsh-bin", dsh)
    assert (forked.status != 0, "would refuse it afterwards" in forked.out + forked.err) == (True, True)
    assert snapshot(root) == before


def test_a_log_from_windows_is_repaired_and_then_moved(run, root, tmp_path):
    without_a_turn_end(chat("one", "C:\\Users\\开发\\shop")).write(root)
    run("repair", "one", "--apply", "--dsh-bin", current())
    assert codes(by_name(run("check", "--json"))["one"]) == []
    assert run("move", "one", "--to", tmp_path, "--apply", "--dsh-bin", current()).status == 0
    assert run("check").status == 0


@pytest.mark.parametrize(
    ("body", "said"), [("echo no luck >&2; exit 3", "status 3: no luck"), ("sleep 99", "no answer")]
)
def test_a_dsh_that_fails_costs_one_line(run, root, tmp_path, monkeypatch, body, said):
    monkeypatch.setattr(release, "_VERSION_SECONDS", 0.2 if "sleep" in body else 60)
    for name in "ab":
        without_a_turn_end(chat(name, tmp_path)).write(root)
    dsh = script(tmp_path / "dsh.sh", body)
    (line,) = [line for line in run("check", "--dsh-bin", dsh).out.splitlines() if said in line]
    assert "only our rules judged" in line
    entry = by_name(run("check", "--json", "--dsh-bin", dsh))["a"]
    assert (entry["verdict"], entry["judgedBy"]) == ("refused", "rules")
    assert run("repair", "--all", "--apply", "--dsh-bin", dsh).status == 0


@pytest.mark.parametrize(
    ("when", "said"), [("true", "resume is not a function"), ("id === 'broken'", "ENOSPC: no space left on device")]
)
def test_a_failure_inside_dsh_is_no_verdict(run, root, tmp_path, when, said):
    failing = f"""
        const {{ parse, stringify }} = JSON
        let id
        JSON.parse = (text, f) => {{ id = /^{{"id": "(\\w+)"}}$/.exec(text)?.[1] ?? id; return parse(text, f) }}
        const isAnswer = (value) => typeof value?.events === 'number' || typeof value?.error === 'string'
        JSON.stringify = (it, ...rest) => stringify(isAnswer(it) && {when} ? {{ error: '{said}' }} : it, ...rest)
    """
    without_a_turn_end(chat("broken", tmp_path)).write(root)
    checked = run("check", "--json", "--dsh-bin", preloading(tmp_path / "failing", failing))
    assert (by_name(checked)["broken"]["judgedBy"], said in checked.json["dshFailure"]) == ("rules", True)


def test_it_connects_to_nothing_but_loopback(run, root, tmp_path):
    """Each attempt is noted and stopped. The spy makes one itself, which shows that it is in place."""
    noted = tmp_path / "connections"
    noted.touch()
    spy = f"""
        const note = (host) => {{
          require('node:fs').appendFileSync({json.dumps(str(noted))}, host + '\\n')
          throw new Error('no network')
        }}
        globalThis.fetch = async (url) => note(new URL(url.url ?? url).hostname)
        require('node:net').Socket.prototype.connect = (...given) => note([given[0]].flat()[0].host ?? 'localhost')
        require('node:dns').lookup = note
        require('node:dgram').createSocket = () => note('udp')
        fetch('http://127.0.0.1:0').catch(() => {{}})
    """
    log = chat("one", tmp_path, NOVEL[1])
    log.start_turn("Left waiting.")
    log.write(root)
    dsh = later(tmp_path / "spied", NOVEL[1][0])
    dsh.with_suffix(".cjs").write_text(dsh.with_suffix(".cjs").read_text() + spy)
    assert by_name(run("check", "--json", "--dsh-bin", dsh))["one"]["verdict"] == "opens"
    assert set(noted.read_text().split()) == {"127.0.0.1"}


@pytest.mark.parametrize("stage", [Stage.OPENS, Stage.READ_ONLY_TRIED])
def test_the_running_dshs_answer_is_taken_until_the_log_changes(run, root, tmp_path, stage):
    dsh = script(tmp_path / "dsh.sh", "exit 1")
    chat("one", tmp_path, *NOVEL).write(root)
    with told("one", Answer(stage, release="0.2.9")):
        checked = run("check", "--json", "--dsh-bin", dsh)
        assert (checked.status, checked.json["dshRelease"], "dshFailure" in checked.json) == (0, "0.2.9", False)
        without_a_turn_end(chat("one", tmp_path)).write(root)
        assert by_name(run("check", "--json"))["one"]["verdict"] == "refused"
