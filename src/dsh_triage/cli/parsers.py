"""Finds the commands and makes their parsers. A command is loaded only when it is asked for."""

import argparse
import os
from importlib import import_module
from typing import Protocol, cast

from dsh_triage import commands
from dsh_triage.cli.loading import loading
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import add_dsh_flags, add_store_flags
from dsh_triage.language import tr
from dsh_triage.render.report import Report
from dsh_triage.settings import LANGUAGES

_HELP_WIDTH = 80
_MODULES = sorted(name[:-3] for name in os.listdir(commands.__path__[0]) if name.endswith(".py") and name[0] != "_")
COMMANDS = {module.rstrip("_"): module for module in _MODULES}


class Command(Protocol):
    ABOUT: About

    def add_arguments(self, parser: argparse.ArgumentParser) -> None: ...

    def run(self, args: argparse.Namespace) -> Report: ...


def load(name: str) -> Command:
    with loading():
        return cast(Command, import_module(f"{commands.__name__}.{COMMANDS[name]}"))


def _add_shared_flags(parser: argparse.ArgumentParser) -> None:
    add_store_flags(parser)
    add_dsh_flags(parser)
    parser.add_argument(
        "--lang",
        type=lambda tag: tag[:2].lower(),
        choices=LANGUAGES,
        help=tr("the language: English or Chinese (default: the system's)"),
    )


def command_parser(name: str) -> argparse.ArgumentParser:
    command = load(name)
    summary = command.ABOUT.summary
    parser = argparse.ArgumentParser(prog=f"dsh-triage {name}", description=summary[0].upper() + summary[1:])
    command.add_arguments(parser)
    _add_shared_flags(parser)
    return parser


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        from dsh_triage.schema.formats import DSH_RELEASE

        print(tr("dsh-triage {version} (rules of DSH {release})", version=version("dsh-triage"), release=DSH_RELEASE))
        parser.exit()


class _ExplorerParser(argparse.ArgumentParser):
    def format_help(self) -> str:
        from dsh_triage.render.columns import folded

        listed = sorted(((load(name).ABOUT, name) for name in COMMANDS), key=lambda each: each[0].order)
        lines = [super().format_help()]
        for purpose in Purpose:
            lines.append(purpose.value)
            for about, name in (each for each in listed if each[0].purpose is purpose):
                lines.append(f"  {name:<13}" + f"\n{'':15}".join(folded(about.summary, _HELP_WIDTH - 15)))
            lines.append("")
        ending = tr(
            "Each command has its own --help. The exit status is 0 for nothing found or all "
            "done, 1 for something found or left undone, and 2 for a usage or I/O error."
        )
        return "\n".join([*lines, *folded(ending, _HELP_WIDTH), ""])


def explorer_parser() -> argparse.ArgumentParser:
    with loading():
        from dsh_triage.cli import explore
    description = tr("Explore DeepSeek Harness session logs, and see what went wrong.")
    parser = _ExplorerParser(prog="dsh-triage", description=description)
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help=tr("show the version and exit"))
    explore.add_arguments(parser)
    _add_shared_flags(parser)
    return parser
