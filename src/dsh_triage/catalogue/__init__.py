"""Every kind of problem, declared once."""

from dsh_triage.catalogue import errors, releases, request, startup, surroundings, symptoms
from dsh_triage.catalogue.kind import ProblemKind
from dsh_triage.catalogue.lifecycle import CALL_KINDS, RETRY_KINDS, TURN_KINDS
from dsh_triage.catalogue.old_formats import OLD_FORMAT_KINDS
from dsh_triage.catalogue.payloads import PAYLOAD_KINDS
from dsh_triage.catalogue.projections import PROJECTION_KINDS, VIEW_KINDS
from dsh_triage.catalogue.references import SESSION_KINDS, SURFACE_KINDS
from dsh_triage.catalogue.storage import FRAMING_KINDS, STORE_KINDS
from dsh_triage.language import tr

FAMILIES: dict[str, tuple[ProblemKind, ...]] = {
    tr("The store"): STORE_KINDS,
    tr("Frames, header and envelope"): FRAMING_KINDS,
    tr("Event types and payloads"): PAYLOAD_KINDS,
    tr("Turns and steps"): TURN_KINDS,
    tr("Tool calls"): CALL_KINDS,
    tr("Retries"): RETRY_KINDS,
    tr("The surface and compaction"): SURFACE_KINDS,
    tr("Inbox, titles, commands and lineage"): SESSION_KINDS,
    tr("What the standard plugins need"): PROJECTION_KINDS,
    tr("Converting formats v0 to v3"): OLD_FORMAT_KINDS,
    tr("Other releases of DSH"): releases.KINDS,
    tr("What the web UI needs"): VIEW_KINDS,
    tr("The next request"): request.KINDS,
    tr("The home and the project's folder"): surroundings.KINDS,
    tr("DSH's start"): startup.KINDS,
    tr("Providers, settings and plugins"): errors.KINDS,
    tr("Other causes of an error"): symptoms.KINDS,
}
KINDS: dict[str, ProblemKind] = {kind.id: kind for family in FAMILIES.values() for kind in family}
