"""What could pass for bookkeeping is restored or owned up to, and what is a plugin's own costs nothing."""

from copy import deepcopy

import pytest

from dsh_triage.log.writer import encode_row
from dsh_triage.repair import log_repair
from dsh_triage.repair.plan import Outcome
from tests.harness.logs import LogBuilder, write_log
from tests.repair.causes import Victim, spoken
from tests.repair.scenes import find, in_format, names, plan_for, repaired, short, with_plugin_event
from tests.rules.test_web_view import HIDDEN, another_turn


@pytest.mark.parametrize("version", [0, 3, 4])
@pytest.mark.parametrize("kind", ["user/message", "assistant/message", "tool/result", "agent/inbox/spliced"])
def test_a_row_of_a_wrong_type_gets_its_own_back(tmp_path, version, kind):
    healthy = in_format(short(), version)
    others = {"turn/start", "request/context", "user/message", "tool/call", "acme/note", kind[:-1] + "x"} - {kind}
    for number, other in enumerate(sorted(others)):
        rows = deepcopy(healthy)
        rows[find(rows, kind)]["type"] = other
        plan, after = repaired(tmp_path / str(number) / "sessions", rows)
        assert (names(plan), after) == ({"lost-type"}, healthy), other


def test_a_misspelt_key_gets_its_name_back(root):
    rows = short().rows
    block = rows[find(rows, "tool/result")]["data"]["message"]["content"][0]
    block["texu"] = block.pop("text")
    rows[find(rows, "user/message")]["dat`"] = rows[find(rows, "user/message")].pop("data")
    plan, after = repaired(root, rows)
    assert (names(plan), after) == ({"misspelt-key"}, short().rows)


def test_a_row_that_is_cut_after_its_message_is_completed(root):
    rows = short().rows
    at = find(rows, "tool/result")
    rows[at] = encode_row(rows[at]).partition(b',"sourceEventSeqs"')[0]
    _, after = repaired(root, rows)
    assert after[at]["data"] == short().rows[at]["data"]


@pytest.mark.parametrize("version", [0, 4])
def test_a_prompt_that_was_answered_is_restored_from_the_inbox(root, version):
    healthy = in_format(short(), version)
    log = Victim(healthy, None)
    del log.events[find(log.events, "user/message", 1)]
    log.insert(0, "acme/note", {})
    log.settle()
    assert spoken(repaired(root, log.rows)[1][1:]) == spoken(healthy[1:])


def test_a_broken_chunk_costs_nothing_if_its_reply_is_whole(root):
    log = short()
    with log.turn("More"):
        log.say("An answer that is long enough to come in several pieces.")
    rows = in_format(log, 0)
    at = find(rows, "text-chunks", -1)
    rows[at] = encode_row(rows[at])[:-2]
    assert spoken(repaired(root, rows)[1][1:]) == spoken(log.events)


def test_the_text_in_a_broken_line_is_quoted(root):
    rows = short().rows
    at = find(rows, "tool/result")
    rows[at] = encode_row(rows[at]).replace(b'"role":', b'"role"')
    plan = plan_for(write_log(root, rows))
    assert plan.outcome is Outcome.NEEDS_LOSS
    assert [str(quote) for quote in plan.loss.quotes] == [f'1 broken line at line {at + 1}: "cart.py"']


def _cut_off_in_a_reply():
    log = short()
    log.start_turn("And then?")
    log.start_step()
    log.reply("Half of it")
    return in_format(log, 0)[:-4]


CHUNK_HARMS = {
    "type": lambda row: row.update(type="text-chunkr"),
    "times": lambda row: row["data"].update(dt=None),
    "index": lambda row: row["data"].pop("index"),
}


@pytest.mark.parametrize("harm", CHUNK_HARMS)
def test_the_only_copy_of_a_reply_is_mended(root, harm):
    rows = _cut_off_in_a_reply()
    CHUNK_HARMS[harm](rows[-1])
    assert repaired(root, rows)[1] == _cut_off_in_a_reply()


