"""Answers the shell when Tab is pressed."""

import argparse
import os
import re
from pathlib import Path
from typing import cast

from argcomplete.completers import BaseCompleter, FilesCompleter
from argcomplete.finders import CompletionFinder
from argcomplete.lexers import split_line

from dsh_triage.cli.parsers import COMMANDS, command_parser, explorer_parser
from dsh_triage.commands.shared.common import add_store_flags, selection_from
from dsh_triage.errors import TriageError

_PLAIN_ID = re.compile(r"\w[\w.-]*", re.ASCII)
_PATHS = ("TARGET", "PATH", "FILE", "DIR", "FOLDER", "OLD")


def complete() -> None:
    """It ends the process."""
    earlier = split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))[3][1:]
    name = next((word for word in earlier if word in COMMANDS), None)
    store_flags = argparse.ArgumentParser(add_help=False)
    add_store_flags(store_flags)
    if name is None:
        parser = explorer_parser()
    else:
        parser = argparse.ArgumentParser(parents=[store_flags])
        parser.add_subparsers().add_parser(name, parents=[command_parser(name)], add_help=False)

    def values(prefix: str, action: argparse.Action, **_: object) -> list[str]:
        if action.metavar == "ID|TEXT":
            from dsh_triage.catalogue import KINDS

            return list(KINDS)
        paths: list[str] = FilesCompleter()(prefix) if action.type is Path or action.metavar in _PATHS else []
        if action.metavar != "TARGET":
            return paths
        return [*(_session_ids(store_flags.parse_known_args(earlier)[0]) if name else COMMANDS), *paths]

    CompletionFinder()(parser, always_complete_options=False, default_completer=cast(BaseCompleter, values))


def _session_ids(args: argparse.Namespace) -> list[str]:
    """Only those that need no quoting, which not every shell would get."""
    try:
        return [session.id for session in selection_from(args).sessions if _PLAIN_ID.fullmatch(session.id)]
    except (TriageError, OSError):
        return []
