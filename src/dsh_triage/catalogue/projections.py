"""The rules of DSH's standard plugins, which replay the events whenever a session is built."""

from dsh_triage.catalogue.rule import Rule

_OUTSIDER = "A plugin, an importer or a hand edit wrote the event."
_EXPORT = "See what `dsh-triage repair` offers. `dsh-triage export` can always save the conversation."

PROJECTION_RULES = (
    Rule(
        "plugin-cannot-read",
        "A value that a standard plugin reads is null or missing: a content block or its text, a tool call's name or "
        "arguments, a usage, a setting's payload, or the reason of a sub-agent's turn/end.",
        _OUTSIDER,
        _EXPORT,
        (
            "Cannot read properties of <value> (reading '<key>')",
            "event.data.args.trim is not a function",
            "content.find is not a function",
        ),
    ),
    Rule(
        "shadow-price",
        "A replacement does not match the summary or prune just before it.",
        "A compaction plugin wrote the two events.",
        _EXPORT,
        (
            "replace at seq <seq> over range <range> has no adjacent shadow price",
            "replace at seq <seq> puts a system message in place of a metered range",
        ),
    ),
    Rule(
        "catalog-extra-key",
        "A subagent/catalog entry has a key beyond its five.",
        "A fork of DSH, or a newer release.",
        "Open it with the DSH that wrote it.",
        ("unrecognized_keys",),
    ),
    Rule(
        "model-policy",
        "The list of models allowed for sub-agents is empty, malformed or repeats one.",
        _OUTSIDER,
        _EXPORT,
        (
            "requires at least one route",
            'repeats route "<route>"',
            "subagent model selection requires <what>",
            "Cannot destructure property 'allowedModels'",
        ),
    ),
)
