"""`dsh-triage explain`."""

import argparse
import sys

from dsh_triage.catalogue import KINDS
from dsh_triage.commands.shared import common
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.language import tr
from dsh_triage.query.explain import Explanation, explain
from dsh_triage.reports.explain import explanation_json, explanation_text, rule_list_text, rules_markdown

ABOUT = About(tr("explain a pasted error, and find the sessions that it fits"), Purpose.FIND_OUT, 2)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words",
        nargs="*",
        metavar="RULE|TEXT",
        help="the id of a rule or blocker, or an error in quotes; - reads it from standard input; nothing lists ids",
    )
    parser.add_argument("--markdown", action="store_true", help="print the whole rule reference")
    common.add_json_flag(parser)
    common.add_cache_flag(parser)


def run(args: argparse.Namespace) -> int:
    if args.markdown or not (args.words or args.json):
        common.print_text(rules_markdown() if args.markdown else rule_list_text())
        return common.CLEAN
    explanation = Explanation(tuple(KINDS.values()))
    if args.words:
        text = sys.stdin.buffer.read().decode(errors="replace") if args.words == ["-"] else " ".join(args.words)
        with common.Progress("looking") as progress:
            explanation = explain(text, args.home, args.sessions_root, use_cache=args.use_cache, progress=progress)
    if args.json:
        common.print_json(explanation_json(explanation))
    else:
        common.print_text(explanation_text(explanation))
    return common.FOUND if explanation.sightings or explanation.store_issues else common.CLEAN
