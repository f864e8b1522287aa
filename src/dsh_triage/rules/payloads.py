"""The little that DSH demands of a V4 payload, as tables of fields."""

import re
from dataclasses import replace
from typing import Any

from dsh_triage.language import tr
from dsh_triage.schema.novelty import is_misspelling
from dsh_triage.schema.shapes import (
    BOOLEAN,
    COUNT,
    OBJECT,
    POSITIVE,
    STRING,
    TEXT,
    TRUE,
    ObjectOf,
    OneOf,
    Scalar,
    Shape,
)
from dsh_triage.schema.values import ABSENT, Object, as_count, as_integer


def having(optional: dict[str, Shape] | None = None, /, **required: Shape) -> ObjectOf:
    """An object with the `required` keys, and perhaps the `optional` ones. DSH lets any other key through."""
    return ObjectOf({**required, **{f"{key}?": shape for key, shape in (optional or {}).items()}}, others=True)


def first_problem(value: Any, shape: Shape, path: str = "data") -> str | None:
    for fault in shape.faults(value):
        return (replace(fault, kind="value", found=ABSENT) if fault.kind == "missing" else fault).words(path)
    return None


ARRAY = Scalar(tr("an array"), lambda value: type(value) is list)
OBJECTS = Scalar(
    tr("an array of objects"), lambda value: type(value) is list and all(type(item) is dict for item in value)
)
NOTHING = Scalar(tr("left out"), lambda value: value is ABSENT)
_ANY_INTEGER = Scalar(tr("a whole number"), lambda value: as_integer(value) is not None)  # -0 too

SOURCE = having(kind=TEXT)
ROUTE = having(provider=TEXT, model=TEXT)


def _in_step(**message: Shape) -> Shape:
    return having(turn=POSITIVE, step=POSITIVE, message=having(id=TEXT, **message))


HARD_SHAPES: dict[str, tuple[str, Shape]] = {
    "developer/message": ("developer-message", _in_step(role=OneOf("developer"), content=ARRAY, source=SOURCE)),
    "system/message": ("system-message-shape", _in_step(role=OneOf("system"), content=OBJECTS)),
    "request/header": ("request-header-shape", having(header=having({"system": NOTHING}))),
    "tool/result": (
        "tool-result-shape",
        having(
            message=having(
                {"isError": BOOLEAN},
                id=TEXT,
                role=OneOf("tool"),
                toolCallId=TEXT,
                source=having(kind=OneOf("tool"), callId=TEXT),
                content=ARRAY,
            )
        ),
    ),
}
"""Event type to rule id and payload. These refuse a log even from a tail that DSH would drop."""

SHAPES: dict[str, tuple[tuple[str, Shape], ...]] = {
    "user/message": (
        ("message-shape", having(id=TEXT, role=OneOf("user"), content=ARRAY)),
        ("message-source", having(source=SOURCE)),
    ),
    "system/message": (("message-source", having(message=having(source=having(kind=OneOf("system-prompt"))))),),
    "assistant/message": (
        ("message-missing", having(message=OBJECT)),
        ("message-shape", having(message=having(id=TEXT, role=OneOf("assistant")))),
        ("message-source", having(message=having(source=having(kind=OneOf("model"), provider=TEXT, model=TEXT)))),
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
                    {"adapterDefaults": OBJECT},
                    config=having({"reasoningEffort": TEXT}, provider=TEXT, model=TEXT),
                )
            ),
        ),
        ("request-reason", having({"startsSeries": TRUE}, reason=OneOf("initial", "resume", "change", "series"))),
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
    "session-log-deepseek/delivery-accepted": (("delivery-marker", having({"sessionFormatVersion": COUNT})),),
}
"""Event type to the rules that its payload alone can break."""

_TEXT_BLOCK = having(text=STRING)
SYSTEM_BLOCKS = {
    "text": _TEXT_BLOCK,
    "reasoning": _TEXT_BLOCK,
    "tool-call": having(id=TEXT, name=TEXT, arguments=STRING),
    "image": having(
        attachment=having(
            {"name": STRING, "originalDimensions": having(width=POSITIVE, height=POSITIVE)},
            attachmentId=TEXT,
            mediaType=OneOf("image/png", "image/jpeg", "image/webp", "image/gif"),
            bytes=COUNT,
            width=POSITIVE,
            height=POSITIVE,
        )
    ),
}

TOOL_CHANGES = {"tool-addition": having({"tool": NOTHING}, toolName=TEXT), "tool-removal": having(toolName=TEXT)}
TOOL_DEFINITION = having(description=STRING, parameters=OBJECT)
DELIVERY = having(throughSeq=COUNT, sessionId=TEXT)
CATALOG_ENTRY = having({"label": STRING}, childId=STRING, childCreatedAt=COUNT, version=_ANY_INTEGER, mode=STRING)
NAMED_CATALOG_VERSION = 3
CATALOG_MODES = {
    0: ("one-shot", "continuable"),
    1: ("one-shot", "continuable", "unknown"),
    2: ("external",),
    NAMED_CATALOG_VERSION: ("continuable", "external"),
}
_CHILD_NAME = re.compile(r"(?!lead$)[a-z][a-z0-9-]{0,31}")
NAMED_CHILD = having(
    name=Scalar(tr("a short lower-case name"), lambda name: type(name) is str and bool(_CHILD_NAME.fullmatch(name)))
)
DESCRIPTOR = having(
    {"label": STRING},
    version=OneOf(3),
    provider=STRING,
    mode=OneOf("one-shot", "continuable"),
)


def catalog_looks_newer(entry: Object) -> bool:
    """A higher version than we know, or the latest one with a mode that none has had."""
    version, mode = as_count(entry.get("version")) or 0, entry.get("mode")
    is_new_mode = type(mode) is str and not any(
        mode == each or is_misspelling(mode, each) for modes in CATALOG_MODES.values() for each in modes
    )
    return version > NAMED_CATALOG_VERSION or (version == NAMED_CATALOG_VERSION and is_new_mode)


def extra_catalog_keys(entry: Object) -> list[str]:
    """Releases that we have not seen may add to the latest version."""
    is_open = entry.get("version") == NAMED_CATALOG_VERSION
    return [] if is_open else [key for key in entry if key not in (CATALOG_ENTRY.fields or ())]
