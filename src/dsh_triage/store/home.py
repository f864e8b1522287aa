"""Which store to use."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.store.home_files import is_set_up
from dsh_triage.store.listing import is_bucket
from dsh_triage.system.places import default_home, dsh_home, is_same_place, named_dsh


class NoStore(TriageError):
    """`roots` are the session roots that were tried, the preferred one first."""

    def __init__(self, message: str, roots: Sequence[Path] = ()) -> None:
        super().__init__(message)
        self.roots = list(roots)


@dataclass(frozen=True, slots=True)
class Store:
    """A DSH home and its session root, as they were given. `root` may be one bucket."""

    home: Path
    root: Path

    @property
    def whole_root(self) -> Path:
        """The directory that holds the buckets."""
        return parent_of(self.root) if is_bucket(self.root) else self.root

    def flags(self, *, for_another_shell: bool = False) -> list[str]:
        """What a suggested command needs for this store and this DSH. Another shell may have another `$DSH_HOME`."""
        home, dsh = ["--home", str(self.home)], ["--dsh-bin", named] if (named := named_dsh()) else []
        if self.root != self.home / "sessions":
            return [*([] if store_at(self.root) == self else home), "--sessions-root", str(self.root), *dsh]
        return home + dsh if for_another_shell or self.home != dsh_home() else dsh


def parent_of(path: Path) -> Path:
    """The parent, still relative where that can be said."""
    return Path(os.path.abspath(path)).parent if path.name in ("", "..") else path.parent


def store_at(root: str | Path, home: str | Path | None = None) -> Store:
    root = Path(root)
    if home is not None:
        return Store(Path(os.path.expanduser(home)), root)
    whole_root = parent_of(root) if is_bucket(root) else root
    # A home's `sessions` may be a link, and a root that is named by its real path is still that home's.
    for candidate in (parent_of(whole_root), dsh_home(), default_home()):
        if is_same_place(candidate / "sessions", whole_root):
            return Store(candidate, root)
    return Store(parent_of(whole_root), root)


def desktop_home() -> Path | None:
    """That of the community's DSH Desktop, if it has sessions. The official app uses DSH's usual home."""
    from platformdirs import user_config_path

    home = Path(os.environ.get("APPDATA") or user_config_path(), "dsh-desktop", "harness")
    return home if os.path.isdir(home / "sessions") else None


def find_store(
    home: str | Path | None = None, sessions_root: str | Path | None = None, *, writing: bool = False
) -> Store:
    """The store that the flags, `$DSH_HOME` or the default name. Raises TriageError if it is not there.

    `writing` changes nothing: no command falls back to a home that the user did not mean.
    """
    home = None if home is None else Path(os.path.expanduser(home))
    if sessions_root is not None:
        return store_at(_existing(Path(os.path.expanduser(sessions_root))), home)
    if home is not None:
        return Store(home, home / "sessions" if _has_no_sessions_yet(home) else _existing(home / "sessions"))
    root = dsh_home() / "sessions"
    if os.path.isdir(root):
        return Store(dsh_home(), root)
    if dsh_home() == default_home() and (desktop := desktop_home()):
        return Store(desktop, desktop / "sessions")
    if _has_no_sessions_yet(dsh_home()):
        return Store(dsh_home(), root)
    if dsh_home() != default_home():
        message = tr(
            "$DSH_HOME is {home}, which has no sessions. Correct it, or name a home with --home", home=dsh_home()
        )
    else:
        message = tr(
            "no DSH sessions at {folder}. Name a home with --home, give the path of a log, or try: dsh-triage --demo",
            folder=root,
        )
    raise NoStore(message, [root])


def _has_no_sessions_yet(home: Path) -> bool:
    """As when DSH has never started there."""
    return not os.path.lexists(home / "sessions") and is_set_up(home)


def _existing(root: Path) -> Path:
    if not os.path.exists(root):
        raise NoStore(tr("{folder} does not exist", folder=root), [root])
    if not os.path.isdir(root):
        raise TriageError(tr("{path} is not a directory", path=root))
    return root
