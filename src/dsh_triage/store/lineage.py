"""Which session hangs under which."""

from collections.abc import Mapping

from dsh_triage.log.header import Header
from dsh_triage.store.listing import Session


def parents_of(headers: Mapping[Session, Header | None]) -> dict[Session, Session]:
    """The parent of each sub-agent and fork whose parent is among these. Cycles are cut."""
    by_id = {session.id_given(header): session for session, header in headers.items()}
    parents: dict[Session, Session] = {}
    for session, header in headers.items():
        parent = ancestor = by_id.get(header.parent_session) if header and header.parent_session else None
        while ancestor is not None and ancestor != session:
            ancestor = parents.get(ancestor)
        if parent is not None and ancestor is None:
            parents[session] = parent
    return parents


def ancestry(session: Session, parents: Mapping[Session, Session]) -> list[Session]:
    """The session, its parent, and so on to the top."""
    line = [session]
    while line[-1] in parents:
        line.append(parents[line[-1]])
    return line
