"""The one way that a home is changed: locked, checked against what was planned on, saved first, and whole."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from dsh_triage.changes.actions import Action, Move, Seen, SetAside, Write, look_at
from dsh_triage.changes.checkpoints import reset_checkpoint, reset_in_single_file
from dsh_triage.changes.journal import GROUP, Journal
from dsh_triage.changes.logs import rewritten
from dsh_triage.changes.record import Record, Step, in_root, place_of
from dsh_triage.changes.safeguards import refuse_sessions_in_database
from dsh_triage.changes.transaction import Transaction, exclusive, places_of, recover
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.store.checkpoints import checkpoint_path
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Namesakes, encodings_in
from dsh_triage.store.paths import unescape
from dsh_triage.system import durable
from dsh_triage.system.locks import LOCK_FILE, hold_locks, require_lock_to_reach
from dsh_triage.system.places import TOO_LONG, reason_for

_SESSION_LIST = tr("its list of workspaces and sessions")


class DshIsRunning(TriageError):
    """The change has to wait until DSH is closed."""


def carry_out(
    store: Store,
    seen: Seen | Sequence[Seen],
    actions: Sequence[Action],
    action: str,
    notes: Iterable[str] = (),
    *,
    undoes: Record | None = None,
    project: Path | None = None,
) -> Path:
    """Make all of the changes or none, and give the folder that holds what `undo` needs.

    `seen` is every session and file that the plan was based on. The checkpoint of a session whose rows change is reset,
    unless an action deals with it. Outside the home, only files in `project` may be changed, which is a real path.
    """
    journal = Journal(store, undoes.project if undoes else project)
    seen = [seen] if isinstance(seen, Seen) else seen
    require_lock_to_reach(journal.root)
    recover(journal)
    namesakes = Namesakes(journal.root)
    actions = _with_checkpoints(journal, actions, namesakes)
    record = _describe(journal, seen, actions, action, tuple(notes), namesakes)
    if undoes:
        record = replace(record, undoes=undoes.folder.relative_to(journal.directory).as_posix())
    else:
        _refuse_second_copies(record, namesakes)
    refuse_sessions_in_database(record)
    _refuse_under_dsh(record)
    try:
        with exclusive(places_of(record)):
            for each in seen:
                each.confirm()
            with journal.locked():
                folder = _transact(journal, record, actions, seen)
    except BaseException as error:
        _tidy(record)
        if isinstance(error, OSError) and reason_for(error) == TOO_LONG:
            raise OSError(f"{error.filename}: {TOO_LONG}") from error
        raise
    if undoes:
        _tidy(record)
        _tidy(undoes)
    return folder


def replace_log(
    store: Store, file: LogFile, lines: Iterable[bytes], seen: Seen, action: str, notes: Iterable[str] = ()
) -> Path:
    """Give one log these lines, header first, if the result passes the check. Gives the backup's folder."""
    return carry_out(store, seen, [rewritten(file, lambda: lines)], action, notes)


def require_no_dsh(home: Path, what: str = _SESSION_LIST) -> None:
    if running := _running_on(home):
        raise DshIsRunning(
            tr(
                "DSH is running on this home, and would overwrite {what}. Close {process}, then try again",
                what=what,
                process=running,
            )
        )


def is_dsh_running(home: Path) -> bool:
    return bool(_running_on(home))


def _running_on(home: Path) -> str:
    from dsh_triage.system.processes import running_on  # slow to import, and most changes do not ask

    return ", ".join(map(str, running_on(home)))


def _transact(journal: Journal, record: Record, actions: Sequence[Action], seen: Sequence[Seen]) -> Path:
    if not journal.is_settled:
        raise TriageError(tr("another dsh-triage was interrupted just now, so nothing was changed. Try again"))
    transaction = Transaction.begin(journal, record)
    try:
        transaction.run(actions, seen)
        transaction.commit()
    except BaseException as error:
        if not journal.finished.exists():
            _give_up(transaction, error)
            raise
        if not isinstance(error, OSError):
            raise
    try:
        return transaction.file()
    except OSError:
        # The change is made, and the next one files its record.
        return journal.finished if journal.finished.exists() else transaction.folder


def _give_up(transaction: Transaction, error: BaseException) -> None:
    with suppress(OSError):
        if transaction.roll_back():
            return
    if transaction.has_begun:
        raise OSError(
            tr(
                "{error}. Part of the change was made. "
                "`dsh-triage undo --apply {session}` takes it back, from {folder}",
                error=error,
                session=transaction.record.session,
                folder=transaction.record.folder,
            )
        ) from error


