"""`dsh-triage usage`."""

import argparse
from functools import partial

from dsh_triage.commands.shared import common, history
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.times import period_given
from dsh_triage.language import tr
from dsh_triage.query.spending import GROUPINGS, usage_of
from dsh_triage.render.report import Report
from dsh_triage.reports.usage import usage_json, usage_table
from dsh_triage.settings import load_settings

ABOUT = About(
    tr("add up tokens and cost by day, week, project, model or session"),
    Purpose.LOOK_BACK,
    3,
    synonyms=("stats", "cost", "tokens"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr(
        "Cost is at list prices, unless you put your own in the settings file: "
        '[prices."MODEL"] with input, output and cache_read, for a million tokens.'
    )
    parser.add_argument(
        "--by", action="append", choices=list(GROUPINGS), help=tr("what to add up by; may be repeated (default: day)")
    )
    history.add_arguments(parser, tr("only what was spent from then on"))
    history.add_until_flag(parser, tr("only what was spent up to then; a day counts to its end"))
    history.add_project_flag(parser)


def run(args: argparse.Namespace) -> Report:
    prices, by = load_settings().prices, list(dict.fromkeys(args.by or ["day"]))
    since, until = period_given(args.since, args.until)
    selection = common.selection_from(args, args.targets)
    with common.ProgressLine(tr("Reading")) as progress:
        report = usage_of(
            selection,
            by,
            prices,
            since=since,
            until=until,
            project=args.project,
            use_cache=args.use_cache,
            progress=progress,
        )
    errors = [f"{each.file}: {each.error}" for each in report.incomplete if each.error]
    shown = Report(blocks=[usage_table(selection.label, report)], as_json=partial(usage_json, selection.label, report))
    return history.with_unread(shown, selection, errors)
