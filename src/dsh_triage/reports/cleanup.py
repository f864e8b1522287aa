"""Disk use, and the plans for a clean and a delete."""

from collections.abc import Iterator, Sequence
from functools import partial

from dsh_triage.changes.actions import Write
from dsh_triage.changes.change import Change
from dsh_triage.changes.record import Record
from dsh_triage.operations.cleanup.clean import Cleaning, Kind, Removable, apply_clean
from dsh_triage.operations.cleanup.delete import Deletion, Relative, apply_delete
from dsh_triage.operations.cleanup.disk_use import DiskUse, Use
from dsh_triage.render.columns import Column, bar, byte_size
from dsh_triage.render.report import Table, line, more, typed
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object
from dsh_triage.text import plural, safe_line, short_path

_SHOWN = 8
_BAR_CELLS = 20
_FINAL = "This cannot be undone."
_PROVIDER = "The model's provider has received the conversation, and perhaps its log and images."
_HEAPS = {
    Kind.UNDONE: ("record", "left by an undo"),
    Kind.BACKUPS: ("backup", "kept for undo"),
    Kind.GENERATIONS: ("old generation", "that a sound newer log goes on from"),
    Kind.CHECKPOINTS: ("checkpoint", "whose log is gone"),
    Kind.ATTACHMENTS: ("attachment", "that no log or backup names"),
}
_FLAGS = {Kind.GENERATIONS: "--generations", Kind.BACKUPS: "--backups 0"}
_RELATIONS = {
    "fork": "The fork {} has all that was said before its cut",
    "source": "{}, which it is a fork of, has all that it inherited",
    "parent": "Its parent {} has its task and its report",
}


def disk_use_blocks(use: DiskUse) -> list[Block | Table]:
    parts = {
        "logs": use.logs,
        "old generations": use.old_generations,
        "attachments": use.attachments,
        "checkpoints": use.checkpoints,
        "dsh-triage's backups": use.backups,
    }
    if use.other:
        parts["other files in the root"] = Use(0, use.other)
    projects = [(short_path(name), each) for name, each in use.projects.items()]
    blocks: list[Block | Table] = [
        line(f"{byte_size(use.total)} in {short_path(use.store.home)}", Style.HEADING),
        line(""),
    ]
    blocks.append(_table("what", "count", list(parts.items())))
    if projects:
        blocks += [line(""), _table("project", "sessions", projects[:_SHOWN]), *_more(projects)]
    blocks += [line(""), line(f"Outside the home, dsh-triage's cache takes {byte_size(use.cache)}.", Style.DIM)]
    return blocks + [line(f"✗ {path} is not counted: {reason}", Style.ERROR) for path, reason in use.unreadable]


def disk_use_json(use: DiskUse) -> Object:
    def both(part: Use) -> Object:
        return {"count": part.items, "bytes": part.size}

    return {
        "sessionsRoot": str(use.store.root),
        "home": str(use.store.home),
        "totalBytes": use.total,
        "logs": both(use.logs),
        "oldGenerations": both(use.old_generations),
        "attachments": both(use.attachments),
        "checkpoints": both(use.checkpoints),
        "backups": both(use.backups),
        "otherBytes": use.other,
        "cacheBytes": use.cache,
        "projects": [{"project": name, **both(each)} for name, each in use.projects.items()],
        "unreadable": [{"path": str(path), "reason": reason} for path, reason in use.unreadable],
    }


def clean_change(plan: Cleaning, verbose: bool = False) -> Change:
    return Change(
        store=plan.store,
        action="clean",
        blocks=list(_clean_blocks(plan, None if verbose else _SHOWN)),
        as_json=partial(_clean_json, plan),
        verb="clean, for good",
        done=f"Freed {byte_size(plan.size)}.",
        sessions=tuple(path.parent.name for heap in plan.heaps if heap.kind is Kind.GENERATIONS for path in heap.paths),
        loss=_FINAL if plan.heaps else "",
        perform=partial(apply_clean, plan) if plan.heaps else None,
    )


def delete_change(plan: Deletion) -> Change:
    return Change(
        store=plan.store,
        action="delete",
        blocks=list(_delete_blocks(plan)),
        as_json=partial(_delete_json, plan),
        verb="delete for good" if plan.purge else "delete",
        done="Deleted for good." if plan.purge else "Deleted.",
        sessions=plan.ids,
        loss=_FINAL if plan.purge else "",
        needs_dsh_closed=any(isinstance(action, Write) for action in plan.actions),
        perform=partial(apply_delete, plan),
    )


def _table(what: str, count: str, rows: list[tuple[str, Use]]) -> Table:
    most = max(use.size for _, use in rows)
    columns: list[Column[tuple[str, Use]]] = [
        Column(what, lambda row: row[0], least=20, is_path=what == "project"),
        Column(count, lambda row: f"{row[1].items:,}" if row[1].items else "", is_number=True),
        Column("size", lambda row: byte_size(row[1].size), is_number=True),
        Column("", lambda row: bar(row[1].size, most, _BAR_CELLS), spare=1),
    ]
    return Table(columns, rows)


