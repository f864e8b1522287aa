"""Asking where a project's folder is."""

import os
from collections.abc import Callable
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.tui.model.asking import Prompt


def folder_prompt(guide: str, then: Callable[[str], None], text: str = "") -> Prompt:
    """`then` gets a folder that exists, or '' if none was typed."""

    def submit(typed: str) -> None:
        # Windows copies a path with quotes around it.
        folder = os.path.expanduser(typed.strip().strip("\"'"))
        if folder and not os.path.isdir(folder):
            raise TriageError(tr("{path} is not a folder.", path=typed))
        then(folder and os.path.abspath(folder))

    return Prompt(tr("Folder"), guide, submit, text, complete=_folders, shorten=lambda path: Path(path).name)


def _folders(typed: str) -> list[str]:
    """The folders whose paths begin so."""
    parent, start = os.path.split(typed)
    _, names, _ = next(os.walk(os.path.expanduser(parent)), ("", [], []))
    wanted = (name for name in sorted(names) if name.startswith(start) and (start or not name.startswith(".")))
    return [os.path.join(parent, name, "") for name in wanted]
