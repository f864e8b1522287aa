"""Small old logs, and ways to edit them."""

from copy import deepcopy

from dsh_triage.demo.downgrade import downgrade
from tests.harness.logs import LogBuilder, remap_references

ROUTE = {"provider": "deepseek-official", "model": "deepseek-v4-flash"}
STEP = {"turn": 1, "step": 1}
MARKER = "session-log-deepseek/delivery-accepted"
FAILURE = {"message": "busy", "code": "SERVER", "status": 503, "providerRetryAfterMs": 1.5, "requestId": "r"}


def text(words):
    return {"type": "text", "text": words}


def plain(version):
    log = LogBuilder()
    with log.turn("List the folder"):
        log.use("bash", {"command": "ls"}, "cart.py", text="Looking.", reasoning="Use ls.")
        log.say("One file.")
    return downgrade(log.rows, version)


def busy():
    """A V4 log with retries, a prune and a compaction."""
    log = LogBuilder()
    with log.turn("Fix the cart"):
        call = log.use("bash", {"command": "pytest"}, "1 failed", error="TOOL_TIMEOUT", reasoning="Run the tests.")
        with log.step():
            log.retries(2)
            log.prune(call + 1)
            log.reply("The tests time out, so I will look at the cart instead.")
    with log.turn("Go on"):
        log.compact("The tests time out.")
        log.say("Done.")
    return log


def find(rows, kind, nth=0):
    return [row for row in rows if row["type"] == kind][nth]


def chunk(rows, kind, nth=0):
    return [row for row in rows if row["type"] == "assistant/chunk" and row["data"]["chunk"]["type"] == kind][nth]


def shift(rows, first, by):
    """Moves every seq from `first` on, and the references to them."""
    for row in rows[1:]:
        remap_references(row, lambda seq: seq + by if seq >= first else seq)
        key = "seq0" if "seq0" in row else "seq"
        row[key] += by if row[key] >= first else 0


def insert(rows, before, kind, data, **envelope):
    seq = before.get("seq", before.get("seq0"))
    position = next(n for n, row in enumerate(rows) if row is before)
    shift(rows, seq, 1)
    rows.insert(position, {"type": kind, "seq": seq, "time": 1_780_000_000_000, "data": data, **envelope})
    return rows[position]


def remove(rows, row):
    rows.remove(row)
    shift(rows, row["seq"] + 1, -1)


def in_step(version, *events):
    """The smallest log that has these (type, data) in an open step, after a prompt at seq 2."""
    log = LogBuilder()
    log.start_turn()
    log.add("step/start", dict(STEP))
    log.user("Hello")
    rows = downgrade(log.rows, version)
    for kind, data in events:
        surface = {"surfaceOp": "append"} if kind in ("user/message", "assistant/message", "tool/result") else {}
        rows.append({"type": kind, "seq": len(rows) - 1, "time": 1, "data": deepcopy(data), **surface})
    return rows


def said(source, *blocks):
    return {"id": "m", "role": "user", "content": list(blocks or [text("hi")]), "source": source}
