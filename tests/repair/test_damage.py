"""Damage to lines, fields, headers and frames: what can be derived comes back, and the rest is owned up to."""

import codecs
from copy import deepcopy

import pytest
import zstandard

from dsh_triage.errors import TriageError
from dsh_triage.log.writer import encode_row
from dsh_triage.repair.log import engine
from dsh_triage.repair.plan import Outcome, apply_repair
from tests.differential.cases import load_samples, make_case
from tests.harness.logs import LogBuilder, log_path, read_rows, renumber, stored_pieces, write_log
from tests.repair.causes import Victim, spoken
from tests.repair.scenes import busy, find, in_format, names, plan_for, repaired, short


def timeless(rows):
    return [{key: value for key, value in row.items() if key not in ("time", "createdAt")} for row in rows]


def stored(root, header, content, compressed=True):
    path = log_path(root, header, compressed=compressed)
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    return path


def swap(rows, at):
    rows[at : at + 2] = rows[at + 1], rows[at]


def glue(rows, at):
    rows[at : at + 2] = [encode_row(rows[at]) + encode_row(rows[at + 1])]


DERIVABLE = {
    "repeated lines": lambda rows, at: rows.__setitem__(slice(at, at), rows[at - 2 : at + 1]),
    "swapped lines": swap,
    "glued lines": glue,
    "blank line": lambda rows, at: rows.insert(at, b""),
    "junk line": lambda rows, at: rows.insert(at, b"[1]"),
    "cut, then written again": lambda rows, at: rows.insert(at, encode_row(rows[at])[:45]),
    "lost type": lambda rows, at: rows[at].pop("type"),
    "lost seq": lambda rows, at: rows[at].pop("seq"),
    "wrong seq": lambda rows, at: rows[at].update(seq=2),
    "mistyped time": lambda rows, at: rows[at].update(time="x"),
    "extra key": lambda rows, at: rows[at].update(note=1),
    "shifted step": lambda rows, at: rows[at]["data"].update(step=7),
    "lost turn": lambda rows, at: rows[at]["data"].pop("turn"),
}


@pytest.mark.parametrize("version", [0, 3, 4])
@pytest.mark.parametrize("damage", DERIVABLE)
@pytest.mark.slow
def test_derivable_damage_gives_back_the_original(tmp_path, version, damage):
    healthy = in_format(short(), version)
    for kind in ("step/start", "assistant/message", "tool/call", "tool/result", "step/end"):
        rows = deepcopy(healthy)
        DERIVABLE[damage](rows, find(rows, kind))
        plan, after = repaired(tmp_path / kind / "sessions", rows)
        assert not plan.loss
        assert timeless(after) == timeless(healthy), kind


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize("kind", ["turn/start", "step/start", "step/end", "tool/call", "user/message"])
def test_a_lost_line_that_other_rows_prove_is_no_loss(root, version, kind):
    healthy = in_format(short(), version)
    rows = deepcopy(healthy)
    del rows[find(rows, kind)]
    assert timeless(repaired(root, rows)[1]) == timeless(healthy)


@pytest.mark.parametrize("nth", [0, 1])
def test_a_lost_reply_is_restored_from_its_chunks(root, oracle, nth):
    healthy = in_format(short(), 0)
    rows = deepcopy(healthy)
    del rows[find(rows, "assistant/message", nth)]
    plan, after = repaired(root, rows)
    assert spoken(after[1:]) == spoken(healthy[1:])
    assert oracle.judge(plan.directory).verdict == "opens"


@pytest.mark.parametrize(
    ("version", "kind", "nth"),
    [
        (4, "assistant/message", 1),
        *((version, kind, 0) for version in (0, 4) for kind in ("tool/result", "request/context")),
    ],
)
def test_any_other_lost_line_needs_allow_loss(root, oracle, version, kind, nth):
    rows = in_format(short(), version)
    del rows[find(rows, kind, nth)]
    plan = plan_for(write_log(root, rows))
    assert (plan.outcome, str(plan.loss)) == (Outcome.NEEDS_LOSS, "goes on without 1 event already lost")
    with pytest.raises(TriageError):
        apply_repair(plan)
    plan, after = repaired(root, rows, allow_loss=True)
    assert spoken(after[1:]) == spoken(rows[1:])
    assert oracle.judge(plan.directory).opens


def test_a_lost_reply_gets_a_placeholder_that_says_so(root, oracle):
    log = short()
    del log.events[find(log.events, "assistant/message")]
    renumber(log.events)
    plan, after = repaired(root, log.rows, allow_loss=True)
    assert plan.loss.missing == {"reply": 1}
    assert "Placeholder" in after[find(after, "assistant/message")]["data"]["message"]["content"][0]["text"]
    assert oracle.judge(plan.directory).opens


