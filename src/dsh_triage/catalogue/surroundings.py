"""The problems that lie outside the log: in the home, beside the log, or in the project's folder."""

from dsh_triage.catalogue.kind import Fix, ProblemKind, Scope, Severity
from dsh_triage.catalogue.wording import NO_SERVICE
from dsh_triage.language import tr

_MOVE = tr(
    "Name the project's folder: `dsh-triage move ID --to FOLDER`, or `move --from OLD --to NEW` for all its sessions."
)

REGISTRY_BROKEN = ProblemKind(
    "registry-broken",
    Severity.STOPS_ALL,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("DSH's list of workspaces contradicts itself, so it shows no sessions at all."),
    meaning=tr("`storages/workspace.json` contradicts itself or its schema, so the web UI shows no session."),
    cause=tr("It was edited by hand or by a tool, or merged by a sync tool."),
    remedy=tr("Close DSH, then `dsh-triage repair --all`. Every workspace, pin and archive mark is kept."),
    says=(
        "workspace domain is inconsistent",
        "domain 'workspace': stored record <id> in table 'workspaces' does not match its schema",
        "domain 'workspace': stored global does not match its schema",
        *NO_SERVICE,
    ),
)
REGISTRY_UNREADABLE = ProblemKind(
    "registry-unreadable",
    Severity.STOPS_ALL,
    Scope.HOME,
    Fix.QUARANTINE,
    summary=tr("DSH's list of workspaces cannot be read, so it shows no sessions at all."),
    meaning=tr("`storages/workspace.json` cannot be read, so the web UI shows no session."),
    cause=tr("It was cut short or overwritten, or another release of DSH wrote it."),
    remedy=tr(
        "Restore the file, or close DSH and set it aside with `dsh-triage quarantine`. DSH then groups the sessions "
        "by folder again, without your workspace titles, pins and archive marks."
    ),
    says=(
        "unit 'workspace': file is not valid JSON",
        "unit 'workspace': file is not a JSON object",
        "unit 'workspace': missing or foreign unit header",
        "unit 'workspace': stored version <n> != expected",
        *NO_SERVICE,
    ),
)
NOT_IN_WORKSPACE = ProblemKind(
    "not-in-workspace",
    Severity.BLOCKS,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("The session is there, but DSH does not list it under its project."),
    meaning=tr("The workspace of the session's folder does not list it."),
    cause=tr("It was copied in, or made outside the web UI, which adopts sessions only at its very first start."),
    remedy=tr("Close DSH, then `dsh-triage repair` lists it in the workspace of its folder."),
    says=("the session is in no workspace", "filtered session <id> from membership"),
)
PRESET_GONE = ProblemKind(
    "preset-gone",
    Severity.BLOCKS,
    Scope.HOME,
    Fix.REPAIR_BY_NAME,
    summary=tr("The session uses an agent preset that is no longer installed."),
    meaning=tr("The session's agent preset is neither shipped with DSH nor declared in this home."),
    cause=tr("The plugin that brought it was removed, or it lies in `.agent-presets`, which DSH no longer reads."),
    remedy=tr("Install the preset again, or `dsh-triage repair ID` selects the preset `standard`."),
    says=("Unknown agent preset: <name>", "agent-preset/not-found"),
)
PROVIDER_GONE = ProblemKind(
    "provider-gone",
    Severity.BLOCKS,
    Scope.HOME,
    Fix.REPAIR_BY_NAME,
    summary=tr("The session uses a provider or a model that is not set up here."),
    meaning=tr("The provider or the model of the session's next request is not configured in this home."),
    cause=tr("It was removed or renamed, or the session comes from another home."),
    remedy=tr("Configure it again, or `dsh-triage repair ID` selects the home's default model."),
    says=(
        "no adapter registered for provider <name>",
        "adapter does not own provider <name>",
        "provider <name> has no configured model <model>",
    ),
)
FOLDER_GONE = ProblemKind(
    "folder-gone",
    Severity.BLOCKS,
    Scope.HOME,
    Fix.MOVE,
    summary=tr("The project's folder is no longer where the session expects it."),
    meaning=tr("The folder that the session works in is not there."),
    cause=tr("The project was renamed, moved or deleted, or its disk is not mounted."),
    remedy=_MOVE,
    says=("working-directory: directory does not exist: <path>",),
)
FOREIGN_FOLDER = ProblemKind(
    "foreign-folder",
    Severity.BLOCKS,
    Scope.HOME,
    Fix.MOVE,
    summary=tr("The session comes from another operating system, and its folder does not exist here."),
    meaning=tr("The session's folder is a path of another operating system."),
    cause=tr("The home or the session was copied between Windows and Linux, WSL or macOS."),
    remedy=_MOVE,
    says=(
        "the session is not in the session list",
        'session "<id>" not found',
        "first line is not a session header",
        "header cwd must be absolute",
    ),
)
LOST_TURNS = ProblemKind(
    "lost-turns",
    Severity.BLOCKS,
    Scope.HOME,
    Fix.REPAIR_WITH_LOSS,
    summary=tr("The end of the conversation is missing from the session's file."),
    meaning=tr("DSH's checkpoint knows turns that the log lacks. DSH would go on without them, and say nothing."),
    cause=tr("The end of the log was lost in a power failure, or an older copy was put in its place."),
    remedy=tr(
        "Restore a longer copy of the log. Without one, `dsh-triage repair --allow-loss` tells the model what the "
        "checkpoint remembers of those turns. Do so before you open the session, since DSH then rewrites the "
        "checkpoint."
    ),
)
CONFLICT_COPY = ProblemKind(
    "conflict-copy",
    Severity.BLOCKS,
    Scope.STORE,
    Fix.REPAIR,
    summary=tr("A longer copy of the conversation lies beside the one that DSH reads."),
    meaning=tr("A copy beside the log is longer than the log. DSH reads only the log."),
    cause=tr("A sync tool met two versions, and kept the newer one under another name."),
    remedy=tr(
        "`dsh-triage repair` puts the copy in the log's place. To keep the log instead, `dsh-triage quarantine` the "
        "copy."
    ),
)
ARCHIVED = ProblemKind(
    "archived",
    Severity.ARCHIVED,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("The session is archived."),
    meaning=tr("The session is archived, so the web UI hides it and blocks its turns."),
    cause=tr("Someone archived it."),
    remedy=tr("Close DSH, then `dsh-triage repair ID --apply` brings it back."),
    says=("session is archived", "the turn ended: blocked"),
)

KINDS = (
    REGISTRY_BROKEN,
    REGISTRY_UNREADABLE,
    NOT_IN_WORKSPACE,
    PRESET_GONE,
    PROVIDER_GONE,
    FOLDER_GONE,
    FOREIGN_FOLDER,
    LOST_TURNS,
    CONFLICT_COPY,
    ARCHIVED,
)
