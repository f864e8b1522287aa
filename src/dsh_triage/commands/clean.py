"""`dsh-triage clean`."""

import argparse

from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import Changes, add_apply_flags
from dsh_triage.language import tr
from dsh_triage.operations.cleanup.clean import plan_clean
from dsh_triage.render.columns import byte_size
from dsh_triage.reports.cleanup import clean_offer
from dsh_triage.reports.offer import as_text
from dsh_triage.store.home import find_store

ABOUT = About(
    tr("free what nothing needs; this cannot be undone"),
    Purpose.GO_BACK,
    5,
    synonyms=("gc", "prune", "tidy"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--generations", action="store_true", help="also the old generations of sound logs")
    parser.add_argument(
        "--backups",
        type=int,
        metavar="DAYS",
        help="also our backups that are at least this old, whose changes can then no longer be undone; 0 for all",
    )
    parser.add_argument("--verbose", action="store_true", help="list every file")
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> int:
    store = find_store(args.home, args.sessions_root, writing=True)
    with common.Progress("planning") as progress:
        plan = plan_clean(store, generations=args.generations, backups_days=args.backups, progress=progress)
    changes, offer = Changes(args, str(store.root)), clean_offer(plan, args.verbose)
    if plan.heaps:
        changes.take(offer)
    else:
        changes.say(f"\n{as_text(offer.blocks)}")
    summary = f"{byte_size(plan.size)} would be freed. {offer.loss}" if changes.planned else "Nothing was freed."
    return changes.finish_one(offer, offer.done if changes.done else summary)