def _with_checkpoints(journal: Journal, actions: Sequence[Action], namesakes: Namesakes) -> list[Action]:
    """Checkpoints are reset first, which is right for the old log too. Files that sessions share come last."""
    stale: set[str] = set()
    appended_to: set[str] = set()
    for action in actions:
        path = journal.relative(action.path)
        if not in_root(path) or isinstance(action, Move):
            continue
        session_id = unescape(path.split("/")[2])
        if path != place_of(path):
            if generation_at(action.path):
                (appended_to if isinstance(action, Write) and action.appends else stale).add(session_id)
        elif look_at(action.path).logs if isinstance(action, Write) else namesakes.of(action.path):
            # There is no telling which of two sessions with one id it was made from.
            stale.add(session_id)
    given = {journal.relative(action.path) for action in actions}
    first = [write for session_id in sorted(stale) for write in reset_checkpoint(journal.home, session_id)]
    for session_id in sorted(appended_to - stale):
        # It stays true, but undo will want it back once DSH has folded the new rows into it.
        if (checkpoint := checkpoint_path(journal.home, session_id)) and checkpoint.is_file():
            first.append(Write(checkpoint, checkpoint))
    if (single := reset_in_single_file(journal.home, stale)) and not is_dsh_running(journal.home):
        first += single
    own: list[Action] = [write for write in first if journal.relative(write.path) not in given]
    return own + sorted(actions, key=lambda action: journal.relative(action.path).startswith("storages/"))


def _describe(
    journal: Journal,
    seen: Sequence[Seen],
    actions: Sequence[Action],
    name: str,
    notes: tuple[str, ...],
    namesakes: Namesakes,
) -> Record:
    steps: list[Step] = []
    vacated: set[str] = set()
    for number, action in enumerate(actions, 1):
        path, backup = journal.relative(action.path), f"original/{number}/{action.path.name}"
        if isinstance(action, Move):
            steps.append(Step(number, "move", path, to=journal.relative(action.to)))
        elif isinstance(action, SetAside):
            steps.append(Step(number, "set-aside", path, backup=backup))
            vacated.add(path)
        else:
            replaces = isinstance(action, Write) and path not in vacated and action.path.is_file()
            steps.append(Step(number, "write", path, backup=backup if replaces else None))
    now = datetime.now(UTC).isoformat(timespec="seconds")
    record = Record(
        journal.unfinished,
        journal.home,
        journal.root,
        name,
        now,
        tuple(steps),
        notes=notes,
        group=GROUP.get(),
        project=journal.project,
    )
    named = [unescape(each.place.name) for each in seen if each.place.is_dir()]
    ids = [*named, *(step.session for step in steps if in_root(step.path)), *(step.session for step in steps)]
    leaving = [record.at(step.path) for step in steps if step.kind != "write" and record.at(step.path).is_dir()]
    return replace(
        record,
        sessions=tuple(dict.fromkeys(filter(None, ids))),
        logs=_logs_left(record),
        made=tuple(_by_products(record)),
        namesakes=tuple(journal.relative(other) for each in leaving for other in namesakes.of(each)),
        mixed=any(journal.relative(each) in vacated for each in leaving) and len(encodings_in(journal.root)) > 1,
    )


def _logs_left(record: Record) -> tuple[str, ...]:
    """The logs of each session in which a file is written, once it is."""
    written = {step.path for step in record.steps if step.kind == "write" and step.path != place_of(step.path)}
    logs = {f"{place}/{log.name}" for place in map(place_of, written) for log in look_at(record.at(place)).logs}
    return tuple(sorted((logs - {step.path for step in record.steps}) | written))


def _by_products(record: Record) -> list[str]:
    """The directories and lock files that the change will make on its way."""
    made = set()
    for path in (path for step in record.steps for path in (step.path, step.to) if path):
        parts = path.split("/")
        parents = ("/".join(parts[:depth]) for depth in range(2 if in_root(path) else 1, len(parts)))
        made |= {parent for parent in parents if not os.path.lexists(record.at(parent))}
        lock = f"{place_of(path)}/{LOCK_FILE}"
        if in_root(path) and record.at(place_of(path)).is_dir() and not os.path.lexists(record.at(lock)):
            made.add(lock)
    return sorted(made)


def _tidy(record: Record) -> None:
    """Remove the by-products of a change that does not stand, unless they have found a use."""
    for path in map(record.at, reversed(record.made)):
        with suppress(OSError, TriageError):
            if path.name != LOCK_FILE:
                path.rmdir()
            elif path.exists():
                with hold_locks([path.parent]):
                    durable.remove(path)


def _refuse_second_copies(record: Record, namesakes: Namesakes) -> None:
    """One id in two buckets stops DSH from listing any session."""
    leaving = {step.path.rpartition("/")[2] for step in record.steps if step.kind != "write"}
    for path in (step.to or step.path for step in record.steps if step.kind != "set-aside"):
        place = record.at(place_of(path))
        if in_root(path) and place.name not in leaving and not look_at(place).logs:
            for other in namesakes.of(place):
                raise TriageError(tr("{path} has the same id, so nothing was changed", path=other))


def _refuse_under_dsh(record: Record) -> None:
    """DSH reads `storages/` once, and writes each file back from memory.

    It writes a session's checkpoint only while it has that session open, so that one may change along with its log.
    """
    locked = {step.session for step in record.steps if in_root(step.path)}
    for step in record.steps:
        if step.path.startswith("storages/") and step.session not in locked:
            require_no_dsh(record.home, step.path)
            return