@pytest.mark.parametrize("kind", ["step/start", "step/end", "turn/end", "tool/result", "assistant/message"])
@pytest.mark.parametrize("by", [-4, -2, 2, 4])
def test_a_moved_event_goes_back_to_its_step(root, oracle, kind, by):
    log = short()
    said, at = spoken(log.events), find(log.events, kind)
    log.events.insert(max(0, at + by), log.events.pop(at))
    renumber(log.events)
    path = write_log(root, log.rows)
    if (plan := plan_for(path)).outcome is not Outcome.SOUND:
        apply_repair(plan)
    assert sorted(spoken(read_rows(path)[1:])) == sorted(said)
    assert oracle.judge(path).opens


def test_two_writers_with_real_turns_both_keep_them(root, oracle):
    first, second = short(), short()
    shared = len(first.events)
    second._ids += 1000
    for log, prompt in ((first, "From one window"), (second, "From another")):
        with log.turn(prompt):
            log.use("bash", {"command": prompt}, f"{prompt}: ok")
    plan, after = repaired(root, [*first.rows, *second.events[shared:]])
    assert spoken(after[1:]) == spoken([*first.events, *second.events[shared:]])
    assert [row["data"]["turn"] for row in after if row["type"] == "turn/start"] == [1, 2, 3, 4]
    assert oracle.judge(plan.directory).opens


def _diverged():
    """A history, and what a second DSH writes after closing it in its second step: the same seqs, another turn."""
    first, second = short(), short()
    shared = find(first.events, "step/start", 1) + 1
    del second.events[find(first.events, "turn/end") + 1 :], second.events[shared]
    second.events[-1]["data"]["reason"] = {"kind": "interrupted"}
    renumber(second.events)
    second.add("session/end-seed", {})
    closed = len(second.events)
    second._ids += 1000
    with second.turn("From another window"):
        second.use("bash", {"command": "pwd"}, "/shop")
    return first, shared, second.events[shared:closed], second.events[closed:]


@pytest.mark.parametrize("killed", [False, True])
def test_interleaved_writers_are_told_apart_wherever_they_cross(tmp_path, killed):
    first, shared, closers, rival = _diverged()
    history = first.events[:-2] if killed else first.events
    for at in range(shared, len(history) + 1):
        rows = [first.header, *history[:shared], *closers, *history[shared:at], *rival, *history[at:]]
        plan, after = repaired(tmp_path / str(at) / "sessions", rows)
        # If both have just ended turn 1, nothing says which of them went on first.
        cut = at if at == rival[0]["seq"] else len(history)
        assert after[1 : cut + 1] == history[:cut], at
        assert spoken(after[1:]) == spoken([*history[:cut], *rival, *history[cut:]])
        reasons = [row["data"]["reason"]["kind"] for row in after if row["type"] == "turn/end"]
        assert reasons.count("interrupted") == (killed and cut == len(history))
        assert not plan.loss


def test_a_closer_that_is_written_last_does_not_end_a_later_turn(root):
    log = short()
    end = log.events[find(log.events, "turn/end")]
    closer = end | {"data": {"turn": 1, "reason": {"kind": "interrupted"}}}
    assert repaired(root, [*log.rows, closer])[1] == log.rows


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize("kind", ["turn/start", "step/start", "assistant/message", "tool/result", "turn/end"])
def test_an_event_moved_to_another_turn_goes_back(root, version, kind):
    healthy = in_format(busy(), version)
    log = Victim(healthy, None)
    log.events.insert(find(log.events, "step/end", 0) + 1, log.events.pop(find(log.events, kind, -1)))
    log.settle()
    plan, after = repaired(root, log.rows)
    assert not plan.loss
    assert [row["type"] for row in after] == [row["type"] for row in healthy]


def test_a_new_system_prompt_is_renumbered_with_its_step(root, oracle):
    log = short()
    head, at = log.events[find(log.events, "system/message")], find(log.events, "step/start", 1)
    operation = {"op": "replace", "startSeq": head["seq"], "endSeq": head["seq"]}
    data = {**head["data"], "step": 2}
    log.events.insert(at + 1, {**head, "data": data, "surfaceOp": operation, "sourceEventSeqs": [head["seq"]]})
    healthy = deepcopy(renumber(log.events))
    for event in log.events:
        event["data"] |= {"step": 1} if "step" in event["data"] else {}
    plan, after = repaired(root, log.rows)
    assert (names(plan), after[1:]) == ({"step-numbers"}, healthy)
    assert oracle.judge(plan.directory).opens


def test_a_last_turn_without_a_number_gets_one(root):
    log = short()
    log.add("turn/start", {})
    log.add("plan/mode", {"active": False})
    assert [row["data"] for row in repaired(root, log.rows)[1][-2:]] == [{"turn": 3}, {"active": False}]


