"""Packs sessions, with all that hangs on them, into a ZIP that is laid out as a home. It only reads the store."""

import json
import time
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from dsh_triage.analysis.scan import Progress
from dsh_triage.changes.census import attachments_named_in
from dsh_triage.changes.import_source import is_copy_of_a_log
from dsh_triage.changes.shared_files import SCHEDULES, only_of_sessions
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.log import limits
from dsh_triage.log.reader import header_of, open_log
from dsh_triage.log.rows import Damage
from dsh_triage.log.source import LogFile
from dsh_triage.operations.cleanup.files import attachments_in
from dsh_triage.store.archive import COPY_MARK, COPY_VERSION
from dsh_triage.store.checkpoints import checkpoint_path
from dsh_triage.store.database import count_in_database
from dsh_triage.store.home import Store
from dsh_triage.store.kept import plugin_files
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import Listing, Session
from dsh_triage.store.workspaces import registry_path
from dsh_triage.system.locks import Lock, Writers

_FIRST_ZIP_DATE = (1980, 1, 1, 0, 0, 0)


@dataclass(slots=True)
class Copied:
    """`left_out` has a sentence for each thing that the copy should hold, and does not."""

    are_sub_agents: list[bool] = field(default_factory=list)
    attachments: int = 0
    left_out: list[str] = field(default_factory=list)


def write_safe_copy(
    stream: IO[bytes],
    store: Store,
    sessions: Sequence[Session],
    listings: Iterable[Listing] = (),
    progress: Progress | None = None,
) -> Copied:
    """With their sub-agents. `listings` are the roots or buckets that were asked for as a whole.

    It takes no lock. A log is read after its checkpoint and before its attachments, so that the three agree.
    Only a log is followed through a link, since any other might lead to the credentials.
    """
    families = Families.in_root(store.whole_root)
    known = {(each.workspace, each.name): each for each in families.headers}
    named = [known.get((each.workspace, each.name), each) for each in sessions]
    wanted = list(dict.fromkeys(each for session in named for each in (session, *families.sub_agents_of(session))))
    is_everything = bool(listings) and len(wanted) == len(known)
    _require_room(sum(len(each.generations) for each in wanted))
    with zipfile.ZipFile(stream, "w") as archive:
        copy = _Copy(archive, store.home)
        add_entry(archive, COPY_MARK, [json.dumps({"version": COPY_VERSION}).encode()])
        for done, session in enumerate(wanted):
            if progress:
                progress(done, len(wanted))
            header = families.headers.get(session)
            copy.add_session(session, bool(header and header.is_subagent))
        for listing in listings:
            copy.add_rest_of(listing)
        copy.add_attachments(None if is_everything else attachments_named_in(copy.logs)[0])
        copy.add_lists({each.id for each in wanted})
    if count := count_in_database(store.whole_root) if is_everything else sum(each.is_in_database for each in wanted):
        copy.result.left_out.append(
            trn(
                "{count} session is in DSH's database, which dsh-triage cannot read.",
                "{count} sessions are in DSH's database, which dsh-triage cannot read.",
                count,
            )
        )
    return copy.result


def add_entry(archive: zipfile.ZipFile, name: str, chunks: Iterable[bytes], size: int = 0, changed: float = 0) -> None:
    """`size` tells whether it needs the ZIP format for large files."""
    _require_room(len(archive.filelist) + 1)
    entry = zipfile.ZipInfo(name, max(time.localtime(changed)[:6], _FIRST_ZIP_DATE))
    entry.compress_type = zipfile.ZIP_STORED if name.endswith(".zstd") else zipfile.ZIP_DEFLATED
    entry.file_size = size
    with archive.open(entry, "w") as member:
        for chunk in chunks:
            member.write(chunk)


def _require_room(entries: int) -> None:
    if entries > limits.MAX_ZIP_ENTRIES:
        raise TriageError(
            tr(
                "that is more than the {count:,} files that import reads from one ZIP; export fewer sessions at a time",
                count=limits.MAX_ZIP_ENTRIES,
            )
        )


