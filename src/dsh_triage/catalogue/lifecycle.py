"""Rules about turns, steps, tool calls and retries."""

from dsh_triage.catalogue.kind import Fix, refused_row
from dsh_triage.catalogue.wording import EDITED, NO_STEP_START, ODD_TOOLS, REPAIR, START_MATCH
from dsh_triage.language import tr

_NEVER_ENDED = tr("The agent's work was cut off, and its end was never recorded.")
_MISNUMBERED = tr("The turns or steps of the conversation are numbered wrongly.")
_OUT_OF_ORDER = tr("The records of where the agent's work starts and ends do not match.")
_SAME_ID = tr("Two uses of a tool were saved under the same label.")
_UNMATCHED = tr("The records of a tool's use and of its result do not match.")
_ODD_RETRY = tr("The record of a request that was tried again does not add up.")
_TURN_START = "turn/start does not open the expected turn"
_TURN_END = "turn/end does not match the open turn with no open step"
_STEP_START = "step/start does not match the open turn and next step"

TURN_KINDS = (
    refused_row(
        "turn-start-nested",
        fix=Fix.REPAIR,
        summary=_NEVER_ENDED,
        meaning=tr("A turn starts while the one before is still open."),
        cause=tr("The writer died, and the next went on without closing its turn."),
        remedy=REPAIR,
        says=(_TURN_START, "turn/start <n> does not close the prior turn"),
    ),
    refused_row(
        "turn-sequence",
        fix=Fix.REPAIR,
        summary=_MISNUMBERED,
        meaning=tr("A turn or step event has the wrong turn number. Turns count from 1 through the whole log."),
        cause=tr("A turn was removed, or two logs were joined."),
        remedy=REPAIR,
        says=(_TURN_START, _TURN_END, _STEP_START, START_MATCH),
    ),
    refused_row(
        "turn-end-without-turn",
        fix=Fix.REPAIR,
        summary=_OUT_OF_ORDER,
        meaning=tr("A turn ends, but none is open."),
        cause=tr("Two writers closed the same turn."),
        remedy=REPAIR,
        says=(_TURN_END,),
    ),
    refused_row(
        "turn-end-with-open-step",
        fix=Fix.REPAIR,
        summary=_NEVER_ENDED,
        meaning=tr("A turn ends while one of its steps is open."),
        cause=tr("The step/end is lost."),
        remedy=REPAIR,
        says=(_TURN_END,),
    ),
    refused_row(
        "step-outside-turn",
        fix=Fix.REPAIR,
        summary=_OUT_OF_ORDER,
        meaning=tr("A step starts, but no turn is open."),
        cause=tr("The turn/start is lost, or another writer closed the turn."),
        remedy=REPAIR,
        says=(_STEP_START,),
    ),
    refused_row(
        "step-start-nested",
        fix=Fix.REPAIR,
        summary=_NEVER_ENDED,
        meaning=tr("A step starts while the one before is open."),
        cause=tr("The step/end is lost."),
        remedy=REPAIR,
        says=(_STEP_START,),
    ),
    refused_row(
        "step-numbering",
        fix=Fix.REPAIR,
        summary=_MISNUMBERED,
        meaning=tr("A step's number is not the next. Steps count from 1 in each turn."),
        cause=tr("The agent loop restarted inside a turn and counted from 1 again."),
        remedy=REPAIR,
        says=(_STEP_START, START_MATCH),
    ),
    refused_row(
        "step-end-mismatch",
        fix=Fix.REPAIR,
        summary=_OUT_OF_ORDER,
        meaning=tr("A step/end does not name the open step, or none is open."),
        cause=EDITED,
        remedy=REPAIR,
        says=("step/end does not match an open turn and step", *NO_STEP_START),
    ),
    refused_row(
        "turn-scope",
        fix=Fix.REPAIR,
        summary=tr("Some of the agent's work was recorded after its turn had ended."),
        meaning=tr("An event that belongs inside a step or a turn is outside it, or names another."),
        cause=tr("Work went on after its turn had ended: calls from model-written code, or pruning while idle."),
        remedy=REPAIR,
        says=("<type> does not match an open turn and step", "<type> is outside an open turn", *NO_STEP_START),
    ),
)

