"""`dsh-triage`: runs the command that is named, or else the explorer."""

import argparse
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from dsh_triage.cli.loading import loading

with loading():
    from dsh_triage.cli.footer import finish
    from dsh_triage.cli.parsers import COMMANDS, command_parser, explorer_parser, load
    from dsh_triage.cli.signals import ending_like_ctrl_c
    from dsh_triage.commands.shared.common import run_guarded, selection_from
    from dsh_triage.dsh.asker import asking
    from dsh_triage.dsh.choice import using_dsh
    from dsh_triage.errors import TriageError
    from dsh_triage.language import tr

_SHARED_FLAGS = ("--home", "--sessions-root", "--dsh-bin", "--lang")


def _parsed(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    # Left to itself, intermixed parsing takes the usage to start after the seven characters of the English "usage: ".
    parser.usage = parser.prog + parser.format_usage().partition(parser.prog)[2].rstrip()
    args = parser.parse_args(words) if "--" in words else parser.parse_intermixed_args(words)
    if getattr(args, "sessions_root", None):
        from dsh_triage.changes.other_roots import remember_root

        remember_root(args.sessions_root, args.home)
    return args


def _run_command(name: str, words: list[str]) -> int:
    command, args = load(name), _parsed(command_parser(name), words)
    endings = ending_like_ctrl_c() if command.ABOUT.writes else nullcontext()
    with endings, using_dsh(args.dsh_bin, no_dsh=args.no_dsh), asking() as askers:
        if hasattr(args, "apply"):
            from dsh_triage.commands.shared.changes import settle

            settle(args, is_undo=name == "undo")
        report = command.run(args)
        return finish(report, args, askers)


def _explore(words: list[str]) -> int:
    parser = explorer_parser()
    from dsh_triage.cli import explore

    args, _ = parser.parse_known_args(words)
    if args.target and args.target.isalpha():
        try:
            selection_from(args, [args.target])
        except TriageError:
            _refuse_misspelt_command(args.target)
    args = _parsed(parser, words)
    with using_dsh(args.dsh_bin, no_dsh=args.no_dsh or args.demo):  # The demo is the same whatever DSH one has.
        return explore.run(args)


def _refuse_misspelt_command(word: str) -> None:
    from difflib import get_close_matches

    known = {flag: f"`dsh-triage --{flag}`" for flag in ("help", "version", "demo")}
    for name in COMMANDS:
        about = load(name).ABOUT
        known |= dict.fromkeys((*about.synonyms, name), f"`dsh-triage {name}` ({about.summary})")
    for near in get_close_matches(word.lower(), known, n=1, cutoff=0.75):
        raise TriageError(
            tr("{word} is neither a command nor one session. Did you mean {command}?", word=word, command=known[near])
        )


def _run(words: list[str]) -> int:
    at = 0  # The flags that all commands share may come before the command.
    while at < len(words) and words[at].partition("=")[0] in (*_SHARED_FLAGS, "--no-dsh"):
        at += 2 if words[at] in _SHARED_FLAGS else 1
    if at < len(words) and words[at] in COMMANDS:
        return _run_command(words[at], words[:at] + words[at + 1 :])
    return _explore(words)


def main(argv: Sequence[str] | None = None) -> int:
    if "_ARGCOMPLETE" in os.environ:
        from dsh_triage.cli.completing import complete

        complete()
    return run_guarded(lambda: _run(list(sys.argv[1:] if argv is None else argv)))
