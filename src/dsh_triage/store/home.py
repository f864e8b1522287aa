"""Which store to use."""

import os
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.store.listing import is_bucket


@dataclass(frozen=True, slots=True)
class Store:
    """A DSH home and its session root, as they were given. `root` may be one bucket."""

    home: Path
    root: Path

    @property
    def whole_root(self) -> Path:
        """The directory that holds the buckets."""
        return parent_of(self.root) if is_bucket(self.root) else self.root


def parent_of(path: Path) -> Path:
    """The parent, still relative where that can be said."""
    return Path(os.path.abspath(path)).parent if path.name in ("", "..") else path.parent


def store_at(root: Path, home: Path | None = None) -> Store:
    return Store(home or parent_of(parent_of(root) if is_bucket(root) else root), root)


def find_store(home: Path | None = None, sessions_root: Path | None = None, *, writing: bool = False) -> Store:
    """The store that the flags, `$DSH_HOME` or the default name. Raises TriageError if it is not there."""
    home = home and home.expanduser()
    if sessions_root is not None:
        return store_at(_existing(sessions_root.expanduser()), home)
    if home is not None:
        return Store(home, _existing(home / "sessions"))
    homes = [Path.home() / ".dsh"]
    if named := os.environ.get("DSH_HOME", "").strip():
        # A command that writes must never fall back to a store that the user did not mean.
        homes = [Path(named).expanduser(), *([] if writing else homes)]
    for candidate in homes:
        if os.path.isdir(candidate / "sessions"):
            return Store(candidate, candidate / "sessions")
    places = " or ".join(str(candidate / "sessions") for candidate in homes)
    raise TriageError(
        f"no DSH sessions at {places}. Name the store with --home or --sessions-root, "
        "give the path of a log, or try: dsh-triage --demo"
    )


def _existing(root: Path) -> Path:
    if not os.path.isdir(root):
        problem = "is not a directory" if os.path.exists(root) else "does not exist"
        raise TriageError(f"the session root {root} {problem}")
    return root
