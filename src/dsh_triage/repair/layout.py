"""Gives a session's files the encoding of their root, and its directory the place that its header names."""

import os
from pathlib import Path

from dsh_triage.changes.actions import Action, Move, SetAside, Write
from dsh_triage.language import tr
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile
from dsh_triage.repair.encodings import recoded, stored_as
from dsh_triage.repair.log.account import Applied
from dsh_triage.repair.log.draft import Repair
from dsh_triage.repair.plan import CannotRepair
from dsh_triage.store.listing import Session, session_in
from dsh_triage.system.places import is_same_place

MISPLACED = Repair(
    "misplaced-session", tr("The session is moved to where its header says that it belongs."), ("path-mismatch",)
)
ENCODING = Repair(
    "mixed-encodings", tr("The log is stored in the encoding that the other logs have."), ("encoding-mismatch",)
)


def in_one_encoding(
    session: Session, copies: list[LogFile], written: dict[Path, Write], compressed: bool
) -> tuple[list[Action], list[Applied]]:
    """`copies` are the generations to keep, and `written` the new forms that some already have, by their old path."""
    writes = dict(written)
    for file in copies:
        if file.compressed != compressed and file.path not in writes:
            with open_log(file) as log:
                writes[file.path] = Write(stored_as(file, compressed).path, recoded(log, compressed), file.path)
    kept = {writes[file.path].path if file.path in writes else file.path for file in copies}
    actions: list[Action] = [*writes.values()]
    actions += [SetAside(file.path) for file in session.generations if file.path not in kept]
    odd = [file for file in session.generations if file.compressed != compressed]
    remarks = [
        tr("{old} gives way to {new}.", old=file.path.name, new=stored_as(file, compressed).path.name) for file in odd
    ]
    if odd and not compressed:
        remarks.append(tr("DSH lists plain logs only if its setting `compression` is `none`."))
    return actions, [Applied(ENCODING, remarks=tuple(remarks))] if odd else []


def in_its_place(directory: Path, rightful: Path) -> tuple[list[Action], list[Applied]]:
    """Raises CannotRepair if the place is taken."""
    if is_same_place(rightful, directory):
        return [], []
    if rightful.is_dir() and session_in(rightful):
        reason = tr("it belongs in {folder}, which exists already. One of the two is a spare copy", folder=rightful)
        raise CannotRepair(reason, offers_quarantine=True)
    if os.path.lexists(rightful):
        raise CannotRepair(
            tr("it belongs in {folder}, which exists but holds no log. Move that away, then try again", folder=rightful)
        )
    return [Move(directory, rightful)], [Applied(MISPLACED, remarks=(tr("To {folder}.", folder=rightful),))]
