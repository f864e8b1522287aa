"""What no change may do: touch a session in DSH's database, or leave a log worse for the user's DSH."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from dsh_triage.changes.record import Record, Step, in_root, place_of
from dsh_triage.dsh.asker import NoAnswer, asking
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.reader import header_of
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.store import database
from dsh_triage.store.listing import Namesakes, session_in
from dsh_triage.store.paths import session_dir_name


def refusal_for_database(root: Path, session_ids: Iterable[str | None]) -> str:
    """Empty unless one of these sessions is in the database."""
    for session_id in session_ids if database.has_database(root) else ():
        if session_id and database.is_in_database(root, session_id):
            return tr("{id} is left alone: {reason}", id=session_id, reason=database.OUT_OF_REACH)
    return ""


def refuse_sessions_in_database(record: Record) -> None:
    if refusal := refusal_for_database(record.root, (step.session for step in record.steps)):
        raise TriageError(refusal)


def refuse_worse_logs(record: Record, staged: Iterable[tuple[Step, Path]]) -> None:
    """`staged` has each step with its new file or directory. An undo may bring back a log that DSH refuses."""
    namesakes = Namesakes(record.root)
    with asking() as askers:
        asker = askers.of(record.home)
        for file, content in () if record.undoes else _new_logs(record, staged):
            try:
                answer = asker.ask(file, content)
                askers.releases.add(answer.release)
                before = _made_from(file, content, namesakes) if answer.refuses else None
                is_worse = before and not asker.ask(before).refuses
            except NoAnswer:
                continue
            if is_worse:
                raise TriageError(
                    tr(
                        "your DSH {release} opens this session but would refuse it afterwards, so nothing was changed. "
                        "It says: {error}",
                        release=answer.release,
                        error=answer.error,
                    )
                )


def _new_logs(record: Record, staged: Iterable[tuple[Step, Path]]) -> Iterator[tuple[LogFile, Path]]:
    """Each as it will be named, and the file that holds it now."""
    moved = {step.path: step.to for step in record.steps if step.to}
    for step, new in staged:
        if step.kind == "write" and in_root(step.path):
            directory = record.at(moved.get(place_of(step.path), place_of(step.path)))
            made = session_in(new) if new.is_dir() else None
            name, content = (made.current.path.name, made.current.path) if made else (Path(step.path).name, new)
            if file := generation_at(directory / name):
                yield file, content


def _made_from(file: LogFile, content: Path, namesakes: Namesakes) -> LogFile | None:
    """The log that it replaces, here or in another bucket, or the one that it is a fork of."""
    directory = file.path.parent
    session = session_in(directory) or namesakes.moved_from(directory)
    if session is None and (header := header_of(LogFile(content))) and header.parent_session and not header.origin:
        session = session_in(directory.with_name(session_dir_name(header.parent_session)))
    if session is None:
        return None
    return next((each for each in session.generations if each.version == file.version), session.current)
