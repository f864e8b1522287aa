"""Rules that one event can break on its own."""

from dsh_triage.catalogue.kind import Fix, refused_row
from dsh_triage.catalogue.wording import ODD_MESSAGE, ODD_RECORD, ODD_RESULT, ODD_TOOLS, REPAIR
from dsh_triage.language import tr

_ODD_REQUEST = tr("The record of a request to the model is in a form that DSH does not accept.")
_OUTSIDER = tr("A plugin or an importer wrote the event.")
_OLD_WRITER = tr("A plugin or an importer still writes the form that V4 retired.")

PAYLOAD_KINDS = (
    refused_row(
        "unknown-event-type",
        fix=Fix.REPAIR,
        summary=tr("The session holds a record from a plugin or a newer DSH, which this DSH does not know."),
        meaning=tr(
            "The event's type is unknown to this DSH release and not marked ignorable. Up to v2, the mark does not "
            "help."
        ),
        cause=tr(
            "A plugin logged a type of its own, or a newer DSH wrote the log: V4 gains types from release to release."
        ),
        remedy=tr(
            "If a newer DSH wrote it, use that DSH. Otherwise `dsh-triage repair` marks it ignorable, or takes it out "
            "of an old log."
        ),
        says=(
            'contains event type "<type>" (seq <seq>) unknown to this harness and not marked ignorable',
            'contains unknown historical event type "<type>" at seq <seq>',
            'contains unknown event type "<type>" at seq <seq>',
            "contains unknown historical event type <value> at seq <seq>",
            "contains unknown event type",
            "cannot safely transform unclassified event <type>",
        ),
    ),
    refused_row(
        "retired-event-type",
        fix=Fix.REPAIR,
        summary=tr("A plugin made for an older DSH wrote something that this DSH no longer accepts."),
        meaning=tr("A V4 log has tool/code-dispatch or tool/code-dispatch-start, not marked ignorable."),
        cause=_OLD_WRITER,
        remedy=REPAIR,
        says=("rejects retired event type <type>",),
    ),
    refused_row(
        "event-data",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=ODD_RECORD,
        meaning=tr("The data of an event that DSH interprets is not an object."),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=("<type> requires an object",),
    ),
    refused_row(
        "message-missing",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=tr("A record that should hold a message has none."),
        meaning=tr("An event that carries messages has none, or has something other than objects in their place."),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=("<type> requires a message", "<type> requires message array", "<type> requires message objects"),
    ),
    refused_row(
        "message-shape",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=ODD_MESSAGE,
        meaning=tr("A message lacks an id, the role that goes with its event type, or an array as its content."),
        cause=tr("A plugin appended a message that it had built by hand."),
        remedy=REPAIR,
        says=(
            "at seq <seq> lacks an identified message",
            "at seq <seq> message must have role",
            "at seq <seq> message has invalid content",
        ),
    ),
    refused_row(
        "message-source",
        fix=Fix.REPAIR,
        summary=ODD_MESSAGE,
        meaning=tr(
            "A message has no source with a kind; or a system message's is not system-prompt; or a reply's does not "
            "name its provider and model."
        ),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=(
            "format v4 message requires a producer-owned source kind",
            "at seq <seq> message must have system-prompt source",
            "at seq <seq> message must have model source",
            "requires a nonempty kind",
            "plugin requires a string",
        ),
    ),
    refused_row(
        "retired-plugin-source",
        fix=Fix.REPAIR,
        summary=tr("A plugin made for an older DSH wrote something that this DSH no longer accepts."),
        meaning=tr('A V4 message has the source kind "plugin". From V4 on, each producer has a kind of its own.'),
        cause=tr("A plugin that was written for an older DSH."),
        remedy=tr("Update or remove the plugin, then run `dsh-triage repair`."),
        says=("format v4 message requires a producer-owned source kind",),
    ),
    refused_row(
        "retired-tool-result-block",
        fix=Fix.REPAIR,
        summary=tr("A plugin made for an older DSH wrote something that this DSH no longer accepts."),
        meaning=tr("V4 content holds a tool-result block. From V4 on, a result is a message with the role tool."),
        cause=_OLD_WRITER,
        remedy=REPAIR,
        says=(
            "at seq <seq> content must not contain a released tool-result wrapper",
            "system content rejects retired tool-result wrappers",
        ),
    ),
    refused_row(
        "system-message-shape",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=tr("The agent's instructions were saved in a form that DSH does not accept."),
        meaning=tr("A system/message lacks its turn, step, id or role, or has a malformed content block."),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=("format v4 system <part> requires", "format v4 system", "system/message <field> must be"),
    ),
    refused_row(
        "developer-message",
        fix=Fix.REPAIR,
        summary=ODD_MESSAGE,
        meaning=tr("A developer/message lacks its turn, step, id, role, content or source."),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=(
            "developer/message data must be an object",
            "requires turn, step, and a developer message",
            "developer/message <field> must be",
            "requires id, role, content, and a producer-owned source",
        ),
    ),
    refused_row(
        "developer-tool-change",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=ODD_TOOLS,
        meaning=tr(
            "A tool addition or removal has no toolName or has an inline definition; or headerSeq does not go with "
            "the additions."
        ),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=(
            "requires a nonempty toolName",
            "must omit inline tool definitions",
            "must omit headerSeq without tool additions",
            "developer/message headerSeq must be a non-negative safe integer",
        ),
    ),
    refused_row(
        "developer-role-misplaced",
        fix=Fix.REPAIR,
        summary=ODD_MESSAGE,
        meaning=tr("A message outside a developer/message has the role developer."),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=("developer/message and developer role must occur together",),
    ),
    refused_row(
        "tool-change-misplaced",
        fix=Fix.REPAIR,
        summary=ODD_TOOLS,
        meaning=tr("A tool-addition or tool-removal block is outside a developer/message."),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=("requires developer role", "tool-change blocks require developer role"),
    ),
    refused_row(
        "assistant-content",
        fix=Fix.REPAIR,
        summary=ODD_MESSAGE,
        meaning=tr("A reply's content is not an array of objects, or a tool call has no id."),
        cause=tr("The provider sent a tool call without an id."),
        remedy=REPAIR,
        says=(
            "assistant content requires an array",
            "assistant content block requires an object",
            "tool call id requires a nonempty string",
        ),
    ),
    refused_row(
        "assistant-stream-missing",
        fix=Fix.REPAIR,
        summary=ODD_MESSAGE,
        meaning=tr("A reply or a failed attempt has no stream array. An empty one will do."),
        cause=tr("An importer wrote the reply."),
        remedy=REPAIR,
        says=("seed <type> at index <seq> has invalid settlement fields",),
    ),
    refused_row(
        "tool-result-shape",
        fix=Fix.REPAIR,
        summary=ODD_RESULT,
        meaning=tr(
            "A tool/result is not a message with an id, the role tool, array content, and one call id in both "
            "toolCallId and its source."
        ),
        cause=tr("The provider sent a call without an id, or a plugin's tool returned a bare string."),
        remedy=REPAIR,
        says=(
            "format v4 tool/result at seq <seq> data must be an object",
            "format v4 tool/result at seq <seq> message must be an object",
            "format v4 tool/result at seq <seq> requires",
            "format v4 tool/result at seq <seq> isError must be boolean when present",
        ),
    ),
    refused_row(
        "tool-result-error-flag",
        fix=Fix.REPAIR,
        summary=ODD_RESULT,
        meaning=tr("A tool/result has an error, but its message is not marked isError."),
        cause=tr("A plugin rewrote the result."),
        remedy=REPAIR,
        says=(
            "at seq <seq> carries error metadata for a non-error tool result",
            "carries error metadata for a non-error",
        ),
    ),
    refused_row(
        "fork-result",
        fix=Fix.REPAIR,
        summary=ODD_RESULT,
        meaning=tr("The result that a fork wrote for a call that never started is not in DSH's exact form."),
        cause=tr("Events were renumbered, but not the seq inside this result's id."),
        remedy=REPAIR,
        says=("invalid V4 not-started fork result",),
    ),
    refused_row(
        "request-header-shape",
        fix=Fix.REPAIR,
        summary=_ODD_REQUEST,
        meaning=tr("A request/header has no header object, or has the system prompt in it, as before v3."),
        cause=_OLD_WRITER,
        remedy=REPAIR,
        says=("request/header requires data and header objects", "request/header rejects retired header.system"),
    ),
    refused_row(
        "request-header-empty",
        fix=Fix.REPAIR,
        summary=_ODD_REQUEST,
        meaning=tr("A request header has an empty tools or adapterDefaults, which must be left out instead."),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=("at seq <seq> must omit empty tools", "at seq <seq> must omit empty adapterDefaults"),
    ),
    refused_row(
        "request-config",
        fix=Fix.REPAIR,
        summary=_ODD_REQUEST,
        meaning=tr(
            "A request config lacks its provider or model, or its reasoningEffort or adapterDefaults is malformed."
        ),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=(
            "request config requires an object",
            "seed request/header at index <seq> lacks provider/model",
            "seed request/header at index <seq> has an invalid reasoningEffort",
            "seed request/header at index <seq> has invalid adapterDefaults",
        ),
    ),
    refused_row(
        "request-reason",
        fix=Fix.REPAIR,
        summary=_ODD_REQUEST,
        meaning=tr(
            "A request header's reason is not initial, resume, change or series, or its startsSeries is not true."
        ),
        cause=tr("A pre-release of DSH, or an importer."),
        remedy=REPAIR,
        says=(
            '(seq <seq>) with the unsupported legacy reason "fallback"',
            "seed request/header at index <seq> has an invalid reason",
            "seed request/header at index <seq> has an invalid startsSeries marker",
        ),
    ),
    refused_row(
        "defer-loading",
        fix=Fix.REPAIR,
        summary=ODD_TOOLS,
        meaning=tr("A tool in a request header has a deferLoading other than true."),
        cause=tr("A plugin defined the tool."),
        remedy=REPAIR,
        says=("tool deferLoading must be true when present",),
    ),
    refused_row(
        "surface-op",
        fix=Fix.REPAIR,
        summary=ODD_MESSAGE,
        meaning=tr('A message\'s surfaceOp is neither "append" nor an exact replacement of earlier events.'),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=(
            "<type> surfaceOp requires an object",
            "replacement start must",
            "replacement end must",
            "carries an invalid replace surfaceOp",
        ),
    ),
    refused_row(
        "surface-op-misplaced",
        fix=Fix.REPAIR,
        summary=ODD_RECORD,
        meaning=tr("An event that is not a message has surfaceOp or sourceEventSeqs."),
        cause=_OUTSIDER,
        remedy=REPAIR,
        says=('"<type>" is not surface-eligible and cannot carry',),
    ),
    refused_row(
        "source-seqs",
        fix=Fix.REPAIR,
        summary=tr("A message points to earlier records in a way that DSH does not accept."),
        meaning=tr("sourceEventSeqs is empty, or is on a reply, which holds its own stream."),
        cause=tr("An importer kept the chunk references of an old format."),
        remedy=REPAIR,
        says=(
            "embeds its source stream and cannot carry sourceEventSeqs",
            "at seq <seq> embeds its stream and cannot carry",
            "sourceEventSeqs must not be empty",
        ),
    ),
)
