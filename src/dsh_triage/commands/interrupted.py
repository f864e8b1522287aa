"""`dsh-triage interrupted`."""

import argparse

from dsh_triage.analysis.state import survey
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import (
    CLEAN,
    FAILED,
    FOUND,
    Progress,
    add_cache_flag,
    add_json_flag,
    complain,
    print_json,
    print_text,
    selection_from,
)
from dsh_triage.language import tr
from dsh_triage.operations.resume.kept import with_kept_replies
from dsh_triage.operations.resume.obstacles import find_interrupted
from dsh_triage.reports.interrupted import interrupted_json, interrupted_text

ABOUT = About(tr("list the sessions that were cut off"), Purpose.FIND_OUT, 4)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="an id or a path (default: the whole store)")
    add_json_flag(parser)
    add_cache_flag(parser)


def run(args: argparse.Namespace) -> int:
    selection = selection_from(args, args.targets)
    with Progress("Reading") as progress:
        statuses = with_kept_replies(selection.store, survey(selection, use_cache=args.use_cache, progress=progress))
    cut_off, blocked = find_interrupted(selection, statuses)
    unreadable = [analysis for session in selection.sessions if (analysis := statuses[session].analysis).error]
    for analysis in unreadable:
        complain(f"cannot read {analysis.file}: {analysis.error}")
    if args.json:
        print_json(interrupted_json(selection.label, cut_off, blocked))
    else:
        print_text(interrupted_text(selection.label, cut_off, blocked))
    return FAILED if unreadable else FOUND if cut_off else CLEAN
