"""Large logs, shaped like DSH's: about 900 decoded bytes an event, and a frame for each flush."""

import math
import random
import shutil
import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

import orjson
import zstandard

from dsh_triage.demo.builder import ROUTE
from dsh_triage.demo.files import log_path
from tests.harness.installs import add_bundle, write
from tests.setup.homes import KEYS, PATCH, RELAY

SMALL, MEDIUM, LARGE, HUGE = "200 events", "100,000 events", "400,000 events", "1,000,000 events"
FAULTY, STORE = "400,000 events with one fault", "800 sessions of 1,000 events"
FEW, MANY = "20 faulty sessions that write files", "200 faulty sessions that write files"
OLD = "100 faulty v0 sessions of 2,000 events"
HUNDRED = "100 sessions of 1,000 events"
TALKS = "100 sessions of 1,000 events, with text in each reply"
OTHER_FORMS = {
    "400,000 events in one frame": {"one_frame": True},
    "400,000 events of v0, a row for each chunk": {"version": 0},
    "400,000 events of v0, chunks packed": {"version": 0, "packed": True},
    "400,000 events of v3": {"version": 3},
}
# Sessions, events in each, and how they are written.
_CASES = {
    HUNDRED: (100, 1000, {}),
    TALKS: (100, 1000, {"talks": True}),
    OLD: (100, 2000, {"version": 0, "packed": True, "faulty": True}),
    SMALL: (1, 200, {}),
    MEDIUM: (1, 100_000, {}),
    LARGE: (1, 400_000, {}),
    HUGE: (1, 1_000_000, {}),
    FAULTY: (1, 400_000, {"faulty": True}),
    STORE: (800, 1000, {}),
    FEW: (20, 500, {"faulty": True, "writes_files": True}),
    MANY: (200, 500, {"faulty": True, "writes_files": True}),
    **{name: (1, 400_000, form) for name, form in OTHER_FORMS.items()},
}
WORKSPACE = "/usr"  # It has to exist, or no session could go on.
_FEWEST_EVENTS = 200
_STEPS_IN_A_TURN = 20
_DELTA_CHARACTERS = 12
_DELTAS_IN_A_ROW = 10
_V3_PROMPT_SOURCE = {"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"}
_TOOLS = [{"name": f"tool_{n}", "description": "Does a thing. " * 40, "parameters": {}} for n in range(20)]


@cache
def _prose():
    generator = random.Random(0)
    words = ["".join(generator.choices("etaoinshrdlucmfw", k=generator.randint(2, 10))) for _ in range(4000)]
    signs = ["=", "(", ")", "return", "\n", "\n    ", '"', "配置"]
    return " ".join(generator.choices(words + signs * 120, k=1_500_000))


