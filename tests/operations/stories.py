"""Logs in which every text names its turn, and what the model would see of them."""

import json

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.reader import open_log
from dsh_triage.log.view import read_events
from dsh_triage.schema.event_types import SURFACE_TYPES
from dsh_triage.store.targets import select
from tests.harness.logs import LogBuilder


def play(log, turn):
    """Gives the seqs of its prompt, its reply with two calls, their results and its answer."""
    with log.turn(f"prompt-{turn}"):
        calls = [log.new_call("bash", {"command": f"cat call-{turn}{name}"}) for name in "ab"]
        with log.step():
            seqs = {"prompt": log.surface[-1], "reply": log.reply(f"reply-{turn}", calls, reasoning="Both.")}
            for name, call in zip("ab", calls, strict=True):
                seqs[f"call-{name}"] = log.start_call(call)
                seqs[f"result-{name}"] = log.result(call, f"result-{turn}{name}")
        return seqs | {"answer": log.say(f"answer-{turn}")}


def story(name="story", cwd="/home/dev/shop", turns=3, compacted_after=()):
    log = LogBuilder(name, str(cwd))
    log.title("The cart")
    log.seqs = {}
    for turn in range(1, turns + 1):
        log.seqs[turn] = play(log, turn)
        if turn in compacted_after:
            log.summary = log.compact(f"summary-{turn}", in_turn=False)
    return log


def crash(log):
    """A turn that stops with one call answered, one running and one not started."""
    turn = log.turn_number + 1
    log.start_turn(f"prompt-{turn}")
    log.start_step()
    calls = [log.new_call("bash", {"command": f"cat call-{turn}{name}"}) for name in "abc"]
    log.seqs[turn] = {"reply": log.reply(f"reply-{turn}", calls, reasoning="All.")}
    log.start_call(calls[0])
    log.seqs[turn]["result-a"] = log.result(calls[0], f"result-{turn}a")
    log.start_call(calls[1])
    return log


def queue(log, text):
    message = log.message("user", text, {"kind": "user"})
    log.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [message]})
    return log


def texts_of(*turns):
    parts = ("prompt-{}", "reply-{}", "call-{}a", "result-{}a", "result-{}b", "answer-{}")
    return {part.format(turn) for turn in turns for part in parts}


def found_in(text):
    return {each for each in texts_of(*range(1, 10)) | {f"summary-{turn}" for turn in range(10)} if each in text}


def in_view(home, session_id):
    """Of a log that must be sound and sendable."""
    file = select([session_id], home).sessions[0].current
    analysis = analyse(file)
    assert (analysis.issues, analysis.request.problems) == ((), ())
    surface = []
    with open_log(file) as log:
        for event in read_events(log):
            if event.type in SURFACE_TYPES:
                seqs, operation = [seq for seq, _ in surface], event.value["surfaceOp"]
                start = len(seqs) if operation == "append" else seqs.index(operation["startSeq"])
                end = start if operation == "append" else seqs.index(operation["endSeq"]) + 1
                surface[start:end] = [(event.seq, event.data.get("message", event.data)["content"])]
    return found_in(json.dumps(surface))
