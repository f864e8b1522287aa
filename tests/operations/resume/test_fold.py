"""The partial reply of a v0 or v1 log, with the real DSH as judge of the result."""

import pytest

from dsh_triage.analysis.state import survey
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.operations.resume.fold import fold_partial_reply, needs_folding
from dsh_triage.store.targets import select
from tests.harness.logs import LogBuilder, write_log


def killed_in_stream(root, version, *after):
    log = LogBuilder("old", cwd=str(root))
    with log.turn("Hello."):
        log.say("Hi.")
    log.start_turn("Describe it.")
    log.start_step()
    rows, at = downgrade(log.rows, version), log.position
    seq, time = rows[-1]["seq"] + 1, log.time
    chunks = [
        {"type": "block-start", "index": 0, "blockType": "reasoning"},
        {"type": "reasoning-delta", "index": 0, "text": "Think."},
        {"type": "block-start", "index": 1, "blockType": "text"},
    ]
    rows += [
        {"type": "assistant/chunk", "seq": seq + n, "time": time, "data": {**at, "chunk": chunk}}
        for n, chunk in enumerate(chunks)
    ]
    packed = {**at, "index": 1, "dt": [1, 1], "texts": ["It ", "has ", "three"]}
    rows.append({"type": "text-chunks", "seq0": seq + 3, "time0": time, "data": packed})
    rows += [{"type": kind, "seq": seq + 6 + n, "time": time + 2, "data": data} for n, (kind, data) in enumerate(after)]
    return write_log(root, rows)


def status_of(path):
    selection = select([path])
    return selection.store, survey(selection)[selection.sessions[0]]


CLOSERS = [
    ("step/end", {"turn": 2, "step": 1}),
    ("turn/end", {"turn": 2, "reason": {"kind": "interrupted"}}),
    ("session/end-seed", {}),
]


@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize("after", [[], CLOSERS], ids=["open", "closed by a later start"])
def test_chunks_become_an_interrupted_reply(root, oracle, version, after):
    path = killed_in_stream(root, version, *after)
    store, status = status_of(path)
    assert needs_folding(status)
    fold_partial_reply(store, status)
    verdict = oracle.judge(path)
    assert verdict.opens, verdict.error
    reply = [event["data"] for event in verdict.events if event["type"] == "assistant/message"][-1]
    assert reply["interrupted"] is True
    assert [(block["type"], block["text"]) for block in reply["message"]["content"]] == [
        ("reasoning", "Think."),
        ("text", "It has three"),
    ]
    assert not needs_folding(status_of(path)[1])


def test_after_conversion_the_model_carries_on_from_the_folded_reply(cli, root, oracle, model):
    path = killed_in_stream(root, 0)
    fold_partial_reply(*status_of(path))
    converted = oracle.read(path)  # What a DSH that can save its conversion would write.
    write_log(root, [{"type": "session", **converted.header}, *converted.events])
    assert cli("resume", path.parent, "--apply").status == 0
    assert "It has three" in str([m for m in model.requests[0]["messages"] if m["role"] == "assistant"][-1])


def test_a_reply_that_failed_stays_out_of_the_history(root):
    finish = {"type": "finish", "reason": {"kind": "error", "failure": {"message": "Lost", "code": "TRANSPORT"}}}
    _, status = status_of(killed_in_stream(root, 0, ("assistant/chunk", {"turn": 2, "step": 1, "chunk": finish})))
    assert status.analysis.ending.partial_text == "It has three" and not needs_folding(status)


@pytest.mark.slow
def test_resume_folds_first_and_undo_takes_it_back(cli, root):
    from deepseek_harness_runtime import resolve_bundled_launch_args

    path = killed_in_stream(root, 0)
    original = path.read_bytes()
    result = cli("resume", path, "--apply", "--dsh-bin", resolve_bundled_launch_args()[0])
    assert "folded into the history" in result.out
    assert "cannot save a converted log" in result.out.splitlines()[-2]
    assert path.read_bytes() != original
    assert cli("undo", "old", "--apply", "--sessions-root", root).status == 0
    assert path.read_bytes() == original
