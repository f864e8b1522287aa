"""Format v2 to v3: the system prompt leaves the request header and becomes the first message."""

import hashlib
from collections.abc import Iterable, Iterator

from dsh_triage.language import tr
from dsh_triage.log.event import BREAK
from dsh_triage.log.findings import link_to
from dsh_triage.log.messages import empty_header_keys
from dsh_triage.log.old import causes
from dsh_triage.log.old.admission import OLD_SURFACE_TYPES
from dsh_triage.log.old.delivery import MARKER, Deliveries
from dsh_triage.log.old.draft import Conversion, EventDraft
from dsh_triage.log.old.v0 import without
from dsh_triage.log.old.v3 import MESSAGE_KEYS, SYSTEM_PROMPT_PLUGIN
from dsh_triage.log.rows import Row
from dsh_triage.schema.event_types import RENAMED_IN_V3
from dsh_triage.schema.values import Object, as_count, as_object, as_string, dump_json

_MADE_ID_PREFIX = "v2-to-v3-system-"


class SystemPrompts:
    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion
        self._seq = -1
        self._step: Object | None = None
        self._step_unsure = False
        self._head: EventDraft | None = None
        self._headless = False
        self._prompt = ""
        self._made_ids: set[str] = set()
        self._lookalike_ids: dict[str, Row] = {}

    def convert(self, drafts: Iterable[EventDraft], deliveries: Deliveries) -> Iterator[EventDraft]:
        for draft in drafts:
            kind = draft.type
            self._seq += 1
            if draft.faulty and self._step is None:
                self._step_unsure = True  # It may be a step/start that lost its type.
            if kind in MESSAGE_KEYS:
                self._see_messages(draft)
            elif kind == "step/start":
                yield draft
                if first_message := self._open_step(draft):
                    yield first_message
                continue
            elif kind in ("step/end", "turn/end"):
                self._step, self._step_unsure = None, False
            elif kind == "request/header":
                yield from self._take_prompt(draft)
            elif kind in RENAMED_IN_V3:
                draft.type = RENAMED_IN_V3[kind]
            elif kind == "agent-preset/selected" and draft.data == {"agentPreset": "code"}:
                draft.data = {"agentPreset": "ptc"}
            elif kind == MARKER:
                deliveries.see_marker(draft, self._seq)
            elif kind == BREAK:
                self._seq -= 1
                self._step_unsure = True
            yield draft

    def _open_step(self, draft: EventDraft) -> EventDraft | None:
        """Gives the empty system message that belongs in the first step."""
        turn, step = draft.place
        self._step = {"turn": turn, "step": step}
        first_message = self._system_message("", draft) if self._head is None and not self._headless else None
        self._step_unsure = not (as_count(turn) and as_count(step))
        if self._step_unsure:
            self._step = None
        return first_message

    def _see_messages(self, draft: EventDraft) -> None:
        if self._head is None and not self._headless and draft.type in OLD_SURFACE_TYPES:
            # V4 allows a history with no system message at all, so that is how the rest is converted.
            self._headless = True
            if not self._step_unsure:
                detail = tr("this message comes before the first step/start, so DSH has no place for the system prompt")
                self._conversion.refuse(draft, "old-surface-before-step", detail, cause=causes.EARLY_MESSAGE)
        for message_id in [draft.typed.data.message.id] if draft.typed else _message_ids(draft):
            if type(message_id) is str and message_id.startswith(_MADE_ID_PREFIX):
                self._lookalike_ids[message_id] = draft.row
                if message_id in self._made_ids:
                    self._report_collision(draft.row, None)

    def _take_prompt(self, draft: EventDraft) -> Iterator[EventDraft]:
        header = as_object(draft.data).get("header")
        if type(header) is not dict:
            return
        draft.data = {**draft.data, "header": without(header, "system", *empty_header_keys(header))}
        prompt = as_string(header.get("system"))
        if prompt == self._prompt or self._headless:
            return
        if self._step is not None:
            yield self._system_message(prompt, draft)
        elif not self._step_unsure:
            detail = tr("the system prompt changes here while no step is open, and DSH can store it only inside one")
            self._conversion.refuse(draft, "old-prompt-outside-step", detail)
            self._step_unsure = True

    def _system_message(self, prompt: str, anchor: EventDraft) -> EventDraft:
        identity = dump_json(["session-format-v2-to-v3", self._conversion.header.id, self._seq, anchor.type])
        message_id = _MADE_ID_PREFIX + hashlib.sha256(identity.encode()).hexdigest()
        self._made_ids.add(message_id)
        if message_id in self._lookalike_ids:
            self._report_collision(self._lookalike_ids[message_id], anchor.row)
        message = {
            "id": message_id,
            "role": "system",
            "source": {"kind": "plugin", "plugin": SYSTEM_PROMPT_PLUGIN},
            "content": [{"type": "text", "text": prompt}] if prompt else [],
        }
        place: Object = {"surfaceOp": "append"}
        if self._head is not None:
            head = self._head.number
            place = {"surfaceOp": {"op": "replace", "startSeq": head, "endSeq": head}, "sourceEventSeqs": [head]}
        self._head = anchor.beside("system/message", {**(self._step or {}), "message": message}, **place)
        self._prompt = prompt
        return self._head

    def _report_collision(self, row: Row, anchor: Row | None) -> None:
        detail = tr("the message has the very id that conversion gives to a system prompt")
        links = [link_to(anchor, tr("where that prompt goes"))] if anchor else []
        self._conversion.faults.add("old-id-collision", row, detail, links=links)


def _message_ids(draft: EventDraft) -> list[object]:
    key = MESSAGE_KEYS[draft.type]
    held = as_object(draft.data).get(key) if key else draft.data
    return [as_object(message).get("id") for message in (held if type(held) is list else (held,))]
