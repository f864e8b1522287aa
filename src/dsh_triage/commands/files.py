"""`dsh-triage files`."""

import argparse
import os

from dsh_triage.commands.shared import common, history
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.reader import header_of
from dsh_triage.query.edits import find_edits
from dsh_triage.reports.edits import NOT_RECORDED, edits_json, edits_text

ABOUT = About(
    tr("show which sessions changed a file, with the diffs"), Purpose.LOOK_BACK, 4, synonyms=("diff", "blame", "edits")
)

_LEAST_OF_AN_ID = 6
"""A shorter word, such as `db`, is a part of some id by chance."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = f"A single operand is an ID if it names a session, and else a PATH. {NOT_RECORDED}"
    parser.add_argument("target", nargs="?", metavar="ID", help="a session, with its sub-agents (default: all)")
    parser.add_argument("path", nargs="?", metavar="PATH", help="a file's path or its end, a folder, or as in '*.py'")
    common.add_json_flag(parser)


def _names_sessions(args: argparse.Namespace, word: str) -> bool:
    if word.startswith("session-") and "." not in word:
        return True
    if os.path.exists(word):
        try:
            return any(header_of(session.current) for session in common.selection_from(args, [word]).sessions)
        except TriageError:
            return False
    ids = [session.id.lower() for session in common.selection_from(args).sessions]
    return word.lower() in ids or (len(word) >= _LEAST_OF_AN_ID and any(word.lower() in each for each in ids))


def run(args: argparse.Namespace) -> int:
    target, path = args.target, args.path
    if target and path is None and not _names_sessions(args, target):
        target, path = None, target
    selection = common.selection_from(args, [target] if target else [])
    with_diffs = bool(args.json or path or not selection.listings)
    with common.Progress("Reading") as progress:
        wanted = history.spelt_out(path) if path else None
        edits, errors = find_edits(selection, wanted, with_hunks=with_diffs, progress=progress)
    if args.json:
        common.print_json(edits_json(selection.label, edits))
    else:
        common.print_text(edits_text(selection.label, edits, with_diffs, common.table_width()))
    return history.exit_status(selection, errors)
