"""The problems of a home that keep DSH from starting, or from taking up a session."""

from dsh_triage.catalogue import errors
from dsh_triage.catalogue.kind import Fix, ProblemKind, Scope, Severity
from dsh_triage.language import tr

PATCH_INVALID = ProblemKind(
    "patch-invalid",
    Severity.STOPS_ALL,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("DSH does not start, because it cannot read one of its settings files."),
    meaning=tr("A `cordis.patch.yml` is not a YAML list of entries."),
    cause=tr(
        "An installer added an entry after `[]`, or took the last one out. DSH 0.1 also refuses an id used twice."
    ),
    remedy=tr("`dsh-triage check` names the file and the line, and `dsh-triage repair --all` corrects it."),
)
MANIFEST_INVALID = ProblemKind(
    "manifest-invalid",
    Severity.STOPS_ALL,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("DSH does not start, because its list of plugins is damaged."),
    meaning=tr("The `package.json` of a profile or a bundle is not JSON, or lacks DSH's own bundles."),
    cause=tr("PowerShell or an editor saved it with a byte order mark, or a wrapper wrote it."),
    remedy=tr(
        "`dsh-triage repair --all` corrects a profile's file. Save a plugin's as UTF-8 without a byte order mark."
    ),
)
CREDENTIALS_MODE = ProblemKind(
    "credentials-mode",
    Severity.STOPS_ALL,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("DSH does not start, because other users can read the file with your keys."),
    meaning=tr("`.credentials.yaml` has permissions for its group or for others."),
    cause=tr("It was copied, or lies on a NAS or in a container's volume."),
    remedy=tr("`dsh-triage repair --all`, or run `chmod 600` on that file."),
)
CREDENTIALS_INVALID = ProblemKind(
    "credentials-invalid",
    Severity.STOPS_ALL,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("DSH does not start, because it cannot read the file with your keys."),
    meaning=tr("`.credentials.yaml` is not in the form that this DSH reads."),
    cause=tr("A wrapper or a plugin wrote it, or a newer DSH did and an older one now reads it."),
    remedy=tr(
        "If two releases of DSH share this home, use the newer. Otherwise `dsh-triage repair --all` corrects it."
    ),
)
LOCK_LEFT = ProblemKind(
    "lock-left",
    Severity.STOPS_ALL,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("DSH does not start, because it waits for a lock that nobody will give back."),
    meaning=tr("A `.lock` file lies beside a file that DSH must write."),
    cause=tr("DSH was killed while it held the lock."),
    remedy=tr(
        "Quit every DSH. Then `dsh-triage repair --all` removes the lock on the keys; delete any other yourself."
    ),
)
ENV_REFUSED = ProblemKind(
    "env-refused",
    Severity.STOPS_ALL,
    Scope.HOME,
    Fix.REPAIR_WITH_LOSS,
    summary=tr("DSH does not start, because a `.env` file sets something that it may not."),
    meaning=tr("`.env` sets a name that only the launching environment may set."),
    cause=tr("Names that start with `DSH_`, and those of Node.js and of Git, are among them."),
    remedy=tr(
        "Set the name in the shell from which you start DSH. `dsh-triage repair --all` comments it out in the "
        "home's `.env`; DSH also reads the one in the folder where you start it."
    ),
)
FOLDER_ENV = ProblemKind(
    "folder-env",
    Severity.WARNING,
    Scope.HOME,
    Fix.BY_USER,
    summary=tr("DSH would not start from the folder that you are in, because of the `.env` file there."),
    meaning=tr("DSH also reads the `.env` of the folder in which it is started, and refuses some names in it."),
    cause=tr("The file is your project's own, and sets a proxy, `BROWSER`, `NODE_OPTIONS` or the like."),
    remedy=tr("Start DSH from another folder. Its sessions can still work in this one."),
)
SETTINGS_INVALID = ProblemKind(
    "settings-invalid",
    Severity.STOPS_ALL,
    Scope.HOME,
    Fix.BY_USER,
    summary=tr("An older DSH does not start, because it cannot read its settings."),
    meaning=tr("`settings.yaml` is not YAML. That stops DSH 0.1, and no later one."),
    cause=tr("It was edited by hand, or by a plugin."),
    remedy=tr("Correct the line that the error names, or move the file away."),
)
PLUGIN_STOPS_START = ProblemKind(
    "plugin-stops-start",
    Severity.STOPS_ALL,
    Scope.HOME,
    Fix.REPAIR_WITH_LOSS,
    summary=tr("DSH does not start, because of a plugin."),
    meaning=tr("A plugin cannot be loaded, or breaks a part of DSH that others wait for."),
    cause=tr("It was made for another release of DSH, is packaged wrongly, or is half removed."),
    remedy=tr("`dsh-triage repair --all --rehearse` finds the plugin and switches it off."),
)
PRESET_BROKEN = ProblemKind(
    "preset-broken",
    Severity.BLOCKS,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("DSH cannot load the preset that this session uses."),
    meaning=tr("An entry of the session's preset does not mount."),
    cause=tr("The preset was written for an earlier release of DSH."),
    remedy=tr("`dsh-triage repair ID` corrects an old persona. With `--rehearse` it finds any other entry."),
)
PROMPT_VARIABLE = ProblemKind(
    "prompt-variable",
    Severity.BLOCKS,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("Every turn fails, because the instructions for the model hold `{{{{…}}}}`."),
    meaning=tr("A persona, or a plugin's text, names a prompt variable that DSH does not have."),
    cause=tr("DSH takes every pair of double braces for a variable."),
    remedy=tr("`dsh-triage repair ID` makes the braces single, or switches off the plugin that brings the text."),
)
OTHER_PROFILE = ProblemKind(
    "other-profile",
    Severity.WARNING,
    Scope.HOME,
    Fix.REPAIR,
    summary=tr("DSH would not start with one of its other profiles."),
    meaning=tr("The patch file, the `package.json` or a plugin of a profile that is not in use stops that profile."),
    cause=tr("Each profile has its own plugins and settings."),
    remedy=tr("`dsh-triage repair --all` corrects it."),
)
REHEARSAL_FAILED = ProblemKind(
    "rehearsal-failed",
    Severity.BLOCKS,
    Scope.HOME,
    Fix.BY_USER,
    summary=tr("A rehearsal failed, and no one plugin was found to be the cause."),
    meaning=tr("On a copy of the home, DSH did not start, open the session or complete a turn."),
    cause=tr("The session, its provider's settings, DSH itself, or a release that the rehearsal does not fit."),
    remedy=tr("Try a new session in DSH. If that fails too, install DSH again: your sessions stay."),
)
SESSION_HELD = ProblemKind(
    "session-held",
    Severity.WARNING,
    Scope.HOME,
    Fix.BY_USER,
    summary=tr("Another DSH has this session open."),
    meaning=tr("Another process holds the session's lock. The session itself is not harmed."),
    cause=tr("A second DSH runs on this home, such as the desktop app in the tray."),
    remedy=tr("Go on in that DSH, or quit it."),
)

OF_THE_PLUGINS = frozenset(
    kind.id for kind in (errors.TOOL_SCHEMA, errors.PLUGIN_FAILS_TURN, PRESET_BROKEN, PROMPT_VARIABLE)
)
"""The kinds of failed turn that a rehearsal meets too, since they need no real provider."""
OF_THE_SETUP = OF_THE_PLUGINS | {kind.id for kind in (*errors.SETTINGS, errors.TOO_MANY_TOOLS)}
"""Those that a change of the home's files may put right."""

KINDS = (
    PATCH_INVALID,
    MANIFEST_INVALID,
    CREDENTIALS_MODE,
    CREDENTIALS_INVALID,
    LOCK_LEFT,
    ENV_REFUSED,
    FOLDER_ENV,
    SETTINGS_INVALID,
    PLUGIN_STOPS_START,
    PRESET_BROKEN,
    PROMPT_VARIABLE,
    OTHER_PROFILE,
    REHEARSAL_FAILED,
    SESSION_HELD,
)