def _spoil(kind, key=None, nth=0):
    def spoil(rows):
        row = rows[find(rows, kind, nth)]
        del (row["data"] if key else row)[key or "data"]

    return spoil


def _lose_call_block(rows):
    rows[find(rows, "assistant/message")]["data"]["message"]["content"].pop()


def _lose_retry(rows):
    del rows[find(rows, "llm/retry", 1)]


def _prompts_from_a_plugin(rows):
    cited = [rows[find(rows, "user/message")]["seq"]]
    rows[find(rows, "session/title")]["data"] |= {"messageSeqs": cited, "source": {"kind": "fallback"}}
    for row in (row for row in rows if row["type"] == "user/message"):
        row["data"]["source"] = {"kind": "chat-bridge"}


def _empty_prompt(rows):
    rows[find(rows, "user/message")]["data"]["content"] = {}


HARMLESS = {
    "last turn/end without data": (4, _spoil("turn/end", nth=-1), "lost-payload"),
    "title without data": (4, _spoil("session/title"), "lost-payload"),
    "context without a model": (0, _spoil("request/context", "model"), "unfit-bookkeeping"),
    "reply without usage": (0, _spoil("assistant/message", "usage"), "lost-usage"),
    "reply without one of its calls": (4, _lose_call_block, "call-fields"),
    "retry lost": (4, _lose_retry, "stray-retry"),
    "title without a prompt": (0, _prompts_from_a_plugin, "title-references"),
    "prompt that is only in the inbox": (4, _empty_prompt, "message-shape"),
}


@pytest.mark.parametrize("damage", HARMLESS)
def test_damage_that_costs_no_conversation_needs_no_flag(root, oracle, damage):
    version, spoil, repair = HARMLESS[damage]
    healthy = in_format(busy(), version)
    spoil(rows := deepcopy(healthy))
    plan, after = repaired(root, rows)
    assert repair in names(plan)
    assert spoken(after[1:]) == spoken(healthy[1:])
    assert oracle.judge(plan.directory).verdict == "opens"


def test_a_setting_that_limits_the_agent_is_never_dropped_unasked(root):
    log = short()
    log.add("plan/mode", {})
    assert plan_for(write_log(root, in_format(log, 0))).outcome is Outcome.NEEDS_LOSS


def test_a_sandbox_mode_that_cannot_be_read_becomes_the_strictest(root):
    log = short()
    log.add("sandbox/mode", {})
    _, after = repaired(root, in_format(log, 0))
    assert (after[-1]["type"], after[-1]["data"]) == ("sandbox/mode", {"mode": "read-only"})


def test_an_unfit_context_message_goes_alone(root, oracle):
    log = short()
    source = {"kind": "compact-checkpoint", "compactionId": "gone"}
    data = {"id": "x", "role": "user", "content": [{"type": "tool-removal", "toolName": "x"}], "source": source}
    log.events.insert(at := find(log.events, "step/end"), {**log.events[at], "type": "user/message", "data": data})
    log.events[at] |= {"surfaceOp": "append", "seq": -1}
    renumber(log.events)
    plan, after = repaired(root, log.rows, allow_loss=True)
    assert (plan.loss.dropped, after) == ({"context message": 1}, short().rows)
    assert oracle.judge(plan.directory).opens


def test_the_id_of_a_forks_closer_follows_its_seq(root, oracle):
    log = LogBuilder()
    with log.turn("Go"), log.step():
        call = log.new_call("bash", {})
        log.reply("", [call])
        result = log.events[log.result(call, "Not run.", error="TOOL_NOT_STARTED")] if log.start_call(call) else None
    del log.events[find(log.events, "tool/call")], result["sourceEventSeqs"]
    renumber(log.events)
    prefix = f"forked-tool-result-{result['data']['message']['toolCallId']}-"
    result["data"]["error"]["name"], result["data"]["message"]["id"] = "ToolNotStartedError", f"{prefix}{result['seq']}"
    rival = {"type": "permission/preset", "seq": 0, "time": 1, "data": {"preset": "read-only"}}
    plan, after = repaired(root, [log.header, rival, *log.events])
    assert after[find(after, "tool/result")]["data"]["message"]["id"] == f"{prefix}{result['seq'] + 1}"
    assert oracle.judge(plan.directory).opens


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize("key", ["type", "version", "id", "createdAt", "cwd", "delegationDepth", None])
def test_a_header_is_mended_from_the_path_and_the_neighbours(root, version, key):
    write_log(root, short("neighbour", cwd="/home/dev/my-shop").rows)
    header, *events = in_format(short(cwd="/home/dev/my-shop"), version)
    broken = [header | {key: [1]}] if key else []
    path = stored(root, header, b"".join(stored_pieces([*broken, *events])))
    apply_repair(plan_for(path))
    assert timeless(read_rows(path)) == timeless([header, *events])


