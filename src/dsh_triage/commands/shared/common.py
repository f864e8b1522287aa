"""What the commands share: store flags, output, progress and the way they end."""

import argparse
import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from dsh_triage.errors import TriageError
from dsh_triage.render.report import CLEAN as CLEAN
from dsh_triage.render.report import FAILED as FAILED
from dsh_triage.render.report import FOUND as FOUND
from dsh_triage.render.report import Report, as_text
from dsh_triage.schema.values import dump_json
from dsh_triage.store.targets import Selection, select
from dsh_triage.system.streams import is_closed_pipe, json_must_be_ascii, prepare_streams
from dsh_triage.text import ascii_json, safe_json, safe_text

_PROGRESS_DELAY_SECONDS = 0.5
_PROGRESS_INTERVAL_SECONDS = 0.1


def add_store_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--home", type=Path, metavar="DIR", help="the DSH home (default: $DSH_HOME, else ~/.dsh)")
    parser.add_argument(
        "--sessions-root", type=Path, metavar="DIR", help="the session root, or one workspace bucket; wins over --home"
    )


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def add_cache_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--no-cache", dest="use_cache", action="store_false", help="neither read nor write the cache")


def selection_from(args: argparse.Namespace, targets: Sequence[str] = (), *, writing: bool = False) -> Selection:
    return select(targets, args.home, args.sessions_root, writing=writing)


def print_text(text: str) -> None:
    print(safe_text(text))


def print_json(document: Any) -> None:
    text = "\n".join(map(safe_json, dump_json(document, indent=2).split("\n")))
    print(ascii_json(text) if json_must_be_ascii() else text)


def table_width() -> int | None:
    """A pipe gets every column, whole."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() or "COLUMNS" in os.environ else None


def show(report: Report, as_json: bool) -> int:
    """Gives the exit status."""
    if as_json and report.as_json:
        print_json(report.as_json())
    elif text := as_text(report.blocks, table_width()):
        print_text(text)
    for error in report.errors:
        complain(error)
    return report.status


def complain(message: str) -> None:
    print(safe_text(f"dsh-triage: {message}"), file=sys.stderr)


class Progress:
    """A line on standard error, if that is a terminal and the work takes a while. Call it with (done, total)."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._due = time.monotonic() + _PROGRESS_DELAY_SECONDS if sys.stderr.isatty() else float("inf")
        self._shown = False

    def __call__(self, done: int, total: int) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _PROGRESS_INTERVAL_SECONDS
            self._shown = True
            print(f"\r{self._label} {100 * done // max(total, done, 1)}%\x1b[K", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._shown:
            self._shown = False
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()


def run_guarded(command: Callable[[], int]) -> int:
    """Run a command so that whatever stops it ends in a message and an exit status."""
    prepare_streams()
    try:
        status = command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (TriageError, OSError) as error:
        if isinstance(error, OSError) and is_closed_pipe(error):
            # Python would complain when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return CLEAN
        complain(str(error))
        return FAILED
    return status
