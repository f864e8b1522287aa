"""Rules about events that refer to others: the surface, compaction, titles, commands, the inbox and lineage."""

from dsh_triage.catalogue.kind import Fix, ProblemKind, Scope, Severity, refused_row
from dsh_triage.catalogue.wording import EDITED, ODD_SUB_AGENTS, ODD_SUMMARY, REPAIR
from dsh_triage.language import tr

_HEAD_REPLACED = tr("Shortening the conversation also took away the agent's instructions.")
_UNFINISHED = tr("The conversation was being shortened, and that was not recorded properly.")
_ODD_TITLE = tr("The session's title was saved in a form that DSH does not accept.")
_ODD_COMMAND = tr("The record of a slash command does not add up.")
_ODD_FORK = tr("The session is unclear about which part was copied from another session.")
_ODD_UPLOAD = tr("DSH's note of how much of the session it has uploaded is wrong.")
_RENUMBERED = tr("Events were removed or added and the rest renumbered, without moving the references to them.")
_COMPACTOR = tr("A compaction plugin wrote the event.")

SURFACE_KINDS = (
    refused_row(
        "system-head-missing",
        fix=Fix.REPAIR,
        summary=tr("The agent's instructions are not at the start of the conversation, where DSH needs them."),
        meaning=tr("The log has a system message, but its first message is not one."),
        cause=tr("An importer put a user message ahead of the system message."),
        remedy=REPAIR,
        says=("system/message requires a protected first surface head",),
    ),
    refused_row(
        "system-head-shadowed",
        fix=Fix.REPAIR,
        summary=_HEAD_REPLACED,
        meaning=tr("A replacement covers the first system message, and is not a system message that covers only that."),
        cause=_COMPACTOR,
        remedy=REPAIR,
        says=("surface replacement cannot shadow the protected system head",),
    ),
    refused_row(
        "surface-range",
        fix=Fix.REPAIR,
        summary=ODD_SUMMARY,
        meaning=tr("A replacement names messages that the model no longer sees, or names them in reverse."),
        cause=_RENUMBERED,
        remedy=REPAIR,
        says=("<type> replacement range is not on the current surface",),
    ),
    refused_row(
        "surface-sources",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=ODD_SUMMARY,
        meaning=tr("A replacement's sourceEventSeqs leaves out a message that it replaces."),
        cause=_RENUMBERED,
        remedy=REPAIR,
        says=(
            "replacement sourceEventSeqs requires an array",
            "replacement sourceEventSeqs omit a shadowed surface node",
        ),
    ),
    refused_row(
        "tool-result-rewrite",
        fix=Fix.REPAIR,
        summary=ODD_SUMMARY,
        meaning=tr(
            "A tool result replaces something other than one tool result, or changes more of it than its content."
        ),
        cause=tr("A pruning plugin wrote the event."),
        remedy=REPAIR,
        says=("at index <seq>: tool/result surface replacement", "tool/result surface replacement"),
    ),
    refused_row(
        "image-offload",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=tr("The record of which images were left out does not fit the conversation."),
        meaning=tr("An image/offload is malformed, or names an image that is not there or is already offloaded."),
        cause=_RENUMBERED,
        remedy=REPAIR,
        says=("at index <seq>: image/offload:", "image/offload:"),
    ),
    refused_row(
        "compaction-span",
        fix=Fix.REPAIR,
        summary=ODD_SUMMARY,
        meaning=tr("A summary or a prune does not list exactly the messages in its range."),
        cause=_RENUMBERED,
        remedy=REPAIR,
        says=(
            "<type> shadowedSeqs do not name an exact current surface span",
            "compaction shadowedRange requires an object",
            "compaction shadowedSeqs requires an array",
            "compaction range <end> must",
        ),
    ),
    refused_row(
        "compaction-system-head",
        fix=Fix.REPAIR,
        summary=_HEAD_REPLACED,
        meaning=tr("A summary or a prune covers the first system message."),
        cause=_COMPACTOR,
        remedy=REPAIR,
        says=("compaction cannot shadow the protected system head",),
    ),
    refused_row(
        "compaction-nested",
        fix=Fix.REPAIR,
        summary=_UNFINISHED,
        meaning=tr("A compaction starts while another is open."),
        cause=tr("The compaction/end is lost."),
        remedy=REPAIR,
        says=("compaction/start overlaps an open compaction",),
    ),
    refused_row(
        "compaction-unpaired",
        fix=Fix.REPAIR,
        summary=_UNFINISHED,
        meaning=tr("A summary, a checkpoint or an end has no open compaction with its id, or a start has no id."),
        cause=EDITED,
        remedy=REPAIR,
        says=("has no matching compaction/start", "compactionId requires a nonempty string"),
    ),
    refused_row(
        "compaction-turn",
        fix=Fix.REPAIR,
        summary=_UNFINISHED,
        meaning=tr("A compaction does not name the open turn (null between turns) from its start to its end."),
        cause=_COMPACTOR,
        remedy=REPAIR,
        says=(
            "compaction/<part> does not match the open turn",
            "compaction/end changes its owner turn",
            "compaction turn must be a non-negative safe integer",
        ),
    ),
    refused_row(
        "compaction-summary",
        fix=Fix.REPAIR,
        summary=_UNFINISHED,
        meaning=tr("A compaction has two summaries, or ends with neither a summary nor an error."),
        cause=EDITED,
        remedy=REPAIR,
        says=("compaction/summary repeats", "successful compaction/end requires one summary"),
    ),
    refused_row(
        "compaction-crosses-turn",
        fix=Fix.REPAIR,
        summary=_UNFINISHED,
        meaning=tr("A turn starts or ends inside a compaction that no reopening of the session abandons."),
        cause=tr("A compaction was still running when the user went on, or its end is lost."),
        remedy=REPAIR,
        says=("<type> crosses an open compaction",),
    ),
)

