"""One cause is one finding, and independent causes are all found."""

from copy import deepcopy

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.source import generation_at
from tests.harness.logs import LogBuilder, renumber, write_log
from tests.rules.examples import EDITS, busy_log, find


def issues_of(root, rows):
    return analyse(generation_at(write_log(root, rows))).issues


def long_log():
    log = LogBuilder()
    for turn in range(3):
        with log.turn(f"Task {turn}"):
            for step in range(10):
                log.use("bash", {"command": f"make {step}"}, "ok")
    return log


@pytest.mark.parametrize("position", range(len(busy_log().events) - 1))
def test_any_lost_line_is_one_finding(root, position):
    log = busy_log()
    del log.events[position]
    assert [(issue.code, issue.seq) for issue in issues_of(root, log.rows)] == [("seq-gap", position + 1)]


@pytest.mark.parametrize("position", range(len(busy_log().events) - 1))
def test_any_two_swapped_lines_are_one_finding(root, position):
    log = busy_log()
    log.events[position : position + 2] = reversed(log.events[position : position + 2])
    assert [issue.code for issue in issues_of(root, log.rows)] == ["seq-gap"]


@pytest.mark.parametrize("length", [1, 2, 7, 30])
def test_repeated_lines_are_one_finding(root, length):
    log = busy_log()
    log.events[33:33] = deepcopy(log.events[33 - length : 33])
    assert [(issue.code, issue.line) for issue in issues_of(root, log.rows)] == [("seq-gap", 35)]


def test_a_rewind_by_a_second_writer_names_its_cause_and_links_to_the_closer(root):
    log = long_log()
    at = find(log, "tool/call", 4)["seq"] + 1
    closers = [
        {"type": "step/end", "seq": at, "time": 1, "data": {"turn": 1, "step": 5}},
        {"type": "turn/end", "seq": at + 1, "time": 1, "data": {"turn": 1, "reason": {"kind": "interrupted"}}},
    ]
    log.events[at:at] = [deepcopy(log.events[at]), *({**closer, "seq": closer["seq"] + 1} for closer in closers)]
    (issue,) = issues_of(root, log.rows)
    assert (issue.code, issue.seq, [link.seq for link in issue.links]) == ("seq-gap", at, [at, at + 2])
    assert "closed the turn as crashed" in issue.cause


def test_restarted_step_numbers_are_one_finding(root):
    log = long_log()
    for event in log.events:
        if event["data"].get("turn") == 2 and event["data"].get("step", 0) > 4:
            event["data"]["step"] -= 4
    assert [issue.code for issue in issues_of(root, log.rows)] == ["step-numbering"]


def test_a_lost_turn_is_one_finding(root):
    log = long_log()
    log.events[find(log, "turn/end")["seq"] + 1 : find(log, "turn/end", 1)["seq"] + 1] = []
    renumber(log.events)
    assert [issue.code for issue in issues_of(root, log.rows)] == ["turn-sequence"]


def test_independent_faults_are_all_reported_in_order(root):
    log = busy_log()
    rules = ["retired-plugin-source", "retry-provider", "step-numbering", "tool-call-mismatch", "unknown-event-type"]
    for rule in rules:
        for edit in EDITS[rule]:
            edit(log)
    assert [issue.code for issue in issues_of(root, log.rows)] == rules


def test_faults_behind_a_bad_line_are_still_found(root):
    log = long_log()
    find(log, "tool/call", 20)["data"]["name"] = "read"
    log.events[12] = b"{not json"
    assert [issue.code for issue in issues_of(root, log.rows)] == ["invalid-row", "tool-call-mismatch"]


def test_a_late_event_links_to_the_turn_end_that_came_too_early(root):
    log = long_log()
    ended = log.events[-1]["seq"]
    log.add("request/context", {"provider": "p", "model": "m"})
    (issue,) = issues_of(root, log.rows)
    assert (issue.code, issue.seq, issue.line, issue.type) == ("turn-scope", ended + 1, ended + 3, "request/context")
    assert [(link.seq, link.line) for link in issue.links] == [(ended, ended + 2)]


def test_a_run_of_bad_lines_is_one_finding(root):
    log = long_log()
    log.events[12:13] = [b"{", b'"type": "step/end",', b"", b"7", b"}"]
    assert [(issue.code, issue.line) for issue in issues_of(root, log.rows)] == [("invalid-row", 14)]


def test_a_rewind_links_to_the_row_that_already_has_its_seq(root):
    rows = busy_log().rows
    rival = {"type": "session/end-seed", "seq": rows[-4]["seq"], "time": 1, "data": {}}
    [issue] = issues_of(root, [*rows, rival])
    assert [(link.line, link.seq) for link in issue.links] == [
        (len(rows) - 3, rival["seq"]),
        (len(rows), rows[-1]["seq"]),
    ]
