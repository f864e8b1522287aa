"""Every rule, declared once."""

from dsh_triage.catalogue.lifecycle import CALL_RULES, RETRY_RULES, TURN_RULES
from dsh_triage.catalogue.old_formats import OLD_FORMAT_RULES
from dsh_triage.catalogue.payloads import PAYLOAD_RULES, WARNING_RULES
from dsh_triage.catalogue.projections import PROJECTION_RULES
from dsh_triage.catalogue.references import SESSION_RULES, SURFACE_RULES
from dsh_triage.catalogue.rule import Rule
from dsh_triage.catalogue.storage import FRAMING_RULES, STORE_RULES

FAMILIES: dict[str, tuple[Rule, ...]] = {
    "The store": STORE_RULES,
    "Frames, header and envelope": FRAMING_RULES,
    "Event types and payloads": PAYLOAD_RULES,
    "Turns and steps": TURN_RULES,
    "Tool calls": CALL_RULES,
    "Retries": RETRY_RULES,
    "The surface and compaction": SURFACE_RULES,
    "Inbox, titles, commands and lineage": SESSION_RULES,
    "What the standard plugins need": PROJECTION_RULES,
    "Converting formats v0 to v3": OLD_FORMAT_RULES,
    "Logs that open but are in trouble": WARNING_RULES,
}
RULES: dict[str, Rule] = {rule.id: rule for family in FAMILIES.values() for rule in family}
