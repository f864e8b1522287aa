"""What takes up the space in a home, by the sizes of its files alone."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from dsh_triage.analysis.cache import cache_directory
from dsh_triage.changes.journal import Journal
from dsh_triage.log.reader import header_of
from dsh_triage.operations.cleanup.files import attachments_in, image_cache, size_of
from dsh_triage.store.checkpoints import checkpoint_folder, checkpoints_in, single_file_path
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.paths import bucket_name


class Use(NamedTuple):
    items: int
    size: int


@dataclass(frozen=True, slots=True)
class DiskUse:
    """Sizes are in bytes. `projects` divides the logs of all generations, largest first.

    `other` is whatever else lies in the root. Our `cache` lies outside the home and serves all stores.
    """

    store: Store
    logs: Use
    old_generations: Use
    attachments: Use
    checkpoints: Use
    backups: Use
    other: int
    cache: int
    projects: dict[str, Use]
    unreadable: tuple[tuple[Path, str], ...]

    @property
    def total(self) -> int:
        parts = (self.logs, self.old_generations, self.attachments, self.checkpoints, self.backups)
        return sum(part.size for part in parts) + self.other


def disk_use(store: Store) -> DiskUse:
    home, journal, listing = store.home, Journal(store), list_sessions(store.root)
    current = [session.current.path for session in listing.sessions]
    older = [file.path for session in listing.sessions for file in session.generations[1:]]
    logs, old_generations = Use(len(current), size_of(*current)), Use(len(older), size_of(*older))
    buckets = defaultdict(list)
    for session in listing.sessions:
        buckets[session.workspace].append(session)
    projects = {
        _project_of(sessions): Use(len(sessions), size_of(*(file.path for s in sessions for file in s.generations)))
        for sessions in buckets.values()
    }
    return DiskUse(
        store,
        logs,
        old_generations,
        Use(len(attachments_in(home)), size_of((home / "attachments").resolve(), image_cache(home))),
        Use(len(checkpoints_in(home)), size_of(checkpoint_folder(home), single_file_path(home))),
        Use(len(journal.filed()), size_of(journal.directory.resolve())),
        max(0, size_of(store.root.resolve()) - logs.size - old_generations.size),
        size_of(cache_directory()),
        dict(sorted(projects.items(), key=lambda item: -item[1].size)),
        tuple(listing.unreadable),
    )


def _project_of(sessions: list[Session]) -> str:
    """A damaged header, or that of a session which was moved by hand, does not tell."""
    bucket, headers = sessions[0].workspace, filter(None, (header_of(each.current) for each in sessions))
    return next((each.cwd for each in headers if each.cwd and bucket_name(each.cwd) == bucket), bucket)
