"""Rules about events that refer to others: the surface, compaction, titles, commands, the inbox and lineage."""

from dsh_triage.catalogue.lifecycle import EDITED
from dsh_triage.catalogue.rule import Rule
from dsh_triage.catalogue.storage import REPAIR

_RENUMBERED = "Events were removed or added and the rest renumbered, without moving the references to them."
_COMPACTOR = "A compaction plugin wrote the event."

SURFACE_RULES = (
    Rule(
        "system-head-missing",
        "The log has a system message, but its first message is not one.",
        "An importer put a user message ahead of the system message.",
        REPAIR,
        ("system/message requires a protected first surface head",),
    ),
    Rule(
        "system-head-shadowed",
        "A replacement covers the first system message, and is not a system message that covers only that.",
        _COMPACTOR,
        REPAIR,
        ("surface replacement cannot shadow the protected system head",),
    ),
    Rule(
        "surface-range",
        "A replacement names messages that the model no longer sees, or names them in reverse.",
        _RENUMBERED,
        REPAIR,
        ("<type> replacement range is not on the current surface",),
    ),
    Rule(
        "surface-sources",
        "A replacement's sourceEventSeqs leaves out a message that it replaces.",
        _RENUMBERED,
        REPAIR,
        ("replacement sourceEventSeqs requires an array", "replacement sourceEventSeqs omit a shadowed surface node"),
    ),
    Rule(
        "tool-result-rewrite",
        "A tool result replaces something other than one tool result, or changes more of it than its content.",
        "A pruning plugin wrote the event.",
        REPAIR,
        ("at index <seq>: tool/result surface replacement", "tool/result surface replacement"),
    ),
    Rule(
        "image-offload",
        "An image/offload is malformed, or names an image that is not there or is already offloaded.",
        _RENUMBERED,
        REPAIR,
        ("at index <seq>: image/offload:", "image/offload:"),
    ),
    Rule(
        "compaction-span",
        "A summary or a prune does not list exactly the messages in its range.",
        _RENUMBERED,
        REPAIR,
        (
            "<type> shadowedSeqs do not name an exact current surface span",
            "compaction shadowedRange requires an object",
            "compaction shadowedSeqs requires an array",
            "compaction range <end> must",
        ),
    ),
    Rule(
        "compaction-system-head",
        "A summary or a prune covers the first system message.",
        _COMPACTOR,
        REPAIR,
        ("compaction cannot shadow the protected system head",),
    ),
    Rule(
        "compaction-nested",
        "A compaction starts while another is open.",
        "The compaction/end is lost.",
        REPAIR,
        ("compaction/start overlaps an open compaction",),
    ),
    Rule(
        "compaction-unpaired",
        "A summary, a checkpoint or an end has no open compaction with its id, or a start has no id.",
        EDITED,
        REPAIR,
        ("has no matching compaction/start", "compactionId requires a nonempty string"),
    ),
    Rule(
        "compaction-turn",
        "A compaction does not name the open turn (null between turns) from its start to its end.",
        _COMPACTOR,
        REPAIR,
        (
            "compaction/<part> does not match the open turn",
            "compaction/end changes its owner turn",
            "compaction turn must be a non-negative safe integer",
        ),
    ),
    Rule(
        "compaction-summary",
        "A compaction has two summaries, or ends with neither a summary nor an error.",
        EDITED,
        REPAIR,
        ("compaction/summary repeats", "successful compaction/end requires one summary"),
    ),
    Rule(
        "compaction-crosses-turn",
        "A turn starts or ends inside a compaction that no reopening of the session abandons.",
        "A compaction was still running when the user went on, or its end is lost.",
        REPAIR,
        ("<type> crosses an open compaction",),
    ),
)

SESSION_RULES = (
    Rule(
        "inbox-splice",
        "A change to the queue of waiting input does not fit the queue, or queues one message id twice.",
        "An earlier repair dropped the insert that a later splice removes.",
        REPAIR,
        ("invalid persisted inbox splice at session seq <seq>",),
    ),
    Rule(
        "title-source",
        "A title has no source, or cites prompts although the user set it, or cites none although the user did not.",
        "A title plugin wrote the event.",
        REPAIR,
        ("session/title messageSeqs must be empty exactly for a user title", "title source requires an object"),
    ),
    Rule(
        "title-references",
        "A title cites something other than distinct earlier prompts.",
        _RENUMBERED,
        REPAIR,
        (
            "<type> messageSeqs must cite distinct earlier human user/message events",
            "title messageSeqs must",
            "title messageSeqs requires an array",
        ),
    ),
    Rule(
        "title-request",
        "The logged request for a title cites no prompt, or is not one text message from DSH's title plugin.",
        "A title plugin wrote the event.",
        REPAIR,
        ("session/title-llm-request messages do not represent messageSeqs", "title message requires an object"),
    ),
    Rule(
        "command-duplicate",
        "A slash command has no id, or one that was used before.",
        EDITED,
        REPAIR,
        ("command/run repeats commandId <id>", "commandId requires a nonempty string"),
    ),
    Rule(
        "command-unpaired",
        "A slash command ends that never ran.",
        EDITED,
        REPAIR,
        ("command/done has no prior command/run", "commandId requires a nonempty string"),
    ),
    Rule(
        "command-source",
        "A command's sourceEventSeq is not an earlier event other than a command, or the command did not succeed.",
        _RENUMBERED,
        REPAIR,
        ("command/done has invalid sourceEventSeq", "command sourceEventSeq must"),
    ),
    Rule(
        "seed-marker-missing",
        "The header says that the log starts with copied history, but no event marks where that ends.",
        "A fork was cut short, or the header was edited.",
        REPAIR,
        ("seeded Session lacks an inherited end-seed marker",),
    ),
    Rule(
        "seed-marker-unexpected",
        "An event marks the end of copied history, but the header says that there is none.",
        "The header was edited or rebuilt.",
        REPAIR,
        ("unseeded Session contains an inherited end-seed marker",),
    ),
    Rule(
        "delivery-marker",
        "An upload marker is malformed, or covers events that come after it.",
        _RENUMBERED,
        REPAIR,
        (
            "delivery-accepted data must be an object",
            "delivery throughSeq must",
            "delivery sessionFormatVersion must",
            "delivery requires a nonempty Session id",
        ),
    ),
    Rule(
        "delivery-wrong-session",
        "An upload marker names another session, and is not inherited from a parent.",
        "The session was copied and given a new id by hand.",
        REPAIR,
        ("delivery marker names the wrong Session",),
    ),
    Rule(
        "catalog-entry",
        "An entry in the list of sub-agents lacks a field, or has a mode that its version does not know.",
        "A fork of DSH, or a newer release.",
        REPAIR,
        ("requires a supported versioned catalog fact", "catalog child creation time must"),
    ),
    Rule("catalog-duplicate", "A sub-agent is listed twice.", EDITED, REPAIR, ("duplicate catalog child <id>",)),
    Rule(
        "catalog-conflict",
        "A v3 log lists a sub-agent with another creation time, mode or label than the sub-agent's own log has. The "
        "parent opens alone, but not in this root.",
        "One of the two logs was edited or replaced.",
        "Set the sub-agent aside with `dsh-triage quarantine`, and resume the parent once so that DSH converts it.",
        ("conflicts with its parent catalog",),
    ),
)
