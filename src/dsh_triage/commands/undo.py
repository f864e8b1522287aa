"""`dsh-triage undo`."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

from dsh_triage.changes.change import Change, Made, with_warnings
from dsh_triage.changes.groups import is_registry_part
from dsh_triage.changes.record import DONE_IN_PART, PROJECT, ROOT, Record, Step, in_root, place_of
from dsh_triage.changes.undo import Undo, apply_undo, needs_force, plan_undo, store_for_undo
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered_each
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.render.phrases import minute
from dsh_triage.render.report import BLANK, Report, failure, line, more, typed, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.titles import named_from
from dsh_triage.schema.values import Object, known
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session

ABOUT = About(
    tr("take back any of these changes, a fork, a rewind or a delete"),
    Purpose.GET_GOING,
    6,
    synonyms=("restore", "revert", "rollback"),
    writes=True,
)

_ERRORS_SHOWN = 12
_NAMES_SHOWN = 5
_CHANGES_TITLED = 20
"""The older ones of a long list go by their ids, since each title takes a read of its log."""
_WHAT_COMES_BACK = {
    "repair": tr("What was repaired is put back as it was, so its problems come back too."),
    "move": tr("What was moved goes back to the project folder that it had."),
    "import": tr("What was imported is taken out again, and whatever it replaced comes back."),
    "quarantine": tr("What was set aside comes back."),
    "delete": tr("What was deleted comes back."),
    "fork": tr("The new session is taken out again. The one that it was made from stays as it is."),
    "rewind": tr("What the rewind took back is there again."),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="TARGET",
        help=tr("a session id or part of one, or a path: its latest change is undone"),
    )
    parser.add_argument("--all", action="store_true", help=tr("every change to the store, newest first"))
    parser.add_argument(
        "--force",
        action="store_true",
        help=tr("go ahead although the session has gone on since; that version is kept too"),
    )
    parser.add_argument("--verbose", action="store_true", help=tr("list every file"))
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> Report:
    if args.apply and not (args.targets or args.all):
        raise TriageError(tr("name the sessions whose changes to take back, or give --all"))
    store = store_for_undo(args.targets, args.home, args.sessions_root)
    changes = [
        _undo_change(undos, force=args.force, verbose=args.verbose, with_titles=at < _CHANGES_TITLED and not args.json)
        for at, undos in enumerate(_grouped(plan_undo(store, args.targets)))
    ]
    report = offered_each(args, store, changes, lambda entries: {"changes": entries})
    return report if changes else replace(report, blocks=[*report.blocks, BLANK, line(tr("There is nothing to undo."))])


def for_session(store: Store, session: Session) -> Change:
    return _undo_change(plan_undo(store, [session.id]), force=True)


def latest_changes(store: Store) -> list[tuple[str, str, Change]]:
    """The undo of each change that is the latest to one of its sessions, newest first, with its action and time."""
    latest, covered = [], set[str]()
    for undos in _grouped(plan_undo(store)):
        subjects = {undo.record.session for undo in undos}
        if not subjects <= covered:
            # What is newer is kept, and the plan says so. Of many, the sessions that have gone on are left.
            first, change = undos[-1].record, _undo_change(undos, force=len(undos) == 1)
            latest.append((first.action_words, _made_at(first), with_warnings(change)))
        covered |= subjects
    return latest


def _grouped(undos: Iterable[Undo]) -> list[list[Undo]]:
    """By the change that the user agreed to, in the same order."""
    groups: dict[object, list[Undo]] = {}
    for undo in undos:
        groups.setdefault(undo.record.group or undo.record.folder, []).append(undo)
    return list(groups.values())


def _undo_change(undos: Sequence[Undo], *, force: bool, verbose: bool = False, with_titles: bool = False) -> Change:
    """Of a change with several records, those that cannot be undone stay."""
    undos = list(_keeping_entries(undos, force))
    refusals = [reason for undo in undos if (reason := _refusal(undo, force))]
    keeps_newer = force and any(undo.obstacle for undo in undos)
    return Change(
        store=undos[0].store,
        action="undo",
        blocks=list(_blocks(undos, force, verbose, with_titles)),
        as_json=partial(_as_json, undos),
        verb=tr("undo, keeping the newer version too") if keeps_newer else tr("undo"),
        done=tr("Undone."),
        sessions=_sessions(undos),
        refusal=refusals[0] if len(refusals) == len(undos) else "",
        perform=partial(_undo_all, undos, force),
    )


def _keeping_entries(undos: Sequence[Undo], force: bool) -> Iterator[Undo]:
    """A session whose repair stays must stay in its workspace too."""
    parts = (undo for undo in undos if not is_registry_part(undo.record))
    staying = {each for undo in parts if _refusal(undo, force) for each in undo.record.sessions}
    for undo in undos:
        if not is_registry_part(undo.record) or staying.isdisjoint(undo.record.sessions):
            yield undo
        elif only := frozenset(undo.only or undo.record.sessions) - staying:
            yield replace(undo, only=only)


def _made_at(record: Record) -> str:
    return minute(round(datetime.fromisoformat(record.time).timestamp() * 1000))


def _refusal(undo: Undo, force: bool) -> str:
    if undo.obstacle and not (force or undo.refusal):
        return needs_force(undo.obstacle)
    return undo.refusal


def _sessions(undos: Sequence[Undo]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for undo in reversed(undos) for each in sorted(undo.only) or undo.record.sessions))


def _undo_all(undos: Sequence[Undo], force: bool) -> Made:
    folders, errors = [], []
    for undo in undos:
        try:
            folders.append(apply_undo(undo, force=force))
        except (TriageError, OSError) as error:
            errors.append(error)
    blocks = [failure(tr("Not done: {error}", error=error)) for error in errors[:_ERRORS_SHOWN]]
    blocks += more(len(errors[_ERRORS_SHOWN:]), 1)
    if folders:
        done = tr("The rest is undone.") if errors else tr("Undone. The record is in {folder}", folder=folders[-1])
        blocks.append(line(done, Style.OK, mark="✓"))
    return Made(folders[-1] if folders else None, errors[0] if errors else None, blocks=blocks)


def _blocks(undos: Sequence[Undo], force: bool, verbose: bool, with_titles: bool) -> Iterator[Block]:
    """The explorer adds the titles, which it has at hand."""
    first, sessions = undos[-1].record, _sessions(undos)
    names = [
        named_from(_directories(undos, each) if with_titles else (), each)
        for each in sessions[: None if verbose else _NAMES_SHOWN]
    ]
    subject = names[0] if names else first.session
    if sessions[1:]:
        subject = trn("{count} session", "{count} sessions", len(sessions))
    what = {"action": first.action_words, "time": _made_at(first)}
    title = tr("{subject}: undo the {action} of {time}", subject=subject, **what)
    yield typed(title, Style.HEADING, mark="→", otherwise=tr("Undo the {action} of {time}", **what))
    if sessions[1:]:
        yield from (typed(name, indent=2) for name in names)
        yield from (typed(rest.in_shell, Style.DIM, 2) for rest in more(len(sessions) - len(names), flag="--verbose"))
    yield from _what_comes_back(undos, verbose)
    if sessions[1:] and first.group:
        yield typed(tr("To undo only this change, name it: {name}", name=first.group), Style.DIM, 1)
    elif verbose and first.notes:
        yield line(", ".join(first.notes), Style.DIM, 1)
    if any(DONE_IN_PART in undo.record.notes for undo in undos):
        yield warning(tr("That change was interrupted, and done in part."))
    yield from map(warning, dict.fromkeys(remark for undo in undos for remark in undo.remarks))
    for undo in undos:
        yield from _obstacle_blocks(undo, force, undo.record.session if sessions[1:] else "")
    if earlier := max(undo.earlier for undo in undos):
        words = trn("{count} earlier change will still stand.", "{count} earlier changes will still stand.", earlier)
        yield line(words, Style.DIM, 1)


def _directories(undos: Sequence[Undo], session_id: str) -> Iterator[Path]:
    """Where the session's log may lie now: in a backup if it was set aside, or else in the store."""
    for record in (undo.record for undo in undos):
        for step in (step for step in record.steps if in_root(step.path) and step.session == session_id):
            yield from [record.saved(step)] if step.backup else []
            yield record.at(place_of(step.to or step.path))


