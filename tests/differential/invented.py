"""Short healthy V4 logs, put together at random from every feature of the format."""

import json

from dsh_triage.demo.builder import LogBuilder
from dsh_triage.schema.event_types import NOT_STARTED_TEXT
from tests.differential.payloads import FAILURE, FILE, FREE_EVENTS, IMAGE, ROUTE, SOURCES, TEXT, TOOLS, TURN_ENDS, USAGE

_IDS = ["s", "s", "会话 1", "..", "a/b~0041", "🙂\ud83d"]
_DIRECTORIES = ["/work", "/work", "/笔记 🙂", "/", "//a:b\\c/", "/-" + "long " * 60, None]


def invent(rng, version):
    """Rows that are still valid once downgraded to `version`."""
    return _Inventor(rng, version).rows()


class _Inventor:
    def __init__(self, rng, version):
        self.rng, self.version = rng, version
        extras = rng.choice([{}, {}, {"agentPreset": "code"}, {"parentSession": "p", "origin": "subagent"}])
        self.log = LogBuilder(rng.choice(_IDS), rng.choice(_DIRECTORIES), **extras)
        self.anywhere = [self.free_event] * 5 + [self.injection, self.title, self.command, self.inbox, self.delivery]
        self.anywhere += [self.catalog, self.offload]
        self.in_turn = [*self.anywhere, self.compaction, self.compaction, self.pruning, self.pruning, self.rewrite]

    def rows(self):
        rng = self.rng
        for _ in range(rng.choice([1, 1, 2, 3])):
            self.turn()
            self.some([*self.anywhere, lambda: self.compaction(in_turn=False)], 2)
            if rng.random() < 0.15:
                self.log = self.log.fork(self.log.header["id"] + "+")
        return json.loads(json.dumps(self.log.rows))  # No value is shared, so an edit changes one place.

    def some(self, features, most):
        for _ in range(self.rng.randint(0, most)):
            self.rng.choice(features)()

    def seqs(self, *types):
        return [event["seq"] for event in self.log.events if event["type"] in types]

    def on_surface(self, *types):
        return [seq for seq in self.log.surface if self.log.events[seq]["type"] in types]

    def turn(self):
        log, rng = self.log, self.rng
        log.start_turn("Do it." if rng.random() < 0.6 else None)
        for _ in range(rng.choice([1, 1, 2])):
            with log.step():
                self.some([self.header, self.header, self.system, self.developer], 1)
                if rng.random() < 0.2:
                    self.retries()
                rng.choice([self.answer, self.tools, self.tools, self.program, self.not_started])()
            self.some(self.in_turn, 2)
        log.end_turn(**rng.choice(TURN_ENDS))

    def header(self):
        config = {**ROUTE, "reasoningEffort": "high", "temperature": 0.5, "maxTokens": 99, "stop": ["END"]}
        header = {"config": config, "adapterDefaults": {"maxTokens": True}, "tools": TOOLS}
        return self.log.add("request/header", {"header": header, "reason": "series", "startsSeries": True})

    def system(self):
        message = self.log.message("system", "Be brief.", {"kind": "system-prompt"})
        if self.version > 2:
            message["content"].append(self.rng.choice([TEXT, IMAGE, {"type": "reasoning", "text": ""}]))
        self.log.replace("system/message", {**self.log.position, "message": message}, self.log.surface[:1])
        self.header()

    def developer(self):
        if self.version == 4:
            changes = [{"type": "tool-addition", "toolName": "read"}, {"type": "tool-removal", "toolName": "old"}]
            message = self.log.message("developer", "", {"kind": "tool-registry"}) | {"content": changes}
            data = {**self.log.position, "message": message, "headerSeq": self.header()}
            self.log.add("developer/message", data, surfaceOp="append")

    def retries(self):
        self.log.retries(self.rng.randint(1, 3))
        always = self.rng.random() < 0.3
        for event in self.log.events:
            if event["type"] == "llm/retry" and always and event["data"].pop("maxRetries", None):
                event["data"] |= {"mode": "always", "failure": FAILURE}

    def answer(self):
        rng = self.rng
        data = self.log.events[self.log.reply("An answer in two pieces, or more.", reasoning="Hm.")]["data"]
        usage, finish = (record["chunk"] for record in data["stream"][-2:])
        if rng.random() < 0.3:
            data["usage"] = usage["usage"] = USAGE
            state = {"response": {}, "blocks": [{"type": "reasoning"}, {"type": "text"}]}
            finish["replayState"] = data["message"]["source"]["replayState"] = state
        elif rng.random() < 0.3:
            del data["usage"], data["stream"][-3:]
            data["interrupted"] = True
        elif rng.random() < 0.2:
            data["stream"] = []

    def tools(self):
        log, rng = self.log, self.rng
        questions = {"questions": [{"id": "q", "question": "Which?"}]}
        calls = [log.new_call(rng.choice(["read", "ask_user_question"]), questions) for _ in range(rng.randint(1, 2))]
        log.reply("", calls)
        for call in calls:
            log.start_call(call)
        for call in rng.sample(calls, len(calls)):
            data = log.events[log.result(call, "Output", error=rng.choice([None, None, "ABORTED"]))]["data"]
            data["message"]["content"] += rng.choice([[], [IMAGE], [IMAGE, FILE, IMAGE]])
            data["meta"] = {"lines": 1}

    def program(self):
        log = self.log
        call = log.new_call("run_code", {})
        log.reply("", [call])
        log.start_call(call)
        name = self.rng.choice(["read", "ask_user_question"])
        outer = {"rootCallId": call.id, "parentCallId": call.id, "subCallId": call.id + ":1", "name": name}
        outer["arguments"] = {"n": 0, "on": True}
        inner = outer | {"parentCallId": call.id + ":1", "subCallId": call.id + ":2"}
        for dispatch in (outer, inner):
            log.add("tool/ptc-dispatch-start", dispatch)
        for dispatch in (inner, outer):
            log.add("tool/ptc-dispatch", {**dispatch, "isError": False, "content": [TEXT]})
        log.result(call, "Ran")

    def not_started(self):
        log = self.log
        call = log.new_call("bash", {})
        log.reply("", [call])
        seq = log.result(call, NOT_STARTED_TEXT, error="TOOL_NOT_STARTED")
        cause = self.rng.choice(["interrupted", "forked"]) if self.version == 4 else "interrupted"
        log.events[seq]["data"]["error"]["name"] = "ToolNotStartedError"
        log.events[seq]["data"]["message"]["id"] = f"{cause}-tool-result-{call.id}-{seq}"

    def free_event(self):
        self.log.add(*self.rng.choice(FREE_EVENTS))

    def injection(self):
        seq = self.log.user("Context", **self.rng.choice(SOURCES))
        self.log.events[seq]["data"]["content"] += self.rng.choice([[], [IMAGE], [FILE]])

    def title(self):
        log = self.log
        prompt = log.user("Name this.")
        request = {"titleProvider": "llm", "messageSeqs": [prompt], "route": ROUTE, "system": "", "maxTokens": 9}
        question = log.message("user", "Title?", {"kind": "dsh-session-title-llm"})
        log.add("session/title-llm-request", {**request, "messages": [question]})
        source = self.rng.choice([{"kind": "fallback"}, {"kind": "provider", "provider": "llm", "model": ROUTE}])
        log.add("session/title", {"title": "A title", "messageSeqs": [prompt], "source": source})
        log.title("Renamed")

    def command(self):
        identity = {"commandId": self.log.new_id()}
        name = self.rng.choice(["plan", "compact"])
        self.log.add("command/run", {**identity, "name": name, "source": {"kind": "user"}, "args": "off"})
        cited = self.rng.choice([{}, {"sourceEventSeq": self.seqs("turn/start")[0]}])
        self.log.add("command/done", {**identity, "kind": "success", "text": "", **cited})

    def inbox(self):
        place = {"target": self.rng.choice(["next-step", "next-turn"]), "start": 0}
        messages = [self.log.message("user", "Also this.", {"kind": "user"}) for _ in range(2)]
        self.log.add("agent/inbox/spliced", {**place, "inserted": messages})
        self.log.add("agent/inbox/spliced", {**place, "removedCount": 2, "inserted": [], "outcome": "canceled"})

    def delivery(self):
        marker = {
            "sessionId": self.log.header["id"],
            "sessionFormatVersion": 4,
            "throughSeq": self.seqs("step/start")[-1],
        }
        self.log.add("session-log-deepseek/delivery-accepted", marker)

    def catalog(self):
        kinds = [(0, "one-shot"), (0, "continuable"), (1, "unknown"), (2, "external")]
        version, mode = self.rng.choice(kinds if self.version == 4 else kinds[:2])
        entry = {"version": version, "childId": self.log.new_id(), "childCreatedAt": 5, "mode": mode, "label": "Look"}
        self.log.add("subagent/catalog", entry)

    def offload(self):
        seq = self.log.user("Two pictures")
        self.log.events[seq]["data"]["content"] += [IMAGE, IMAGE]
        for indexes in self.rng.choice([[[0, 1]], [[1], [0]]]):
            self.log.add("image/offload", {"targets": [{"seq": seq, "imageIndexes": indexes}]})

    def compaction(self, in_turn=True):
        log, rng = self.log, self.rng
        if rng.random() < 0.3:
            owner = {"compactionId": log.new_id(), "turn": log.turn_number if in_turn else None, "sourceCommandId": "c"}
            log.add("compaction/start", owner)
            log.add(*rng.choice([("compaction/end", {**owner, "error": "Too long"}), ("session/end-seed", {})]))
        else:
            summary = log.events[log.compact("Summary", in_turn=in_turn) - 1]["data"]
            summary |= rng.choice([{}, {"rawOutput": [TEXT], "llmStreamCall": True, "usage": USAGE, "maxTokens": 9}])

    def pruning(self):
        results = [seq for seq in self.on_surface("tool/result") if "error" not in self.log.events[seq]["data"]]
        if results:
            self.log.prune(self.rng.choice(results))

    def rewrite(self):
        start = self.rng.randrange(1, len(self.log.surface))
        message = self.log.message("user", "Instead", {"kind": "user"})
        self.log.replace("user/message", message, self.log.surface[start : start + 3])
