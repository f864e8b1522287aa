"""The event types of the DSH releases that we know. Every other list of types derives from this table."""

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
    release: str | None = None
    """The first release that is known to read it, where an earlier one with the same format does not."""
    mentions_call: bool = False
    """Its payload names a tool call that it is no part of."""
    own_id_key: str | None = None
    """The key that holds the id of the session that wrote it."""
    moves_directory: bool = False
    """The session goes on in its `cwd`."""
    sure_keys: str = ""
    """A payload that has all of these keys is of this type."""
    hint_keys: str = ""
    """Likewise, but too weak to overrule a type that could be a plugin's."""


_SPAN = (("shadowedRange", "start"), ("shadowedRange", "end"), ("shadowedSeqs", EACH))
_PROMPTS = (("messageSeqs", EACH),)

EVENT_TYPES = {
    "action-cards/decision": EventType(4, release="0.2.3-alpha.1"),
    "agent-preset/selected": EventType(0),
    "agent/inbox/spliced": EventType(
        0, message_list="inserted", sure_keys="target start inserted", hint_keys="target start"
    ),
    "approval/asked": EventType(0, mentions_call=True),
    "approval/decided": EventType(0),
    "approval/policy": EventType(0),
    "assistant/attempt": EventType(2, sure_keys="turn step stream"),
    "assistant/message": EventType(0, role="assistant"),
    "command/done": EventType(0, references=(("sourceEventSeq",),)),
    "command/run": EventType(0),
    "compaction/end": EventType(0, "compact/end", 1),
    "compaction/prune": EventType(
        0, "compact/prune", 1, is_bookkeeping=True, references=_SPAN, hint_keys="shadowedSeqs"
    ),
    "compaction/start": EventType(0, "compact/start", 1),
    "compaction/summary": EventType(
        0,
        "compact/summary",
        1,
        references=_SPAN,
        sure_keys="compactionId summary shadowedSeqs",
        hint_keys="compactionId summary",
    ),
    "deliverables/presented": EventType(3, mentions_call=True, hint_keys="callId files"),
    "developer/message": EventType(4, role="developer"),
    "feedback/message-delete": EventType(2),
    "feedback/message-put": EventType(2),
    "feedback/record": EventType(0),
    "goal/change": EventType(0),
    "hook/invoked": EventType(0),
    "hook/result": EventType(0),
    "image/offload": EventType(3, references=(("targets", EACH, "seq"),), release="0.2.1-rc.2", hint_keys="targets"),
    "job/registered": EventType(
        4, is_bookkeeping=True, release="0.2.1-rc.2", mentions_call=True, own_id_key="owner", hint_keys="jobId"
    ),
    "job/settled": EventType(
        4, is_bookkeeping=True, release="0.2.1-rc.2", mentions_call=True, hint_keys="jobId finishedAt"
    ),
    "llm/retry": EventType(0, is_bookkeeping=True, hint_keys="retryId delayMs"),
    "llm/retry-started": EventType(0, is_bookkeeping=True, hint_keys="retryId retry"),
    "model/selection": EventType(0, release="0.1.5-rc.1"),
    "permission/preset": EventType(0),
    "plan/mode": EventType(0),
    "request/context": EventType(0, is_bookkeeping=True, hint_keys="provider model contextWindow"),
    "request/header": EventType(0, hint_keys="header reason"),
    "sandbox/mode": EventType(0),
    "schedule/change": EventType(0),
    "session-log-deepseek/delivery-accepted": EventType(
        0, is_bookkeeping=True, release="0.1.5-rc.1", own_id_key="sessionId", hint_keys="throughSeq"
    ),
    "session/end-seed": EventType(0),
    "session/title": EventType(0, is_bookkeeping=True, references=_PROMPTS),
    "session/title-llm-request": EventType(0, message_list="messages", is_bookkeeping=True, references=_PROMPTS),
    "step/end": EventType(0),
    "step/start": EventType(0),
    "subagent/catalog": EventType(3, is_bookkeeping=True, hint_keys="childId childCreatedAt"),
    "subagent/descriptor": EventType(0, hint_keys="version mode provider"),
    "subagent/model-selection-policy": EventType(0, release="0.1.5-rc.1"),
    "system/message": EventType(3, role="system"),
    "team/member": EventType(0),
    "team/message/delivered": EventType(0),
    "team/message/queued": EventType(0),
    "team/mode": EventType(4, release="0.2.2-rc.2"),
    "team/task": EventType(0),
    "todo/write": EventType(0),
    "tool-workflow/agent-end": EventType(0),
    "tool-workflow/agent-start": EventType(0),
    "tool-workflow/run-end": EventType(0),
    "tool-workflow/run-start": EventType(0),
    "tool/call": EventType(0, sure_keys="turn step callId name arguments", hint_keys="turn step callId"),
    "tool/ptc-dispatch": EventType(
        0,
        "tool/code-dispatch",
        3,
        sure_keys="rootCallId parentCallId subCallId name arguments content",
        hint_keys="subCallId content",
    ),
    "tool/ptc-dispatch-start": EventType(
        0,
        "tool/code-dispatch-start",
        3,
        sure_keys="rootCallId parentCallId subCallId name arguments",
        hint_keys="subCallId",
    ),
    "tool/result": EventType(0, role="tool"),
    "turn/end": EventType(0, hint_keys="turn reason"),
    "turn/start": EventType(0),
    "user/message": EventType(0, role="user"),
    "web/deepseek-search-llm-request": EventType(0),
    "working-directory/change": EventType(4, release="0.2.1-rc.2", moves_directory=True, hint_keys="cwd"),
    "workspace-root/change": EventType(4, release="0.2.3-alpha.1", moves_directory=True),
    "workspace/changes": EventType(3, release="0.2.1-rc.2"),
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
FIRST_RELEASES = {name: kind.release for name, kind in EVENT_TYPES.items() if kind.release}
CALL_MENTIONS = frozenset(name for name, kind in EVENT_TYPES.items() if kind.mentions_call)
OWN_ID_KEYS = {name: kind.own_id_key for name, kind in EVENT_TYPES.items() if kind.own_id_key}
DIRECTORY_CHANGES = tuple(name for name, kind in EVENT_TYPES.items() if kind.moves_directory)
SURE_KEYS = {name: kind.sure_keys for name, kind in EVENT_TYPES.items() if kind.sure_keys}
HINT_KEYS = {name: kind.hint_keys for name, kind in EVENT_TYPES.items() if kind.hint_keys}

RETIRED_NAMES = frozenset({*RENAMED_IN_V1, *RENAMED_IN_V3, "assistant/chunk", "request/header-delta"})
"""Types in DSH's own families that only earlier releases wrote."""

NOT_STARTED_TEXT = (
    "The tool call was interrupted before the Harness recorded it as started. Retry it if it is still needed."
)
"""The only text that DSH accepts in the result of a call that never started."""
