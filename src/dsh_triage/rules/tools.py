"""Tool calls: each is advertised by a reply, started once, and answered before its step ends."""

from collections.abc import Mapping

from dsh_triage.language import tr, trn
from dsh_triage.log.event import BREAK, Event, Handler
from dsh_triage.log.messages import numbered_id
from dsh_triage.log.rows import Row
from dsh_triage.rules.context import Context, link
from dsh_triage.schema.bodies import Block, Call, CallBlock, OtherBlock, Reply, Result
from dsh_triage.schema.event_types import NOT_STARTED_TEXT
from dsh_triage.schema.values import ABSENT, Object, as_list, as_object, as_string, describe, same

_MAX_LINKS = 5


class Tools:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._advertised: dict[str, tuple[Event, int]] = {}
        """The reply that asks for each call, and the index of the block that does."""
        self._started: dict[str, Row] = {}
        self._excused: set[str] = set()
        """Calls that have had their finding."""
        self._unsure = False
        """The step has lost a row, so its calls cannot be matched up."""

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "assistant/message": self._reply,
            "tool/call": self._call,
            "tool/result": self._result,
            "step/end": self._close,
            "turn/end": self._close,
            "turn/start": self._forget,
            BREAK: self._broke,
        }

    def _broke(self, _: Event) -> None:
        self._unsure = True

    def _forget(self, _: Event) -> None:
        self._advertised.clear()
        self._started.clear()
        self._unsure = False

    def _fault(self, code: str, event: Event, call_id: str, detail: str, cause: str | None = None) -> None:
        if not self._unsure and call_id not in self._excused:
            reply = self._advertised[call_id][0].row if call_id in self._advertised else None
            links = (
                link(reply, tr("the reply that asks for the call")),
                link(self._started.get(call_id), tr("the call")),
            )
            self._context.fault(code, event, detail, *links, cause=cause)
        self._excused.add(call_id)

    def _reply(self, event: Event) -> None:
        reply: Reply = event.body
        for index, block in enumerate(reply.message.content):
            if type(block) is CallBlock and block.id:
                if block.id in self._advertised:
                    self._used_again(event, block.id)
                else:
                    self._advertised[block.id] = event, index
            elif not event.is_usual and _is_malformed(block):  # The rules on shapes have reported it.
                self._unsure = True

    def _used_again(self, event: Event, call_id: str) -> None:
        within = self._advertised[call_id][0].row is event.row
        cause = tr("The provider gave two tool calls in one reply the same id.") if within else None
        detail = tr(
            "the call id {call_id} is used again while it still waits for its result", call_id=describe(call_id)
        )
        self._fault("tool-call-duplicate", event, call_id, detail, cause)

    def _block(self, call_id: str) -> Object:
        reply, index = self._advertised[call_id]
        block: Object = reply.data["message"]["content"][index]
        return block

    def _not_advertised(self, event: Event, call_id: str) -> None:
        if call_id:
            detail = tr(
                "no reply is waiting for a call with the id {call_id}: none asked for it, or it has a result",
                call_id=describe(call_id),
            )
            self._fault("tool-not-advertised", event, call_id, detail)
        self._unsure = True

    def _call(self, event: Event) -> None:
        call: Call = event.body
        call_id = call.call_id
        if call_id not in self._advertised:
            self._not_advertised(event, call_id)
            return
        if call_id in self._started:
            self._fault(
                "tool-call-mismatch",
                event,
                call_id,
                tr("the call {call_id} is started a second time", call_id=describe(call_id)),
            )
        reply, index = self._advertised[call_id]
        block: CallBlock = reply.body.message.content[index]
        # An empty text may stand for a value of another type.
        if not (call.name and call.arguments and call.name == block.name and call.arguments == block.arguments):
            self._compare_as_stored(event, call_id)
        self._started[call_id] = event.row

    def _compare_as_stored(self, event: Event, call_id: str) -> None:
        for key in ("name", "arguments"):
            asked, started = self._block(call_id).get(key, ABSENT), event.data.get(key, ABSENT)
            if not same(asked, started):
                detail = tr(
                    "the call's {key} is {started}, but the reply asked for {asked}",
                    key=key,
                    started=describe(started),
                    asked=describe(asked),
                )
                self._fault("tool-call-mismatch", event, call_id, detail)

    def _result(self, event: Event) -> None:
        if event.replaces:
            return
        result: Result = event.body
        call_id = result.message.tool_call_id
        if call_id not in self._advertised:
            self._not_advertised(event, call_id)
            return
        if self._started.pop(call_id, None) is None and not _is_not_started_repair(event):
            detail = tr("the call {call_id} has a result, but no tool/call started it", call_id=describe(call_id))
            self._fault("tool-result-without-call", event, call_id, detail)
        del self._advertised[call_id]

    def _close(self, event: Event) -> None:
        if not (self._advertised or self._unsure):
            return
        waiting = [call_id for call_id in self._advertised if call_id not in self._excused]
        if waiting and not self._unsure:
            block = self._block(waiting[0])
            links = [
                link(self._started.get(call_id, self._advertised[call_id][0].row), tr("the call without a result"))
                for call_id in waiting[:_MAX_LINKS]
            ]
            detail = trn(
                "{type} leaves {count} tool call without a result ({name}, id {id})",
                "{type} leaves {count} tool calls without a result ({name}, id {id})",
                len(waiting),
                type=event.type,
                name=describe(block.get("name", ABSENT)),
                id=describe(waiting[0]),
            )
            cause = tr("The scheduler failed and closed the step with a call unanswered, or the result was removed.")
            self._context.fault("tool-unresolved", event, detail, *links, cause=cause)
        self._excused = set(self._advertised)
        self._forget(event)


def _is_malformed(block: Block) -> bool:
    return not block.id if type(block) is CallBlock else type(block) is OtherBlock and type(block.stored) is not dict


def _is_not_started_repair(event: Event) -> bool:
    message = event.data["message"]
    error, call_id, message_id = as_object(event.data.get("error")), message["toolCallId"], as_string(message.get("id"))
    if (error.get("name"), error.get("code")) != ("ToolNotStartedError", "TOOL_NOT_STARTED"):
        return False
    if "sourceEventSeqs" in event.value:
        return False
    if message_id.startswith(f"forked-tool-result-{call_id}-"):
        return True
    blocks = [(block.get("type"), block.get("text")) for block in map(as_object, as_list(message.get("content")))]
    numbered = numbered_id(message_id, f"interrupted-tool-result-{call_id}-") is not None
    return numbered and blocks == [("text", NOT_STARTED_TEXT)]
