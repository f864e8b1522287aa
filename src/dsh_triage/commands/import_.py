"""`dsh-triage import`."""

import argparse
from pathlib import Path

from dsh_triage.changes.importing import plan_import
from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered
from dsh_triage.language import tr
from dsh_triage.render.report import Report
from dsh_triage.reports.transfer import transfer_change
from dsh_triage.store.home import NoStore, find_store, store_at

ABOUT = About(tr("bring in sessions from another home, a safe copy or an export"), Purpose.GET_GOING, 4, writes=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        type=Path,
        metavar="SOURCE",
        help=tr("a safe copy, DSH's export, or another home or a part of one; a ZIP or a folder"),
    )
    parser.add_argument(
        "ids", nargs="*", metavar="ID", help=tr("only these sessions of the source, and their sub-agents")
    )
    parser.add_argument(
        "--to", metavar="FOLDER", help=tr("the folder to work in (default: the one that each session had)")
    )
    parser.set_defaults(targets=[])
    parser.add_argument("--verbose", action="store_true", help=tr("list every session and sub-agent"))
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> Report:
    try:
        store = find_store(args.home, args.sessions_root)
    except NoStore as missing:
        # A new home has no sessions yet.
        store = store_at(missing.roots[0], args.home)
    with common.ProgressLine(tr("planning")) as progress:
        plan = plan_import(store, args.source, args.to, args.ids, progress=progress)
    return offered(args, transfer_change(plan, args.verbose))
