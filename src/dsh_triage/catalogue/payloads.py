"""Rules that one event can break on its own."""

from dsh_triage.catalogue.rule import Rule, Severity
from dsh_triage.catalogue.storage import REPAIR

_OUTSIDER = "A plugin or an importer wrote the event."
_OLD_WRITER = "A plugin or an importer still writes the form that V4 retired."

PAYLOAD_RULES = (
    Rule(
        "unknown-event-type",
        "The event's type is unknown to this DSH release and not marked ignorable. Up to v2, the mark does not help.",
        "A plugin logged a type of its own, or a newer DSH wrote the log: V4 gains types from release to release.",
        "If a newer DSH wrote it, use that DSH. Otherwise `dsh-triage repair` marks it ignorable, or takes it out of "
        "an old log.",
        (
            'contains event type "<type>" (seq <seq>) unknown to this harness and not marked ignorable',
            'contains unknown historical event type "<type>" at seq <seq>',
            'contains unknown event type "<type>" at seq <seq>',
            "contains unknown historical event type <value> at seq <seq>",
            "contains unknown event type",
            "cannot safely transform unclassified event <type>",
        ),
    ),
    Rule(
        "retired-event-type",
        "A V4 log has tool/code-dispatch or tool/code-dispatch-start, not marked ignorable.",
        _OLD_WRITER,
        REPAIR,
        ("rejects retired event type <type>",),
    ),
    Rule(
        "event-data",
        "The data of an event that DSH interprets is not an object.",
        _OUTSIDER,
        REPAIR,
        ("<type> requires an object",),
    ),
    Rule(
        "message-missing",
        "An event that carries messages has none, or has something other than objects in their place.",
        _OUTSIDER,
        REPAIR,
        ("<type> requires a message", "<type> requires message array", "<type> requires message objects"),
    ),
    Rule(
        "message-shape",
        "A message lacks an id, the role that goes with its event type, or an array as its content.",
        "A plugin appended a message that it had built by hand.",
        REPAIR,
        (
            "at seq <seq> lacks an identified message",
            "at seq <seq> message must have role",
            "at seq <seq> message has invalid content",
        ),
    ),
    Rule(
        "message-source",
        "A message has no source with a kind; or a system message's is not system-prompt; or a reply's does not name "
        "its provider and model.",
        _OUTSIDER,
        REPAIR,
        (
            "format v4 message requires a producer-owned source kind",
            "at seq <seq> message must have system-prompt source",
            "at seq <seq> message must have model source",
            "requires a nonempty kind",
            "plugin requires a string",
        ),
    ),
    Rule(
        "retired-plugin-source",
        'A V4 message has the source kind "plugin". From V4 on, each producer has a kind of its own.',
        "A plugin that was written for an older DSH.",
        "Update or remove the plugin, then run `dsh-triage repair`.",
        ("format v4 message requires a producer-owned source kind",),
    ),
    Rule(
        "retired-tool-result-block",
        "V4 content holds a tool-result block. From V4 on, a result is a message with the role tool.",
        _OLD_WRITER,
        REPAIR,
        (
            "at seq <seq> content must not contain a released tool-result wrapper",
            "system content rejects retired tool-result wrappers",
        ),
    ),
    Rule(
        "system-message-shape",
        "A system/message lacks its turn, step, id or role, or has a malformed content block.",
        _OUTSIDER,
        REPAIR,
        ("format v4 system <part> requires", "format v4 system", "system/message <field> must be"),
    ),
    Rule(
        "developer-message",
        "A developer/message lacks its turn, step, id, role, content or source.",
        _OUTSIDER,
        REPAIR,
        (
            "developer/message data must be an object",
            "requires turn, step, and a developer message",
            "developer/message <field> must be",
            "requires id, role, content, and a producer-owned source",
        ),
    ),
    Rule(
        "developer-tool-change",
        "A tool addition or removal has no toolName or has an inline definition; or headerSeq does not go with the "
        "additions.",
        _OUTSIDER,
        REPAIR,
        (
            "requires a nonempty toolName",
            "must omit inline tool definitions",
            "must omit headerSeq without tool additions",
            "developer/message headerSeq must be a non-negative safe integer",
        ),
    ),
    Rule(
        "developer-role-misplaced",
        "A message outside a developer/message has the role developer.",
        _OUTSIDER,
        REPAIR,
        ("developer/message and developer role must occur together",),
    ),
    Rule(
        "tool-change-misplaced",
        "A tool-addition or tool-removal block is outside a developer/message.",
        _OUTSIDER,
        REPAIR,
        ("requires developer role", "tool-change blocks require developer role"),
    ),
    Rule(
        "assistant-content",
        "A reply's content is not an array of objects, or a tool call has no id.",
        "The provider sent a tool call without an id.",
        REPAIR,
        (
            "assistant content requires an array",
            "assistant content block requires an object",
            "tool call id requires a nonempty string",
        ),
    ),
    Rule(
        "assistant-stream-missing",
        "A reply or a failed attempt has no stream array. An empty one will do.",
        "An importer wrote the reply.",
        REPAIR,
        ("seed <type> at index <seq> has invalid settlement fields",),
    ),
    Rule(
        "tool-result-shape",
        "A tool/result is not a message with an id, the role tool, array content, and one call id in both toolCallId "
        "and its source.",
        "The provider sent a call without an id, or a plugin's tool returned a bare string.",
        REPAIR,
        (
            "format v4 tool/result at seq <seq> data must be an object",
            "format v4 tool/result at seq <seq> message must be an object",
            "format v4 tool/result at seq <seq> requires",
            "format v4 tool/result at seq <seq> isError must be boolean when present",
        ),
    ),
    Rule(
        "tool-result-error-flag",
        "A tool/result has an error, but its message is not marked isError.",
        "A plugin rewrote the result.",
        REPAIR,
        ("at seq <seq> carries error metadata for a non-error tool result", "carries error metadata for a non-error"),
    ),
    Rule(
        "fork-result",
        "The result that a fork wrote for a call that never started is not in DSH's exact form.",
        "Events were renumbered, but not the seq inside this result's id.",
        REPAIR,
        ("invalid V4 not-started fork result",),
    ),
    Rule(
        "request-header-shape",
        "A request/header has no header object, or has the system prompt in it, as before v3.",
        _OLD_WRITER,
        REPAIR,
        ("request/header requires data and header objects", "request/header rejects retired header.system"),
    ),
    Rule(
        "request-header-empty",
        "A request header has an empty tools or adapterDefaults, which must be left out instead.",
        _OUTSIDER,
        REPAIR,
        ("at seq <seq> must omit empty tools", "at seq <seq> must omit empty adapterDefaults"),
    ),
    Rule(
        "request-config",
        "A request config lacks its provider or model, or its reasoningEffort or adapterDefaults is malformed.",
        _OUTSIDER,
        REPAIR,
        (
            "request config requires an object",
            "seed request/header at index <seq> lacks provider/model",
            "seed request/header at index <seq> has an invalid reasoningEffort",
            "seed request/header at index <seq> has invalid adapterDefaults",
        ),
    ),
    Rule(
        "request-reason",
        "A request header's reason is not initial, resume, change or series, or its startsSeries is not true.",
        "A pre-release of DSH, or an importer.",
        REPAIR,
        (
            '(seq <seq>) with the unsupported legacy reason "fallback"',
            "seed request/header at index <seq> has an invalid reason",
            "seed request/header at index <seq> has an invalid startsSeries marker",
        ),
    ),
    Rule(
        "defer-loading",
        "A tool in a request header has a deferLoading other than true.",
        "A plugin defined the tool.",
        REPAIR,
        ("tool deferLoading must be true when present",),
    ),
    Rule(
        "surface-op",
        'A message\'s surfaceOp is neither "append" nor an exact replacement of earlier events.',
        _OUTSIDER,
        REPAIR,
        (
            "<type> surfaceOp requires an object",
            "replacement start must",
            "replacement end must",
            "carries an invalid replace surfaceOp",
        ),
    ),
    Rule(
        "surface-op-misplaced",
        "An event that is not a message has surfaceOp or sourceEventSeqs.",
        _OUTSIDER,
        REPAIR,
        ('"<type>" is not surface-eligible and cannot carry',),
    ),
    Rule(
        "source-seqs",
        "sourceEventSeqs is empty, or is on a reply, which holds its own stream.",
        "An importer kept the chunk references of an old format.",
        REPAIR,
        (
            "embeds its source stream and cannot carry sourceEventSeqs",
            "at seq <seq> embeds its stream and cannot carry",
            "sourceEventSeqs must not be empty",
        ),
    ),
)


