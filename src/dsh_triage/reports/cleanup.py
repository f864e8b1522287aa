"""The plans for a clean and a delete."""

from collections.abc import Iterator, Sequence
from functools import partial

from dsh_triage.changes.change import Change
from dsh_triage.changes.record import REGISTRY, Record
from dsh_triage.changes.shared_files import OLD_CHECKPOINTS, SCHEDULES
from dsh_triage.language import listed, tr, trn
from dsh_triage.operations.cleanup.clean import Cleaning, Kind, Removable, apply_clean
from dsh_triage.operations.cleanup.delete import Deletion, Relative, apply_delete
from dsh_triage.render.columns import byte_size
from dsh_triage.render.phrases import named
from dsh_triage.render.report import heading, line, more, typed, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object

_SHOWN = 8
_FINAL = tr("This cannot be undone.")
_FLAGS = {Kind.GENERATIONS: "--generations", Kind.BACKUPS: "--backups 0"}


def clean_change(plan: Cleaning, verbose: bool = False) -> Change:
    return Change(
        store=plan.store,
        action="clean",
        blocks=list(_clean_blocks(plan, None if verbose else _SHOWN)),
        as_json=partial(_clean_json, plan),
        verb=tr("clean, for good"),
        done=tr("Freed {size}.", size=byte_size(plan.size)),
        sessions=tuple(path.parent.name for path in plan.paths_of(Kind.GENERATIONS)),
        loss=_FINAL if plan.removables else "",
        perform=partial(apply_clean, plan) if plan.removables else None,
    )


def delete_change(plan: Deletion, verbose: bool = False, spared: int = 0) -> Change:
    """`spared` counts the old sessions that were passed over."""
    blocks = (
        list(_delete_blocks(plan, None if verbose else _SHOWN))
        if plan.ids
        else [line(tr("There is nothing to delete."))]
    )
    if spared:
        words = trn(
            "{count} old session stays: it is pinned, has a schedule, or is also kept elsewhere.",
            "{count} old sessions stay: they are pinned, have a schedule, or are also kept elsewhere.",
            spared,
        )
        blocks.append(line(words, Style.DIM, 1))
    return Change(
        store=plan.store,
        action="delete",
        blocks=blocks,
        as_json=partial(_delete_json, plan),
        verb=tr("delete for good") if plan.purge else tr("delete"),
        done=tr("Deleted for good.") if plan.purge else tr("Deleted."),
        sessions=plan.ids,
        loss=_FINAL if plan.purge else "",
        needs_dsh_closed=bool(plan.writes),
        perform=partial(apply_delete, plan) if plan.ids else None,
    )


def _more(items: Sequence[object], limit: int | None) -> list[Block]:
    return more(len(items) - len(items[:limit]), flag="--verbose")


def _changes(title: str, records: Sequence[Record], limit: int | None) -> Iterator[Block]:
    if records:
        yield warning(title)
        for each in records[:limit]:
            sessions = each.sessions or (each.session,)
            names = ", ".join([*sessions[:limit], *(["…"] if sessions[:limit] != sessions else [])])
            yield line(f"{each.time[:10]}  {each.action_words}: {names}", Style.WARNING, 2)
        yield from _more(records, limit)


def _described(removable: Removable) -> str:
    count = removable.items
    match removable.kind:
        case Kind.UNDONE:
            return trn("{count} record left by an undo", "{count} records left by an undo", count)
        case Kind.BACKUPS:
            return trn("{count} backup", "{count} backups", count)
        case Kind.GENERATIONS:
            return trn(
                "{count} older log that a newer one has all of", "{count} older logs that newer ones have all of", count
            )
        case Kind.CHECKPOINTS:
            return trn(
                "{count} checkpoint whose log cannot be found", "{count} checkpoints whose logs cannot be found", count
            )
        case Kind.ATTACHMENTS:
            return trn("{count} attachment that no log here names", "{count} attachments that no log here names", count)


def _clean_blocks(plan: Cleaning, limit: int | None) -> Iterator[Block]:
    if plan.removables:
        yield heading(tr("Free {size} for good", size=byte_size(plan.size)))
    else:
        yield line(tr("There is nothing to free."), Style.HEADING)
    for removable in plan.removables:
        yield line(f"{byte_size(removable.size):>7}  {_described(removable)}", indent=1)
        if limit is None:
            yield from (line(str(path), Style.DIM, 5) for path in removable.paths)
    yield from _changes(tr("These can then no longer be undone:"), plan.given_up, limit)
    yield from _changes(
        tr("These were undone, and hold messages or files that are nowhere else, which go too:"), plan.displaced, limit
    )
    if plan.paths_of(Kind.GENERATIONS):
        yield warning(tr("An older release of DSH can then no longer open those sessions."))
    for reason in plan.overruled:
        yield warning(tr("Logs that turn up again may then lack their attachments: {reason}.", reason=reason))
    yield from map(warning, plan.held_back[:limit])
    yield from _more(plan.held_back, limit)
    for removable in plan.on_request:
        size, what, flag = byte_size(removable.size), _described(removable), _FLAGS.get(removable.kind, "--missing")
        hint = tr("{flag} would also free {size}: {what}.", flag=flag, size=size, what=what)
        yield typed(hint, Style.DIM, 1, otherwise=tr("On request, also {size}: {what}.", size=size, what=what))


