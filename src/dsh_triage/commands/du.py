"""`dsh-triage du`."""

import argparse

from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.history import table_width
from dsh_triage.language import tr
from dsh_triage.operations.cleanup.disk_use import disk_use
from dsh_triage.reports.cleanup import disk_use_blocks, disk_use_json
from dsh_triage.reports.offer import as_text
from dsh_triage.store.home import find_store

ABOUT = About(tr("show what takes up the disk space"), Purpose.GO_BACK, 4, synonyms=("df", "disk", "size"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    use = disk_use(find_store(args.home, args.sessions_root))
    if args.json:
        common.print_json(disk_use_json(use))
    else:
        common.print_text(as_text(disk_use_blocks(use, table_width())))
        common.print_text("`ls --sort size` shows the largest sessions, and `clean` what can be freed.")
    return common.FOUND if use.unreadable else common.CLEAN
