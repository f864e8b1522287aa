"""`dsh-triage check`."""

import argparse
from collections.abc import Callable
from functools import partial

from dsh_triage.analysis.check import CheckReport, by_store, check_selection
from dsh_triage.analysis.holders import with_holders
from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.rehearsing import add_rehearse_flag, tell_progress
from dsh_triage.language import tr
from dsh_triage.render.report import BLANK, Report
from dsh_triage.render.styles import Block
from dsh_triage.reports.check_json import check_json
from dsh_triage.reports.check_text import check_text
from dsh_triage.store.targets import Selection

ABOUT = About(
    tr("say whether DSH starts and each session can go on, and why not"),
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
    add_rehearse_flag(parser)
    add_report_flags(parser)
    common.add_cache_flag(parser)


def checked(args: argparse.Namespace, selection: Selection, use_cache: bool) -> CheckReport:
    with common.ProgressLine(tr("checking")) as progress:
        return check_selection(selection, all_generations=args.all_generations, use_cache=use_cache, progress=progress)


def exit_status(report: CheckReport, is_clean: bool) -> int:
    """A file that cannot be read is one more problem, unless there was nothing else to read."""
    if report.entries and all(entry.analysis.error for entry in report.entries):
        return common.FAILED
    return common.CLEAN if is_clean else common.FOUND


def rehearsed(
    selection: Selection, say: Callable[[str], None], use_cache: bool = True, verbose: bool = False
) -> Report:
    """The check, after a rehearsal with the selected session that was used last. `say` is told of each start."""
    # A check without a rehearsal need not wait for these.
    from dsh_triage.rehearsal.checking import check_with_rehearsal
    from dsh_triage.reports.setup import rehearsal_blocks, rehearsal_json

    report, rehearsal = check_with_rehearsal(selection, say, use_cache)
    report = with_holders(report)
    is_clean = report.clean and not (rehearsal.culprits or rehearsal.last.error)
    return Report(
        blocks=[*rehearsal_blocks(rehearsal), BLANK, Block(check_text(report, selection.flags, verbose))],
        as_json=partial(dict, check_json(report), rehearsal=rehearsal_json(rehearsal)),
        status=exit_status(report, is_clean),
    )


def run(args: argparse.Namespace) -> Report:
    """The text tells of each home by itself, so that the commands that it suggests name the right one."""
    selection = common.selection_from(args, args.targets)
    if args.rehearse:
        return rehearsed(selection, tell_progress, args.use_cache, args.verbose)
    parts = [selection] if args.json else by_store(selection)
    reports = [with_holders(checked(args, part, args.use_cache)) for part in parts]
    texts = (check_text(report, part.flags, args.verbose) for report, part in zip(reports, parts, strict=True))
    return Report(
        blocks=(Block(f"\n{text}" if at else text) for at, text in enumerate(texts)),
        as_json=partial(check_json, reports[0]),
        status=max(exit_status(report, report.clean) for report in reports),
    )
