"""Edits of a home's patch files, manifests and other settings, as the actions of a change."""

from collections.abc import Iterable

from dsh_triage.changes.actions import Action, Seen, SetAside, Write, gone_stale, look_at
from dsh_triage.store.home_files import FileEdit, HomeFiles


def actions_for(edits: Iterable[FileEdit]) -> tuple[list[Seen], list[Action]]:
    """One edit for each file. Raises TriageError if a file is no longer what its edit was made from."""
    seen: list[Seen] = []
    actions: list[Action] = []
    for edit in edits:
        seen.append(look_at(edit.path))
        if HomeFiles(edit.path.parent).read(edit.path) != edit.before:
            raise gone_stale(edit.path)
        actions.append(SetAside(edit.path) if edit.after is None else Write(edit.path, edit.after, mode=edit.mode))
    return seen, actions
