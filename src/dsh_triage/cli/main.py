"""`dsh-triage`: finds the command and loads only its module, which has `add_arguments` and `run`."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module
from types import ModuleType

from dsh_triage.cli.loading import loading

with loading():
    from dsh_triage.cli.common import add_store_flags, run_guarded, selection_from
    from dsh_triage.cli.signals import ending_like_ctrl_c
    from dsh_triage.errors import TriageError

EXPLORER = "explore"
_JOBS = {
    "Find out what is wrong": {
        "check": "say whether each session can go on, and why not",
        "explain": "explain a pasted error, and find the sessions that it fits",
        "diagnose": "find where the agent went in circles",
        "interrupted": "list the sessions that were cut off",
    },
    "Get going again (each shows a plan, and writes only with --apply)": {
        "repair": "mend sessions that DSH refuses or cannot continue",
        "resume": "continue interrupted sessions through DSH",
        "move": "give sessions another project folder",
        "import": "bring in sessions from another home or an export ZIP",
        "quarantine": "take a session or a file out of the store",
        "undo": "take back any of these changes, a fork, a rewind or a delete",
    },
    "Go back and clean up (likewise)": {
        "fork": "make a new session of the first turns of one",
        "rewind": "take turns, or one message, out of what the model sees",
        "delete": "remove a session and its sub-agents; undoable until --for-good",
        "du": "show what takes up the disk space",
        "clean": "free what nothing needs; this cannot be undone",
    },
    "Look back and share": {
        "ls": "list the sessions, with their tokens, cost and state",
        "live": "show which sessions run, wait for you, loop or have just failed",
        "usage": "add up tokens and cost by day, project, model or session",
        "files": "show which sessions changed a file, with the diffs",
        "grep": "search every session, or only what was said",
        "export": "write a session out as Markdown or JSONL, redacted if you wish",
    },
    "Set up": {
        "plugin": "put these tools inside DSH",
        "completion": "print a shell completion script",
    },
}
COMMANDS = {name: summary for commands in _JOBS.values() for name, summary in commands.items()}
_MODULES = {"import": "importing"}
_SYNONYMS = {
    "ls": ("list", "sessions", "history"),
    "usage": ("stats", "cost", "tokens"),
    "live": ("top", "ps", "watch", "running"),
    "files": ("diff", "blame", "edits"),
    "check": ("status", "validate", "verify", "doctor"),
    "diagnose": ("loops",),
    "repair": ("fix", "mend", "recover"),
    "resume": ("continue",),
    "move": ("mv", "rename", "migrate"),
    "delete": ("remove", "rm", "purge"),
    "du": ("df", "disk", "size"),
    "clean": ("gc", "prune", "tidy"),
    "undo": ("restore", "revert", "rollback"),
    "fork": ("branch", "clone", "copy"),
    "rewind": ("back", "hide"),
    "grep": ("search", "find"),
    "plugin": ("install",),
    "--help": ("help",),
    "--version": ("version",),
    "--demo": ("demo",),
}
_WRITERS = (
    "resume",
    "repair",
    "move",
    "import",
    "quarantine",
    "undo",
    "fork",
    "rewind",
    "delete",
    "clean",
    "export",
    "plugin",
)
_STORE_FLAGS = ("--home", "--sessions-root")


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        from dsh_triage.schema.formats import DSH_RELEASE

        print(f"dsh-triage {version('dsh-triage')} (rules of DSH {DSH_RELEASE})")
        parser.exit()


def _module_of(command: str) -> ModuleType:
    with loading():
        return import_module(f"dsh_triage.cli.{_MODULES.get(command, command)}")


def parser_for(command: str) -> argparse.ArgumentParser:
    if command == EXPLORER:
        listed = "\n\n".join(
            "\n".join([f"{job}:", *(f"  {name:<13}{summary}" for name, summary in commands.items())])
            for job, commands in _JOBS.items()
        )
        parser = argparse.ArgumentParser(
            prog="dsh-triage",
            description="Explore DeepSeek Harness session logs, and see what went wrong.",
            epilog=f"{listed}\n\nEach command has its own --help. The exit status is 0 for nothing found or all\n"
            "done, 1 for something found or left undone, and 2 for a usage or I/O error.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    else:
        job = COMMANDS[command]
        parser = argparse.ArgumentParser(prog=f"dsh-triage {command}", description=f"{job[0].upper()}{job[1:]}.")
    _module_of(command).add_arguments(parser)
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


def _refuse_misspelt_command(parser: argparse.ArgumentParser, words: list[str]) -> None:
    """A word that is no session and no file, but is much like a command."""
    args, _ = parser.parse_known_args(words)
    if not args.target:
        return
    from difflib import get_close_matches

    known = {word: command for command, synonyms in _SYNONYMS.items() for word in synonyms}
    known |= {command: command for command in COMMANDS}
    for near in get_close_matches(args.target.lower(), known, n=1, cutoff=0.75):
        try:
            selection_from(args, [args.target])
        except TriageError:
            job = f" ({COMMANDS[known[near]]})" if known[near] in COMMANDS else ""
            raise TriageError(
                f"{args.target} is neither a command nor one session. Did you mean `dsh-triage {known[near]}`{job}?"
            ) from None


def main(argv: Sequence[str] | None = None) -> int:
    command, words = _split_command(list(sys.argv[1:] if argv is None else argv))

    def run() -> int:
        parser = parser_for(command)
        if command == EXPLORER:
            _refuse_misspelt_command(parser, words)
        args = parser.parse_args(words) if "--" in words else parser.parse_intermixed_args(words)
        with ending_like_ctrl_c() if command in _WRITERS else nullcontext():
            if hasattr(args, "apply"):
                from dsh_triage.cli.changes import settle

                settle(args, is_undo=command == "undo")
            status: int = _module_of(command).run(args)
        return status

    return run_guarded(run)