class _Copy:
    def __init__(self, archive: zipfile.ZipFile, home: Path) -> None:
        self.result, self.logs = Copied(), list[Path]()
        self._archive, self._home, self._writers = archive, home, Writers()

    def add_session(self, session: Session, is_sub_agent: bool) -> None:
        if session.is_in_database:
            return
        directory, home = session.current.path.parent, self._home
        for path in filter(None, (checkpoint_path(home, session.id), *plugin_files(home, session.id))):
            self._add_small_file(path)
        copies = [path for path in sorted(directory.glob("*")) if is_copy_of_a_log(path.name) and not path.is_symlink()]
        is_open = self._writers.lock(directory) is Lock.HELD
        for path in (*(file.path for file in session.generations), *copies):
            is_current = path == session.current.path
            if self._add(path, f"sessions/{session.workspace}/{session.name}/{path.name}", is_open and is_current):
                self.logs.append(path)
                self.result.are_sub_agents += [is_sub_agent] * is_current

    def add_rest_of(self, listing: Listing) -> None:
        for path in listing.strays:
            if self._add(path, f"sessions/{path.absolute().parent.name}/{path.name}"):
                self.logs.append(path)
        self.result.left_out += [_unreadable(path, reason) for path, reason in listing.unreadable]

    def add_attachments(self, digests: Collection[str] | None) -> None:
        """All of the home's, unless `digests` are given."""
        for digest, places in attachments_in(self._home).items():
            if digests is None or digest in digests:
                # The folder of a file has its bytes again, under their names.
                named = [path for place in places for path in sorted(place.glob("*"))]
                images = [place for place in places if place.parts[-3] == "objects"]
                files = (path for path in (*images, *named) if not path.is_symlink())
                added = [self._add(path, path.relative_to(self._home).as_posix()) for path in files]
                self.result.attachments += any(added)

    def add_lists(self, ids: Collection[str]) -> None:
        """What the registry and the schedules have of these sessions."""
        for place in (registry_path(Path()).as_posix(), SCHEDULES):
            try:
                if content := only_of_sessions(place, self._home / place, ids):
                    add_entry(self._archive, place, [content], changed=time.time())
            except (TriageError, OSError) as error:
                self.result.left_out.append(f"{error}.")

    def _add_small_file(self, path: Path) -> None:
        """In one read, since DSH may replace it at any moment."""
        try:
            content, changed = path.read_bytes(), path.stat().st_mtime
        except FileNotFoundError:
            return
        except OSError as error:
            self.result.left_out.append(_unreadable(path, error.strerror or str(error)))
            return
        if not path.is_symlink():
            add_entry(self._archive, path.relative_to(self._home).as_posix(), [content], changed=changed)

    def _add(self, path: Path, name: str, may_be_growing: bool = False) -> bool:
        if path.is_symlink() and header_of(LogFile(path)) is None:
            self.result.left_out.append(tr("{path} is a link to something that is no session's log.", path=path))
            return False
        with ExitStack() as opened:
            try:
                size = _end_of_last_write(path) if may_be_growing else None
                changed, (stream, whole) = path.stat().st_mtime, opened.enter_context(LogFile(path).open())
            except OSError as error:
                self.result.left_out.append(_unreadable(path, error.strerror or str(error)))
                return False
            add_entry(self._archive, name, _chunks(stream, whole if size is None else size), whole, changed)
        return True


def _chunks(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while size and (chunk := stream.read(min(size, 2**20))):
        size -= len(chunk)
        yield chunk


def _end_of_last_write(path: Path) -> int:
    """A write that DSH is in the middle of would look like damage in the copy."""
    with open_log(LogFile(path)) as log:
        for row in log.rows():
            # A line that stops inside a whole frame is damage, and no write in progress.
            if row.damage is Damage.TORN_TAIL and not (log.compressed and row.offset is None):
                return log.size - len(row.raw) if row.offset is None else row.offset
        return log.size


def _unreadable(path: Path, reason: str) -> str:
    return tr("{path} cannot be read: {reason}", path=path, reason=reason)
