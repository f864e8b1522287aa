"""The plan for a move or an import."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from dsh_triage.catalogue.kind import Fix
from dsh_triage.changes.change import Change
from dsh_triage.changes.relocation import Relocation
from dsh_triage.changes.transfer import Transfer, apply_transfer, needs_dsh_closed
from dsh_triage.language import tr, trn
from dsh_triage.render.phrases import named, sessions_counted
from dsh_triage.render.report import CLEAN, FOUND, failure, heading, line, more, typed, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object, known
from dsh_triage.system.places import is_folder_here
from dsh_triage.system.shell import command_line

_SHOWN = 8


def transfer_change(plan: Transfer, verbose: bool = False) -> Change:
    is_move, sessions = plan.action == "move", _counted(plan.sessions) if plan.sessions else _attachments(plan)
    return Change(
        store=plan.store,
        action=plan.action,
        blocks=list(_blocks(plan, None if verbose else _SHOWN)) or [line(tr("Everything is there already."))],
        as_json=partial(_as_json, plan),
        status=FOUND if plan.left else CLEAN,
        verb=tr("move") if is_move else tr("import"),
        done=tr("Moved {sessions}.", sessions=sessions) if is_move else tr("Imported {sessions}.", sessions=sessions),
        sessions=tuple(each.id for each in plan.sessions),
        needs_dsh_closed=needs_dsh_closed(plan),
        perform=partial(apply_transfer, plan) if plan.actions else None,
    )


def _counted(sessions: Sequence[Relocation]) -> str:
    return sessions_counted([each.is_subagent for each in sessions])


def _attachments(plan: Transfer) -> str:
    return trn("{count} attachment", "{count} attachments", plan.attachments)


def _blocks(plan: Transfer, limit: int | None) -> Iterator[Block]:
    groups: dict[tuple[str | None, str | None], list[Relocation]] = defaultdict(list)
    for each in (each for each in plan.sessions if each.id not in plan.updated):
        groups[each.old_cwd, each.cwd].append(each)
    for (old, new), sessions in groups.items():
        count, folder = _counted(sessions), new or tr("no folder")
        is_move = plan.action == "move"
        yield heading(tr("Move {sessions}", sessions=count) if is_move else tr("Import {sessions}", sessions=count))
        if old != new:
            yield line(tr("from {folder}", folder=old or tr("no folder")), indent=1)
        yield line(tr("to   {folder}", folder=folder) if old != new else tr("in {folder}", folder=folder), indent=1)
        notable = [each for each in sessions if limit is None or _remarks(each) or not each.is_subagent]
        yield from _session_blocks(notable, limit)
        if not (new and is_folder_here(new)):
            yield from _missing_folder_blocks(plan, new, sessions[0])
    if updated := [each for each in plan.sessions if each.id in plan.updated]:
        yield heading(tr("Bring {sessions} up to date", sessions=_counted(updated)))
        yield from _session_blocks(updated, limit)
    if plan.up_to_date:
        words = trn(
            "{count} session is here already, with all its turns.",
            "{count} sessions are here already, with all their turns.",
            len(plan.up_to_date),
        )
        yield line(words, Style.DIM)
    if plan.attachments and not plan.sessions:
        yield heading(tr("Import {sessions}", sessions=_attachments(plan)))
    elif plan.attachments:
        yield line(trn("With {count} attachment.", "With {count} attachments.", plan.attachments), indent=1)
    yield from map(warning, plan.remarks)
    for note in dict.fromkeys(note for each in plan.sessions for note in each.notes):
        yield line(tr("Not checked: {what}", what=note), Style.DIM, 1)
    if broken := [each for each in plan.sessions if _needs_repair(each)]:
        yield warning(tr("{sessions} will still need a repair.", sessions=_counted(broken)))
        target = broken[0].id if len(broken) == 1 else "--all"
        yield typed(command_line("dsh-triage", "repair", *plan.store.flags(), target), Style.COMMAND, 2)
    if plan.sessions and plan.action == "move":
        yield line(tr("The project's own files are not moved, and the conversation stays as it is."), Style.DIM, 1)
    for left in plan.left[:limit]:
        yield failure(tr("{session} is left: {reason}", session=left.id, reason=left.reason))
    yield from more(len(plan.left) - len(plan.left[:limit]), flag="--verbose")


def _remarks(session: Relocation) -> list[str]:
    stuck = (
        tr("You cannot go on with it yet: {why}. {remedy}", why=each.detail, remedy=each.remedy)
        for each in session.obstacles
    )
    return [*stuck, *session.remarks]


def _needs_repair(session: Relocation) -> bool:
    return session.needs_repair or any(
        each.kind.fix in (Fix.REPAIR, Fix.REPAIR_WITH_LOSS) for each in session.obstacles
    )


def _session_blocks(sessions: list[Relocation], limit: int | None) -> Iterator[Block]:
    shown = sorted(sessions, key=lambda each: not _remarks(each))[:limit]
    for each in shown:
        yield line(named(each.title, each.id), Style.DIM, 2)
        yield from (line(remark, Style.WARNING, 3) for remark in _remarks(each))
    yield from more(len(sessions) - len(shown), flag="--verbose")


def _missing_folder_blocks(plan: Transfer, folder: str | None, first: Relocation) -> Iterator[Block]:
    yield warning(tr("There is no such folder here, so DSH cannot go on with them yet."))
    if plan.action == "import":
        which = ("--from", folder) if folder else (first.id,)
        move = command_line("dsh-triage", "move", *plan.store.flags(), *which, "--to", "FOLDER")
        yield typed(tr("Add --to FOLDER, or afterwards: {command}", command=move), Style.WARNING, 2)


def _as_json(plan: Transfer) -> Object:
    is_import = plan.action == "import"
    sessions = [
        {
            "sessionId": each.id,
            "title": each.title,
            "subAgent": each.is_subagent,
            "from": each.old_cwd,
            "to": each.cwd,
            "folderExists": bool(each.cwd and is_folder_here(each.cwd)),
            "directory": str(each.directory),
            "needsRepair": _needs_repair(each),
            "remarks": _remarks(each),
            **({"updated": each.id in plan.updated} if is_import else {}),
        }
        for each in plan.sessions
    ]
    return known(
        sessions=sessions,
        left=[{"sessionId": left.id, "reason": left.reason} for left in plan.left],
        attachments=plan.attachments if is_import else None,
        upToDate=list(plan.up_to_date) if is_import else None,
        remarks=list(plan.remarks),
    )
