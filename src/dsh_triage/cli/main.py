"""`dsh-triage`: finds the command and loads only its module, which has `add_arguments` and `run`."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from dsh_triage.cli.common import add_store_flags, run_guarded
from dsh_triage.cli.signals import ending_like_ctrl_c

EXPLORER = "explore"
COMMANDS = {
    "check": "say what DSH makes of each log, and why",
    "explain": "explain a rule, or find the row behind an error pasted from DSH",
    "diagnose": "find where the agent went in circles",
    "interrupted": "list the sessions that were cut off",
    "resume": "continue interrupted sessions through DSH",
    "repair": "mend logs that DSH refuses",
    "quarantine": "move a session or a file out of the store",
    "undo": "take back repairs and quarantines",
    "grep": "search every session",
    "export": "write a session out as Markdown or JSONL, redacted if you wish",
    "plugin": "give the model inside DSH these tools",
    "completion": "print a shell completion script",
}
_WRITERS = ("resume", "repair", "quarantine", "undo", "export", "plugin")
_STORE_FLAGS = ("--home", "--sessions-root")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        from dsh_triage.schema.formats import DSH_RELEASE

        print(f"dsh-triage {version('dsh-triage')} (rules of DSH {DSH_RELEASE})")
        parser.exit()


def parser_for(command: str) -> argparse.ArgumentParser:
    if command == EXPLORER:
        listed = "\n".join(f"  {name:<13}{job}" for name, job in COMMANDS.items())
        parser = argparse.ArgumentParser(
            prog="dsh-triage",
            description="Explore DeepSeek Harness session logs, and see what went wrong.",
            epilog=f"commands (each has its own --help):\n{listed}\n\n"
            "exit status: 0 nothing found or all done, 1 something found or left undone, 2 usage or I/O error",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    else:
        job = COMMANDS[command]
        parser = argparse.ArgumentParser(prog=f"dsh-triage {command}", description=f"{job[0].upper()}{job[1:]}.")
    import_module(f"dsh_triage.cli.{command}").add_arguments(parser)
    add_store_flags(parser)
    return parser


def _split_command(words: list[str]) -> tuple[str, list[str]]:
    """The store flags may come before the command."""
    at = 0
    while at < len(words) and words[at].partition("=")[0] in _STORE_FLAGS:
        at += 1 if "=" in words[at] else 2
    if at < len(words) and words[at] in COMMANDS:
        return words[at], words[:at] + words[at + 1 :]
    return EXPLORER, words


def main(argv: Sequence[str] | None = None) -> int:
    command, words = _split_command(list(sys.argv[1:] if argv is None else argv))

    def run() -> int:
        parser = parser_for(command)
        args = parser.parse_args(words) if "--" in words else parser.parse_intermixed_args(words)
        with ending_like_ctrl_c() if command in _WRITERS else nullcontext():
            # To undo, an interrupted change is one more thing to take back.
            if getattr(args, "apply", False) and command != "undo":
                import_module("dsh_triage.cli.changes").settle(args)
            status: int = import_module(f"dsh_triage.cli.{command}").run(args)
        return status

    return run_guarded(run)
