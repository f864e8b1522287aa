"""Rules about turns, steps, tool calls and retries."""

from dsh_triage.catalogue.rule import NO_STEP_START, START_MATCH, Rule
from dsh_triage.catalogue.storage import REPAIR

EDITED = "Rows were removed, repeated or moved by a hand edit or another tool."
_TURN_START = "turn/start does not open the expected turn"
_TURN_END = "turn/end does not match the open turn with no open step"
_STEP_START = "step/start does not match the open turn and next step"

TURN_RULES = (
    Rule(
        "turn-start-nested",
        "A turn starts while the one before is still open.",
        "The writer died, and the next went on without closing its turn.",
        REPAIR,
        (_TURN_START, "turn/start <n> does not close the prior turn"),
    ),
    Rule(
        "turn-sequence",
        "A turn or step event has the wrong turn number. Turns count from 1 through the whole log.",
        "A turn was removed, or two logs were joined.",
        REPAIR,
        (_TURN_START, _TURN_END, _STEP_START, START_MATCH),
    ),
    Rule(
        "turn-end-without-turn",
        "A turn ends, but none is open.",
        "Two writers closed the same turn.",
        REPAIR,
        (_TURN_END,),
    ),
    Rule(
        "turn-end-with-open-step",
        "A turn ends while one of its steps is open.",
        "The step/end is lost.",
        REPAIR,
        (_TURN_END,),
    ),
    Rule(
        "step-outside-turn",
        "A step starts, but no turn is open.",
        "The turn/start is lost, or another writer closed the turn.",
        REPAIR,
        (_STEP_START,),
    ),
    Rule(
        "step-start-nested",
        "A step starts while the one before is open.",
        "The step/end is lost.",
        REPAIR,
        (_STEP_START,),
    ),
    Rule(
        "step-numbering",
        "A step's number is not the next. Steps count from 1 in each turn.",
        "The agent loop restarted inside a turn and counted from 1 again.",
        REPAIR,
        (_STEP_START, START_MATCH),
    ),
    Rule(
        "step-end-mismatch",
        "A step/end does not name the open step, or none is open.",
        EDITED,
        REPAIR,
        ("step/end does not match an open turn and step", *NO_STEP_START),
    ),
    Rule(
        "turn-scope",
        "An event that belongs inside a step or a turn is outside it, or names another.",
        "Work went on after its turn had ended: calls from model-written code, or pruning while idle.",
        REPAIR,
        ("<type> does not match an open turn and step", "<type> is outside an open turn", *NO_STEP_START),
    ),
)

CALL_RULES = (
    Rule(
        "tool-call-duplicate",
        "A reply asks for a call with an id that still waits for its result.",
        "The provider gave two calls in one reply the same id.",
        REPAIR,
        ("assistant/message repeats advertised tool call <id>", START_MATCH),
    ),
    Rule(
        "tool-not-advertised",
        "A call or a result has an id that no reply is waiting for.",
        "The reply is lost, or the call was answered twice.",
        REPAIR,
        ("<type> <id> has no advertised tool lifecycle",),
    ),
    Rule(
        "tool-call-mismatch",
        "A call starts twice, or with another name or arguments than the reply asked for.",
        "A plugin or a redaction changed one of the two.",
        REPAIR,
        ("tool/call <id> does not match one advertised tool call",),
    ),
    Rule(
        "tool-result-without-call",
        "A call has a result but never started, and the result is not DSH's own note that it did not.",
        "The tool/call is lost.",
        REPAIR,
        ("tool/result <id> is not the exact TOOL_NOT_STARTED repair", "not-started error requires an object"),
    ),
    Rule(
        "tool-unresolved",
        "A step ends while a tool call has no result.",
        "The tool scheduler failed, and the step was closed all the same.",
        "`dsh-triage repair` adds a placeholder result.",
        ("<type> leaves unresolved tool call <id>",),
    ),
    Rule(
        "dispatch-parent",
        "A call from model-written code lacks an id, changes its root, or has a parent that is not under that root.",
        EDITED,
        REPAIR,
        (
            "PTC dispatch changes its rootCallId",
            "PTC parentCallId does not belong to rootCallId",
            "PTC <field> requires a nonempty string",
        ),
    ),
    Rule(
        "dispatch-duplicate",
        "A call from model-written code reuses a subCallId.",
        "The provider reused the root's call id, from which sub-call ids are made.",
        REPAIR,
        ("PTC dispatch repeats subCallId",),
    ),
    Rule(
        "dispatch-unpaired",
        "A call from model-written code has a result with no start, or a second result.",
        EDITED,
        REPAIR,
        ("PTC dispatch has no unique start",),
    ),
    Rule(
        "dispatch-mismatch",
        "The result of a call from model-written code has another parent, name or arguments than its start.",
        "A plugin or a redaction changed one of the two.",
        REPAIR,
        ("PTC dispatch does not match its start",),
    ),
    Rule(
        "developer-header",
        "A developer message adds a tool that the request header it names does not define exactly once.",
        "Events were renumbered without moving headerSeq.",
        REPAIR,
        (
            "headerSeq must reference an earlier request/header",
            "headerSeq must name an earlier event",
            "must name exactly one tool in headerSeq",
            "requires a complete tool definition in headerSeq",
        ),
    ),
)

RETRY_RULES = (
    Rule(
        "retry-fields",
        "A retry event lacks its retryId or its number.",
        "A retry plugin wrote the event.",
        REPAIR,
        ("retryId requires a nonempty string", "retry must be a non-negative safe integer"),
    ),
    Rule(
        "retry-scope",
        "A retry does not name the current turn and step.",
        EDITED,
        REPAIR,
        ("llm/retry does not match the current turn and step",),
    ),
    Rule(
        "retry-provider",
        "A retry names another provider than the latest request header.",
        "A plugin switched provider without logging a header, or the header is lost.",
        REPAIR,
        ("llm/retry provider does not match the open request/header",),
    ),
    Rule(
        "retry-numbering",
        "Retries of one request under one policy do not count 1, 2, 3.",
        "A second chain of retries started at 1 for the same request.",
        REPAIR,
        ("llm/retry skips its policy attempt sequence",),
    ),
    Rule(
        "retry-id",
        "A chain of retries changes its retryId, or takes that of another.",
        "A retry plugin wrote the event.",
        REPAIR,
        ("llm/retry must keep one retryId per policy chain",),
    ),
    Rule(
        "retry-started",
        "A retry starts that was not scheduled, not for this step, or had started already.",
        EDITED,
        REPAIR,
        (
            "llm/retry-started pairs no prior scheduled attempt",
            "llm/retry-started changes scheduled coordinates",
            "llm/retry-started repeats one scheduled attempt",
        ),
    ),
)
