"""Which session hangs under which."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from dsh_triage.log.header import Header
from dsh_triage.log.reader import header_of
from dsh_triage.store.listing import Session, list_sessions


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


class Families:
    """Sessions with their sub-agents, by the headers alone. A fork is a session of its own."""

    def __init__(self, sessions: Iterable[Session]) -> None:
        self.headers = {session: header_of(session.current) for session in sessions}
        self._children: dict[str, list[Session]] = {}
        for session, header in self.headers.items():
            if header and header.is_subagent and header.parent_session:
                self._children.setdefault(header.parent_session, []).append(session)

    @classmethod
    def in_root(cls, root: Path) -> "Families":
        return cls(list_sessions(root).sessions)

    def sub_agents_of(self, session: Session) -> list[Session]:
        """At every depth, each after its parent."""
        found = [session]
        ids = {session.id_given(self.headers.get(session))}
        for parent in found:
            for child in self._children.get(parent.id_given(self.headers.get(parent)), ()):
                if (child_id := child.id_given(self.headers[child])) not in ids:
                    ids.add(child_id)
                    found.append(child)
        return found[1:]