def _more(items: Sequence[object], limit: int | None = _SHOWN) -> list[Block]:
    return more(len(items) - len(items[:limit]))


def _changes(heading: str, records: Sequence[Record], limit: int | None = _SHOWN) -> Iterator[Block]:
    if records:
        yield line(f"  ! {heading}:", Style.WARNING)
        for each in records[:limit]:
            others = f" and {len(each.sessions) - 1:,} more" if each.sessions[1:] else ""
            yield line(f"    the {each.action} of {each.session}{others}, {each.time[:10]}", Style.WARNING)
        yield from _more(records, limit)


def _described(heap: Removable) -> str:
    noun, which = _HEAPS[heap.kind]
    return f"{plural(heap.items, noun)} {which}"


def _clean_blocks(plan: Cleaning, limit: int | None) -> Iterator[Block]:
    yield line(f"→ Free {byte_size(plan.size)} for good" if plan.heaps else "There is nothing to free.", Style.HEADING)
    for heap in plan.heaps:
        yield line(f"  {byte_size(heap.size):>7}  {_described(heap)}")
        if limit is None:
            yield from (line(f"           {path}", Style.DIM) for path in heap.paths)
    yield from _changes("These can then no longer be undone", plan.given_up, limit)
    yield from _changes("A forced undo of these kept newer turns, which go too", plan.displaced, limit)
    if any(heap.kind is Kind.GENERATIONS for heap in plan.heaps):
        yield line("  ! An older release of DSH can then no longer open those sessions.", Style.WARNING)
    yield from (line(f"  ! {reason}", Style.WARNING) for reason in plan.held_back[:limit])
    yield from _more(plan.held_back, limit)
    for heap in plan.on_request:
        what = f"{byte_size(heap.size)}: {_described(heap)}."
        yield typed(f"{_FLAGS[heap.kind]} would also free {what}", Style.DIM, 1, otherwise=f"On request, also {what}")


def _remaining(plan: Deletion) -> list[str]:
    def told(each: Relative) -> str:
        return _RELATIONS[each.relation].format(each.id) + ("." if each.is_in_store else ", in our backup of it.")

    return [*map(told, plan.relatives), *(plan.purge.remaining if plan.purge else ()), _PROVIDER]


def _delete_blocks(plan: Deletion) -> Iterator[Block]:
    purge, sub_agents = plan.purge, plan.ids[1:]
    yield line(f"→ Delete {plan.ids[0]}{' for good' if purge else ''}", Style.HEADING)
    if plan.title:
        yield line(f"  {safe_line(plan.title, 100)}")
    parts = ["log"] if plan.directories else []
    parts += [plural(len(sub_agents), "sub-agent")] if sub_agents else []
    parts += plan.entries
    if purge:
        parts += [plural(purge.attachments, "attachment")] if purge.attachments else []
        parts.append("all that dsh-triage keeps of it")
    yield line(f"  {byte_size(plan.size)}: {', '.join(parts)}")
    yield from (line(f"  ! {remark}", Style.WARNING) for remark in plan.remarks)
    if purge:
        yield from _changes("These can then no longer be undone", purge.given_up)
        yield from _changes("These can then be undone only for their other sessions", purge.narrowed)
        yield line("  Copies that remain:")
        yield from (line(f"    {each}") for each in _remaining(plan))
    elif forks := sum(each.relation == "fork" and each.is_in_store for each in plan.relatives):
        yield line(f"  Its {plural(forks, 'fork')} will stay.")
    if not purge:
        yield line("  It is kept in a backup, which undo brings back, until it is deleted for good.", Style.DIM)


def _records_json(records: Sequence[Record]) -> list[Object]:
    return [{"action": each.action, "sessionIds": list(each.sessions), "time": each.time} for each in records]


def _clean_json(plan: Cleaning) -> Object:
    def listed(heaps: Sequence[Removable]) -> list[Object]:
        return [
            {"kind": str(heap.kind), "count": heap.items, "bytes": heap.size, "paths": list(map(str, heap.paths))}
            for heap in heaps
        ]

    return {
        "bytes": plan.size,
        "frees": listed(plan.heaps),
        "onRequest": listed(plan.on_request),
        "noLongerUndoable": _records_json(plan.given_up),
        "newerTurnsLost": _records_json(plan.displaced),
        "heldBack": list(plan.held_back),
    }


def _delete_json(plan: Deletion) -> Object:
    purge = plan.purge
    return {
        "sessionId": plan.ids[0],
        "title": plan.title,
        "subAgents": list(plan.ids[1:]),
        "forGood": purge is not None,
        "bytes": plan.size,
        "paths": [
            *(str(each.path) for each in plan.actions),
            *map(str, (*purge.backups, *purge.files) if purge else ()),
        ],
        "noLongerUndoable": _records_json(purge.given_up if purge else ()),
        "forks": [each.id for each in plan.relatives if each.relation == "fork"],
        "remaining": _remaining(plan),
        "remarks": list(plan.remarks),
    }
