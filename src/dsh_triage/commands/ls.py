"""`dsh-triage ls`."""

import argparse

from dsh_triage.commands.shared import common, history
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.times import time_given
from dsh_triage.language import tr
from dsh_triage.query.sessions import SORT_KEYS, STATES, list_rows
from dsh_triage.reports.sessions import sessions_json, sessions_text
from dsh_triage.settings import load_settings

ABOUT = About(
    tr("list the sessions, with their tokens, cost and state"),
    Purpose.LOOK_BACK,
    1,
    synonyms=("list", "sessions", "history"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    history.add_arguments(parser, "only those active from then on")
    history.add_project_flag(parser)
    parser.add_argument(
        "--state",
        action="append",
        default=[],
        choices=STATES,
        metavar="STATE",
        help=f"only those in this state; may be repeated: {', '.join(STATES)}",
    )
    parser.add_argument(
        "--sort",
        default="active",
        choices=list(SORT_KEYS),
        metavar="COLUMN",
        help=f"{', '.join(SORT_KEYS)} (default: active; total is tokens with sub-agents)",
    )
    parser.add_argument("--reverse", action="store_true", help="the oldest, the smallest or Z first")


def run(args: argparse.Namespace) -> int:
    settings, since = load_settings(), time_given("--since", args.since)
    selection = common.selection_from(args, args.targets)
    with common.Progress("Reading") as progress:
        wanted = {"sort": args.sort, "project": args.project, "states": args.state}
        rows = list_rows(selection, settings, since=since, **wanted, use_cache=args.use_cache, progress=progress)
    if args.reverse:
        rows.reverse()
    currency = settings.prices.currency
    if args.json:
        common.print_json(sessions_json(selection.label, rows, currency))
    else:
        common.print_text(sessions_text(selection.label, rows, currency, args.sort, common.table_width()))
    return history.exit_status(selection, [])
