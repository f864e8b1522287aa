"""`dsh-triage explain`."""

import argparse
import sys
from functools import partial

from dsh_triage.catalogue import KINDS
from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.language import tr
from dsh_triage.query.explain import Explanation, UnknownError, explain
from dsh_triage.render.report import BLANK, CLEAN, FAILED, FOUND, Report, line
from dsh_triage.render.styles import Block
from dsh_triage.reports.check_json import check_json
from dsh_triage.reports.check_text import check_text
from dsh_triage.reports.explain import explanation_blocks, explanation_json, kind_list, rules_markdown
from dsh_triage.system.shell import command_line

ABOUT = About(tr("explain a pasted error, and find the sessions that it fits"), Purpose.FIND_OUT, 2)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="ID|TEXT",
        help=tr("an error in quotes, or the id of a problem; - reads it from standard input; nothing lists the ids"),
    )
    parser.add_argument("--markdown", action="store_true", help=tr("print the reference of all problems"))
    common.add_json_flag(parser)
    common.add_cache_flag(parser)


def run(args: argparse.Namespace) -> Report:
    if args.markdown or not (args.words or args.json):
        return Report(blocks=[Block(rules_markdown())] if args.markdown else kind_list(), is_data=args.markdown)
    explanation = Explanation(tuple(KINDS.values()))
    if args.words:
        text = sys.stdin.buffer.read().decode(errors="replace") if args.words == ["-"] else " ".join(args.words)
        try:
            with common.ProgressLine(tr("looking")) as progress:
                explanation = explain(text, args.home, args.sessions_root, use_cache=args.use_cache, progress=progress)
        except UnknownError as unknown:
            return _what_check_finds(unknown, args)
    status = FOUND if explanation.sightings or explanation.store_issues else CLEAN
    return Report(blocks=explanation_blocks(explanation), as_json=partial(explanation_json, explanation), status=status)


def _what_check_finds(unknown: UnknownError, args: argparse.Namespace) -> Report:
    if (report := unknown.report) is None:
        raise unknown
    flags = common.selection_from(args, []).flags
    rehearse = command_line("dsh-triage", "check", "--rehearse", *flags)
    blocks = [
        line(tr("This error is not known. Here is what `dsh-triage check` finds:")),
        BLANK,
        Block(check_text(report, flags)),
        BLANK,
        line(tr("To start your DSH on a copy of the home, and find what stops it: {command}", command=rehearse)),
    ]
    nothing = Explanation((), root=report.root, note=str(unknown))
    return Report(
        blocks=blocks,
        as_json=lambda: {**explanation_json(nothing), "check": check_json(report)},
        status=FAILED,
        errors=[str(unknown)],
    )