def test_a_sub_agent_without_a_header_finds_its_parent(root):
    parent = short()
    child = parent.sub_agent("child", "Count")
    with child.turn("Count them"):
        child.say("Three.")
    parent.write(root)
    path = stored(root, child.header, b"".join(stored_pieces(child.events)))
    apply_repair(plan_for(path))
    assert read_rows(path) == child.rows


def _plain(rows):
    return b"".join(stored_pieces(rows, compressed=False))


def _flipped(rows, frame, at):
    pieces = [bytearray(piece) for piece in stored_pieces(rows)]
    pieces[frame][at] ^= 0x10
    return b"".join(pieces)


FRAMINGS = {
    "one frame": lambda rows: zstandard.compress(_plain(rows)),
    "unpacked": _plain,
    "unpacked with a BOM": lambda rows: codecs.BOM_UTF8 + _plain(rows),
    "zero tail": lambda rows: b"".join(stored_pieces(rows)) + bytes(4096),
    "junk between frames": lambda rows: b"garbage!".join(stored_pieces(rows)),
    "bit flipped in the magic": lambda rows: _flipped(rows, 2, 1),
    "bit flipped in a block": lambda rows: _flipped(rows, 2, 40),
    "bit flipped in the header": lambda rows: _flipped(rows, 0, 30),
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_framing_is_mended_without_loss(root, oracle, framing):
    rows = short().rows
    path = stored(root, rows[0], FRAMINGS[framing](rows))
    apply_repair(plan_for(path))
    assert read_rows(path) == rows
    assert oracle.judge(path).opens


def test_unreadable_bytes_at_the_end_count_as_lost(root):
    rows = short().rows
    plan = plan_for(stored(root, rows[0], b"".join(stored_pieces(rows)) + b"who knows what"))
    assert (plan.outcome, plan.loss.missing) == (Outcome.NEEDS_LOSS, {"unreadable byte": 14})


def _with_unfit_message(log, turn):
    at = find(log.events, "assistant/message", turn)
    log.events[at]["data"]["message"]["content"].append({"type": "tool-addition", "toolName": "x"})
    return at


def test_a_log_that_no_repair_fits_is_cut_and_closed(root, oracle):
    log = short()
    at = _with_unfit_message(log, 1)
    plan = plan_for(log.write(root))
    assert plan.outcome is Outcome.NEEDS_LOSS
    assert str(plan.loss).startswith("loses 2 replies, 1 queued message, 1 prompt")
    plan, after = repaired(root, log.rows, allow_loss=True)
    assert after[: at + 1] == log.rows[: at + 1]
    assert [row["type"] for row in after[at + 1 :]] == ["step/end", "turn/end"]
    assert oracle.judge(plan.directory).opens


def test_no_session_is_written_without_conversation(root):
    log = short()
    log.events[find(log.events, "user/message")]["data"]["content"].append({"type": "tool-addition", "toolName": "x"})
    plan = plan_for(log.write(root), allow_loss=True)
    assert (plan.outcome, plan.offers_quarantine) == (Outcome.LEFT, True)


def test_a_repair_that_drops_a_message_is_caught_by_the_measure(root, monkeypatch):
    def careless(draft):
        for entry in draft.entries({"tool/result"}):
            if entry.line:
                draft.drop(entry, engine.UNFIT)

    monkeypatch.setattr(engine, "REPAIRS", (careless, *engine.REPAIRS))
    rows = short().rows
    plan = plan_for(stored(root, rows[0], zstandard.compress(_plain(rows))))
    assert (plan.outcome, plan.loss.dropped) == (Outcome.NEEDS_LOSS, {"tool result": 1})


def test_what_a_newer_dsh_wrote_is_left_alone(root):
    future = short("future")
    future.header["version"] = 5
    assert "newer" in plan_for(future.write(root), allow_loss=True).reason


def test_only_halves_of_characters_are_replaced(root):
    log = LogBuilder()
    with log.turn("🙂 and \\ud83d as text"):
        log.use("bash", {}, "cut \ud83d")
    plan, after = repaired(root, log.rows)
    assert names(plan) == {"half-character"}
    assert spoken(after[1:]) == spoken(log.events)
    assert [row["type"] for row, old in zip(after, log.rows, strict=True) if row != old] == ["tool/result"]


def test_whatever_is_done_to_a_log_a_ready_plan_opens_in_dsh(tmp_path, oracle):
    samples = load_samples([busy(compacted=True).write(tmp_path / "sample")])
    applied = 0
    for number in range(60):
        path = make_case("repair", number, samples).write(tmp_path / str(number) / "sessions")
        plan = plan_for(path, allow_loss=True)
        if plan.outcome is Outcome.READY:
            apply_repair(plan)
            applied += 1
            verdict = oracle.judge(plan.directory)
            assert verdict.opens, (number, verdict.error)
    assert applied > 30