CALL_KINDS = (
    refused_row(
        "tool-call-duplicate",
        fix=Fix.REPAIR,
        summary=_SAME_ID,
        meaning=tr("A reply asks for a call with an id that still waits for its result."),
        cause=tr("The provider gave two calls in one reply the same id."),
        remedy=REPAIR,
        says=("assistant/message repeats advertised tool call <id>", START_MATCH),
    ),
    refused_row(
        "tool-not-advertised",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=_UNMATCHED,
        meaning=tr("A call or a result has an id that no reply is waiting for."),
        cause=tr("The reply is lost, or the call was answered twice."),
        remedy=REPAIR,
        says=("<type> <id> has no advertised tool lifecycle",),
    ),
    refused_row(
        "tool-call-mismatch",
        fix=Fix.REPAIR,
        summary=_UNMATCHED,
        meaning=tr("A call starts twice, or with another name or arguments than the reply asked for."),
        cause=tr("A plugin or a redaction changed one of the two."),
        remedy=REPAIR,
        says=("tool/call <id> does not match one advertised tool call",),
    ),
    refused_row(
        "tool-result-without-call",
        fix=Fix.REPAIR,
        summary=_UNMATCHED,
        meaning=tr("A call has a result but never started, and the result is not DSH's own note that it did not."),
        cause=tr("The tool/call is lost."),
        remedy=REPAIR,
        says=("tool/result <id> is not the exact TOOL_NOT_STARTED repair", "not-started error requires an object"),
    ),
    refused_row(
        "tool-unresolved",
        fix=Fix.REPAIR,
        summary=tr("The agent used a tool, and its result was never saved."),
        meaning=tr("A step ends while a tool call has no result."),
        cause=tr("The tool scheduler failed, and the step was closed all the same."),
        remedy=tr("`dsh-triage repair` adds a placeholder result."),
        says=("<type> leaves unresolved tool call <id>",),
    ),
    refused_row(
        "dispatch-parent",
        fix=Fix.REPAIR,
        summary=_UNMATCHED,
        meaning=tr(
            "A call from model-written code lacks an id, changes its root, or has a parent that is not under that root."
        ),
        cause=EDITED,
        remedy=REPAIR,
        says=(
            "PTC dispatch changes its rootCallId",
            "PTC parentCallId does not belong to rootCallId",
            "PTC <field> requires a nonempty string",
        ),
    ),
    refused_row(
        "dispatch-duplicate",
        fix=Fix.REPAIR,
        summary=_SAME_ID,
        meaning=tr("A call from model-written code reuses a subCallId."),
        cause=tr("The provider reused the root's call id, from which sub-call ids are made."),
        remedy=REPAIR,
        says=("PTC dispatch repeats subCallId",),
    ),
    refused_row(
        "dispatch-unpaired",
        fix=Fix.REPAIR,
        summary=_UNMATCHED,
        meaning=tr("A call from model-written code has a result with no start, or a second result."),
        cause=EDITED,
        remedy=REPAIR,
        says=("PTC dispatch has no unique start",),
    ),
    refused_row(
        "dispatch-mismatch",
        fix=Fix.REPAIR,
        summary=_UNMATCHED,
        meaning=tr(
            "The result of a call from model-written code has another parent, name or arguments than its start."
        ),
        cause=tr("A plugin or a redaction changed one of the two."),
        remedy=REPAIR,
        says=("PTC dispatch does not match its start",),
    ),
    refused_row(
        "developer-header",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=ODD_TOOLS,
        meaning=tr("A developer message adds a tool that the request header it names does not define exactly once."),
        cause=tr("Events were renumbered without moving headerSeq."),
        remedy=REPAIR,
        says=(
            "headerSeq must reference an earlier request/header",
            "headerSeq must name an earlier event",
            "must name exactly one tool in headerSeq",
            "requires a complete tool definition in headerSeq",
        ),
    ),
)

RETRY_KINDS = (
    refused_row(
        "retry-fields",
        fix=Fix.REPAIR,
        summary=_ODD_RETRY,
        meaning=tr("A retry event lacks its retryId or its number."),
        cause=tr("A retry plugin wrote the event."),
        remedy=REPAIR,
        says=("retryId requires a nonempty string", "retry must be a non-negative safe integer"),
    ),
    refused_row(
        "retry-scope",
        fix=Fix.REPAIR,
        summary=_ODD_RETRY,
        meaning=tr("A retry does not name the current turn and step."),
        cause=EDITED,
        remedy=REPAIR,
        says=("llm/retry does not match the current turn and step",),
    ),
    refused_row(
        "retry-provider",
        fix=Fix.REPAIR,
        summary=_ODD_RETRY,
        meaning=tr("A retry names another provider than the latest request header."),
        cause=tr("A plugin switched provider without logging a header, or the header is lost."),
        remedy=REPAIR,
        says=("llm/retry provider does not match the open request/header",),
    ),
    refused_row(
        "retry-numbering",
        fix=Fix.REPAIR,
        summary=_ODD_RETRY,
        meaning=tr("Retries of one request under one policy do not count 1, 2, 3."),
        cause=tr("A second chain of retries started at 1 for the same request."),
        remedy=REPAIR,
        says=("llm/retry skips its policy attempt sequence",),
    ),
    refused_row(
        "retry-id",
        fix=Fix.REPAIR,
        summary=_ODD_RETRY,
        meaning=tr("A chain of retries changes its retryId, or takes that of another."),
        cause=tr("A retry plugin wrote the event."),
        remedy=REPAIR,
        says=("llm/retry must keep one retryId per policy chain",),
    ),
    refused_row(
        "retry-started",
        fix=Fix.REPAIR,
        summary=_ODD_RETRY,
        meaning=tr("A retry starts that was not scheduled, not for this step, or had started already."),
        cause=EDITED,
        remedy=REPAIR,
        says=(
            "llm/retry-started pairs no prior scheduled attempt",
            "llm/retry-started changes scheduled coordinates",
            "llm/retry-started repeats one scheduled attempt",
        ),
    ),
)