class _Session:
    """Writes V4, v3, or v0 with the deltas of the model's reasoning `packed` a few to a row, or each in its own."""

    def __init__(self, name, version, packed, writes_files, talks):
        self.header = {"type": "session", "version": version, "id": name, "createdAt": 1_780_000_000_000}
        self.header |= {"cwd": WORKSPACE, "delegationDepth": 0} | ({"isSeeded": False} if version else {})
        self._version, self._packed, self._writes_files = version, packed, writes_files
        self._talks = talks
        self._random = random.Random(name)
        self._seq = 0
        self._time = self.header["createdAt"]

    def flushes(self, events, faulty):
        """The fault is a turn in the middle that never ends. Mending it gives every later event a new seq."""
        turn = 0
        while self._seq < events:
            turn += 1
            yield [self._event("turn/start", {"turn": turn})]
            for step in range(1, _STEPS_IN_A_TURN + 1):
                yield from self._step({"turn": turn, "step": step})
            if faulty and self._seq >= events / 2:
                faulty = False
                continue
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
            source = {"kind": "system-prompt"} if self._version == 4 else _V3_PROMPT_SOURCE
            system = self._message("system", self._text(4000), **source)
            opening.append(self._event("system/message", {**place, "message": system}, surfaceOp="append"))
        if place["step"] == 1:
            prompt = self._message("user", self._text(200), kind="user")
            opening.append(self._event("user/message", prompt, surfaceOp="append"))
        if is_first:
            request = {"header": {"config": ROUTE, "tools": _TOOLS}, "reason": "initial"}
            opening.append(self._event("request/header", request))
        yield opening
        call_id = f"call_{self._random.getrandbits(80):020x}"
        call = self._call()
        reply = self._reply(place, {"type": "tool-call", "id": call_id, **call})
        yield [*reply, self._event("tool/call", {**place, "callId": call_id, **call})]
        yield [self._result(place, call_id), self._event("step/end", place)]

    def _call(self):
        if self._writes_files:
            name, arguments = (
                "write",
                {"file_path": f"part_{self._random.randrange(50)}.py", "content": self._text(400)},
            )
        else:
            name, arguments = "bash", {"description": self._text(20), "command": self._text(80)}
        return {"name": name, "arguments": orjson.dumps(arguments).decode()}

    def _reply(self, place, call):
        thought = self._text(400)
        deltas = [thought[at : at + _DELTA_CHARACTERS] for at in range(0, len(thought), _DELTA_CHARACTERS)]
        blocks = [{"type": "reasoning", "text": thought}, call]
        blocks[1:1] = [{"type": "text", "text": self._text(200)}] if self._talks else []
        usage = {"inputTokens": self._random.randrange(2000), "outputTokens": len(thought) // 4}
        usage["cacheReadTokens"] = self._random.randrange(90_000)
        data = {**place, "message": self._message("assistant", blocks, kind="model", **ROUTE), "usage": usage}
        ends = [{"type": "block-end", "index": index, "block": block} for index, block in enumerate(blocks)]
        if self._version < 4:  # Conversion replays the stream, and must arrive at the message.
            ends += [{"type": "usage", "usage": usage}, {"type": "finish", "reason": {"kind": "tool-calls"}}]
        if self._version:
            gaps = [self._random.randrange(40) for _ in deltas[1:]]
            run = {"type": "reasoning-chunks", "time0": self._time, "index": 0, "dt": gaps, "texts": deltas}
            stream = [run, *({"type": "chunk", "time": self._time, "chunk": end} for end in ends)]
            return [self._event("assistant/message", {**data, "stream": stream}, surfaceOp="append")]
        chunks = [{"type": "reasoning-delta", "index": 0, "text": delta} for delta in deltas]
        chunks += ends
        rows = [self._event("assistant/chunk", {**place, "chunk": chunk}) for chunk in chunks]
        cited = [row["seq"] for row in rows]
        if self._packed:
            starts = range(0, len(deltas), _DELTAS_IN_A_ROW)
            rows[: len(deltas)] = [_pack(place, rows[at : min(at + _DELTAS_IN_A_ROW, len(deltas))]) for at in starts]
        return [*rows, self._event("assistant/message", data, sourceEventSeqs=cited, surfaceOp="append")]

    def _result(self, place, call_id):
        outcome = {"toolCallId": call_id, "content": [{"type": "text", "text": self._text(1200)}], "isError": False}
        if self._version == 4:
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


def grow(
    root: Path,
    name: str,
    events: int,
    *,
    version=4,
    packed=False,
    one_frame=False,
    faulty=False,
    writes_files=False,
    talks=False,
) -> Path:
    """A log of at least that many events. With `one_frame` it is framed as DSH frames a conversion."""
    session = _Session(name, version, packed, writes_files, talks)
    path = log_path(root, session.header)
    path.parent.mkdir(parents=True)
    zstd = zstandard.ZstdCompressor(write_checksum=True, write_content_size=False)
    with open(path, "wb") as file:
        file.write(zstd.compress(_lines([session.header])))
        if one_frame:
            with zstd.stream_writer(file, closefd=False) as frame:
                for rows in session.flushes(events, faulty):
                    frame.write(_lines(rows))
        else:
            file.writelines(zstd.compress(_lines(rows)) for rows in session.flushes(events, faulty))
    return path


def root_of(case: str, base: Path, scale: float) -> Path:
    """The session root of a case, made unless an earlier run left it in `base`."""
    sessions, events, form = _CASES[case]
    if sessions > 1:
        sessions = math.ceil(sessions * scale)
    else:
        events = max(round(events * scale), _FEWEST_EVENTS)
    root = base / "-".join([f"{sessions}x{events}", *(f"{key}={value}" for key, value in form.items())]) / "sessions"
    if not (finished := root.with_name("finished")).exists():
        print(f"making {case}", file=sys.stderr)
        shutil.rmtree(root, ignore_errors=True)
        for number in range(sessions):
            grow(root, f"grown-{number}", events, **form)
        if case == OLD:
            grow(root, "upgraded", 1)  # With no sign of an upgrade, a repair would leave old logs alone.
        finished.touch()
    return root


def set_up_home(home):
    for number in range(20):
        add_bundle(home, f"plugin-{number}")
    model = "          - {{id: model-{}, contextWindow: 131072, maxTokens: 8192}}\n"
    write(home / PATCH, RELAY + "".join(map(model.format, range(40))))
    write(home / KEYS, "version: 1\nrefs:\n" + "".join(f"  KEY_{number}: dummy\n" for number in range(10)), 0o600)
    write(home / ".env", "A=dummy\n")
    write(home / "logs/startup-2026-01-01T00-00-00.000Z-1.log", "Failed plugins\n" * 2000)
