"""Every kind of blocker, declared once."""

from dsh_triage.catalogue import request, surroundings
from dsh_triage.catalogue.blocker import BlockerKind

FAMILIES: dict[str, tuple[BlockerKind, ...]] = {
    "The next request": request.KINDS,
    "The store, the home and the folder": surroundings.KINDS,
}
BLOCKERS: dict[str, BlockerKind] = {kind.id: kind for family in FAMILIES.values() for kind in family}
