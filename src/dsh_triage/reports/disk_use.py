"""What `du` shows."""

from dsh_triage.language import tr
from dsh_triage.operations.cleanup.disk_use import DiskUse, Use
from dsh_triage.render.columns import Column, bar, byte_size
from dsh_triage.render.report import BLANK, Table, failure, line, more
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object
from dsh_triage.text import short_path

_PROJECTS_SHOWN = 8
_BAR_CELLS = 20


def disk_use_blocks(use: DiskUse) -> list[Block | Table]:
    parts = [
        (tr("logs"), use.logs),
        (tr("older logs"), use.old_generations),
        (tr("attachments"), use.attachments),
        (tr("checkpoints"), use.checkpoints),
        (tr("dsh-triage's backups"), use.backups),
        *([(tr("other files among the sessions"), Use(0, use.other))] if use.other else []),
    ]
    total = tr("{size} in {folder}", size=byte_size(use.total), folder=short_path(use.store.home))
    blocks: list[Block | Table] = [line(total, Style.HEADING), BLANK, _table(tr("what"), tr("count"), parts)]
    if projects := [(short_path(name), each) for name, each in use.projects.items()]:
        blocks += [BLANK, _table(tr("project"), tr("sessions"), projects[:_PROJECTS_SHOWN], are_paths=True)]
        blocks += more(len(projects) - _PROJECTS_SHOWN)
    blocks += [
        BLANK,
        line(tr("Outside the home, dsh-triage's cache takes {size}.", size=byte_size(use.cache)), Style.DIM),
    ]
    return blocks + [
        failure(tr("{path} is not counted: {reason}", path=path, reason=why)) for path, why in use.unreadable
    ]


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


def _table(what: str, count: str, rows: list[tuple[str, Use]], are_paths: bool = False) -> Table:
    most = max(use.size for _, use in rows)
    columns: list[Column[tuple[str, Use]]] = [
        Column(what, lambda row: row[0], least=20, is_path=are_paths),
        Column(count, lambda row: f"{row[1].items:,}" if row[1].items else "", is_number=True),
        Column(tr("size"), lambda row: byte_size(row[1].size), is_number=True),
        Column("", lambda row: bar(row[1].size, most, _BAR_CELLS), spare=1),
    ]
    return Table(columns, rows)
