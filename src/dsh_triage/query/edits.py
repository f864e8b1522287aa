"""The changes that DSH's file tools made. What a shell command changes is in no log."""

import ntpath
import posixpath
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from dsh_triage.analysis.scan import Progress
from dsh_triage.conversation import parts
from dsh_triage.conversation.calls import Calls, answered_id_of, call_id_of
from dsh_triage.detours.tools import FILE_CHANGERS
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.header import is_windows_path
from dsh_triage.log.messages import result_of
from dsh_triage.query.gathering import Gathered, Notes, gather
from dsh_triage.query.spending import with_sub_agents
from dsh_triage.schema.values import Object, as_list, as_object, as_string
from dsh_triage.store.targets import Selection


class Hunk(NamedTuple):
    old: str
    new: str


class Edit(NamedTuple):
    """`action` is created, edited, or written: the whole file was, and the log lacks what it held before."""

    path: str
    action: str
    hunks: tuple[Hunk, ...]


def is_meant(path: str, wanted: str) -> bool:
    """Whether `wanted` is the path, its end, a folder on it, or a pattern such as `*.py`."""
    if is_windows_path(path):
        path, wanted = path.lower(), wanted.lower()
    path, wanted = (each.replace("\\", "/").rstrip("/") for each in (path, wanted))
    if "*" in wanted:
        return fnmatchcase(path, wanted) or fnmatchcase(path, f"*/{wanted}")
    return f"{path}/".startswith(f"{wanted}/") or f"/{wanted}/" in f"{path}/"


def _first_text(holder: Object, *keys: str) -> str:
    return next(filter(None, (as_string(holder.get(key)) for key in keys)), "")


def _edit_of(call: Object, result: Object, directory: str) -> Edit | None:
    """The result's own account is best. Old formats, new files and calls made from code need the arguments."""
    arguments, meta = as_object(parts.arguments_of(call)), as_object(result.get("meta"))
    diffs = [as_object(each) for each in as_list(meta.get("diffs"))]
    named = (as_string(each.get("path")) for each in (meta, *diffs))
    path = next(filter(None, named), _first_text(arguments, "file_path", "path"))
    if not path or arguments.get("command") == "view":
        return None
    system = ntpath if is_windows_path(directory or path) else posixpath
    path = system.normpath(system.join(directory, path))
    if diffs:
        hunks = (Hunk(as_string(each.get("oldText")), as_string(each.get("newText"))) for each in diffs)
        return Edit(path, "edited", tuple(hunks))
    if call.get("name") == "write" or arguments.get("command") == "create" or "operation" in meta:
        is_new = "create" in (meta.get("operation"), arguments.get("command"))
        action = "created" if is_new or "\nCreated file\n" in parts.output_of(result) else "written"
        return Edit(path, action, (Hunk("", _first_text(arguments, "content", "file_text").removesuffix("\n")),))
    old, new = _first_text(arguments, "old_string", "old_str"), _first_text(arguments, "new_string", "new_str")
    return Edit(path, "edited", (Hunk(old, new or _first_text(arguments, "insert_text")),))


class _EditFinder:
    def __init__(self, wanted: str | None, with_hunks: bool, notes: Notes[Edit]) -> None:
        self._wanted, self._with_hunks, self._notes = wanted, with_hunks, notes
        self._calls: Calls[Event] = Calls()

    def handlers(self) -> Mapping[str, Handler]:
        return {
            **dict.fromkeys(parts.CALL_TYPES, lambda event: self._calls.start(call_id_of(event.data), event)),
            **dict.fromkeys(parts.RESULT_TYPES, self._answered),
            **dict.fromkeys(("step/start", "turn/start"), lambda _: self._calls.give_up()),
        }

    def _answered(self, event: Event) -> None:
        if parts.is_replacement(event.row):
            return
        data, call_id = event.data, answered_id_of(event.data)
        started = self._calls.answer(call_id)
        # The result of a call made from code repeats the call, and `diffs` tell of an edit whose call is lost.
        call = started.data if started else data
        is_edit = as_string(call.get("name")) in FILE_CHANGERS or "diffs" in as_object(data.get("meta"))
        if not is_edit or result_of(data).is_error or not (edit := _edit_of(call, data, self._notes.directory)):
            return
        if self._wanted is None or is_meant(edit.path, self._wanted):
            self._notes.add(edit if self._with_hunks else edit._replace(hunks=()), event, (call_id, edit.path))


def find_edits(
    selection: Selection, path: str | None = None, *, with_hunks: bool = True, progress: Progress | None = None
) -> Gathered[Edit]:
    """Those of the sessions and their sub-agents. In a whole store, a fork stands in for a parent that is gone."""
    files = {selection.files(session)[0]: session for session in with_sub_agents(selection)}
    found, errors = gather(partial(_EditFinder, path, with_hunks), files, progress)
    return Gathered([each for each in found if selection.listings or not each.inherited], errors)
