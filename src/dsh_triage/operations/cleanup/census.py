"""Every log that could need something of a home. DSH keeps no record of which session uses which attachment."""

import os
import re
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path

from dsh_triage.analysis.scan import Progress
from dsh_triage.changes.journal import Journal
from dsh_triage.log.reader import header_of, open_log
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.schema.formats import CURRENT_VERSION
from dsh_triage.store.paths import unescape
from dsh_triage.store.profiles import Configuration

# An attachment's id, or the path of its file in a message.
_NAMED = re.compile(rb"(?:sha256:|[/\\])([0-9a-f]{64})")
_HOLD_NO_LOGS = ("node_modules", "attachments", "cache", ".git")


class Census:
    """The logs in the roots, in our records and anywhere else in the home, but for those in the places `leaving`.

    `doubts` say why there may be more than it has seen.
    """

    def __init__(self, journal: Journal, leaving: Collection[Path] = ()) -> None:
        self.logs: set[Path] = set()
        self.doubts: list[str] = []
        self._leaving = {Path(os.path.realpath(path.parent), path.name) for path in leaving}
        roots = {journal.root, journal.home / "sessions"}
        for root in Configuration(journal.home).session_roots:
            if os.path.isabs(root):
                roots.add(Path(root))
            elif "dshHomePath(" not in root:
                self.doubts.append(f"a profile keeps its sessions in {root}, and there is no telling where that is")
        for top in {*roots, *journal.shelves}:
            self._walk(top, holds_only_logs=True)
        self._walk(journal.home, holds_only_logs=False)

    def session_ids(self) -> set[str]:
        headers = filter(None, (header_of(LogFile(path)) for path in self.logs))
        return {unescape(path.parent.name) for path in self.logs} | {header.id or "" for header in headers}

    def copies_of(self, ids: Collection[str]) -> list[Path]:
        return [path for path in self.logs if (header := header_of(LogFile(path))) and header.id in ids]

    def attachments(self, progress: Progress | None = None) -> set[str]:
        """Reads every log, and adds to the `doubts` each that cannot be read whole."""
        named, doubts = attachments_named_in(sorted(self.logs), progress)
        self.doubts += doubts
        return named

    def _walk(self, top: Path, holds_only_logs: bool) -> None:
        def failed(error: OSError) -> None:
            if holds_only_logs and not isinstance(error, FileNotFoundError):
                self.doubts.append(f"{error.filename} cannot be read: {error.strerror}")

        for folder, children, names in os.walk(os.path.realpath(top), onerror=failed):
            children[:] = [name for name in children if Path(folder, name) not in self._leaving]
            if holds_only_logs:
                links = filter(os.path.islink, (Path(folder, name) for name in children))
                self.doubts += [f"{link} is a link to a folder, which is not followed" for link in links]
                logs = [name for name in names if ".jsonl" in name]
            else:
                children[:] = [name for name in children if name not in _HOLD_NO_LOGS]
                logs = [name for name in names if generation_at(Path(name))]
            self.logs |= {Path(folder, name) for name in logs} - self._leaving


def attachments_named_in(logs: Collection[Path], progress: Progress | None = None) -> tuple[set[str], list[str]]:
    """The hashes, and what kept any log from being read whole."""
    named: set[bytes] = set()
    doubts = []
    for done, path in enumerate(logs):
        if progress:
            progress(done, len(logs))
        try:
            flaw = _collect(path, named)
        except OSError as error:
            flaw = error.strerror or str(error)
        if flaw:
            doubts.append(f"{path} cannot be read whole: {flaw}")
    return {each.decode() for each in named}, doubts


def logs_in(places: Iterable[Path]) -> list[Path]:
    return [path for place in places for path in (place, *place.rglob("*")) if ".jsonl" in path.name]


def _collect(path: Path, named: set[bytes]) -> str:
    with open_log(LogFile(path)) as log:
        flaw = "its format is newer than this dsh-triage knows" if log.version > CURRENT_VERSION else ""
        for row in chain([log.header_row], log.rows()):
            if row.damage:
                flaw = flaw or f"{row.damage} at line {row.line}"
            if b"sha256:" in row.raw or b"attachments" in row.raw:
                named.update(_NAMED.findall(row.raw))
    return flaw
