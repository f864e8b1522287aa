"""The promises of docs/reference/python.md. Add to these tests, but never loosen them: programs rely on them."""

import re
from pathlib import Path

import pytest

from dsh_triage import api
from dsh_triage.demo.store import build_demo_store, demo_id

PAGE = (Path(__file__).parents[1] / "docs/reference/python.md").read_text(encoding="utf-8")
REFUSED, LOOPING, CRASHED = map(
    demo_id, ("Resize the product photos", "Where is the tax rate set?", "Run the staging migration")
)


@pytest.fixture
def store(root, monkeypatch):
    build_demo_store(root)
    monkeypatch.setenv("DSH_HOME", str(root.parent))
    return root


def logs_in(root):
    return {path: path.read_bytes() for path in root.glob("*/*/*.zstd")}


@pytest.mark.parametrize("name", api.__all__)
def test_each_public_name_is_documented(name):
    assert re.search(rf"\b{name}\b", PAGE)


def test_the_example_reports_repairs_and_undoes(store, capsys):
    before = logs_in(store)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], {})
    said = capsys.readouterr().out
    assert re.search(rf"{REFUSED} line \d+: turn-scope", said)
    assert "the original is in" in said
    assert logs_in(store) == before


def test_check(store):
    selection = api.select(targets=[REFUSED], home=None, sessions_root=store, writing=False)
    report = api.check_selection(selection, all_generations=True, use_cache=False, progress=None)
    assert (report.root, report.clean, report.store_issues) == (str(store), False, ())
    [(session, analysis)] = [(entry.session, entry.analysis) for entry in report.entries]
    assert (session.id, session.directory) == (REFUSED, store / session.workspace / REFUSED)
    assert session.generations == (session.current,) == (analysis.file,)
    assert (analysis.file.path.name, analysis.file.version, analysis.version) == ("session.v4.jsonl.zstd", 4, 4)
    assert (analysis.verdict, analysis.judged, analysis.warnings, analysis.error) == ("refused", True, (), None)
    issue = analysis.issues[0]
    assert (issue.code, issue.type, issue.offset) == ("turn-scope", "tool/ptc-dispatch-start", None)
    assert issue.links[0].seq < issue.seq == issue.line - 2 < analysis.event_count
    assert "outside an open turn" in issue.detail
    assert "after its turn" in issue.cause


def test_explain(store):
    explanation = api.explain("tool/ptc-dispatch-start is outside an open turn", home=None, sessions_root=store)
    [rule] = explanation.rules
    assert rule.id == "turn-scope" and rule.meaning and rule.cause and rule.remedy
    assert {(seen.entry.session.id, seen.finding.code) for seen in explanation.sightings} == {(REFUSED, "turn-scope")}


def test_diagnose(store):
    [diagnosis] = api.diagnose(api.select([LOOPING]))
    assert (diagnosis.session.id, diagnosis.session_id, diagnosis.error) == (LOOPING, LOOPING, None)
    [signal] = diagnosis.detours.signals
    assert (signal.kind, signal.sub, signal.turn) == ("retry-storm", "repeat:grep", 1)
    assert signal.metric == len(signal.evidence.seqs) > signal.cost.calls > 0 < signal.cost.tokens
    assert signal.detail and signal.suggestion.action and signal.suggestion.replay.verified
    [lenient] = api.diagnose(api.select([LOOPING]), thresholds=api.Thresholds(repeat_calls=50))
    assert lenient.detours.total == 0


def test_survey_and_the_plan_to_resume(store):
    selection = api.select([CRASHED])
    status = api.survey(selection)[selection.sessions[0]]
    assert (status.id, status.session.id, status.state, status.parent) == (CRASHED, CRASHED, api.State.CRASHED, None)
    assert status.analysis.verdict is api.Verdict.OPENS
    plan = api.plan_resume(api.select([REFUSED]), api.Launcher(dsh_bin=None, profile="sdk"))
    [blocked] = plan.blocked
    assert (plan.session_count, blocked.status.id, blocked.code) == (0, REFUSED, "turn-scope")
    assert blocked.reason and "repair" in blocked.next_step
    assert api.apply_resume(plan, on_progress=print) == []


def test_grep_and_export(store, tmp_path):
    [session] = api.select([LOOPING]).sessions
    [found] = api.grep([session.current], api.Search("TOOL/call", literal=True, ignore_case=True), limit=1)
    [hit] = found.hits
    assert (found.file, found.error, hit.type, hit.seq) == (session.current, None, "tool/call", hit.line - 2)
    assert found.count > 1 and "tool/call" in str(hit.excerpt)
    api.export_file(session.current, out=tmp_path / "plain.jsonl", form=api.Form.JSONL, redact=False)
    assert "tax rate" in (tmp_path / "plain.jsonl").read_text(encoding="utf-8")
    places = api.export_redacted_root([session], out=tmp_path / "redacted", force=False)
    [copy] = api.check_selection(api.select([places[session.current]])).entries
    assert copy.analysis.issues == ()


def test_repair_quarantine_and_undo(store):
    before = logs_in(store)
    [plan] = api.plan_repairs(api.select([REFUSED], writing=True), allow_loss=False)
    assert (plan.session.id, plan.outcome, plan.reason) == (REFUSED, "ready", "")
    assert (api.apply_repair(plan) / "manifest.json").is_file()
    [aside] = api.plan_quarantines([LOOPING], home=None, sessions_root=store)
    assert (aside.kind, aside.path.name) == ("session", LOOPING)
    assert api.apply_quarantine(aside).is_dir() and not aside.path.exists()
    for undo in api.plan_undo(api.find_store(home=None, sessions_root=store, writing=True), targets=()):
        assert not undo.obstacle
        api.apply_undo(undo, force=False)
    assert logs_in(store) == before


def test_bad_input_is_a_triage_error(store):
    with pytest.raises(api.TriageError, match="no-such-session"):
        api.select(["no-such-session"])


def test_blockers_and_a_move(store, tmp_path):
    homeless = demo_id("Add an RSS feed")
    report = api.check_selection(api.select([homeless]))
    [entry] = report.entries
    [blocker] = entry.blockers
    assert (report.clean, report.blocked, entry.usable, entry.archived) == (False, True, False, False)
    assert (blocker.code, blocker.line, blocker.seq, blocker.path) == ("folder-gone", 1, None, None)
    assert blocker.message and blocker.remedy
    plan = api.plan_move(api.find_store(writing=True), [entry.session], str(tmp_path.resolve()))
    assert ([(each.id, each.cwd) for each in plan.sessions], plan.left) == ([(homeless, str(tmp_path.resolve()))], ())
    assert api.apply_transfer(plan).is_dir()
    assert api.check_selection(api.select([homeless])).entries[0].usable


def test_the_list_and_the_usage_agree(store):
    selection = api.select([LOOPING])
    [row] = api.list_rows(selection, api.load_settings())
    assert (row.id, row.title, row.turns) == (LOOPING, "Where is the tax rate set?", 1)
    report = api.usage_of(selection, "session", api.load_settings().prices)
    assert report.total.usage == row.own.usage == report.groups[0].bill.usage
    assert report.total.requests > 0
