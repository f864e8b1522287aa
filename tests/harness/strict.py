"""A scripted model that answers 400 to what real providers refuse, in their words."""

import re
from dataclasses import dataclass, replace

from tests.harness.model import Reply, ScriptedModel

FILTERED = "FORBIDDEN-WORDS"
"""The content filter refuses any request that holds this."""


@dataclass(frozen=True)
class Limits:
    images: int = 5
    call_id: int = 40
    tokens: int = 60_000
    """At four characters each."""


LIMITS = Limits()


def texts_in(value):
    """Every string in a JSON value."""
    if isinstance(value, str):
        return [value]
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [text for child in children for text in texts_in(child)]


def images_in(value):
    if isinstance(value, list):
        return [image for child in value for image in images_in(child)]
    if not isinstance(value, dict):
        return []
    return [value] if value.get("type") in ("image", "image_url") else images_in(value.get("content"))


def _blocks(message, kind):
    content = message.get("content") or []
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [block for block in blocks if block["type"] == kind]


def _calls(message):
    chat = [(call["id"], call["function"]["name"]) for call in message.get("tool_calls") or ()]
    return chat + [(block["id"], block["name"]) for block in _blocks(message, "tool_use")]


def _answered(message):
    if message["role"] == "tool":
        return [message["tool_call_id"]]
    return [block["tool_use_id"] for block in _blocks(message, "tool_result")]


def _size(request):
    messages = request["messages"]
    return (sum(map(len, texts_in(messages))) - sum(map(len, texts_in(images_in(messages))))) // 4


def _whole_request_faults(request, limits):
    text, images = "\n".join(texts_in(request["messages"])), len(images_in(request["messages"]))
    if re.search("[\ud800-\udfff]", text):
        yield "The request body is not valid JSON: no low surrogate in string"
    if (tokens := _size(request)) > limits.tokens:
        yield f"prompt is too long: {tokens} tokens > {limits.tokens} maximum"
    if images > limits.images:
        yield f"At most {limits.images} image(s) may be provided in one request."
    if FILTERED in text:
        yield "Input data may contain inappropriate content."


def _order_faults(messages):
    unanswered = []
    for message in messages:
        for call_id in _answered(message):
            if call_id in unanswered:
                unanswered.remove(call_id)
            else:
                yield "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'"
        if message["role"] != "tool":
            if unanswered:
                yield "An assistant message with 'tool_calls' must be followed by tool messages"
            unanswered = [call_id for call_id, _ in _calls(message)]


def _reply_faults(at, message, is_thinking, limits):
    calls, thoughts = _calls(message), _blocks(message, "thinking")
    words = [block["text"] for block in _blocks(message, "text")] + [block["thinking"] for block in thoughts]
    if not calls and not any(words):
        yield f"the message at position {at} with role 'assistant' must not be empty"
    for call_id, name in calls:
        if not name:
            yield f"Invalid 'messages[{at}].tool_calls[0].function.name': empty string."
        if len(call_id) > limits.call_id:
            yield (
                f"Invalid 'messages[{at}].tool_calls[0].id': string too long. Expected a string with maximum "
                f"length {limits.call_id}, but got a string with length {len(call_id)} instead."
            )
    if calls and is_thinking and not thoughts:
        yield "The `content[].thinking` in the thinking mode must be passed back to the API."


class StrictModel(ScriptedModel):
    """Set `limits` to None and it takes anything. A refused request uses up no queued reply.

    Scripted tool calls are given some reasoning, which DSH's default thinking mode needs to get back.
    """

    unscripted = Reply("Done.", reasoning="Nothing is left to do.")

    def __init__(self, limits=LIMITS):
        super().__init__()
        self.limits = limits

    def _reply_to(self, request, is_chat):
        if self.limits and (refusal := next(self._refusals(request, is_chat), None)):
            self.requests.append(request)
            return Reply(refusal, status=400)
        reply = self._next_reply(request)
        if reply.calls and not reply.reasoning:
            reply = replace(reply, reasoning="A tool will tell.")
        return replace(reply, prompt_tokens=max(reply.prompt_tokens, _size(request)))

    def _refusals(self, request, is_chat):
        yield from _whole_request_faults(request, self.limits)
        yield from _order_faults(request["messages"])
        is_thinking = not is_chat and request.get("thinking", {}).get("type") == "enabled"
        for at, message in enumerate(request["messages"]):
            if message["role"] == "assistant":
                yield from _reply_faults(at, message, is_thinking, self.limits)
