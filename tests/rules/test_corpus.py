"""The labelled corpus, with the verdict of DSH's own reader on each session."""

import json
import re

import pytest

from dsh_triage.query.pasted import read_pasted


@pytest.fixture
def judged(corpus, cli):
    def pairs(name):
        entries = {entry["sessionDir"]: entry for entry in cli("check", corpus / name, "--json").json["sessions"]}
        labels = [json.loads(line) for line in (corpus / name / "verdicts.jsonl").read_text().splitlines()]
        assert len(entries) == len(labels)
        return [(label, entries[label["session"]]) for label in labels]

    return pairs


@pytest.mark.parametrize("name", ["recorded", "reported", "damaged"])
@pytest.mark.slow
def test_verdicts_and_places_are_dshs(judged, name):
    for label, entry in judged(name):
        assert (entry["verdict"] == "refused") == (not label["opens"]), label
        error = read_pasted(label.get("error", ""))
        assert bool(error.rules) == (not label["opens"]), label
        named = re.search(r"(?:seq|index) (\d+)", label.get("error", ""))
        if named or error.seq is not None:
            assert (int(named[1]) if named else error.seq) in [issue.get("seq") for issue in entry["issues"]], label
        if error.line is not None:
            assert error.line in [issue.get("line") for issue in entry["issues"]], label


def test_recorded_logs_are_clean(corpus, cli, judged):
    assert not any(entry["issues"] for entry in cli("check", corpus / "recorded", "--json").json["sessions"])
    assert len(cli("check", corpus / "recorded", "--all-generations", "--json").json["sessions"]) == 69
    for label, entry in judged("recorded"):
        assert entry["version"] != 4 or entry["eventCount"] == label["events"]
        assert entry["warnings"] == []
        assert ("half-character" in [each["code"] for each in entry["blockers"]]) == ("control" in label["session"])


def test_reported_failures_are_named(judged):
    issues = {
        label["session"]: [(i["code"], i.get("seq")) for i in entry["issues"]] for label, entry in judged("reported")
    }
    assert issues["v4-dispatch-after-turn"] == [("turn-scope", 29), ("turn-scope", 30)]
    assert issues["v4-step-restart"] == [("step-numbering", 20)]
    assert issues["v0-extra-member-and-more-43"] == [
        ("old-descriptor-version", 0),
        ("old-payload", 1),
        ("unknown-event-type", 29),
    ]
    assert issues["v4-retired-source-and-more-44"] == [
        ("retired-plugin-source", 9),
        ("tool-unresolved", 19),
        ("step-numbering", 20),
    ]


@pytest.mark.slow
def test_one_edit_gives_few_findings(judged):
    assert max(len(entry["issues"]) for _, entry in judged("damaged")) <= 3


def test_each_reported_error_leads_to_its_session(corpus, cli, judged):
    for label, _ in judged("reported"):
        if not label["opens"]:
            explained = cli("explain", "--json", "--home", corpus / "reported", label["error"]).json
            assert label["session"] in [match["sessionId"] for match in explained["matches"]], label
