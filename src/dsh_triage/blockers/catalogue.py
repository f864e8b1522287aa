"""Every kind of blocker, declared once."""

from dsh_triage.blockers import surroundings
from dsh_triage.blockers.blocker import BlockerKind
from dsh_triage.blockers.request import kinds as request

FAMILIES: dict[str, tuple[BlockerKind, ...]] = {
    "The next request": request.KINDS,
    "The store, the home and the folder": surroundings.KINDS,
}
BLOCKERS: dict[str, BlockerKind] = {kind.id: kind for family in FAMILIES.values() for kind in family}
