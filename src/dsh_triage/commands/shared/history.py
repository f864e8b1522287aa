"""What `ls`, `usage`, `files` and `live` share."""

import argparse
import os
from collections.abc import Iterable
from dataclasses import replace

from dsh_triage.commands.shared.common import add_cache_flag, add_json_flag
from dsh_triage.language import tr
from dsh_triage.render.report import FAILED, Report
from dsh_triage.store.targets import Selection


def add_arguments(parser: argparse.ArgumentParser, since: str) -> None:
    parser.add_argument(
        "targets",
        nargs="*",
        metavar="TARGET",
        help=tr("ids or paths, each with its sub-agents (default: the whole store)"),
    )
    parser.add_argument(
        "--since", metavar="TIME", help=tr("{what}: 2026-05-01, 2026-05-01T14:30, or 7d (ago)", what=since)
    )
    add_json_flag(parser)
    add_cache_flag(parser)


def add_until_flag(parser: argparse.ArgumentParser, words: str) -> None:
    parser.add_argument("--until", metavar="TIME", help=words)


def add_project_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--project",
        type=spelt_out,
        metavar="FOLDER",
        help=tr("only this project: a part of its path, or . for here"),
    )


def spelt_out(path: str) -> str:
    """`~`, `.` and `..` mean nothing in a log."""
    is_relative = path.replace("\\", "/").partition("/")[0] in (".", "..")
    return os.path.abspath(path) if is_relative else os.path.expanduser(path)


def with_unread(report: Report, selection: Selection, errors: Iterable[str] = ()) -> Report:
    """It fails, naming them, if there are files or folders that could not be read."""
    folders = (f"{path}: {why}" for each in selection.listings.values() for path, why in each.unreadable)
    unread = [tr("not fully read: {error}", error=error) for error in (*folders, *errors)]
    return replace(report, errors=unread, status=FAILED) if unread else report
