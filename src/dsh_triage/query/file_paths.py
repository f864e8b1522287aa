"""Where the files that a log names lie now, though its project may have been moved since."""

import ntpath
import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress

from dsh_triage.log.event import Event, Handler
from dsh_triage.log.header import is_windows_path
from dsh_triage.log.messages import message_of, source_kind, text_of
from dsh_triage.schema.event_types import DIRECTORY_CHANGES
from dsh_triage.schema.values import as_string, parse_json
from dsh_triage.store.folders import below

# How DSH tells the model: up to v3 in the system prompt, and from V4 on in a snapshot, as a JSON string.
_IN_SYSTEM_PROMPT = re.compile(r"Your working directory is (.+?)\.(?:$| [A-Z])", re.MULTILINE)
_IN_SNAPSHOT = re.compile(r'^Current working directory: (".+")\.$', re.MULTILINE)


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or is_windows_path(path)


def _joined(folder: str, *parts: str) -> str:
    if is_windows_path(folder):
        return ntpath.normpath(ntpath.join(folder, *parts))
    return posixpath.normpath(posixpath.join(folder, *parts))


class FilePaths:
    """A move changes only the header's `folder`. The former ones are known by what the model was told."""

    def __init__(self, folder: str) -> None:
        self._folder = self._directory = folder
        self.former: list[str] = []
        self._has_changed_directory = False

    def handlers(self) -> Mapping[str, Handler]:
        return {
            "system/message": self._told,
            "user/message": self._told,
            **dict.fromkeys(DIRECTORY_CHANGES, self._changed),
        }

    def of(self, asked: str, answered: str) -> str:
        """From the path in a call, and that in its result. Either may be relative or empty."""
        asked_parts = re.split(r"[\\/]", asked.removeprefix("./"))
        if asked and not _is_absolute(asked) and _is_absolute(answered):
            end = re.search(r"[\\/]" + r"[\\/]".join(map(re.escape, asked_parts)) + "$", answered)
            self._worked_in(answered[: end.start()] if end else "")
        path = answered or asked
        if not _is_absolute(path):
            was_on_windows = any(map(is_windows_path, self.former))
            return _joined(self._present(self._directory), path.replace("\\", "/") if was_on_windows else path)
        return self._present(path)

    def _present(self, path: str) -> str:
        if self._folder and below(path, self._folder) is None:
            for former in self.former:
                if (parts := below(path, former)) is not None:
                    return _joined(self._folder, *parts)
        return path and _joined(path)

    def _worked_in(self, folder: str) -> None:
        is_known = folder in self.former or self._has_changed_directory
        if not is_known and _is_absolute(folder) and below(folder, self._folder) is None:
            self.former.append(folder)

    def _changed(self, event: Event) -> None:
        self._directory, self._has_changed_directory = as_string(event.data.get("cwd")) or self._directory, True

    def _told(self, event: Event) -> None:
        message = message_of(event.type, event.data)
        if event.type == "system/message":
            if said := _IN_SYSTEM_PROMPT.search(text_of(message.get("content"))):
                self._worked_in(said[1])
        elif source_kind(message) == "runtime-context" and (
            said := _IN_SNAPSHOT.search(text_of(message.get("content")))
        ):
            with suppress(ValueError):
                self._worked_in(as_string(parse_json(said[1].encode(errors="replace"))))