def _holds_a_copy(relative: Relative) -> str:
    name = relative.id if relative.is_in_store else tr("{session} (in a backup)", session=relative.id)
    if relative.relation == "fork":
        return tr("The fork {session} has all that was said before it branched off.", session=name)
    if relative.relation == "source":
        return tr("{session}, which it is a fork of, has all that it inherited.", session=name)
    return tr("Its parent {session} has its task and its report.", session=name)


def _remaining(plan: Deletion) -> list[str]:
    provider = tr("The model's provider has received the conversation, and perhaps its log and images.")
    return [*map(_holds_a_copy, plan.relatives), *(plan.purge.remaining if plan.purge else ()), provider]


def _parts(plan: Deletion) -> Iterator[str]:
    """What goes."""
    if plan.directories:
        yield tr("conversation")
    if plan.sub_agents:
        yield trn("{count} sub-agent", "{count} sub-agents", len(plan.sub_agents))
    if plan.side_files or plan.writes.keys() & {OLD_CHECKPOINTS, REGISTRY}:
        yield tr("entry in DSH's list")
    if SCHEDULES in plan.writes:
        yield tr("schedules")
    if plan.purge and plan.purge.attachments:
        yield trn("{count} attachment", "{count} attachments", plan.purge.attachments)
    if plan.purge:
        yield tr("dsh-triage's backups and cache")


def _delete_blocks(plan: Deletion, limit: int | None) -> Iterator[Block]:
    purge, names = plan.purge, [named(title, each) for each, title in plan.titles.items()]
    what = trn("{count} session", "{count} sessions", len(names)) if names[1:] else names[0]
    yield heading(tr("Delete {what} for good", what=what) if purge else tr("Delete {what}", what=what))
    if names[1:]:
        yield from (line(name, indent=2) for name in names[:limit])
        yield from _more(names, limit)
    yield line(f"{byte_size(plan.size)}: {listed([*_parts(plan)], tr(', '))}", indent=1)
    yield from map(warning, plan.remarks)
    if purge:
        yield from _changes(tr("These can then no longer be undone:"), purge.given_up, limit)
        yield from _changes(tr("These can then be undone only for their other sessions:"), purge.narrowed, limit)
        yield line(tr("Copies that remain:"), indent=1)
        yield from (line(each, indent=2) for each in _remaining(plan))
        return
    if forks := sum(each.relation == "fork" and each.is_in_store for each in plan.relatives):
        yield line(trn("{count} fork will stay.", "{count} forks will stay.", forks), indent=1)
    yield line(tr("A backup is kept, which undo brings back, until you delete for good."), Style.DIM, 1)


def _records_json(records: Sequence[Record]) -> list[Object]:
    return [{"action": each.action, "sessionIds": list(each.sessions), "time": each.time} for each in records]


def _clean_json(plan: Cleaning) -> Object:
    def listed(removables: Sequence[Removable]) -> list[Object]:
        return [
            {
                "kind": str(removable.kind),
                "count": removable.items,
                "bytes": removable.size,
                "paths": list(map(str, removable.paths)),
            }
            for removable in removables
        ]

    return {
        "bytes": plan.size,
        "frees": listed(plan.removables),
        "onRequest": listed(plan.on_request),
        "noLongerUndoable": _records_json(plan.given_up),
        "newerTurnsLost": _records_json(plan.displaced),
        "heldBack": list(plan.held_back),
        "takenForGone": list(plan.overruled),
    }


def _delete_json(plan: Deletion) -> Object:
    purge, first = plan.purge, next(iter(plan.titles), "")
    paths = [*plan.directories, *plan.side_files, *(write.path for write in plan.writes.values())]
    return {
        "sessionId": first or None,
        "title": plan.titles.get(first),
        "sessionIds": list(plan.titles),
        "subAgents": list(plan.sub_agents),
        "forGood": purge is not None,
        "bytes": plan.size,
        "paths": list(map(str, (*paths, *((*purge.backups, *purge.files) if purge else ())))),
        "noLongerUndoable": _records_json(purge.given_up if purge else ()),
        "forks": [each.id for each in plan.relatives if each.relation == "fork"],
        "remaining": _remaining(plan),
        "remarks": list(plan.remarks),
    }
