"""What is said about a damaged old log, and that reading goes on."""

import json
from copy import deepcopy

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dsh_triage.demo.downgrade import downgrade
from dsh_triage.log.old import causes
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import generation_at
from dsh_triage.log.view import read_events
from tests.harness.logs import read_rows, write_log
from tests.log.old.reading import all_events, judged
from tests.log.old.samples import MARKER, busy, chunk, find, in_step, insert, plain, said, shift
from tests.log.old.tolerated import TOLERATED


def issues_of(root, rows):
    return judged(write_log(root, rows)).issues


def places(issues):
    return [(issue.code, issue.seq, issue.line) for issue in issues]


def place(code, rows, row):
    return code, row.get("seq", row.get("seq0")), rows.index(row) + 1


def test_independent_faults_are_all_reported_at_their_stored_rows(root):
    rows = plain(0)
    descriptor = {"version": 2, "provider": "spawn", "mode": "one-shot"}
    first = insert(rows, rows[1], "subagent/descriptor", descriptor)
    second = insert(rows, find(rows, "step/end"), "cost-meter/sample", {}, ignorable=True)
    third = find(rows, "step/end", 1)
    third["data"]["origin"] = "desktop"
    issues = issues_of(root, rows)
    assert places(issues) == [
        place("old-descriptor-version", rows, first),
        place("unknown-event-type", rows, second),
        place("old-payload", rows, third),
    ]
    assert [issue.cause for issue in issues] == [causes.OLD_DESCRIPTOR, causes.PLUGIN_EVENT, causes.ADDED_KEY]
    assert "data.origin" in issues[2].detail


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (said({"kind": "hint"}), causes.PLUGIN_SOURCE),
        (said({"kind": "plugin", "plugin": "memory", "form": "recall", "summary": ""}), causes.STRAY_SUMMARY),
        ({"role": "user", "content": [], "source": {"kind": "user"}}, causes.MESSAGE_WITHOUT_ID),
    ],
)
def test_known_causes_in_messages(root, message, cause):
    assert [issue.cause for issue in issues_of(root, in_step(0, ("user/message", message)))] == [cause]


@pytest.mark.parametrize("version", range(4))
def test_a_bare_string_result_is_one_finding_and_keeps_its_text(root, version):
    rows = plain(version)
    find(rows, "tool/result")["data"]["message"]["content"][0]["content"] = "cart.py"
    path = write_log(root, rows)
    assert [issue.cause for issue in judged(path).issues] == [causes.BARE_STRING_RESULT]
    (result,) = (event for event in all_events(path) if event.type == "tool/result")
    assert result.data["message"]["content"] == [{"type": "text", "text": "cart.py"}]


def test_a_call_without_an_id_is_one_finding(root):
    rows = plain(0)
    rows = json.loads(json.dumps(rows).replace(find(rows, "tool/call")["data"]["callId"], ""))
    assert [issue.cause for issue in issues_of(root, rows)] == [causes.NAMELESS_CALL]


def test_a_bad_block_is_reported_at_its_message_and_not_at_each_chunk(root):
    rows = json.loads(json.dumps(plain(1)).replace('"reasoning"', '"thinking"'))
    assert places(issues_of(root, rows)) == [place("old-content-kind", rows, find(rows, "assistant/message"))]


@pytest.mark.parametrize("version", range(4))
def test_any_one_lost_row_is_one_finding(root, version):
    rows = downgrade(busy().rows, version)
    for lost in range(1, len(rows) - 1):
        damaged = rows[:lost] + rows[lost + 1 :]
        assert places(issues_of(root, damaged)) == [place("seq-gap", damaged, damaged[lost])], rows[lost]


def test_conversion_goes_on_after_damage(root):
    rows = plain(0)
    sound = [event.type for event in all_events(write_log(root, rows))]
    rows.insert(rows.index(find(rows, "step/end")), b"not json")
    assert [event.type for event in all_events(write_log(root, rows))] == sound


def test_a_made_up_event_points_at_the_row_that_caused_it(root):
    events = all_events(write_log(root, downgrade(busy().rows, 0)))
    made = {(event.type, event.row.type) for event in events if event.type != event.row.type}
    assert made == {
        ("system/message", "step/start"),
        ("system/message", "request/header"),
        ("assistant/attempt", "assistant/chunk"),
    }


@pytest.mark.parametrize("version", range(4))
def test_a_marker_of_another_session(root, oracle, version):
    marker = {"sessionId": "other", "throughSeq": 0} | ({"sessionFormatVersion": version} if version else {})
    path = write_log(root, in_step(version, (MARKER, marker)))
    assert [issue.code for issue in judged(path).issues] == ["delivery-wrong-session"]
    assert "names the wrong Session" in oracle.read(path).error


def test_huge_seqs_and_ranges_are_never_expanded(root):
    rows = plain(0)
    shift(rows, chunk(rows, "usage")["seq"], 2**50)
    for kind in ("assistant/message", "tool/result"):
        find(rows, kind)["sourceEventSeqs"] = [[0, 2**50]]
    assert issues_of(root, rows)[0].code == "seq-gap"


def test_results_nested_hundreds_deep(root):
    rows = plain(2)
    wrapper = find(rows, "tool/result")["data"]["message"]["content"][0]
    for _ in range(400):
        wrapper["content"] = [dict(wrapper)]
    assert [issue.code for issue in issues_of(root, rows)] == ["old-nested-result"]


SOUND = [build(version) for versions, build in TOLERATED.values() for version in versions]
JSON = st.recursive(
    st.sampled_from([None, True, 0, -1, 3, 1.5, -0.0, 2**53, "", "text", "plugin", "append", "chunk", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "kind", "start"]), inner),
    max_leaves=4,
)


def slots(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from slots(item)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_values_convert_in_order_and_leave_the_rows_unchanged(root, data):
    rows = deepcopy(SOUND[data.draw(st.integers(0, len(SOUND) - 1))])
    targets = [slot for row in rows[1:] for slot in slots(row)]
    for _ in range(8):
        holder, key = targets[data.draw(st.integers(0, len(targets) - 1))]
        holder[key] = data.draw(JSON)
    path = write_log(root, rows)
    with open_log(generation_at(path)) as log:
        stored = list(log.rows())
        seqs = [event.seq for event in read_events(log, stored)]
    assert seqs == sorted(seqs)
    assert [row.value for row in stored] == read_rows(path)[1:]


def test_a_stray_chunk_is_also_reported_where_dsh_points(root, oracle):
    rows = plain(0)
    stray, message = chunk(rows, "block-end"), find(rows, "assistant/message")
    stray["data"]["step"] = 9
    path = write_log(root, rows)
    assert f"assistant/message {message['seq']} chunk references" in oracle.read(path).error
    assert places(judged(path).issues) == [
        place("turn-scope", rows, stray),
        place("old-chunk-references", rows, message),
    ]
