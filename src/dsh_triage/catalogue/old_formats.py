"""Rules about converting a v0 to v3 log. The release that wrote such a log may well open it."""

from dsh_triage.catalogue.kind import Fix, ProblemKind, Scope, Severity, refused_row
from dsh_triage.language import tr

_NOT_CONVERTED = tr("An older DSH made this session, and the newer DSH cannot take over one of its records.")
_FROM_A_PLUGIN = tr("A plugin wrote something into this session that the newer DSH cannot take over.")
_VIEW_ONLY = tr("This session from an older DSH can be read, but a damaged reply keeps it from going on.")
_REPAIR_OR_OLD_RELEASE = tr(
    "Run `dsh-triage repair` to see a plan. The DSH release that wrote the log may still open it, and `dsh-triage "
    "export` writes out its text."
)
OLD_FORMAT_KINDS = (
    refused_row(
        "old-descriptor-version",
        fix=Fix.REPAIR,
        summary=tr("An older DSH made this sub-agent, and the newer DSH does not open it."),
        meaning=tr("In a v0 to v2 log, the `subagent/descriptor` has a version other than 3."),
        cause=tr(
            "DSH 0.1.1 and earlier write version 2, so DSH 0.2.1 refuses every sub-agent log of theirs. The log is "
            "intact."
        ),
        remedy=tr("Run `dsh-triage repair`, which sets the version to 3."),
        says=(
            "subagent/descriptor <seq> uses unsupported descriptor version <n>",
            "subagent/descriptor <n> version must be one of 3",
        ),
    ),
    refused_row(
        "old-payload",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr(
            "In a v0 to v2 log, an event's `data` lacks a key, has a key too many, or has a value of the wrong type."
        ),
        cause=tr(
            "A plugin or another build of DSH wrote something of its own. Conversion accepts only the exact shapes "
            "that the official releases wrote."
        ),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=(
            "<type> <seq> data has unexpected member <key>",
            "<type> <seq> data lacks required member <key>",
            "<type> <seq> data must be a JSON object",
            "refuses this format v<n> Session: <field> must be positive",
            "SessionFormatError: turn must be a non-negative safe integer",
            "SessionFormatError: step must be a non-negative safe integer",
            "<type> <seq> source summary requires notice form",
            "<type> <seq> source sections require snapshot form",
            "<type> <seq> message must contain exactly one tool-result block",
            "<type> <seq> message content[0] content must be an array",
            "format v0 Session: <type> <seq> <problem>",
            "format v1 Session: <type> <seq> <problem>",
            "data has unexpected field <key>",
            "data lacks required field <key>",
            "has unexpected member <key>",
            "lacks required member <key>",
            "must be a non-empty string",
            "must be one of <values>",
        ),
    ),
    refused_row(
        "old-source-kind",
        fix=Fix.REPAIR,
        summary=_FROM_A_PLUGIN,
        meaning=tr("In a v0 to v2 log, a message's source is of a kind that DSH does not know."),
        cause=tr("A plugin invented its own source kind instead of using the kind `plugin`."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("cannot safely transform unclassified message source",),
    ),
    refused_row(
        "old-content-kind",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=_FROM_A_PLUGIN,
        meaning=tr(
            "In a v0 to v2 log, a content block is of a kind that DSH does not know, or a streamed block is malformed."
        ),
        cause=tr(
            "A plugin or a provider used a block of its own. Only text, reasoning, image, file, tool-call and "
            "tool-result blocks are converted."
        ),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("cannot safely transform unclassified message content kind", "invalid message content kind"),
    ),
    refused_row(
        "old-surface-before-step",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr(
            "In a v0 to v2 log, a message comes before the first `step/start`. Conversion puts the system prompt in "
            "the first step, and it must be the first message."
        ),
        cause=tr("An importer or a plugin wrote history without opening a step."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("format v2 surface before first step cannot acquire a system head",),
    ),
    refused_row(
        "old-prompt-outside-step",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr("In a v0 to v2 log, a `request/header` changes the system prompt while no step is open."),
        cause=tr("The `step/start` was lost, or a plugin logged a request of its own."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("format v2 changed request prompt outside an open step",),
    ),
    refused_row(
        "old-retired-event",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr("A v0 log has a `request/header-delta`, a `mode/set`, or a request whose reason is `fallback`."),
        cause=tr("A very early release wrote it, and DSH has no conversion for it."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=(
            "contains unsupported legacy <type> event at seq <seq>",
            'contains unsupported request/header reason "fallback" at seq <seq>',
        ),
    ),
    refused_row(
        "old-legacy-shape",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr(
            "A v0 event is in one of the earliest forms, such as a `turn/start` with a trigger, but not exactly."
        ),
        cause=tr("A pre-release build or a plugin wrote it, or the log was edited."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=(
            "contains malformed pre-react-loop <type> at seq <seq>",
            "contains malformed request/header messagePrefix at seq <seq>",
            "tool/result <seq> replacement cites a message without identity",
        ),
    ),
    refused_row(
        "old-envelope",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr(
            "In a v0 to v2 log, the keys around an event's `data` are wrong: its time, `ignorable`, `surfaceOp` or "
            "`sourceEventSeqs`, or a key that no event has."
        ),
        cause=tr("A plugin or an importer wrote the row, or the log was edited."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=(
            "<type> requires surfaceOp",
            "retains obsolete chunk references",
            "format v2 Session: <type> has unexpected field <key>",
            "format v2 Session: <type> lacks required field <key>",
            "format v2 Session: event time must be a safe integer",
            "format v2 Session: ignorable must be true",
            "assistant/chunk <seq> has unexpected member <key>",
            "assistant/chunk <seq> lacks required member <key>",
            "assistant/chunk <seq> ignorable must be true when present",
            "sourceEventSeqs must be non-empty",
            "surfaceOp must replace",
        ),
    ),
    refused_row(
        "old-repair-id",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr(
            "In a v0 to v2 log, the result of a call that never started does not have the id that DSH gives such "
            "results."
        ),
        cause=tr("Something other than DSH closed the call after a crash."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("TOOL_NOT_STARTED repair requires its canonical historical message id",),
    ),
    refused_row(
        "old-seed-length",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=_NOT_CONVERTED,
        meaning=tr("The header of a v0 or v1 log says that more events were inherited than DSH can read."),
        cause=tr(
            "A fork was cut short while its history was being copied, or events were removed without changing the "
            "header."
        ),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("Session inheritedEventCount exceeds its event count",),
    ),
    refused_row(
        "old-chunk",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr("In a v0 or v1 log, a chunk of a model's reply is of an unknown type or is malformed."),
        cause=tr("A provider plugin streamed something of its own, or the log was edited."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=(
            "-delta text must be a string",
            "-delta index must be a non-negative safe integer",
            "tool-call-delta <key> must be a string",
            "AssistantStreamAccumulator.push",
            "Assistant stream chunk must be losslessly JSON-serializable",
            "Assistant stream time must be a safe integer",
        ),
    ),
    refused_row(
        "old-chunk-references",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr(
            "In a v0 or v1 log, an `assistant/message` does not cite exactly the chunks that it was built from."
        ),
        cause=tr("Rows were added or removed, and the log renumbered without its references."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=(
            "assistant/message <seq> does not cite its complete v1 chunk attempt",
            "assistant/message <seq> chunk references are not one complete ordered attempt",
        ),
    ),
    refused_row(
        "old-cut-splits-attempt",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr("In a v0 or v1 log, the inherited history ends in the middle of a model's reply."),
        cause=tr(
            "The session was forked while the model was answering, or events were removed without changing "
            "`seedLength`."
        ),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("inherited Session cut <n> splits one Assistant attempt",),
    ),
    refused_row(
        "old-reference",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr(
            "An event in an old log refers to a chunk, or to a seq that is not an earlier event, so conversion cannot "
            "renumber the reference."
        ),
        cause=tr("Rows were added or removed, and the log renumbered without its references."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=(
            "<type> <seq> <field> targets consumed assistant/chunk <n>",
            "reference must name an earlier source event",
            "must identify an earlier event",
            "has an invalid surface replacement",
        ),
    ),
    refused_row(
        "old-id-collision",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=_NOT_CONVERTED,
        meaning=tr("In a v0 to v2 log, a message has the id that conversion gives to a system prompt."),
        cause=tr("Messages from a converted copy of this session were pasted back into the old log."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("collides with a generated system message id", "generated system message id collides with an existing"),
    ),
    refused_row(
        "old-delivery-version",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr("An upload marker says that the log was uploaded as v3 or V4, and the log is older than that."),
        cause=tr("Rows of a newer log were copied into an old one, or the log was converted back by hand."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("delivery marker claims target format v<n>",),
    ),
    refused_row(
        "old-system-message",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr(
            "In a v3 log, a `system/message` is not exactly a turn, a step and a system message from a plugin. DSH "
            "refuses this even in a tail that it would drop."
        ),
        cause=tr("A plugin wrote the message, or rows of a V4 log were copied into a v3 one."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=(
            "system message requires an id and system role",
            "system message requires plugin source",
            "system/message data <problem>",
            "system message has unexpected field <key>",
            "system message lacks required field <key>",
        ),
    ),
    refused_row(
        "old-tool-result",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr(
            "In a v3 log, a tool result lacks an id, or is not exactly one `tool-result` block for the call that its "
            "source names."
        ),
        cause=tr("The provider sent a call without an id, or a plugin tool returned a bare string as its content."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=(
            "tool/result at seq <seq> requires exactly one tool-result wrapper matching its tool source",
            "tool/result at seq <seq> tool-result isError must be boolean",
            "tool/result at seq <seq> tool-result content must be an array",
        ),
    ),
    refused_row(
        "old-nested-result",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr("In an old log, a tool result has another tool result inside it. V4 has no form for that."),
        cause=tr("A plugin tool passed on another tool's result whole."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("tool/result at seq <seq> contains a nested tool-result unsupported by this converter",),
    ),
    refused_row(
        "old-content-shape",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr("In a v3 log, some content is not an array of blocks that each have a string `type`."),
        cause=tr("A plugin wrote a bare string, or a block without a type."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=(
            "format v3 <type> at seq <seq> content must be an array",
            "requires content blocks with string type tags",
            "blockType must be a string",
        ),
    ),
    refused_row(
        "old-defer-loading",
        fix=Fix.REPAIR,
        summary=_NOT_CONVERTED,
        meaning=tr("In a v3 log, a tool in a request has `deferLoading`, which exists only from V4 on."),
        cause=tr("A plugin written for a newer DSH ran in an older one."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("contains deferLoading, which is only defined in V4",),
    ),
    ProblemKind(
        "old-stream-invalid",
        Severity.VIEW_ONLY,
        Scope.ROW,
        Fix.REPAIR,
        summary=_VIEW_ONLY,
        meaning=tr(
            "In an old log, the stored stream of a model's reply is malformed. DSH replays every stream before it "
            "saves a conversion, so it shows the session but cannot continue it."
        ),
        cause=tr("A provider plugin streamed something of its own, or the log was edited."),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("at index <n> has an invalid embedded stream",),
    ),
    ProblemKind(
        "old-stream-mismatch",
        Severity.VIEW_ONLY,
        Scope.ROW,
        Fix.REPAIR_WITH_LOSS,
        summary=_VIEW_ONLY,
        meaning=tr(
            "In an old log, an assistant message's content, usage or replay state is not what its stream gives. DSH "
            "shows the session but cannot continue it."
        ),
        cause=tr(
            "A plugin or an edit changed the message after the model had sent it, for example to remove a secret."
        ),
        remedy=_REPAIR_OR_OLD_RELEASE,
        says=("disagrees with its embedded stream", "cannot assemble incomplete block of type"),
    ),
)