def test_a_summary_that_covers_what_it_did_not_name_hides_that(root):
    log = short()
    log.compact("It was listed.", in_turn=False)
    victim = Victim(log.rows, None)
    late = log.message("user", "From another window", {"kind": "user"})
    victim.insert(find(victim.events, "turn/end") + 1, "user/message", late, surfaceOp="append")
    victim.settle()
    plan = plan_for(write_log(root, victim.rows))
    assert (plan.outcome, str(plan.loss)) == (Outcome.NEEDS_LOSS, "hides 1 prompt from the model")
    assert [quote.text for quote in plan.loss.quotes] == ["From another window"]


PLUGIN_PAYLOADS = [
    {"text": "A note", "dt": 12},
    {"content": [{"type": "text", "text": "A card"}], "turn": 1, "step": 1},
    {"message": "Saved", "source": {"kind": "user"}},
    {"turn": 1, "step": 1, "callId": "mine", "name": "bash", "arguments": "{}"},
    {"rootCallId": "a", "parentCallId": "a", "subCallId": "a:1", "content": "A trace"},
    {"id": "m", "role": "user", "content": [{"type": "text", "text": "A draft"}], "source": {"kind": "plugin"}},
    {"id": "copy", "role": "user", "content": [{"type": "text", "text": "Count them"}], "source": {"kind": "user"}},
    "A bare string",
]


@pytest.mark.parametrize("version", [0, 4])
def test_a_sub_agent_with_plugin_events_is_mended_without_loss(root, oracle, version):
    child = short().sub_agent("child", "Count")
    with child.turn("Count them"):
        child.say("Three.")
    healthy = in_format(child, version)
    log = Victim(healthy, None)
    if version == 0:
        log.events[0]["data"]["version"] = 2
    for at, payload in enumerate(PLUGIN_PAYLOADS):
        log.insert(1 + 2 * at, "acme/note", payload)
    log.settle()
    plan, after = repaired(root, log.rows)
    assert names(plan) == ({"plugin-event"} if version else {"old-plugin-event", "descriptor-version"})
    assert [row["data"] for row in after[1:] if "ignorable" not in row] == [row["data"] for row in healthy[1:]]
    assert oracle.judge(plan.directory).verdict == "opens"


@pytest.mark.parametrize("name", HIDDEN)
def test_a_value_that_the_web_ui_refuses_is_mended(root, name):
    log = LogBuilder()
    for edit in (another_turn, *HIDDEN[name]):
        edit(log)
    plan, _ = repaired(root, log.rows, allow_loss=True)
    assert (names(plan), bool(plan.loss)) == ({"not-shown"}, name in ("plan", "preset"))
    assert not plan_for(plan.directory).repairs


@pytest.mark.parametrize("version", [0, 3, 4])
@pytest.mark.parametrize("data", [{"mode": "readonly"}, {}, None])
def test_a_sandbox_mode_that_cannot_be_read_never_gives_way_to_a_looser_one(root, version, data):
    log = short()
    log.add("sandbox/mode", {"mode": "danger-full-access"})
    log.add("sandbox/mode", {"mode": "workspace-write"})
    rows = in_format(log, version)
    rows[-1]["data"] = data
    plan, after = repaired(root, rows)
    assert "unreadable-permission" in names(plan)
    assert after[-1]["data"] == {"mode": "read-only"}


def _nested(kind):
    rows = short().rows
    at = find(rows, "tool/result")
    deep = b'[{"type":"%b","content":' % kind * 495 + b'[{"type":"text","text":"cart.py"}]' + b"}]" * 495
    rows[at] = encode_row(rows[at]).replace(b'[{"type":"text","text":"cart.py"}]', deep)
    return rows, at


def test_wrappers_around_a_result_go_however_many_they_are(root):
    assert repaired(root, _nested(b"tool-result")[0])[1] == short().rows


def test_a_row_too_deep_to_rewrite_is_no_bug(root):
    rows, at = _nested(b"box")
    rows[at] = rows[at].replace(b'"surfaceOp":"append"', b'"surfaceOp":null')
    plan = plan_for(write_log(root, rows))
    assert plan.outcome is Outcome.READY or "too deeply" in plan.reason


def test_the_size_limit_counts_unpacked_bytes(root, monkeypatch):
    log = with_plugin_event(short())
    log.add("feedback/record", {"text": "x" * 2**20})
    path = log.write(root)
    monkeypatch.setattr(log_repair, "MAX_BYTES", 2**19)
    assert path.stat().st_size < 2**19
    assert "works in memory" in plan_for(path).reason
