"""The blockers that lie outside the log: in the store, the home, the web UI or the project's folder."""

from dsh_triage.catalogue.blocker import BlockerKind

_NO_SERVICE = tuple(
    f'active Service "{name}" is unavailable'
    for name in ("workspaceController", "sessionController", "workspaceRegistry")
)
_MOVE = (
    "Name the project's folder: `dsh-triage move ID --to FOLDER`, or `move --from OLD --to NEW` for all its sessions."
)

STORE_UNLISTABLE = BlockerKind(
    "store-unlistable",
    "Another file in the store stops DSH from listing any session.",
    "A log lies in the wrong place, twice, or in the other encoding. `check` names it as a store issue.",
    "`dsh-triage repair --all` mends it, or says what to set aside.",
    _NO_SERVICE,
)
REGISTRY_BROKEN = BlockerKind(
    "registry-broken",
    "`storages/workspace.json` contradicts itself or its schema, so the web UI shows no session.",
    "It was edited by hand or by a tool, or merged by a sync tool.",
    "Close DSH, then `dsh-triage repair --all`. Every workspace, pin and archive mark is kept.",
    (
        "workspace domain is inconsistent",
        "domain 'workspace': stored record <id> in table 'workspaces' does not match its schema",
        "domain 'workspace': stored global does not match its schema",
        *_NO_SERVICE,
    ),
)
REGISTRY_UNREADABLE = BlockerKind(
    "registry-unreadable",
    "`storages/workspace.json` cannot be read, so the web UI shows no session.",
    "It was cut short or overwritten, or another release of DSH wrote it.",
    "Restore the file, or close DSH and set it aside with `dsh-triage quarantine`. DSH then groups the sessions by "
    "folder again, without your workspace titles, pins and archive marks.",
    (
        "unit 'workspace': file is not valid JSON",
        "unit 'workspace': file is not a JSON object",
        "unit 'workspace': missing or foreign unit header",
        "unit 'workspace': stored version <n> != expected",
        *_NO_SERVICE,
    ),
)
NOT_IN_WORKSPACE = BlockerKind(
    "not-in-workspace",
    "The workspace of the session's folder does not list it.",
    "It was copied in, or made outside the web UI, which adopts sessions only at its very first start.",
    "Close DSH, then `dsh-triage repair` lists it in the workspace of its folder.",
    ("the session is in no workspace", "filtered session <id> from membership"),
)
PRESET_GONE = BlockerKind(
    "preset-gone",
    "The session's agent preset is neither shipped with DSH nor declared in this home.",
    "The plugin that brought it was removed, or it lies in `.agent-presets`, which DSH no longer reads.",
    "Install the preset again, or `dsh-triage repair` selects the preset `standard`.",
    ("Unknown agent preset: <name>", "agent-preset/not-found"),
)
PROVIDER_GONE = BlockerKind(
    "provider-gone",
    "The provider or the model of the session's next request is not configured in this home.",
    "It was removed or renamed, or the session comes from another home.",
    "Configure it again, or `dsh-triage repair` selects the home's default model.",
    (
        "no adapter registered for provider <name>",
        "adapter does not own provider <name>",
        "provider <name> has no configured model <model>",
    ),
)
FOLDER_GONE = BlockerKind(
    "folder-gone",
    "The folder that the session works in is not there.",
    "The project was renamed, moved or deleted, or its disk is not mounted.",
    _MOVE,
    ("working-directory: directory does not exist: <path>",),
)
FOREIGN_FOLDER = BlockerKind(
    "foreign-folder",
    "The session's folder is a path of another operating system.",
    "The home or the session was copied between Windows and Linux, WSL or macOS.",
    _MOVE,
    ("the session is not in the session list", 'session "<id>" not found'),
)
LOST_TURNS = BlockerKind(
    "lost-turns",
    "DSH's checkpoint knows turns that the log lacks. DSH would go on without them, and say nothing.",
    "The end of the log was lost in a power failure, or an older copy was put in its place.",
    "Restore a longer copy of the log. Without one, `dsh-triage repair --allow-loss` tells the model what the "
    "checkpoint remembers of those turns. Do so before you open the session, since DSH then rewrites the checkpoint.",
)
CONFLICT_COPY = BlockerKind(
    "conflict-copy",
    "A copy beside the log is longer than the log. DSH reads only the log.",
    "A sync tool met two versions, and kept the newer one under another name.",
    "`dsh-triage repair` puts the copy in the log's place. To keep the log instead, `dsh-triage quarantine` the copy.",
)
NOT_SHOWN = BlockerKind(
    "not-shown",
    "The web UI cannot show the session or run its turns, though DSH's reader accepts its log.",
    "A setting, a token count or a turn's end has a value that the UI refuses. The warning `web-view` names the row.",
    "`dsh-triage repair` corrects or removes that value.",
)

MENDED_BY_MOVE = (FOLDER_GONE, FOREIGN_FOLDER)
OF_THE_WHOLE_STORE = (STORE_UNLISTABLE, REGISTRY_BROKEN, REGISTRY_UNREADABLE)
KINDS = (
    *OF_THE_WHOLE_STORE,
    NOT_IN_WORKSPACE,
    PRESET_GONE,
    PROVIDER_GONE,
    *MENDED_BY_MOVE,
    LOST_TURNS,
    CONFLICT_COPY,
    NOT_SHOWN,
)