def _what_comes_back(undos: Sequence[Undo], verbose: bool) -> Iterator[Block]:
    otherwise = tr("What was changed is put back as it was.")
    sentences = dict.fromkeys(_WHAT_COMES_BACK.get(undo.record.action, otherwise) for undo in undos)
    yield from (line(sentence, indent=1) for sentence in sentences)
    steps = [(undo, step) for undo in undos for step in reversed(undo.record.steps) if not step.changes_nothing]
    if verbose:
        for undo, step in steps:
            words = tr("take back its entry in the list of workspaces") if undo.only else _reversal(step)
            yield line(words, Style.DIM, 1)
        return
    paths = (step.path for undo, step in steps if _is_users_file(step) or not undo.record.sessions)
    if files := list(dict.fromkeys(path.removeprefix(f"{PROJECT}/") for path in paths)):
        shown = ", ".join([*files[:_NAMES_SHOWN], *(["…"] if files[_NAMES_SHOWN:] else [])])
        words = trn(
            "That changes {count} file: {names}", "That changes {count} files: {names}", len(files), names=shown
        )
        yield line(words, indent=1)


def _is_users_file(step: Step) -> bool:
    """A setting or a file of the project, and not what DSH or the plugin keeps about sessions."""
    return step.path.partition("/")[0] not in (ROOT, "storages", "attachments", "triage")


def _obstacle_blocks(undo: Undo, force: bool, session: str) -> Iterator[Block]:
    prefix = f"{session}: " if session else ""
    if undo.refusal:
        yield failure(prefix + tr("It cannot be undone: {reason}", reason=undo.refusal), 1)
    elif undo.obstacle:
        yield warning(f"{prefix}{undo.obstacle}.")
        if force:
            yield line(tr("The newer version is kept too."), Style.WARNING, 2)
        else:
            hint = tr("It is left as it is. With --force it is undone, and the newer version is kept too.")
            yield typed(hint, Style.WARNING, 2, otherwise=tr("It is left as it is."))


def _reversal(step: Step) -> str:
    path, to = (each.removeprefix(f"{ROOT}/") for each in (step.path, step.to or ""))
    if step.kind == "write":
        return tr("restore the bytes of {path}", path=path) if step.backup else tr("remove {path}", path=path)
    return tr("move {to} back to {path}", to=to, path=path) if to else tr("bring back {path}", path=path)


def _as_json(undos: Sequence[Undo]) -> Object:
    first, sessions = undos[-1].record, _sessions(undos)
    records = [undo.record for undo in undos]
    return known(
        sessionId=sessions[0] if sessions else first.session,
        sessionIds=list(sessions),
        change=first.group,
        action=first.action,
        time=first.time,
        paths=[str(record.at(step.path)) for record in records for step in record.steps if not step.changes_nothing],
        obstacle=next(filter(None, (undo.refusal or undo.obstacle for undo in undos)), None),
        remarks=[remark for undo in undos for remark in undo.remarks] or None,
    )
