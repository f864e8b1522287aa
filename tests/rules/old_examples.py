"""A log that breaks each rule of the old formats, and nothing else."""

import hashlib

from dsh_triage.schema.values import dump_json
from tests.log.old.samples import MARKER, ROUTE, STEP, chunk, find, in_step, insert, plain, said, text

OLD_EXAMPLES = {}


def _having(rule, version, *events):
    OLD_EXAMPLES[rule] = lambda: in_step(version, *events)


def _edit(rule, version):
    def register(edit):
        def build():
            rows = plain(version)
            edit(rows)
            return rows

        OLD_EXAMPLES[rule] = build

    return register


_SYSTEM_ID = hashlib.sha256(dump_json(["session-format-v2-to-v3", "session-1", 1, "step/start"]).encode()).hexdigest()
_TOOL = {"name": "bash", "description": "", "parameters": {}, "deferLoading": True}

_having("old-descriptor-version", 0, ("subagent/descriptor", {"version": 2, "provider": "spawn", "mode": "one-shot"}))
_having("old-payload", 0, ("permission/preset", {"preset": "read-only", "origin": "desktop"}))
_having("old-source-kind", 0, ("user/message", said({"kind": "instruction-hint"})))
_having("old-content-kind", 1, ("user/message", said({"kind": "user"}, {"type": "audio"})))
_having("old-retired-event", 0, ("mode/set", {"mode": "plan"}))
_having("old-id-collision", 2, ("user/message", {**said({"kind": "user"}), "id": f"v2-to-v3-system-{_SYSTEM_ID}"}))
_having("old-delivery-version", 2, (MARKER, {"sessionId": "session-1", "throughSeq": 0, "sessionFormatVersion": 3}))
_having("old-chunk", 0, ("assistant/chunk", {**STEP, "chunk": {"type": "text-delta", "index": 0, "text": None}}))
_having(
    "old-prompt-outside-step",
    2,
    ("step/end", STEP),
    ("request/header", {"header": {"config": ROUTE, "system": "Be brief."}, "reason": "initial"}),
)


@_edit("old-surface-before-step", 0)
def _(rows):
    insert(rows, find(rows, "step/start"), "user/message", said({"kind": "user"}), surfaceOp="append")


@_edit("old-legacy-shape", 0)
def _(rows):
    find(rows, "turn/start")["data"]["trigger"] = {"kind": ""}


@_edit("old-envelope", 0)
def _(rows):
    del find(rows, "user/message")["surfaceOp"]


@_edit("old-repair-id", 0)
def _(rows):
    data = find(rows, "tool/result")["data"]
    data["error"] = {"name": "ToolNotStartedError", "code": "TOOL_NOT_STARTED"}
    data["message"]["content"][0]["isError"] = True


@_edit("old-seed-length", 0)
def _(rows):
    rows[0]["seedLength"] = 1000


@_edit("old-chunk-references", 0)
def _(rows):
    find(rows, "assistant/message")["sourceEventSeqs"].pop()


@_edit("old-cut-splits-attempt", 1)
def _(rows):
    rows[0]["seedLength"] = chunk(rows, "usage")["seq"]


@_edit("old-reference", 0)
def _(rows):
    find(rows, "tool/result")["sourceEventSeqs"] = [chunk(rows, "finish")["seq"]]


@_edit("old-system-message", 3)
def _(rows):
    find(rows, "system/message")["data"]["message"]["source"] = {"kind": "system-prompt"}


@_edit("old-tool-result", 3)
def _(rows):
    find(rows, "tool/result")["data"]["message"]["content"].append(text("and more"))


@_edit("old-nested-result", 3)
def _(rows):
    wrapper = find(rows, "tool/result")["data"]["message"]["content"][0]
    wrapper["content"] = [dict(wrapper)]


@_edit("old-content-shape", 3)
def _(rows):
    find(rows, "user/message")["data"]["content"] = "List the folder"


@_edit("old-defer-loading", 3)
def _(rows):
    find(rows, "request/header")["data"]["header"]["tools"] = [_TOOL]


@_edit("old-stream-invalid", 3)
def _(rows):
    find(rows, "assistant/message")["data"]["stream"].append({"type": "chunk", "time": 1, "chunk": {"type": "ping"}})


@_edit("old-stream-mismatch", 0)
def _(rows):
    find(rows, "assistant/message", 1)["data"]["message"]["content"] = [text("[removed]")]
