"""What DSH's standard plugins and its web UI need of the events, which they replay whenever a session is built."""

from dsh_triage.catalogue.kind import Fix, ProblemKind, Scope, Severity, refused_row
from dsh_triage.catalogue.wording import ODD_RECORD, ODD_SUB_AGENTS, ODD_SUMMARY
from dsh_triage.language import tr

_OUTSIDER = tr("A plugin, an importer or a hand edit wrote the event.")
_EXPORT = tr("See what `dsh-triage repair` offers. `dsh-triage export` can always save the conversation.")

PROJECTION_KINDS = (
    refused_row(
        "plugin-cannot-read",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=ODD_RECORD,
        meaning=tr(
            "A value that a standard plugin reads is null or missing: a content block or its text, a tool call's name "
            "or arguments, a usage, a setting's payload, or the reason of a sub-agent's turn/end."
        ),
        cause=_OUTSIDER,
        remedy=_EXPORT,
        says=(
            "Cannot read properties of <value> (reading '<key>')",
            "event.data.args.trim is not a function",
            "content.find is not a function",
        ),
    ),
    refused_row(
        "shadow-price",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=ODD_SUMMARY,
        meaning=tr("A replacement does not match the summary or prune just before it."),
        cause=tr("A compaction plugin wrote the two events."),
        remedy=_EXPORT,
        says=(
            "replace at seq <seq> over range <range> has no adjacent shadow price",
            "replace at seq <seq> puts a system message in place of a metered range",
        ),
    ),
    refused_row(
        "catalog-extra-key",
        fix=Fix.REPAIR,
        summary=ODD_SUB_AGENTS,
        meaning=tr("A subagent/catalog entry has a key beyond its five."),
        cause=tr("A fork of DSH, or a newer release."),
        remedy=tr("Open it with the DSH that wrote it."),
        says=("unrecognized_keys",),
    ),
    refused_row(
        "model-policy",
        fix=Fix.REPAIR_WITH_LOSS,
        summary=tr("The list of models that sub-agents may use is not one that DSH accepts."),
        meaning=tr("The list of models allowed for sub-agents is empty, malformed or repeats one."),
        cause=_OUTSIDER,
        remedy=_EXPORT,
        says=(
            "requires at least one route",
            'repeats route "<route>"',
            "subagent model selection requires <what>",
            "Cannot destructure property 'allowedModels'",
        ),
    ),
)

NOT_SHOWN = ProblemKind(
    "not-shown",
    Severity.BLOCKS,
    Scope.ROW,
    Fix.REPAIR_WITH_LOSS,
    summary=tr("The session holds a value that keeps DSH's web UI from showing or running it."),
    meaning=tr(
        "A token count, or the latest title, model, preset, folder, context size, plan mode or to-do list, is "
        "malformed. DSH reads the log, but its web UI cannot open the session. If it is the sandbox mode or another "
        "permission, every turn fails. If a turn ends without a reason, the chat is blank once that turn is loaded."
    ),
    cause=_OUTSIDER,
    remedy=tr("`dsh-triage repair` corrects or removes that value."),
    says=(
        "Session projection read failed",
        'failed to project session "<id>"',
        "unreachable sandbox mode: <mode>",
        "projection checkpoint is not losslessly JSON-serializable",
        "Cannot read properties of <value> (reading 'kind')",
    ),
)
VIEW_KINDS = (
    NOT_SHOWN,
    ProblemKind(
        "turn-end-reason",
        Severity.WARNING,
        Scope.ROW,
        Fix.NONE,
        summary=tr("The session does not say why one of its turns ended."),
        meaning=tr(
            "A turn/end has no readable reason. DSH resumes the session, but with none at all its web UI shows no chat."
        ),
        cause=_OUTSIDER,
        remedy=tr("Nothing needs to be done."),
    ),
    ProblemKind(
        "subagent-descriptor",
        Severity.WARNING,
        Scope.ROW,
        Fix.NONE,
        summary=tr("A sub-agent lacks its description, so DSH's web UI does not show it."),
        meaning=tr("A sub-agent has no usable subagent/descriptor of its own, so DSH's web view will not show it."),
        cause=tr("An older DSH wrote it, or it died before it had described itself."),
        remedy=tr("Read it here, or with `dsh-triage export`."),
        says=("subagent descriptor is corrupt", "subagent descriptor is unavailable"),
    ),
)