SESSION_KINDS = (
    refused_row(
        "inbox-splice",
        fix=Fix.REPAIR,
        summary=tr("The record of your queued messages does not add up."),
        meaning=tr("A change to the queue of waiting input does not fit the queue, or queues one message id twice."),
        cause=tr("An earlier repair dropped the insert that a later splice removes."),
        remedy=REPAIR,
        says=("invalid persisted inbox splice at session seq <seq>",),
    ),
    refused_row(
        "title-source",
        fix=Fix.REPAIR,
        summary=_ODD_TITLE,
        meaning=tr(
            "A title has no source, or cites prompts although the user set it, or cites none although the user did not."
        ),
        cause=tr("A title plugin wrote the event."),
        remedy=REPAIR,
        says=("session/title messageSeqs must be empty exactly for a user title", "title source requires an object"),
    ),
    refused_row(
        "title-references",
        fix=Fix.REPAIR,
        summary=_ODD_TITLE,
        meaning=tr("A title cites something other than distinct earlier prompts."),
        cause=_RENUMBERED,
        remedy=REPAIR,
        says=(
            "<type> messageSeqs must cite distinct earlier human user/message events",
            "title messageSeqs must",
            "title messageSeqs requires an array",
        ),
    ),
    refused_row(
        "title-request",
        fix=Fix.REPAIR,
        summary=_ODD_TITLE,
        meaning=tr(
            "The logged request for a title cites no prompt, or is not one text message from DSH's title plugin."
        ),
        cause=tr("A title plugin wrote the event."),
        remedy=REPAIR,
        says=("session/title-llm-request messages do not represent messageSeqs", "title message requires an object"),
    ),
    refused_row(
        "command-duplicate",
        fix=Fix.REPAIR,
        summary=_ODD_COMMAND,
        meaning=tr("A slash command has no id, or one that was used before."),
        cause=EDITED,
        remedy=REPAIR,
        says=("command/run repeats commandId <id>", "commandId requires a nonempty string"),
    ),
    refused_row(
        "command-unpaired",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=_ODD_COMMAND,
        meaning=tr("A slash command ends that never ran."),
        cause=EDITED,
        remedy=REPAIR,
        says=("command/done has no prior command/run", "commandId requires a nonempty string"),
    ),
    refused_row(
        "command-source",
        fix=Fix.REPAIR,
        summary=_ODD_COMMAND,
        meaning=tr(
            "A command's sourceEventSeq is not an earlier event other than a command, or the command did not succeed."
        ),
        cause=_RENUMBERED,
        remedy=REPAIR,
        says=("command/done has invalid sourceEventSeq", "command sourceEventSeq must"),
    ),
    refused_row(
        "seed-marker-missing",
        fix=Fix.REPAIR,
        summary=_ODD_FORK,
        meaning=tr("The header says that the log starts with copied history, but no event marks where that ends."),
        cause=tr("A fork was cut short, or the header was edited."),
        remedy=REPAIR,
        says=("seeded Session lacks an inherited end-seed marker",),
    ),
    refused_row(
        "seed-marker-unexpected",
        fix=Fix.REPAIR,
        summary=_ODD_FORK,
        meaning=tr("An event marks the end of copied history, but the header says that there is none."),
        cause=tr("The header was edited or rebuilt."),
        remedy=REPAIR,
        says=("unseeded Session contains an inherited end-seed marker",),
    ),
    refused_row(
        "delivery-marker",
        fix=Fix.REPAIR,
        summary=_ODD_UPLOAD,
        meaning=tr("An upload marker is malformed, or covers events that come after it."),
        cause=_RENUMBERED,
        remedy=REPAIR,
        says=(
            "delivery-accepted data must be an object",
            "delivery throughSeq must",
            "delivery sessionFormatVersion must",
            "delivery requires a nonempty Session id",
        ),
    ),
    refused_row(
        "delivery-wrong-session",
        fix=Fix.REPAIR,
        summary=_ODD_UPLOAD,
        meaning=tr("An upload marker names another session, and is not inherited from a parent."),
        cause=tr("The session was copied and given a new id by hand."),
        remedy=REPAIR,
        says=("delivery marker names the wrong Session",),
    ),
    refused_row(
        "catalog-entry",
        fix=Fix.REPAIR,
        summary=ODD_SUB_AGENTS,
        meaning=tr("An entry in the list of sub-agents lacks a field, or has a mode that its version does not know."),
        cause=tr("A fork of DSH, or a newer release."),
        remedy=REPAIR,
        says=("requires a supported versioned catalog fact", "catalog child creation time must"),
    ),
    refused_row(
        "catalog-duplicate",
        fix=Fix.REPAIR,
        summary=ODD_SUB_AGENTS,
        meaning=tr("A sub-agent is listed twice."),
        cause=EDITED,
        remedy=REPAIR,
        says=("duplicate catalog child <id>",),
    ),
    ProblemKind(
        "catalog-conflict",
        Severity.REFUSES,
        Scope.STORE,
        Fix.QUARANTINE,
        summary=tr("The session and one of its sub-agents disagree about that sub-agent."),
        meaning=tr(
            "A v3 log lists a sub-agent with another creation time, mode or label than the sub-agent's own log has. "
            "The parent opens alone, but not beside it."
        ),
        cause=tr("One of the two logs was edited or replaced."),
        remedy=tr(
            "Set the sub-agent aside with `dsh-triage quarantine`, and resume the parent once so that DSH converts it."
        ),
        says=("conflicts with its parent catalog",),
    ),
)
