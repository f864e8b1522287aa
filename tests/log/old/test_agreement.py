"""Our conversion against the real DSH's."""

import json

import pytest

from dsh_triage.catalogue.old_formats import OLD_FORMAT_KINDS
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.log.old.payloads import PAYLOADS
from tests.harness.logs import generation_of, newest_log, read_rows, write_log
from tests.log.old.reading import judged, kept_events
from tests.log.old.samples import busy, chunk, find, in_step, plain
from tests.log.old.scenes import scenes
from tests.log.old.tolerated import TOLERATED, forked
from tests.rules.old_examples import OLD_EXAMPLES


def assert_converts_like_dsh(oracle, path):
    theirs = oracle.read(path)
    assert theirs.error is None
    assert judged(path).issues == ()
    assert kept_events(path) == theirs.events


@pytest.mark.parametrize("version", range(4))
def test_recorded_sessions_in_each_format(version, recorded, oracle, root):
    for log in recorded.logs():
        assert_converts_like_dsh(oracle, write_log(root, downgrade(read_rows(log), version)))


@pytest.mark.parametrize("version", range(3))
def test_every_event_type(version, oracle, root):
    seen = set()
    for rows in (downgrade(busy().rows, version), *(in_step(version, *scene) for scene in scenes(version))):
        assert_converts_like_dsh(oracle, write_log(root, rows))
        seen |= {row["type"] for row in rows}
    assert seen >= PAYLOADS[version].keys()


@pytest.mark.parametrize(
    ("name", "version"), [(name, n) for name, (versions, _) in TOLERATED.items() for n in versions]
)
def test_tolerated_form(name, version, oracle, root):
    assert_converts_like_dsh(oracle, write_log(root, TOLERATED[name][1](version)))


@pytest.mark.parametrize("rule", [rule.id for rule in OLD_FORMAT_KINDS])
def test_example_has_one_finding(rule, oracle, root):
    path = write_log(root, OLD_EXAMPLES[rule]())
    ours = judged(path)
    assert [issue.code for issue in ours.issues] == [rule]
    assert ours.verdict == oracle.judge(path).verdict


def _bad_line(rows):
    return [*rows, b"{"]


def _gap(rows):
    return [*rows, {"type": "plan/mode", "seq": 999, "time": 1, "data": {"active": True}}]


_TURN_END = {"type": "turn/end", "seq": 1000, "time": 1, "data": {"turn": 1, "reason": {"kind": "completed"}}}
_TAILS = {
    "nothing": [],
    "a turn/end": [_TURN_END],
    "a turn/end with undecodable sources": [{**_TURN_END, "sourceEventSeqs": 1}],
    "a turn/end with an extra key": [{**_TURN_END, "extra": 1}],
    "an unknown type": [{**_TURN_END, "type": "x/y"}],
    "a bad system message": [{**_TURN_END, "type": "system/message"}],
    "an old dispatch": [{**_TURN_END, "type": "tool/code-dispatch"}],
}


@pytest.mark.parametrize("version", range(4))
@pytest.mark.parametrize("fault", [_bad_line, _gap])
@pytest.mark.parametrize("tail", _TAILS)
def test_what_follows_a_soft_fault(version, fault, tail, oracle, root):
    rows = plain(version)
    last = chunk(rows, "usage") if version < 2 else find(rows, "tool/call")
    path = write_log(root, fault(rows[: rows.index(last)]) + _TAILS[tail])
    theirs = oracle.read(path)
    assert (judged(path).verdict == "opens") == theirs.opens
    assert not theirs.opens or kept_events(path) == theirs.events


@pytest.mark.parametrize("version", range(4))
@pytest.mark.parametrize("offset", [-1, 0, 1])
def test_tail_dropped_around_the_cut(version, offset, oracle, root):
    rows = forked(version)
    at = rows.index(find(rows, "session/end-seed")) + offset
    path = write_log(root, [*rows[:at], b"{", *(row for row in rows[at:] if row["type"] != "turn/end")])
    theirs = oracle.read(path)
    assert (judged(path).verdict == "opens") == theirs.opens
    assert not theirs.opens or kept_events(path) == theirs.events


@pytest.mark.parametrize("name", ["recorded", "reported", "damaged"])
def test_old_corpus_sessions(name, corpus, oracle):
    folders = {folder.name: folder for folder in (corpus / name / "sessions").glob("*/*")}
    compared = 0
    for line in (corpus / name / "verdicts.jsonl").read_text().splitlines():
        known = json.loads(line)
        path = newest_log(folders[known["session"]])
        if generation_of(path) < 4:
            assert judged(path).verdict == ("opens" if known["opens"] else "refused"), known
            if known["opens"]:
                assert kept_events(path) == oracle.read(path).events, known
                compared += 1
    assert compared
