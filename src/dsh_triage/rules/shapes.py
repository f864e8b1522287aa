"""The rules that one event can break on its own: vocabulary, payload and surface keys."""

from collections.abc import Iterator, Mapping

from dsh_triage.catalogue.releases import LOOKS_NEWER
from dsh_triage.language import tr
from dsh_triage.log.event import OTHER, Event, Handler, unless_usual
from dsh_triage.log.findings import Effect, Faults
from dsh_triage.log.messages import blocks_of, empty_header_keys, message_of
from dsh_triage.rules.hard_rows import CodeAndDetail, hard_problems, message_slots
from dsh_triage.rules.payloads import HARD_SHAPES, SHAPES, SOURCE, first_problem
from dsh_triage.schema.bodies import USUAL_ROWS
from dsh_triage.schema.event_types import KNOWN_TYPES, RENAMED_IN_V3, SURFACE_TYPES
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.schema.novelty import type_looks_newer
from dsh_triage.schema.values import ABSENT, as_count, as_object, describe, is_text

_FAMILIES_WITH_OBJECTS = ("turn", "step", "tool", "request", "llm", "command", "compaction", "session", "assistant")
_NEED_OBJECT = SURFACE_TYPES | {kind for kind in KNOWN_TYPES if kind.partition("/")[0] in _FAMILIES_WITH_OBJECTS}
_DELIVERY = "session-log-deepseek/delivery-accepted"
_NO_CALL_ID = tr("The provider sent a tool call without an id.")
_CAUSES = {
    "retired-plugin-source": tr("A plugin still writes the plugin source that V4 retired."),
    "assistant-stream-missing": tr("An importer or a plugin wrote the reply without its stream."),
}


class Shapes:
    def __init__(self, faults: Faults, converted: bool, accepted: frozenset[str]) -> None:
        self._accepted = accepted
        self._faults = faults
        self._converted = converted

    def handlers(self) -> Mapping[str, Handler]:
        handlers: dict[str, Handler] = dict.fromkeys(KNOWN_TYPES, self._bare)
        handlers |= dict.fromkeys((*SHAPES, *HARD_SHAPES, "team/message/queued"), self._examine)
        handlers[OTHER] = self._unknown
        for kind in USUAL_ROWS:
            handlers[unless_usual(kind)] = handlers.pop(kind)
        return handlers

    def _bare(self, event: Event) -> None:
        """No rule looks into the payload of these types."""
        if len(event.value) != 4 or not event.data:
            self._examine(event)

    def _unknown(self, event: Event) -> None:
        if event.value.get("ignorable") is True or (self._converted and self._faults.is_faulty(event.line)):
            return
        if event.type in self._accepted:
            return
        if not self._converted and type_looks_newer(event.type):
            detail = tr("the event type {type} is in one of DSH's own families", type=describe(event.type))
            self._faults.add(LOOKS_NEWER.id, event, detail, effect=Effect.UNJUDGED)
            return
        if event.type in RENAMED_IN_V3:
            self._report_hard(event, ("retired-event-type", tr("V4 renamed this type to tool/ptc-dispatch")))
            return
        detail = tr(
            "DSH {release} does not know the event type {type}, and it is not marked ignorable; "
            "it may come from a newer DSH or a plugin",
            release=DSH_RELEASE,
            type=describe(event.type),
        )
        cause = tr("A plugin logged its own event type without marking it ignorable, or a newer DSH wrote the log.")
        self._faults.add("unknown-event-type", event, detail, cause=cause)

    def _report_hard(self, event: Event, problem: CodeAndDetail) -> None:
        # An old log's dropped tail is never converted, so these rules do not reach it.
        effect = Effect.REFUSES if self._converted else Effect.REFUSES_ANYWHERE
        self._faults.add(problem[0], event, problem[1], effect=effect, cause=_cause_of(event, problem[0]))

    def _examine(self, event: Event) -> None:
        faulty = self._faults.is_faulty(event.line)
        if faulty and self._converted:
            return
        hard = list(dict(hard_problems(event)).items())
        if faulty and not event.data:
            if hard:
                self._faults.escalate()
            return
        for problem in hard:
            self._report_hard(event, problem)
        if hard and event.type in HARD_SHAPES:
            return
        for problem in (*_payload_problems(event), *_surface_key_problems(event)):
            if not (hard and problem[0] == "message-source"):
                self._faults.add(problem[0], event, problem[1], cause=_cause_of(event, problem[0]))


