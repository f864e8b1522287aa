"""What `ls`, `usage`, `files` and `live` share."""

import argparse
import os

from dsh_triage.commands.shared.common import CLEAN, FAILED, add_cache_flag, add_json_flag, complain
from dsh_triage.store.targets import Selection


def add_arguments(parser: argparse.ArgumentParser, since: str) -> None:
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", help="ids or paths, each with its sub-agents (default: the whole store)"
    )
    parser.add_argument("--since", metavar="TIME", help=f"{since}: 2026-05-01, 2026-05-01T14:30, or 7d (ago)")
    add_json_flag(parser)
    add_cache_flag(parser)


def add_project_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--project",
        type=spelt_out,
        metavar="FOLDER",
        help="only this project: a part of its path, or . for here",
    )


def spelt_out(path: str) -> str:
    """`~`, `.` and `..` mean nothing in a log."""
    is_relative = path.replace("\\", "/").partition("/")[0] in (".", "..")
    return os.path.abspath(path) if is_relative else os.path.expanduser(path)


def exit_status(selection: Selection, errors: list[str]) -> int:
    """It names what could not be read."""
    errors = [*(f"{path}: {why}" for each in selection.listings.values() for path, why in each.unreadable), *errors]
    for error in errors:
        complain(f"not fully read: {error}")
    return FAILED if errors else CLEAN
