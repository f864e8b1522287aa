"""The little that DSH demands of a V4 payload, as tables of fields."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from dsh_triage.schema.values import ABSENT, as_count, as_integer, describe, is_text


class Want(NamedTuple):
    """What a value must be: a test, the words for it, and the fields that it must have if it is an object."""

    accepts: Callable[[Any], bool]
    words: str
    fields: "Mapping[str, Want] | None" = None


def one_of(*choices: str) -> Want:
    return Want(lambda value: value in choices, " or ".join(f'"{choice}"' for choice in choices))


def optional(want: Want) -> Want:
    return want._replace(accepts=lambda value: value is ABSENT or want.accepts(value))


def having(**fields: Want) -> Want:
    return Want(lambda value: isinstance(value, dict), "an object", fields)


def problems(value: Any, want: Want, path: str) -> Iterator[str]:
    """Each way in which the value at `path` is not what is wanted."""
    if not want.accepts(value):
        yield f"{path} is {describe(value)} but must be {want.words}"
    elif want.fields and value is not ABSENT:
        for key, inner in want.fields.items():
            yield from problems(value.get(key, ABSENT), inner, f"{path}.{key}")


def first_problem(value: Any, want: Want, path: str = "data") -> str | None:
    return next(problems(value, want, path), None)


STRING = Want(lambda value: isinstance(value, str), "a string")
TEXT = Want(is_text, "a non-empty string")
COUNT = Want(lambda value: as_count(value) is not None, "a whole number, not negative")
INTEGER = Want(lambda value: as_integer(value) is not None, "a whole number")
POSITIVE = Want(lambda value: bool(as_count(value)), "a whole number above 0")
BOOLEAN = Want(lambda value: isinstance(value, bool), "true or false")
TRUE = Want(lambda value: value is True, "true")
ARRAY = Want(lambda value: isinstance(value, list), "an array")
OBJECTS = Want(
    lambda value: isinstance(value, list) and all(isinstance(item, dict) for item in value), "an array of objects"
)
OBJECT = having()
NOTHING = Want(lambda value: value is ABSENT, "left out")

SOURCE = having(kind=TEXT)
ROUTE = having(provider=TEXT, model=TEXT)


def _in_step(**message: Want) -> Want:
    return having(turn=POSITIVE, step=POSITIVE, message=having(id=TEXT, **message))


HARD_SHAPES: dict[str, tuple[str, Want]] = {
    "developer/message": ("developer-message", _in_step(role=one_of("developer"), content=ARRAY, source=SOURCE)),
    "system/message": ("system-message-shape", _in_step(role=one_of("system"), content=OBJECTS)),
    "request/header": ("request-header-shape", having(header=having(system=NOTHING))),
    "tool/result": (
        "tool-result-shape",
        having(
            message=having(
                id=TEXT,
                role=one_of("tool"),
                toolCallId=TEXT,
                source=having(kind=one_of("tool"), callId=TEXT),
                content=ARRAY,
                isError=optional(BOOLEAN),
            )
        ),
    ),
}
"""Event type to rule id and payload. These refuse a log even from a tail that DSH would drop."""

SHAPES: dict[str, tuple[tuple[str, Want], ...]] = {
    "user/message": (
        ("message-shape", having(id=TEXT, role=one_of("user"), content=ARRAY)),
        ("message-source", having(source=SOURCE)),
    ),
    "system/message": (("message-source", having(message=having(source=having(kind=one_of("system-prompt"))))),),
    "assistant/message": (
        ("message-missing", having(message=OBJECT)),
        ("message-shape", having(message=having(id=TEXT, role=one_of("assistant")))),
        ("message-source", having(message=having(source=having(kind=one_of("model"), provider=TEXT, model=TEXT)))),
        ("assistant-content", having(message=having(content=OBJECTS))),
        ("assistant-stream-missing", having(stream=ARRAY)),
    ),
    "assistant/attempt": (("assistant-stream-missing", having(stream=ARRAY)),),
    "agent/inbox/spliced": (("message-missing", having(inserted=OBJECTS)),),
    "session/title-llm-request": (
        ("message-missing", having(messages=OBJECTS)),
        ("title-references", having(messageSeqs=ARRAY)),
    ),
    "session/title": (("title-references", having(messageSeqs=ARRAY)), ("title-source", having(source=OBJECT))),
    "request/header": (
        (
            "request-config",
            having(
                header=having(
                    config=having(provider=TEXT, model=TEXT, reasoningEffort=optional(TEXT)),
                    adapterDefaults=optional(OBJECT),
                )
            ),
        ),
        ("request-reason", having(reason=one_of("initial", "resume", "change", "series"), startsSeries=optional(TRUE))),
    ),
    "tool/call": (("assistant-content", having(callId=TEXT)),),
    **dict.fromkeys(
        ("tool/ptc-dispatch-start", "tool/ptc-dispatch"),
        (("dispatch-parent", having(subCallId=TEXT, rootCallId=TEXT, parentCallId=TEXT)),),
    ),
    **dict.fromkeys(("llm/retry", "llm/retry-started"), (("retry-fields", having(retryId=TEXT, retry=COUNT)),)),
    "command/run": (("command-duplicate", having(commandId=TEXT)),),
    "command/done": (("command-unpaired", having(commandId=TEXT)),),
    "compaction/start": (("compaction-unpaired", having(compactionId=TEXT)),),
    **dict.fromkeys(
        ("compaction/summary", "compaction/prune"),
        (("compaction-span", having(shadowedRange=having(start=COUNT, end=COUNT), shadowedSeqs=ARRAY)),),
    ),
    "session-log-deepseek/delivery-accepted": (("delivery-marker", having(sessionFormatVersion=optional(COUNT))),),
}
"""Event type to the rules that its payload alone can break."""

_TEXT_BLOCK = having(text=STRING)
SYSTEM_BLOCKS = {
    "text": _TEXT_BLOCK,
    "reasoning": _TEXT_BLOCK,
    "tool-call": having(id=TEXT, name=TEXT, arguments=STRING),
    "image": having(
        attachment=having(
            attachmentId=TEXT,
            mediaType=one_of("image/png", "image/jpeg", "image/webp", "image/gif"),
            bytes=COUNT,
            width=POSITIVE,
            height=POSITIVE,
            name=optional(STRING),
            originalDimensions=optional(having(width=POSITIVE, height=POSITIVE)),
        )
    ),
}

TOOL_CHANGES = {"tool-addition": having(toolName=TEXT, tool=NOTHING), "tool-removal": having(toolName=TEXT)}
TOOL_DEFINITION = having(description=STRING, parameters=OBJECT)
DELIVERY = having(throughSeq=COUNT, sessionId=TEXT)
CATALOG_ENTRY = having(childId=STRING, childCreatedAt=COUNT, version=INTEGER, mode=STRING, label=optional(STRING))
CATALOG_MODES = {0: ("one-shot", "continuable"), 1: ("one-shot", "continuable", "unknown"), 2: ("external",)}
DESCRIPTOR = having(
    version=Want(lambda value: as_count(value) == 3, "3"),
    provider=STRING,
    mode=one_of("one-shot", "continuable"),
    label=optional(STRING),
)
