"""`dsh-triage clean`."""

import argparse
from dataclasses import replace
from functools import partial

from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import add_apply_flags, offered
from dsh_triage.language import tr
from dsh_triage.operations.cleanup.clean import Kind, plan_clean
from dsh_triage.render.report import Choice, Report
from dsh_triage.reports.cleanup import clean_change
from dsh_triage.store.home import Store, find_store

ABOUT = About(
    tr("free what nothing needs; this cannot be undone"),
    Purpose.GO_BACK,
    5,
    synonyms=("gc", "prune", "tidy"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--generations",
        action="store_true",
        help=tr("also the older logs of a session, if its newest has all that they have"),
    )
    parser.add_argument(
        "--backups",
        type=int,
        metavar="DAYS",
        help=tr("also the backups that are at least this old, whose changes can then no longer be undone; 0 for all"),
    )
    parser.add_argument(
        "--missing", action="store_true", help=tr("also what is left of sessions whose logs cannot be found")
    )
    parser.add_argument("--verbose", action="store_true", help=tr("list every file"))
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> Report:
    store = find_store(args.home, args.sessions_root)
    with common.ProgressLine(tr("planning")) as progress:
        plan = plan_clean(
            store, generations=args.generations, backups_days=args.backups, missing=args.missing, progress=progress
        )
    return offered(args, clean_change(plan, args.verbose))


def for_store(store: Store, generations: bool = False, backups: bool = False, missing: bool = False) -> Report:
    plan = plan_clean(store, generations=generations, backups_days=0 if backups else None, missing=missing)
    again = partial(for_store, store, generations=generations, backups=backups, missing=missing)
    choices = {
        Kind.GENERATIONS: Choice("O", tr("older logs too"), partial(again, generations=True)),
        Kind.BACKUPS: Choice("B", tr("backups too"), partial(again, backups=True)),
    }
    of_missing = Choice("M", tr("missing sessions too"), partial(again, missing=True))
    return replace(
        clean_change(plan), choices=[*dict.fromkeys(choices.get(each.kind, of_missing) for each in plan.on_request)]
    )
