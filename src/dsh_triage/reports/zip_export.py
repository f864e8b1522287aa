"""The exports that are a ZIP: a safe copy, and a redacted one for a bug report."""

import os
import tempfile
import zipfile
from pathlib import Path
from typing import IO

from dsh_triage.analysis.check import Stores
from dsh_triage.analysis.scan import Progress
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.operations.safe_copy import add_entry, write_safe_copy
from dsh_triage.render.columns import byte_size
from dsh_triage.render.phrases import sessions_counted
from dsh_triage.render.report import CLEAN, FOUND, Report, failure, line, more, typed, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.export import check_destination, export_redacted_root, new_files
from dsh_triage.reports.export_plan import judged_otherwise
from dsh_triage.store.lineage import Families
from dsh_triage.store.targets import Selection
from dsh_triage.system import durable
from dsh_triage.system.shell import command_line
from dsh_triage.text import short_path

_SHOWN = 8


def is_zip_name(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def export_zip(
    selection: Selection, out: Path, *, redact: bool = False, force: bool = False, progress: Progress | None = None
) -> Report:
    """The sessions with their sub-agents. Raises TriageError or OSError, and then leaves no file."""
    if not is_zip_name(out):
        raise TriageError(tr("the name of a ZIP has to end in .zip"))
    if not selection.sessions:
        raise TriageError(tr("there is no session in {place}", place=selection.label))
    logs = (file for session in selection.sessions for file in session.generations)
    check_destination(out, logs, [selection.store.whole_root] if selection.store else [])
    with new_files([out], force) as drafts, open(drafts[out], "xb", opener=durable.open_privately) as stream:
        contents, notes, failures = (_redacted if redact else _safe_copy)(stream, selection, progress)
        stream.flush()
        os.fsync(stream.fileno())
    written = tr(
        "Written to {path} ({size}): {contents}.",
        path=short_path(out),
        size=byte_size(out.stat().st_size),
        contents=contents,
    )
    blocks = [
        line(written, Style.OK, mark="✓"),
        *notes,
        *map(failure, failures[:_SHOWN]),
        *more(len(failures) - _SHOWN, 0),
    ]
    if not redact:
        blocks.append(
            typed(tr("To restore it: {command}", command=command_line("dsh-triage", "import", out)), Style.COMMAND)
        )
    return Report(blocks=blocks, status=FOUND if failures else CLEAN)


def _safe_copy(
    stream: IO[bytes], selection: Selection, progress: Progress | None
) -> tuple[str, list[Block], list[str]]:
    store, *others = set(map(Stores(selection).of, selection.sessions))
    if store is None or others:
        raise TriageError(tr("a safe copy is made of sessions in one store. A log or a ZIP can be copied as it is"))
    copied = write_safe_copy(stream, store, selection.sessions, list(selection.listings.values()), progress)
    contents = sessions_counted(copied.are_sub_agents)
    if count := copied.attachments:
        contents = trn(
            "{sessions}, with {count} attachment", "{sessions}, with {count} attachments", count, sessions=contents
        )
    private = tr(
        "Keep it private: it has all that was said, and any key in that. DSH's credentials and settings are not in it."
    )
    return (
        contents,
        [line(private, Style.DIM, 1)],
        [tr("Not in the copy: {what}", what=each) for each in copied.left_out],
    )


def _redacted(stream: IO[bytes], selection: Selection, progress: Progress | None) -> tuple[str, list[Block], list[str]]:
    sessions = {(each.workspace, each.name): each for each in selection.sessions}
    if selection.store:
        families = Families.in_root(selection.store.whole_root)
        below = (each for session in selection.sessions for each in families.sub_agents_of(session))
        sessions = {(each.workspace, each.name): each for each in below} | sessions
    with tempfile.TemporaryDirectory(prefix="dsh-triage-") as scratch, zipfile.ZipFile(stream, "w") as archive:
        places = export_redacted_root(sessions.values(), Path(scratch, "sessions"), progress=progress)
        changed = judged_otherwise(places)
        for path in places.values():
            add_entry(archive, path.relative_to(scratch).as_posix(), durable.chunks_of(path), path.stat().st_size)
    notes = [
        warning(tr("the redacted copy of {file} does not have the same problems as the original", file=file))
        for file in changed
    ]
    same = line(tr("They have the same problems as the originals, and hold nothing of what was said."), Style.DIM, 1)
    return trn("{count} redacted log", "{count} redacted logs", len(places)), notes or [same], []
