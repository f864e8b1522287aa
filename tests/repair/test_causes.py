"""Each reported cause, anywhere, in any format and mixed with the others, with the real DSH as judge."""

import shutil
from random import Random

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.source import generation_at
from dsh_triage.repair.log.engine import repair_log
from dsh_triage.repair.plan import Outcome, apply_repair
from tests.harness.logs import read_rows, write_log
from tests.harness.recorder import Recorder
from tests.log.old.tolerated import TOLERATED
from tests.repair.causes import CAUSES, CLOSERS, spoken, strike
from tests.repair.scenes import busy, in_format, names, plan_for, repaired
from tests.repair.score import score

EVERY_CAUSE = CAUSES | CLOSERS
REPAIRED_BY = {
    "plugin-event": {"plugin-event", "old-plugin-event"},
    "message-before-step": {"message-before-step", "system-head"},
    "string-result": {"string-content"},
    "step-restart": {"step-numbers"},
    "retry-chain-restart": {"retry-chain"},
    "one-row-collision": {"closers-race-writer", "seq-collision", "repeated-line"},
    "closers-race-writer": {"closers-race-writer", "repeated-line"},
    "repeated-call-id": {"repeated-call-id", "repeated-sub-call-id"},
}


def assert_whole_again(log, root, oracle, compressed=True):
    plan, rows = repaired(root, log.rows, compressed=compressed)
    assert not plan.loss
    assert spoken(rows[1:]) == spoken(log.events)
    verdict = oracle.judge(plan.directory)
    assert verdict.verdict == "opens", verdict.error
    assert plan_for(plan.directory).outcome is Outcome.SOUND
    return plan


@pytest.mark.parametrize(
    ("name", "version"),
    [
        (name, version)
        for name, (_, versions) in EVERY_CAUSE.items()
        for version in versions
        if name != "lone-surrogate"
    ],
)
def test_a_cause_is_mended_by_its_own_repair(root, oracle, name, version):
    log, struck = strike(in_format(busy(), version), Random(version), [name] * 3)
    assert struck
    assert names(assert_whole_again(log, root, oracle)) <= REPAIRED_BY.get(name, {name})


def test_half_a_character_that_the_provider_has_taken_is_left_alone(root):
    log, struck = strike(in_format(busy(), 4), Random(4), ["lone-surrogate"] * 3)
    assert struck
    assert plan_for(write_log(root, log.rows).parent).outcome is Outcome.SOUND


@pytest.mark.parametrize("seed", range(30))
def test_causes_are_mended_together(root, oracle, seed):
    random = Random(seed)
    healthy = busy(compacted=seed % 3 == 0)
    log, struck = strike(in_format(healthy, seed % 5), random, random.choices(list(EVERY_CAUSE), k=12))
    assert len(struck) > 3
    assert_whole_again(log, root, oracle, compressed=seed % 2 == 0)


@pytest.mark.parametrize(("form", "version"), [(form, each[0][0]) for form, each in TOLERATED.items()])
def test_what_dsh_tolerates_is_left_as_it_is(root, form, version):
    rows = TOLERATED[form][1](version)
    path = write_log(root, [rows[0] | {"colour": "red"}, *rows[1:]])
    file = generation_at(path)
    mended = repair_log(analyse(file), path.read_bytes(), file)
    assert names(mended) == {"header"}
    path.write_bytes(mended.content)
    assert read_rows(path) == rows


@pytest.mark.parametrize("version", range(5))
def test_references_and_the_inherited_part_follow_their_rows(root, oracle, version):
    fork = busy(compacted=True).fork("fork")
    with fork.turn("Go on"):
        fork.say("Yes.")
    healthy = in_format(fork, version)
    log, _ = strike(healthy, Random(0), [])
    if version < 3:
        log.insert(1, "cost-meter/sample", {})
        log.settle()
        assert log.header.get("seedLength", 1) != healthy[0].get("seedLength")
        assert repaired(root, log.rows)[1] == strike(healthy, Random(0), [])[0].rows
    else:
        first = {"type": "permission/preset", "seq": 0, "time": healthy[1]["time"], "data": {"preset": "read-only"}}
        plan, after = repaired(root, [healthy[0], first, *healthy[1:]])
        log.insert(0, first["type"], first["data"])
        log.settle()
        assert strike(after, Random(0), [])[0].rows == log.rows
        assert oracle.judge(plan.directory).opens


def test_the_reported_failures_open_again_and_go_on(corpus, root, cli, oracle, tmp_path):
    shutil.copytree(corpus / "reported" / "sessions", root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder in root.rglob("*/"):
        folder.chmod(0o700)
    before = {path: path.read_bytes() for path in root.rglob("*.zstd")}

    report = cli("repair", "--all", "--apply", "--json", "--home", root.parent).json
    assert [each["sessionId"] for each in report["sessions"] if not each["applied"]] == ["v4-lost-frames"]
    lossy = cli("repair", "--all", "--apply", "--allow-loss", "--json", "--home", root.parent).json
    assert all(each["applied"] for each in lossy["sessions"])
    assert [path.parent.name for path in before if not oracle.judge(path).opens] == []
    with Recorder(tmp_path / "live", tmp_path / "work") as dsh:
        for session_id in (each["sessionId"] for each in report["sessions"] if ".v4." in each["file"]):
            header, *events = read_rows(next(root.glob(f"*/{session_id}")))
            write_log(dsh.root, [header | {"cwd": str(dsh.workspace)}, *events])
            dsh.model.queue("Still here.")
            assert dsh.dsh.resume_session(session_id).run("Are you there?").finish_reason == "completed", session_id
    assert cli("undo", "--all", "--apply", "--home", root.parent).status == 0
    assert {path: path.read_bytes() for path in root.rglob("*.zstd")} == before


def test_a_sample_of_randomly_damaged_logs_opens_again(corpus, root, oracle, tmp_path):
    for folder in sorted((corpus / "damaged" / "sessions").glob("*/*"))[::15]:
        shutil.copytree(folder, root / folder.parent.name / folder.name)
    result = score(root, tmp_path / "copy", oracle)
    assert result.failures == []
    assert result.of_those_mended == result.refused_with_early_message > 10
    assert result.mended_without_loss > 0.85 * result.refused


def test_of_the_recorded_logs_only_those_with_half_a_character_change(corpus, cli):
    report = cli("repair", "--json", corpus / "recorded" / "sessions").json
    found = {each["sessionId"]: [repair["name"] for repair in each["repairs"]] for each in report["sessions"]}
    assert found == {"v3-control-text": ["half-character"], "v4-control-text": ["half-character"]}


def test_untouched_rows_keep_their_bytes(root):
    rows = busy().rows
    odd = b'{"type":"sandbox/mode", "seq":%d, "time":1.0e3,"data":{"mode":"read\\u002donly"}}\r' % (len(rows) - 1)
    unknown = {"type": "acme/note", "seq": len(rows), "time": 1, "data": {}}
    path = write_log(root, [*rows, odd, unknown], compressed=False)
    before = path.read_bytes().split(b"\n")
    apply_repair(plan_for(path))
    assert path.read_bytes().split(b"\n")[:-2] == before[:-2]
    assert read_rows(path)[-1] == unknown | {"ignorable": True}
