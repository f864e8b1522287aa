"""The changes that DSH's file tools made. What a shell command changes is in no log."""

import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from dsh_triage.analysis.scan import Progress
from dsh_triage.conversation import parts
from dsh_triage.conversation.calls import Calls, answered_id_of, call_id_of
from dsh_triage.detours.tools import FILE_CHANGERS
from dsh_triage.log.event import Event, Handler, merged
from dsh_triage.log.header import is_windows_path
from dsh_triage.log.messages import result_of
from dsh_triage.query.file_paths import FilePaths
from dsh_triage.query.gathering import Gathered, Notes, gather
from dsh_triage.query.spending import with_sub_agents
from dsh_triage.schema.values import Object, as_list, as_object, as_string
from dsh_triage.store.targets import Selection

_PATH_IN_OUTPUT = re.compile(r"<path>(.+)</path>|The file (.+) has been updated")


class Hunk(NamedTuple):
    old: str
    new: str


class Edit(NamedTuple):
    """`action` is created, edited, or written: the whole file was, and the log lacks what it held before."""

    path: str
    action: str
    hunks: tuple[Hunk, ...]
    has_context: bool = False
    """Whether the hunks are DSH's own, of whole lines. If not, the one hunk is what the call asked for."""
    content: str | None = None
    """All of the file afterwards, if it was written whole."""
    asked: Hunk | None = None
    """The text that the call replaced, and with what."""
    is_everywhere: bool = False
    """Whether the call replaced every occurrence."""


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


def path_of(call: Object, result: Object, paths: FilePaths) -> str:
    """The file that a call worked on; empty if it names none."""
    meta = as_object(result.get("meta"))
    named = [as_string(as_object(each).get("path")) for each in (meta, *as_list(meta.get("diffs")))]
    if said := _PATH_IN_OUTPUT.match(parts.output_of(result)):
        named.insert(1, said[1] or said[2])
    asked, answered = (
        _first_text(as_object(parts.arguments_of(call)), "file_path", "path"),
        next(filter(None, named), ""),
    )
    return (asked or answered) and paths.of(asked, answered)


def edit_of(call: Object, result: Object, paths: FilePaths) -> Edit | None:
    """The result's own account is best. Old formats, new files and calls made from code need the arguments."""
    meta = as_object(result.get("meta"))
    # `diffs` tell of an edit whose call is lost.
    if not (as_string(call.get("name")) in FILE_CHANGERS or "diffs" in meta) or result_of(result).is_error:
        return None
    arguments = as_object(parts.arguments_of(call))
    if arguments.get("command") == "view" or not (path := path_of(call, result, paths)):
        return None
    hunks = tuple(Hunk(*each) for each in parts.hunks_in(result))
    if call.get("name") == "write" or arguments.get("command") == "create" or "operation" in meta:
        content = _first_text(arguments, "content", "file_text")
        is_new = "create" in (meta.get("operation"), arguments.get("command"))
        action = "created" if is_new or "\nCreated file\n" in parts.output_of(result) else "written"
        edit = Edit(path, action, (Hunk("", content.removesuffix("\n")),), content=content if arguments else None)
    else:
        old, new = _first_text(arguments, "old_string", "old_str"), _first_text(arguments, "new_string", "new_str")
        asked, is_everywhere = (
            Hunk(old, new or _first_text(arguments, "insert_text")),
            arguments.get("replace_all") is True,
        )
        edit = Edit(path, "edited", (asked,), asked=asked if old else None, is_everywhere=is_everywhere)
    return edit._replace(action="edited", hunks=hunks, has_context=True) if hunks else edit


class AnsweredCalls:
    """An observer that tells of each result with its call, and knows where the files that they name lie."""

    def __init__(self, folder: str, tell: Callable[[Object, Event, FilePaths], None]) -> None:
        self.paths, self._tell = FilePaths(folder), tell
        self._calls: Calls[Event] = Calls()

    def handlers(self) -> Mapping[str, Handler]:
        own: dict[str, Handler] = {
            **dict.fromkeys(parts.CALL_TYPES, lambda event: self._calls.start(call_id_of(event.data), event)),
            **dict.fromkeys(parts.RESULT_TYPES, self._answered),
            **dict.fromkeys(("step/start", "turn/start"), lambda _: self._calls.give_up()),
        }
        return merged(own, self.paths.handlers())

    def _answered(self, result: Event) -> None:
        if not parts.is_replacement(result.row):
            # The result of a call made from code repeats the call.
            self._tell((self._calls.answer(answered_id_of(result.data)) or result).data, result, self.paths)


def _edit_finder(wanted: str | None, with_hunks: bool, notes: Notes[Edit]) -> AnsweredCalls:
    def note(call: Object, result: Event, paths: FilePaths) -> None:
        if (edit := edit_of(call, result.data, paths)) and (wanted is None or is_meant(edit.path, wanted)):
            shown = edit._replace(hunks=edit.hunks if with_hunks else (), content=None, asked=None)
            notes.add(shown, result, (answered_id_of(result.data), edit.path))

    return AnsweredCalls(notes.origin.project, note)


def find_edits(
    selection: Selection, path: str | None = None, *, with_hunks: bool = True, progress: Progress | None = None
) -> Gathered[Edit]:
    """Those of the sessions and their sub-agents. In a whole store, a fork stands in for a parent that is gone."""
    files = {selection.files(session)[0]: session for session in with_sub_agents(selection)}
    gathered = gather(partial(_edit_finder, path, with_hunks), files, progress)
    return gathered._replace(found=[each for each in gathered.found if selection.listings or not each.inherited])
