"""The files of a session's project, as they are and as they were. Nothing outside its folder is read."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from dsh_triage.changes.actions import Action, Seen, SetAside, Write, look_at
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.operations.replaying import HasChanged, LeftAlone, is_undone, text_after, text_before
from dsh_triage.query.edits import Edit, is_meant
from dsh_triage.query.file_history import FileHistory, LinesRead, Touch, file_history
from dsh_triage.schema.values import LONE_SURROGATE
from dsh_triage.store.folders import below
from dsh_triage.store.listing import Session
from dsh_triage.system.places import is_folder_here
from dsh_triage.text import well_formed

_MOST_BYTES = 2**25
_BOM = "\ufeff"


class FileChange(NamedTuple):
    """`name` is relative to the folder, with `/`. The texts have the file's own line ends, and None is no file."""

    name: str
    old: str | None
    new: str | None


@dataclass(slots=True)
class ProjectFiles:
    """`folder` is a real path."""

    folder: Path
    history: FileHistory
    changes: list[FileChange] = field(default_factory=list)
    left_alone: dict[str, str] = field(default_factory=dict)
    """Why, by name."""
    seen: list[Seen] = field(default_factory=list)

    @property
    def actions(self) -> list[Action]:
        paths = ((self.folder / change.name, change.new) for change in self.changes)
        return [SetAside(path) if text is None else Write(path, text.encode()) for path, text in paths]


_WantedText = Callable[[str | None, Sequence[Touch]], str | None]


def files_put_back(session: Session, turn: int, home: Path) -> ProjectFiles:
    """The changes that make them as they were after this turn. DSH's own files in `home` are left alone."""
    return _changes(file_history(session, turn), _put_back, home)


def files_changed(session: Session, wanted: str | None = None) -> ProjectFiles:
    """The changes that the session made to the files that are `wanted`, as in `is_meant`.

    A patch applies whole or not at all. So it has the files that are as the session left them, or else, if there are
    more of those, the files that are as it found them.
    """
    history = file_history(session)
    history = replace(
        history, touches=[each for each in history.touches if not wanted or is_meant(each.what.path, wanted)]
    )
    files, again = _changes(history, _put_back), _changes(history, _made_again).changes
    made = [FileChange(name, before, present) for name, present, before in files.changes]
    again = [change for change in again if change.name not in {*files.left_alone, *(each.name for each in made)}]
    if len(again) > len(made):
        files.changes, others, why = again, made, tr("unlike most of the others, it still has its changes")
    else:
        files.changes, others, why = made, again, tr("it is already as it was before the session")
    files.left_alone |= {change.name: why for change in others}
    return files


def _changes(history: FileHistory, wanted_text: _WantedText, home: Path | None = None) -> ProjectFiles:
    if not is_folder_here(history.folder):
        raise TriageError(
            tr(
                "the session's folder {folder} is not here. `dsh-triage move` says where it is now",
                folder=history.folder,
            )
        )
    files = ProjectFiles(Path(os.path.realpath(history.folder)), history)
    by_path: dict[str, list[Touch]] = defaultdict(list)
    for touch in history.touches:
        by_path[_real(touch.what.path, history.folder, files.folder)].append(touch)
    for path, touches in sorted(by_path.items()):
        if not any(map(_is_later_edit, touches)):
            continue
        name = "/".join(below(path, str(files.folder)) or ())
        try:
            if not name:
                raise LeftAlone(tr("it lies outside the session's folder"))
            if not _can_be_a_name(path):
                raise LeftAlone(tr("no file can have that name"))
            if home and Path(path).is_relative_to(home.resolve()) and not files.folder.is_relative_to(home.resolve()):
                raise LeftAlone(tr("it belongs to DSH"))
            seen, stored = look_at(Path(path)), _read(Path(path))
            text = wanted_text(_plain(stored), touches)
        except LeftAlone as reason:
            files.left_alone[name or touches[0].what.path] = reason.args[0]
            continue
        if text != _plain(stored):
            files.changes.append(FileChange(name, stored, _like(stored, text)))
            files.seen.append(seen)
    return files


def _real(path: str, folder: str, real_folder: Path) -> str:
    """Where its links lead. A path elsewhere is not even looked at, since it may be on another machine."""
    is_inside = below(path, folder) is not None or below(path, str(real_folder)) is not None
    return os.path.realpath(path) if is_inside and _can_be_a_name(path) else path


def _can_be_a_name(path: str) -> bool:
    return "\0" not in path and not LONE_SURROGATE.search(path)


def _is_later_edit(touch: Touch) -> bool:
    return touch.is_later and isinstance(touch.what, Edit)


def _put_back(text: str | None, touches: Sequence[Touch]) -> str | None:
    """The log does not say whether an earlier rewind put this file back, so both are tried."""

    def parted(some: Sequence[Touch]) -> tuple[list[Edit | LinesRead], list[Edit | LinesRead]]:
        first = next((at for at, touch in enumerate(some) if _is_later_edit(touch)), len(some))
        return [touch.what for touch in some[:first]], [touch.what for touch in some[first:]]

    earlier, later = parted(touches)
    try:
        return text_before(text, earlier, later)
    except LeftAlone as reason:
        if isinstance(reason, HasChanged) and is_undone(text, later):
            return text
        earlier, later = parted([touch for touch in touches if not touch.is_rewound])
        if not later:
            raise
        return text_before(text, earlier, later)


def _made_again(text: str | None, touches: Sequence[Touch]) -> str | None:
    return text_after(text, [touch.what for touch in touches])


def _read(path: Path) -> str | None:
    try:
        if not os.path.lexists(path):
            return None
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise LeftAlone(tr("it is no file, or a very large one"))
        return path.read_bytes().decode()
    except UnicodeDecodeError:
        raise LeftAlone(tr("it is no longer UTF-8 text")) from None
    except OSError as error:
        raise LeftAlone(tr("it cannot be read: {why}", why=error.strerror)) from None


def _has_crlf(stored: str) -> bool:
    """Mixed line ends are taken as they are, so that no other line changes."""
    return 0 < stored.count("\r\n") == stored.count("\n")


def _plain(stored: str | None) -> str | None:
    """As DSH reads it."""
    return stored and (stored.replace("\r\n", "\n") if _has_crlf(stored) else stored).removeprefix(_BOM)


def _like(stored: str | None, text: str | None) -> str | None:
    """With the line ends and the byte order mark of the file. DSH writes half a character as U+FFFD."""
    if text is None:
        return None
    text = well_formed(text)
    if stored and _has_crlf(stored):
        text = text.replace("\n", "\r\n")
    return _BOM + text if stored and stored.startswith(_BOM) else text
