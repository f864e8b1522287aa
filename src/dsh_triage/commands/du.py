"""`dsh-triage du`."""

import argparse
from functools import partial

from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.language import tr
from dsh_triage.operations.cleanup.disk_use import DiskUse, Use, disk_use
from dsh_triage.render.columns import Column, bar, byte_size
from dsh_triage.render.report import BLANK, CLEAN, FOUND, Choice, Report, Table, failure, line, more, typed
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object
from dsh_triage.store.home import Store, find_store
from dsh_triage.text import short_path

ABOUT = About(tr("show what takes up the disk space"), Purpose.GO_BACK, 4, synonyms=("df", "disk", "size"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_json_flag(parser)


def run(args: argparse.Namespace) -> Report:
    return for_store(find_store(args.home, args.sessions_root))


def for_store(store: Store) -> Report:
    use = disk_use(store)
    advice = typed(tr("`ls --sort size` shows the largest sessions, and `clean` what can be freed."))
    return Report(
        blocks=[*disk_use_blocks(use), advice],
        as_json=partial(disk_use_json, use),
        status=FOUND if use.unreadable else CLEAN,
        choices=[Choice("c", tr("clean"), partial(_clean, store))],
    )


def _clean(store: Store) -> Report:
    from dsh_triage.commands import clean

    return clean.for_store(store)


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
