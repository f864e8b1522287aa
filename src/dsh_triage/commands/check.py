"""`dsh-triage check`."""

import argparse

from dsh_triage.analysis.check import CheckReport, check_selection
from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.language import tr
from dsh_triage.reports.check_json import check_json
from dsh_triage.reports.check_text import check_text

ABOUT = About(
    tr("say whether each session can go on, and why not"),
    Purpose.FIND_OUT,
    1,
    synonyms=("status", "validate", "verify", "doctor"),
)


def add_report_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--all-generations", action="store_true", help=tr("also check the older logs that a session keeps")
    )
    common.add_json_flag(parser)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="TARGET",
        help=tr("a session id or part of one, or the path of a home, a folder of sessions, a log or an export ZIP"),
    )
    parser.add_argument("--verbose", action="store_true", help=tr("show each session, however many there are"))
    add_report_flags(parser)
    common.add_cache_flag(parser)


def checked(args: argparse.Namespace, targets: list[str], use_cache: bool) -> CheckReport:
    selection = common.selection_from(args, targets)
    with common.Progress(tr("checking")) as progress:
        return check_selection(selection, all_generations=args.all_generations, use_cache=use_cache, progress=progress)


def exit_status(report: CheckReport, is_clean: bool) -> int:
    """A file that cannot be read is one more problem, unless there was nothing else to read."""
    if report.entries and all(entry.analysis.error for entry in report.entries):
        return common.FAILED
    return common.CLEAN if is_clean else common.FOUND


def run(args: argparse.Namespace) -> int:
    report = checked(args, args.targets, args.use_cache)
    if args.json:
        common.print_json(check_json(report))
    else:
        common.print_text(check_text(report, common.selection_from(args, args.targets).flags, args.verbose))
    return exit_status(report, report.clean)
