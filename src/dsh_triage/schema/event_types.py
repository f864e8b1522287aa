"""The event types, in the DSH release that the rules follow. Every other list of types derives from this table."""

from typing import NamedTuple

from dsh_triage.schema.formats import CURRENT_VERSION

EACH = "*"
"""In a path, every item of an array."""


class EventType(NamedTuple):
    """`since` is the first format that has it, under this name or an earlier one."""

    since: int = CURRENT_VERSION
    formerly: str | None = None
    renamed_in: int | None = None
    role: str | None = None
    """The role of its message, if the model sees it."""
    message_list: str | None = None
    """The key of the messages that it carries."""
    is_bookkeeping: bool = False
    """It holds nothing that was said and nothing that limits the agent. To do without one is no loss."""
    references: tuple[tuple[str, ...], ...] = ()
    """The paths in its payload that lead to seqs."""


_SPAN = (("shadowedRange", "start"), ("shadowedRange", "end"), ("shadowedSeqs", EACH))
_PROMPTS = (("messageSeqs", EACH),)

EVENT_TYPES = {
    "agent-preset/selected": EventType(0),
    "agent/inbox/spliced": EventType(0, message_list="inserted"),
    "approval/asked": EventType(0),
    "approval/decided": EventType(0),
    "approval/policy": EventType(0),
    "assistant/attempt": EventType(2),
    "assistant/message": EventType(0, role="assistant"),
    "command/done": EventType(0, references=(("sourceEventSeq",),)),
    "command/run": EventType(0),
    "compaction/end": EventType(0, "compact/end", 1),
    "compaction/prune": EventType(0, "compact/prune", 1, is_bookkeeping=True, references=_SPAN),
    "compaction/start": EventType(0, "compact/start", 1),
    "compaction/summary": EventType(0, "compact/summary", 1, references=_SPAN),
    "deliverables/presented": EventType(3),
    "developer/message": EventType(4, role="developer"),
    "feedback/message-delete": EventType(2),
    "feedback/message-put": EventType(2),
    "feedback/record": EventType(0),
    "goal/change": EventType(0),
    "hook/invoked": EventType(0),
    "hook/result": EventType(0),
    "image/offload": EventType(3, references=(("targets", EACH, "seq"),)),
    "job/registered": EventType(4, is_bookkeeping=True),
    "job/settled": EventType(4, is_bookkeeping=True),
    "llm/retry": EventType(0, is_bookkeeping=True),
    "llm/retry-started": EventType(0, is_bookkeeping=True),
    "model/selection": EventType(0),
    "permission/preset": EventType(0),
    "plan/mode": EventType(0),
    "request/context": EventType(0, is_bookkeeping=True),
    "request/header": EventType(0),
    "sandbox/mode": EventType(0),
    "schedule/change": EventType(0),
    "session-log-deepseek/delivery-accepted": EventType(0, is_bookkeeping=True),
    "session/end-seed": EventType(0),
    "session/title": EventType(0, is_bookkeeping=True, references=_PROMPTS),
    "session/title-llm-request": EventType(0, message_list="messages", is_bookkeeping=True, references=_PROMPTS),
    "step/end": EventType(0),
    "step/start": EventType(0),
    "subagent/catalog": EventType(3, is_bookkeeping=True),
    "subagent/descriptor": EventType(0),
    "subagent/model-selection-policy": EventType(0),
    "system/message": EventType(3, role="system"),
    "team/member": EventType(0),
    "team/message/delivered": EventType(0),
    "team/message/queued": EventType(0),
    "team/task": EventType(0),
    "todo/write": EventType(0),
    "tool-workflow/agent-end": EventType(0),
    "tool-workflow/agent-start": EventType(0),
    "tool-workflow/run-end": EventType(0),
    "tool-workflow/run-start": EventType(0),
    "tool/call": EventType(0),
    "tool/ptc-dispatch": EventType(0, "tool/code-dispatch", 3),
    "tool/ptc-dispatch-start": EventType(0, "tool/code-dispatch-start", 3),
    "tool/result": EventType(0, role="tool"),
    "turn/end": EventType(0),
    "turn/start": EventType(0),
    "user/message": EventType(0, role="user"),
    "web/deepseek-search-llm-request": EventType(0),
    "working-directory/change": EventType(4),
    "workspace/changes": EventType(3),
}


def types_in(version: int) -> frozenset[str]:
    """The types that a format has, by their V4 names."""
    return frozenset(name for name, kind in EVENT_TYPES.items() if kind.since <= version)


def _renamed_in(version: int) -> dict[str, str]:
    return {kind.formerly: name for name, kind in EVENT_TYPES.items() if kind.formerly and kind.renamed_in == version}


KNOWN_TYPES = frozenset(EVENT_TYPES)
V3_TYPES = types_in(3)
RENAMED_IN_V1, RENAMED_IN_V3 = _renamed_in(1), _renamed_in(3)
MESSAGE_ROLES = {name: kind.role for name, kind in EVENT_TYPES.items() if kind.role}
SURFACE_TYPES = frozenset(MESSAGE_ROLES)
MESSAGE_LISTS = {name: kind.message_list for name, kind in EVENT_TYPES.items() if kind.message_list}
BOOKKEEPING = frozenset(name for name, kind in EVENT_TYPES.items() if kind.is_bookkeeping)
REFERENCE_PATHS = {name: kind.references for name, kind in EVENT_TYPES.items() if kind.references}

NEWER_RELEASE_TYPES = frozenset({"team/mode", "subagent-name/bound"})
"""In DSH's sources, but refused by this release."""

NOT_STARTED_TEXT = (
    "The tool call was interrupted before the Harness recorded it as started. Retry it if it is still needed."
)
"""The only text that DSH accepts in the result of a call that never started."""
