"""`dsh-triage usage`."""

import argparse

from dsh_triage.commands.shared import common, history
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.times import time_given
from dsh_triage.language import tr
from dsh_triage.query.spending import GROUPINGS, usage_of
from dsh_triage.reports.usage import usage_json, usage_text
from dsh_triage.settings import load_settings

ABOUT = About(
    tr("add up tokens and cost by day, project, model or session"),
    Purpose.LOOK_BACK,
    3,
    synonyms=("stats", "cost", "tokens"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        'Prices, for a million tokens, go in the settings file: [prices."MODEL"] with input, output and cache_read.'
    )
    parser.add_argument("--by", default="day", choices=list(GROUPINGS), help="what to add up by (default: day)")
    history.add_arguments(parser, "only what was spent from then on")
    history.add_project_flag(parser)


def run(args: argparse.Namespace) -> int:
    prices, since = load_settings().prices, time_given("--since", args.since)
    selection = common.selection_from(args, args.targets)
    with common.Progress("Reading") as progress:
        report = usage_of(
            selection, args.by, prices, since=since, project=args.project, use_cache=args.use_cache, progress=progress
        )
    if args.json:
        common.print_json(usage_json(selection.label, report))
    else:
        common.print_text(usage_text(selection.label, report, common.table_width()))
    return history.exit_status(selection, [f"{each.file}: {each.error}" for each in report.incomplete if each.error])
