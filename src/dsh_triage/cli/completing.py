"""Answers the shell when Tab is pressed."""

import argparse
import os
import re
from pathlib import Path
from typing import cast

from argcomplete.completers import BaseCompleter, FilesCompleter
from argcomplete.finders import CompletionFinder

from dsh_triage.cli.parsers import COMMANDS, command_parser, explorer_parser
from dsh_triage.commands.shared.common import add_store_flags, selection_from
from dsh_triage.errors import TriageError

_PLAIN_ID = re.compile(r"\w[\w.-]*", re.ASCII)
_PATHS = ("TARGET", "PATH", "FILE", "DIR", "FOLDER", "OLD")


def complete() -> None:
    """It ends the process."""
    earlier = os.environ["COMP_LINE"][: int(os.environ["COMP_POINT"])].split(" ")[1:-1]
    name = next((word for word in earlier if word in COMMANDS), None)
    if name is None:
        parser = explorer_parser()
    else:
        parser = argparse.ArgumentParser()
        add_store_flags(parser)
        own = command_parser(name)
        parser.add_subparsers().add_parser(name, parents=[own], add_help=False, argument_default=argparse.SUPPRESS)

    def values(prefix: str, action: argparse.Action, parsed_args: argparse.Namespace, **_: object) -> list[str]:
        if str(action.metavar).startswith("RULE"):
            from dsh_triage.catalogue import KINDS

            return list(KINDS)
        paths: list[str] = FilesCompleter()(prefix) if action.type is Path or action.metavar in _PATHS else []
        if action.metavar != "TARGET":
            return paths
        return [*(_session_ids(parsed_args) if name else COMMANDS), *paths]

    CompletionFinder()(parser, always_complete_options=False, default_completer=cast(BaseCompleter, values))


def _session_ids(args: argparse.Namespace) -> list[str]:
    """Only those that need no quoting, which not every shell would get."""
    try:
        return [session.id for session in selection_from(args).sessions if _PLAIN_ID.fullmatch(session.id)]
    except (TriageError, OSError):
        return []
