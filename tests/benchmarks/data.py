"""Large healthy logs, shaped like DSH's: about 900 decoded bytes an event, and a frame for each flush."""

import random
from functools import cache
from itertools import pairwise
from pathlib import Path

import orjson
import zstandard

from dsh_triage.demo.builder import ROUTE
from dsh_triage.demo.files import log_path

_STEPS_IN_A_TURN = 20
_DELTA_CHARACTERS = 12
_DELTAS_IN_A_ROW = 10
_TOOLS = [{"name": f"tool_{n}", "description": "Does a thing. " * 40, "parameters": {}} for n in range(20)]


@cache
def _prose():
    generator = random.Random(0)
    words = ["".join(generator.choices("etaoinshrdlucmfw", k=generator.randint(2, 10))) for _ in range(4000)]
    signs = ["=", "(", ")", "return", "\n", "\n    ", '"', "配置"]
    return " ".join(generator.choices(words + signs * 120, k=1_500_000))


class _Session:
    """Writes V4, or v0 with the deltas of the model's reasoning `packed` a few to a row, or each in its own."""

    def __init__(self, name, version, packed):
        self.header = {"type": "session", "version": version, "id": name, "createdAt": 1_780_000_000_000}
        self.header |= {"cwd": "/home/dev/shop", "delegationDepth": 0} | ({"isSeeded": False} if version else {})
        self._version, self._packed = version, packed
        self._random = random.Random(name)
        self._seq = 0
        self._time = self.header["createdAt"]

    def flushes(self, events):
        turn = 0
        while self._seq < events:
            turn += 1
            yield [self._event("turn/start", {"turn": turn})]
            for step in range(1, _STEPS_IN_A_TURN + 1):
                yield from self._step({"turn": turn, "step": step})
            yield [self._event("turn/end", {"turn": turn, "reason": {"kind": "completed"}})]

    def _text(self, mean):
        length = 8 + min(50_000, int(self._random.expovariate(1 / mean)))
        start = self._random.randrange(len(_prose()) - length)
        return _prose()[start : start + length]

    def _event(self, kind, data, **envelope):
        self._seq += 1
        self._time += self._random.randrange(900)
        return {"type": kind, "seq": self._seq - 1, "time": self._time, "data": data, **envelope}

    def _message(self, role, content, **source):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return {"role": role, "content": blocks, "source": source, "id": f"message-{self._seq}"}

    def _step(self, place):
        opening = [self._event("step/start", place)]
        is_first = place == {"turn": 1, "step": 1}
        if is_first and self._version:
            system = self._message("system", self._text(4000), kind="system-prompt")
            opening.append(self._event("system/message", {**place, "message": system}, surfaceOp="append"))
        if place["step"] == 1:
            prompt = self._message("user", self._text(200), kind="user")
            opening.append(self._event("user/message", prompt, surfaceOp="append"))
        if is_first:
            request = {"header": {"config": ROUTE, "tools": _TOOLS}, "reason": "initial"}
            opening.append(self._event("request/header", request))
        yield opening
        call_id = f"call_{self._random.getrandbits(80):020x}"
        arguments = orjson.dumps({"description": self._text(20), "command": self._text(80)}).decode()
        call = {"name": "bash", "arguments": arguments}
        reply = self._reply(place, {"type": "tool-call", "id": call_id, **call})
        yield [*reply, self._event("tool/call", {**place, "callId": call_id, **call})]
        yield [self._result(place, call_id), self._event("step/end", place)]

    def _reply(self, place, call):
        thought = self._text(400)
        deltas = [thought[at : at + _DELTA_CHARACTERS] for at in range(0, len(thought), _DELTA_CHARACTERS)]
        blocks = [{"type": "reasoning", "text": thought}, call]
        usage = {"inputTokens": self._random.randrange(2000), "outputTokens": len(thought) // 4}
        usage["cacheReadTokens"] = self._random.randrange(90_000)
        data = {**place, "message": self._message("assistant", blocks, kind="model", **ROUTE), "usage": usage}
        ends = [{"type": "block-end", "index": index, "block": block} for index, block in enumerate(blocks)]
        if self._version:
            gaps = [self._random.randrange(40) for _ in deltas[1:]]
            run = {"type": "reasoning-chunks", "time0": self._time, "index": 0, "dt": gaps, "texts": deltas}
            stream = [run, *({"type": "chunk", "time": self._time, "chunk": end} for end in ends)]
            return [self._event("assistant/message", {**data, "stream": stream}, surfaceOp="append")]
        chunks = [{"type": "reasoning-delta", "index": 0, "text": delta} for delta in deltas]
        chunks += [*ends, {"type": "usage", "usage": usage}, {"type": "finish", "reason": {"kind": "tool-calls"}}]
        rows = [self._event("assistant/chunk", {**place, "chunk": chunk}) for chunk in chunks]
        cited = [row["seq"] for row in rows]
        if self._packed:
            starts = range(0, len(deltas), _DELTAS_IN_A_ROW)
            rows[: len(deltas)] = [_pack(place, rows[at : min(at + _DELTAS_IN_A_ROW, len(deltas))]) for at in starts]
        return [*rows, self._event("assistant/message", data, sourceEventSeqs=cited, surfaceOp="append")]

    def _result(self, place, call_id):
        outcome = {"toolCallId": call_id, "content": [{"type": "text", "text": self._text(1200)}], "isError": False}
        if self._version:
            message = self._message("tool", [], kind="tool", callId=call_id) | outcome
        else:
            message = self._message("user", [{"type": "tool-result", **outcome}], kind="tool", callId=call_id)
        cited = [self._seq - 1]
        return self._event("tool/result", {**place, "message": message}, sourceEventSeqs=cited, surfaceOp="append")


def _pack(place, rows):
    gaps = [after["time"] - before["time"] for before, after in pairwise(rows)]
    data = {**place, "index": 0, "dt": gaps, "texts": [row["data"]["chunk"]["text"] for row in rows]}
    return {"type": "reasoning-chunks", "seq0": rows[0]["seq"], "time0": rows[0]["time"], "data": data}


def _lines(rows):
    return b"".join(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)


def grow(root: Path, name: str, events: int, *, version=4, packed=False, one_frame=False) -> Path:
    """A log of at least that many events. With `one_frame` it is framed as DSH frames a conversion."""
    session = _Session(name, version, packed)
    path = log_path(root, session.header)
    path.parent.mkdir(parents=True)
    zstd = zstandard.ZstdCompressor(write_checksum=True, write_content_size=False)
    with open(path, "wb") as file:
        file.write(zstd.compress(_lines([session.header])))
        if one_frame:
            with zstd.stream_writer(file, closefd=False) as frame:
                for rows in session.flushes(events):
                    frame.write(_lines(rows))
        else:
            file.writelines(zstd.compress(_lines(rows)) for rows in session.flushes(events))
    return path