WARNING_RULES = (
    Rule(
        "lone-surrogate",
        "A message holds half of a UTF-16 surrogate pair. Providers reject every request that includes it.",
        "A tool's output was cut through an emoji.",
        "`dsh-triage repair` puts a replacement character in its place.",
        ("unexpected end of hex escape", "lone leading surrogate", "no low surrogate in string"),
        Severity.WARNING,
    ),
    Rule(
        "turn-end-reason",
        "A turn/end has no readable reason. DSH resumes the session, but with none at all its web UI shows no chat.",
        _OUTSIDER,
        "Nothing, unless `web-view` names the same row; then `dsh-triage repair` marks the turn as interrupted.",
        ("Cannot read properties of <value> (reading 'kind')",),
        Severity.WARNING,
    ),
    Rule(
        "web-view",
        "A token count, or the latest title, model, preset, folder, context size, plan mode or to-do list, is "
        "malformed. DSH reads the log, but its web UI cannot open the session. If it is the sandbox mode or another "
        "permission, every turn fails. If a turn ends without a reason, the chat is blank once that turn is loaded.",
        _OUTSIDER,
        REPAIR,
        (
            "Session projection read failed",
            'failed to project session "<id>"',
            "unreachable sandbox mode: <mode>",
            "projection checkpoint is not losslessly JSON-serializable",
        ),
        Severity.WARNING,
    ),
    Rule(
        "subagent-descriptor",
        "A sub-agent has no usable subagent/descriptor of its own, so DSH's web view will not show it.",
        "An older DSH wrote it, or it died before it had described itself.",
        "Read it here, or with `dsh-triage export`.",
        ("subagent descriptor is corrupt", "subagent descriptor is unavailable"),
        Severity.WARNING,
    ),
)