def _cause_of(event: Event, code: str) -> str | None:
    message = message_of(event.type, event.data)
    if code == "message-shape" and "id" not in message:
        return tr("A plugin appended a message without an id.")
    if code == "assistant-content":
        has_empty_id = any(block.get("id") == "" for block in blocks_of(message.get("content"), "tool-call"))
        return _NO_CALL_ID if has_empty_id else _CAUSES.get(code)
    if code == "tool-result-shape" and "" in (
        message.get("toolCallId"),
        as_object(message.get("source")).get("callId"),
    ):
        return _NO_CALL_ID
    if code == "tool-result-shape" and isinstance(message.get("content"), str):
        return tr("A plugin's tool returned a bare string as its content.")
    return _CAUSES.get(code)


def _payload_problems(event: Event) -> Iterator[CodeAndDetail]:
    data = event.value.get("data", ABSENT)
    if not isinstance(data, dict):
        if event.type in _NEED_OBJECT or event.type == _DELIVERY:
            code = "delivery-marker" if event.type == _DELIVERY else "event-data"
            yield code, tr("data is {data} but must be an object", data=describe(data))
        return
    said = set()
    for code, shape in SHAPES.get(event.type, ()):
        if (problem := first_problem(data, shape)) and problem not in said:
            said.add(problem)
            yield code, problem
    if event.type == "request/header" and not said:
        yield from _request_header_problems(event)
    elif event.type == "assistant/message":
        for block in blocks_of(as_object(data.get("message")).get("content"), "tool-call"):
            if not is_text(call_id := block.get("id", ABSENT)):
                yield (
                    "assistant-content",
                    tr("a tool call's id is {call_id} but must be a non-empty string", call_id=describe(call_id)),
                )
    elif event.type not in SURFACE_TYPES:
        for path, message in message_slots(event):
            if problem := first_problem(message.get("source", ABSENT), SOURCE, f"{path}.source"):
                yield "message-source", problem


def _request_header_problems(event: Event) -> Iterator[CodeAndDetail]:
    header = event.data["header"]
    if empty := empty_header_keys(header):
        yield "request-header-empty", tr("an empty {key} must be left out of the header", key=empty[0])
    for key, marker in header.get("adapterDefaults", {}).items():
        if key not in ("reasoningEffort", "maxTokens") or marker is not True or key not in header["config"]:
            yield (
                "request-config",
                tr(
                    "adapterDefaults has {key}: {marker}, "
                    "but it may only mark the config's reasoningEffort and maxTokens as true",
                    key=describe(key),
                    marker=describe(marker),
                ),
            )
            return


def _surface_key_problems(event: Event) -> Iterator[CodeAndDetail]:
    value = event.value
    if event.type not in SURFACE_TYPES:
        if keys := [key for key in ("surfaceOp", "sourceEventSeqs") if key in value]:
            yield "surface-op-misplaced", tr("only a message may have {key}", key=keys[0])
        return
    operation = value.get("surfaceOp", ABSENT)
    if isinstance(operation, dict):
        if replaced_range(event) is None:
            yield (
                "surface-op",
                tr('a replacement must be exactly {{op: "replace", startSeq, endSeq}}, with earlier seqs'),
            )
    elif operation != "append":
        yield (
            "surface-op",
            tr('surfaceOp is {operation} but must be "append" or a replacement', operation=describe(operation)),
        )
    if event.type == "assistant/message" and "sourceEventSeqs" in value:
        yield "source-seqs", tr("a reply holds its own stream, so it may not have sourceEventSeqs")
    elif value.get("sourceEventSeqs") == []:
        yield "source-seqs", tr("sourceEventSeqs may be left out, but not be empty")


def replaced_range(event: Event) -> tuple[int, int] | None:
    """The seqs at the two ends of a well-formed replacement."""
    operation = as_object(event.value.get("surfaceOp"))
    start, end = as_count(operation.get("startSeq")), as_count(operation.get("endSeq"))
    if start is None or end is None or len(operation) != 3 or operation.get("op") != "replace":
        return None
    return (start, end) if max(start, end) < event.seq else None
