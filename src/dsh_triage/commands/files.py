"""`dsh-triage files`."""

import argparse
import os
import sys
from functools import partial

from dsh_triage.commands.shared import common, history
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.reader import header_of
from dsh_triage.operations.project_files import files_changed
from dsh_triage.query.edits import Edit, find_edits
from dsh_triage.query.gathering import Gathered
from dsh_triage.render.patch import patch_for
from dsh_triage.render.report import CLEAN, FOUND, Report
from dsh_triage.render.styles import Block
from dsh_triage.reports.edits import NOT_RECORDED, edits_json, edits_text
from dsh_triage.reports.export import KeyCount
from dsh_triage.reports.gathered import damage_words
from dsh_triage.store.targets import Selection

ABOUT = About(
    tr("show which sessions changed a file, with the diffs"), Purpose.LOOK_BACK, 4, synonyms=("diff", "blame", "edits")
)

_LEAST_OF_AN_ID = 6
"""A shorter word, such as `db`, may be a part of some id by chance, so it is tried as a path first."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr("A single operand is an ID if it names a session, and else a PATH.") + f" {NOT_RECORDED}"
    parser.add_argument("target", nargs="?", metavar="ID", help=tr("a session, with its sub-agents (default: all)"))
    parser.add_argument(
        "path", nargs="?", metavar="PATH", help=tr("a file's path or its end, a folder, or as in '*.py'")
    )
    parser.add_argument(
        "--patch",
        action="store_true",
        help=tr("print the session's changes as a patch for `git apply`, to run in its folder"),
    )
    common.add_json_flag(parser)


def _names_sessions(args: argparse.Namespace, word: str, least: int) -> bool:
    if word.startswith("session-") and "." not in word:
        return True
    if os.path.exists(word):
        try:
            return any(header_of(session.current) for session in common.selection_from(args, [word]).sessions)
        except TriageError:
            return False
    ids = [session.id.lower() for session in common.selection_from(args).sessions]
    return word.lower() in ids or (len(word) >= least and any(word.lower() in each for each in ids))


def _has_diffs(args: argparse.Namespace, selection: Selection, path: str | None) -> bool:
    return bool(args.json or path or not selection.listings)


def _look_up(args: argparse.Namespace, target: str | None, path: str | None) -> tuple[Selection, Gathered[Edit]]:
    selection = common.selection_from(args, [target] if target else [])
    wanted, with_hunks = history.spelt_out(path) if path else None, _has_diffs(args, selection, path)
    with common.ProgressLine(tr("Reading")) as progress:
        return selection, find_edits(selection, wanted, with_hunks=with_hunks, progress=progress)


def _print_patch(args: argparse.Namespace) -> Report:
    """It is exact, unless it goes to a terminal."""
    if args.json or not args.target:
        raise TriageError(tr("--patch needs a session's ID, and does not go with --json"))
    selection = common.selection_from(args, [args.target])
    if selection.listings:
        raise TriageError(tr("{target} is a whole store or workspace. Name one session", target=args.target))
    files, keys = (
        files_changed(selection.sessions[0], args.path and history.spelt_out(args.path)),
        KeyCount(is_masked=False),
    )
    patch = patch_for(files.changes)
    if sys.stdout.isatty():
        common.print_text(patch)
    else:
        sys.stdout.buffer.writelines(keys.over([patch.encode()]))
    left_out = [tr("{file} is not in the patch: {why}", file=name, why=why) for name, why in files.left_alone.items()]
    left_out += [] if files.history.is_complete else [damage_words(1)]
    remarks = [*left_out, NOT_RECORDED if files.history.commands else "", keys.remark()]
    return Report(errors=list(filter(None, remarks)), status=FOUND if left_out else CLEAN)


def run(args: argparse.Namespace) -> Report:
    if args.patch:
        return _print_patch(args)
    target, path = args.target, args.path
    if target and path is None and not _names_sessions(args, target, _LEAST_OF_AN_ID):
        target, path = None, target
    selection, gathered = _look_up(args, target, path)
    if path and not (target or gathered.found) and _names_sessions(args, path, least=1):
        (selection, gathered), path = _look_up(args, path, None), None
    text = (
        ""
        if args.json
        else edits_text(selection.label, gathered, _has_diffs(args, selection, path), common.table_width())
    )
    report = Report(blocks=[Block(text)], as_json=partial(edits_json, selection.label, gathered))
    return history.with_unread(report, selection, gathered.errors)
