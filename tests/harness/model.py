"""A model on loopback that answers from a script, in the Messages protocol or in Chat Completions."""

import itertools
import json
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[tuple[str, dict | str]] = ()
    reasoning: str = ""
    status: int = 200
    """Any other status is an HTTP error, with `text` as its message."""
    ending: str = "normal"
    """Or `max-tokens`; `drop` to cut the connection before the end; `stall` to hang there until `release()`."""
    prompt_tokens: int = 1000
    """Report most of the million-token window to set off pruning and compaction."""


def call(name, text="", **arguments):
    """A reply that makes one tool call."""
    return Reply(text, [(name, arguments)])


def bash(command, text=""):
    return call("bash", text, description="Run a command", command=command)


def user_texts(request):
    """Every piece of user text in a request, but for tool results and the list of skills that DSH has on Windows."""
    texts = []
    for message in request["messages"]:
        if message["role"] == "user":
            content = message["content"]
            texts += [content] if isinstance(content, str) else [b["text"] for b in content if b["type"] == "text"]
    return [text for text in texts if not text.startswith("<system-reminder>\nA skill is")]


class ScriptedModel:
    """Gives the queued replies in order, then `Done.` for ever. `requests` holds every request body."""

    unscripted = Reply("Done.")

    def __init__(self):
        self.requests = []
        self._queues = {}
        self._call_numbers = itertools.count(1)
        self._stalls = threading.Semaphore(0)
        self._released = threading.Event()
        self._lock = threading.Lock()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                with suppress(ConnectionError):  # DSH may have been killed.
                    model._answer(self)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def queue(self, *replies, when=""):
        """Adds replies (a string is a text reply). With `when`, only for requests whose user text contains it."""
        with self._lock:
            self._queues.setdefault(when, deque()).extend(Reply(r) if isinstance(r, str) else r for r in replies)

    def wait_for_stall(self, timeout=60):
        assert self._stalls.acquire(timeout=timeout), "no request reached a stalling reply"

    def release(self):
        """Lets stalled replies, and later ones, run to their end."""
        self._released.set()

    def close(self):
        self.release()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _next_reply(self, request):
        said = "\n".join(user_texts(request))
        with self._lock:
            self.requests.append(request)
            markers = [marker for marker in self._queues if marker and marker in said]
            queue = self._queues.get(max(markers, key=said.rindex, default=""))
            return queue.popleft() if queue else self.unscripted

    def _refuse_prefill(self, request):
        """As newer Claude and Gemini models do."""
        if [message["role"] for message in request["messages"] if message["role"] != "system"][-1] != "assistant":
            return None
        self.requests.append(request)
        return Reply("This model does not support assistant message prefill.", status=400)

    def _reply_to(self, request, is_chat):
        return self._next_reply(request)

    def _answer(self, http):
        body = http.rfile.read(int(http.headers.get("Content-Length", 0)))
        is_chat = http.path.endswith("/chat/completions")
        if is_chat or http.path.endswith("/messages"):
            request = json.loads(body)
            reply = self._refuse_prefill(request) or self._reply_to(request, is_chat)
        else:  # With no Files API, DSH sends images inline.
            reply = Reply("not found", status=404)
        http.send_response(reply.status)
        http.send_header("Content-Type", "text/event-stream" if reply.status == 200 else "application/json")
        http.end_headers()
        if reply.status != 200:
            kind = "invalid_request_error" if reply.status == 400 else "api_error"
            failure = {"type": kind, "message": reply.text or "scripted failure"}
            http.wfile.write(json.dumps({"type": "error", "error": failure}).encode())
        elif is_chat:
            self._stream_chat(http, reply)
        else:
            self._stream_messages(http, reply)

    def _stream_chat(self, http, reply):
        delta = {"role": "assistant", "content": reply.text, "reasoning_content": reply.reasoning, "tool_calls": []}
        for index, (call_id, name, raw) in enumerate(self._calls(reply)):
            function = {"name": name, "arguments": raw}
            delta["tool_calls"].append({"index": index, "id": call_id, "type": "function", "function": function})
        choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if reply.calls else "stop"}
        usage = {"prompt_tokens": reply.prompt_tokens, "completion_tokens": 10 + len(reply.text) // 4}
        chunk = {"id": "msg", "model": "script", "choices": [choice], "usage": usage}
        http.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def _stream_messages(self, http, reply):
        def send(kind, **fields):
            http.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

        usage = {"input_tokens": reply.prompt_tokens, "output_tokens": 0}
        send("message_start", message={"id": "msg", "role": "assistant", "model": "script", "usage": usage})
        for index, (opening, delta_type, key, body) in enumerate(self._blocks(reply)):
            send("content_block_start", index=index, content_block=opening)
            for start in range(0, len(body), 16):
                send("content_block_delta", index=index, delta={"type": delta_type, key: body[start : start + 16]})
            send("content_block_stop", index=index)
        if reply.ending == "drop":
            return
        if reply.ending == "stall":
            self._stalls.release()
            self._released.wait()
        stop = "max_tokens" if reply.ending == "max-tokens" else "tool_use" if reply.calls else "end_turn"
        send("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 10 + len(reply.text) // 4})
        send("message_stop")

    def _blocks(self, reply):
        if reply.reasoning:
            yield {"type": "thinking", "thinking": ""}, "thinking_delta", "thinking", reply.reasoning
        if reply.text:
            yield {"type": "text", "text": ""}, "text_delta", "text", reply.text
        for call_id, name, raw in self._calls(reply):
            opening = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
            yield opening, "input_json_delta", "partial_json", raw

    def _calls(self, reply):
        for name, arguments in reply.calls:
            raw = arguments if isinstance(arguments, str) else json.dumps(arguments)
            yield f"call_{next(self._call_numbers)}", name, raw
