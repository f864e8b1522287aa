"""Sets aside a session, one generation, or some other file of a home, so that it no longer blocks the rest."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dsh_triage.changes.actions import Seen, SetAside, look_at
from dsh_triage.changes.journal import QUARANTINE
from dsh_triage.changes.writes import carry_out
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.source import generation_at
from dsh_triage.store.home import Store, store_at
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import Namesakes, session_in
from dsh_triage.store.paths import is_bucket_name
from dsh_triage.store.targets import select


@dataclass(frozen=True, slots=True)
class Quarantine:
    """`falls_back_to` is the older generation that DSH will read once this one is gone.

    `sub_agents` go with a session, since DSH shows them only under it.
    """

    store: Store
    path: Path
    kind: Literal["session", "generation", "stray file", "file"]
    seen: Seen
    falls_back_to: Path | None = None
    sub_agents: tuple[Seen, ...] = ()
    has_namesake: bool = False
    """Another session has its id, so only the path tells which of them this is."""


def plan_quarantine(store: Store, path: Path, families: Families | None = None) -> Quarantine:
    """`path` is a session directory, a file in one, a log that lies directly in a bucket, or a file in `storages/`."""
    path = Path(os.path.abspath(path))
    if path.is_dir():
        seen, session = look_at(path), session_in(path)
        # The sub-agents of a spare copy belong to the other copy too.
        if session is None or Namesakes(store.whole_root).of(path):
            return Quarantine(store, path, "session", seen, has_namesake=session is not None)
        sub_agents = (families or Families.in_root(store.whole_root)).sub_agents_of(session)
        places = (Path(os.path.abspath(each.current.path.parent)) for each in sub_agents)
        return Quarantine(store, path, "session", seen, sub_agents=tuple(map(look_at, places)))
    if path.parent.parent.resolve() == store.whole_root.resolve():
        return Quarantine(store, path, "stray file", look_at(path))
    if not generation_at(path):
        return Quarantine(store, path, "file", look_at(path))
    seen = look_at(path.parent)
    logs = list(seen.logs)
    return Quarantine(store, path, "generation", seen, logs[1] if len(logs) > 1 and logs[0] == path else None)


def plan_quarantines(
    targets: Sequence[str | Path], home: str | Path | None = None, sessions_root: str | Path | None = None
) -> list[Quarantine]:
    """What each TARGET means. Raises TriageError for one that is not a single thing in a store."""
    plans: dict[Path, Quarantine] = {}
    families: dict[Path, Families] = {}
    for target in [targets] if isinstance(targets, str | Path) else targets:
        store, path = _other_file(target, home) or _log_or_session(target, home, sessions_root)
        if path.is_dir() and store.whole_root not in families:
            families[store.whole_root] = Families.in_root(store.whole_root)
        plans[path] = plan_quarantine(store, path, families.get(store.whole_root))
    taken_along = {each.place for plan in plans.values() for each in plan.sub_agents}
    return [
        plan for path, plan in plans.items() if path.parent not in plans and taken_along.isdisjoint((path, path.parent))
    ]


def apply_quarantine(plan: Quarantine) -> Path:
    """Gives the folder that it went to."""
    # Another generation of the same session may just have been set aside.
    remaining = {path: stamp for path, stamp in plan.seen.logs.items() if path == plan.path or path.exists()}
    actions = [SetAside(plan.path), *(SetAside(each.place) for each in plan.sub_agents)]
    return carry_out(plan.store, [Seen(plan.seen.place, remaining), *plan.sub_agents], actions, QUARANTINE)


def _other_file(target: str | Path, home: str | Path | None) -> tuple[Store, Path] | None:
    """A file of a home that is no generation: a stray log, a sync tool's copy, the registry or a checkpoint."""
    path = Path(os.path.abspath(os.path.expanduser(target)))
    if not path.is_file() or path.name == "session.lock":
        return None
    if is_bucket_name(path.parent.name):
        return store_at(path.parent.parent, home), path
    if is_bucket_name(path.parent.parent.name) and not generation_at(path):
        return store_at(path.parent.parent.parent, home), path
    for folder in path.parents[:3]:
        if folder.name == "storages" and (folder.parent / "sessions").is_dir():
            return Store(folder.parent, folder.parent / "sessions"), path
    return None


def _log_or_session(target: str | Path, home: str | Path | None, root: str | Path | None) -> tuple[Store, Path]:
    selection = select([target], home, root)
    if selection.listings:
        raise TriageError(tr("{target} is a whole store or workspace. Name a session or a file", target=target))
    session = selection.sessions[0]
    if selection.store is None or session.directory is None:
        raise TriageError(tr("{target} is not in a session store, so it blocks nothing", target=target))
    if len(selection.sessions) > 1:
        places = ", ".join(str(each.directory) for each in selection.sessions)
        raise TriageError(
            tr(
                "{target} is in several places: {places}. Give the path of the one to set aside",
                target=target,
                places=places,
            )
        )
    named = next(iter(selection.named_files), None)
    return selection.store, Path(os.path.abspath(named.path if named else session.directory))
