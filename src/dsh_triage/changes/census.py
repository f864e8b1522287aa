"""Every log that could need something of a home. DSH keeps no record of which session uses which attachment."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

from dsh_triage.analysis.scan import Progress
from dsh_triage.changes.content import is_log_name
from dsh_triage.changes.journal import Journal
from dsh_triage.changes.other_roots import remembered_roots
from dsh_triage.changes.writes import is_dsh_running
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.log.reader import header_of, open_log
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.schema.formats import CURRENT_VERSION
from dsh_triage.store.checkpoints import checkpoints_in
from dsh_triage.store.database import has_database
from dsh_triage.store.layers import profiles_of
from dsh_triage.store.paths import unescape

# An attachment's id, or the path of its file in a message.
_NAMED = re.compile(rb"(?:sha256:|[/\\])([0-9a-f]{64})")
_IN_HOME = re.compile(r"""\s*dshHomePath\(\s*(["'])([^"']+)\1\s*\)\s*""")
_HOLD_NO_LOGS = ("node_modules", "attachments", "cache", ".git")
_STORAGE_ROW = "session-persistence"
_IDS_SHOWN = 3


class Census:
    """The logs in every root that the home is known to use, in our records and anywhere else in the home.

    Those in the places `leaving` do not count, and the sessions `gone` are not missed.
    `doubts` say why there may be more logs than it has read. `unfound` are the doubts that the user can settle, by
    saying that those logs are gone.
    """

    def __init__(self, journal: Journal, leaving: Collection[Path] = (), gone: Collection[str] = ()) -> None:
        self.logs: set[Path] = set()
        self.doubts: list[str] = []
        self.unfound: list[str] = []
        self._leaving = {Path(os.path.realpath(path.parent), path.name) for path in leaving}
        if is_dsh_running(journal.home):
            self.doubts.append(tr("DSH is running, and may hold some that no log has yet"))
        own, named = {journal.root, journal.home / "sessions"}, self._roots_of_profiles(journal.home)
        for top in sorted({*own, *named, *journal.shelves}):
            self._add_root(top, self.doubts)
        self._walk(journal.home, self.doubts, holds_only_logs=False)
        self._own_logs = set(self.logs)
        for root in sorted({*_roots_of_records(journal), *remembered_roots(journal.home)} - own - named):
            if not _has_entries(root):
                self.unfound.append(tr("sessions were kept in {folder}, which is now missing or empty", folder=root))
            self._add_root(root, self.unfound)
        self.missing = sorted(checkpoints_in(journal.home).keys() - self._ids_by_name() - set(gone))
        """The sessions that DSH has a checkpoint of, and whose logs are nowhere."""
        if self.missing:
            self._miss_sessions()

    @property
    def is_in_doubt(self) -> bool:
        return bool(self.doubts or self.unfound)

    def copies_of(self, ids: Collection[str]) -> list[Path]:
        return [path for path, session_id in self._ids_by_header.items() if session_id in ids]

    def attachments(self, progress: Progress | None = None) -> set[str]:
        """Reads every log, and doubts each that cannot be read whole."""
        named, flaws = attachments_named_in(sorted(self.logs), progress)
        for path, flaw in flaws.items():
            (self.doubts if path in self._own_logs else self.unfound).append(flaw)
        return named

    def _ids_by_name(self) -> set[str]:
        return {unescape(path.parent.name) for path in self.logs}

    @cached_property
    def _ids_by_header(self) -> dict[Path, str | None]:
        return {path: header.id for path in self.logs if (header := header_of(LogFile(path)))}

    def _miss_sessions(self) -> None:
        found = set(self._ids_by_header.values())
        self.missing = [each for each in self.missing if each not in found]
        if self.missing:
            self.unfound.append(
                trn(
                    "DSH knows {count} session whose log cannot be found ({ids})",
                    "DSH knows {count} sessions whose logs cannot be found ({ids})",
                    len(self.missing),
                    ids=", ".join([*self.missing[:_IDS_SHOWN], *(["…"] if self.missing[_IDS_SHOWN:] else [])]),
                )
            )

    def _roots_of_profiles(self, home: Path) -> set[Path]:
        roots = set()
        for setting in dict.fromkeys(self._root_settings(home)):
            if in_home := _IN_HOME.fullmatch(setting):
                roots.add(home / in_home[2])
            elif not os.path.isabs(setting):
                self.doubts.append(
                    tr(
                        "a profile keeps its sessions in {folder}, and there is no telling where that is",
                        folder=setting,
                    )
                )
            elif _has_entries(Path(setting)) or Path(setting) == home / "sessions":
                roots.add(Path(setting))
            else:
                self.doubts.append(
                    tr("a profile keeps its sessions in {folder}, which is missing or empty", folder=setting)
                )
        return roots

    def _root_settings(self, home: Path) -> Iterator[str]:
        """Also those that are overridden or switched off, since sessions may have been stored under them."""
        profiles = profiles_of(home)
        for entry in (entry for profile in profiles for entry in profile.entries):
            for row in (entry, *entry.under("insert")):
                config = row.value.get("config")
                is_storage = any(_STORAGE_ROW in str(row.value.get(key)) for key in ("id", "name"))
                if is_storage and (setting := config.get("root") if isinstance(config, dict) else config):
                    yield str(setting)
        read = {entry.layer.path for profile in profiles for entry in profile.entries}
        for patch in sorted({patch for profile in profiles for patch in profile.own_patches} - read):
            if os.path.lexists(patch) and (
                not os.access(patch, os.R_OK) or _STORAGE_ROW.encode() in patch.read_bytes()
            ):
                self.doubts.append(tr("{file} cannot be read, and may name a folder of sessions", file=patch))

    def _add_root(self, root: Path, doubts: list[str]) -> None:
        if has_database(root):
            doubts.append(tr("DSH keeps sessions in a database in {folder}, which dsh-triage cannot read", folder=root))
        for place in (root, *root.parents):
            if os.path.islink(place) and not os.path.exists(place):
                doubts.append(_leads_nowhere(place))
        self._walk(root, doubts, holds_only_logs=True)

    def _walk(self, top: Path, doubts: list[str], holds_only_logs: bool) -> None:
        def failed(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                doubts.append(tr("{path} cannot be read: {reason}", path=error.filename, reason=error.strerror))

        for folder, children, names in os.walk(os.path.realpath(top), onerror=failed):
            children[:] = [name for name in children if Path(folder, name) not in self._leaving]
            files = {Path(folder, name) for name in names} - self._leaving
            if holds_only_logs:
                links = filter(os.path.islink, (Path(folder, name) for name in children))
                doubts += [tr("{path} is a link to a folder, which is not followed", path=link) for link in links]
                doubts += [_leads_nowhere(file) for file in sorted(files) if not os.path.exists(file)]
                self.logs |= {file for file in files if is_log_name(file.name)}
            else:
                children[:] = [name for name in children if name not in _HOLD_NO_LOGS]
                self.logs |= set(filter(generation_at, files))


def attachments_named_in(logs: Collection[Path], progress: Progress | None = None) -> tuple[set[str], dict[Path, str]]:
    """The hashes, and a sentence for each log that cannot be read whole."""
    named: set[bytes] = set()
    flaws = {}
    for done, path in enumerate(logs):
        if progress:
            progress(done, len(logs))
        try:
            flaw = _collect(path, named)
        except OSError as error:
            flaw = error.strerror or str(error)
        if flaw:
            flaws[path] = tr("{path} cannot be read whole: {reason}", path=path, reason=flaw)
    return {each.decode() for each in named}, flaws


def logs_in(places: Iterable[Path]) -> list[Path]:
    return [path for place in places for path in (place, *place.rglob("*")) if is_log_name(path.name)]


def _has_entries(folder: Path) -> bool:
    """A disk that is not mounted may leave an empty folder."""
    return any(folder.glob("*"))


def _leads_nowhere(link: Path) -> str:
    return tr("{path} is a link to something that is not there", path=link)


def _roots_of_records(journal: Journal) -> set[Path]:
    roots = set()
    for folder in journal.filed():
        with suppress(TriageError, OSError):
            roots.add(journal.read(folder).root)
    return roots


def _collect(path: Path, named: set[bytes]) -> str:
    with open_log(LogFile(path)) as log:
        flaw = tr("its format is newer than this dsh-triage knows") if log.version > CURRENT_VERSION else ""
        for row in chain([log.header_row], log.rows()):
            if row.damage:
                flaw = flaw or tr("line {line} is damaged", line=row.line)
            if b"sha256:" in row.raw or b"attachments" in row.raw:
                named.update(_NAMED.findall(row.raw))
    return flaw
