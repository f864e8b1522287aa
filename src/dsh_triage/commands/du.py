"""`dsh-triage du`."""

import argparse
from functools import partial

from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.language import tr
from dsh_triage.operations.cleanup.disk_use import disk_use
from dsh_triage.render.report import CLEAN, FOUND, Choice, Report, typed
from dsh_triage.reports.disk_use import disk_use_blocks, disk_use_json
from dsh_triage.store.home import Store, find_store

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
