"""Sets aside a session, one generation, or a stray log, so that it no longer blocks the rest."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dsh_triage.changes.journal import QUARANTINE
from dsh_triage.changes.writes import Seen, SetAside, carry_out, look_at
from dsh_triage.errors import TriageError
from dsh_triage.store.home import Store, store_at
from dsh_triage.store.paths import is_bucket_name
from dsh_triage.store.targets import select


@dataclass(frozen=True, slots=True)
class Quarantine:
    """`falls_back_to` is the older generation that DSH will read once this one is gone."""

    store: Store
    path: Path
    kind: Literal["session", "generation", "stray file"]
    seen: Seen
    falls_back_to: Path | None = None


def plan_quarantine(store: Store, path: Path) -> Quarantine:
    """`path` is a session directory, a generation in one, or a log that lies directly in a bucket."""
    path = Path(os.path.abspath(path))
    if path.is_dir():
        return Quarantine(store, path, "session", look_at(path))
    if path.parent.parent.resolve() == store.whole_root.resolve():
        return Quarantine(store, path, "stray file", look_at(path))
    seen = look_at(path.parent)
    logs = list(seen.logs)
    return Quarantine(store, path, "generation", seen, logs[1] if len(logs) > 1 and logs[0] == path else None)


def plan_quarantines(
    targets: Sequence[str | Path], home: Path | None = None, sessions_root: Path | None = None
) -> list[Quarantine]:
    """What each TARGET means. Raises TriageError for one that is not a single thing in a store."""
    plans: dict[Path, Quarantine] = {}
    for target in targets:
        selection = select([target], home, sessions_root, writing=True)
        if selection.listings:
            raise TriageError(f"{target} is a whole store or workspace. Name a session, a generation or a stray file")
        session, store = selection.sessions[0], selection.store
        path = Path(os.path.abspath(next(iter(selection.named_files), session.current).path))
        if store is None and is_bucket_name(path.parent.name):
            store = store_at(path.parent.parent, home)
        elif store is None or session.directory is None:
            raise TriageError(f"{target} is not in a session store, so it blocks nothing")
        elif len(selection.sessions) > 1:
            places = " and ".join(str(each.directory) for each in selection.sessions)
            raise TriageError(f"{target} is in {places}. Give the path of the one to set aside")
        elif not selection.named_files:
            path = path.parent
        plans[path] = plan_quarantine(store, path)
    return [plan for path, plan in plans.items() if path.parent not in plans]


def apply_quarantine(plan: Quarantine) -> Path:
    """Gives the folder that it went to."""
    # Another generation of the same session may just have been set aside.
    remaining = {path: stamp for path, stamp in plan.seen.logs.items() if path == plan.path or path.exists()}
    return carry_out(plan.store, Seen(plan.seen.place, remaining), [SetAside(plan.path)], QUARANTINE)
