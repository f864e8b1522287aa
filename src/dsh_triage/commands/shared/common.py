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

from dsh_triage.api_keys import masked_json
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.render.report import CLEAN as CLEAN
from dsh_triage.render.report import FAILED as FAILED
from dsh_triage.render.report import FOUND as FOUND
from dsh_triage.render.report import Report, as_text
from dsh_triage.schema.values import dump_json
from dsh_triage.store.targets import Selection, select
from dsh_triage.system.places import allow_long_paths
from dsh_triage.system.streams import is_closed_pipe, prepare_streams
from dsh_triage.text import safe_json, safe_text

_PROGRESS_DELAY_SECONDS = 0.5
_PROGRESS_INTERVAL_SECONDS = 0.1


class _Once(argparse.Action):
    """A second value would silently replace the first."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: argparse.Namespace, value: Any, option_string: Any = None
    ) -> None:
        if getattr(args, self.dest, None) not in (None, value):
            parser.error(
                tr("{flag} takes one folder. To look at several, give their paths without it", flag=option_string)
            )
        setattr(args, self.dest, value)


def add_store_flags(parser: argparse.ArgumentParser) -> None:
    for flag, words in (
        ("--home", tr("the DSH home (default: $DSH_HOME, else ~/.dsh)")),
        ("--sessions-root", tr("the folder of all sessions, or of one workspace's; wins over --home")),
    ):
        parser.add_argument(flag, action=_Once, type=Path, metavar="DIR", help=words)


def add_dsh_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dsh-bin", metavar="PATH", help=tr("your own dsh, if it is not found by itself"))
    parser.add_argument("--no-dsh", action="store_true", help=tr("do not ask your DSH; only our rules judge"))


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help=tr("print JSON instead of text"))


def add_cache_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--no-cache", dest="use_cache", action="store_false", help=tr("neither read nor write the cache")
    )


def selection_from(args: argparse.Namespace, targets: Sequence[str] = ()) -> Selection:
    selection = select(targets, args.home, args.sessions_root)
    roots = (session.directory.absolute().parent.parent for session in selection.sessions[:1] if session.directory)
    args.roots_read = [*selection.listings] or [*roots]  # The report ends with what could not be seen there.
    return selection


def print_text(text: str) -> None:
    print(safe_text(text))


def print_json(document: Any) -> None:
    """A pipe gets ASCII, which passes through any code page."""
    print(safe_json(masked_json(dump_json(document, indent=2, ensure_ascii=not sys.stdout.isatty()))))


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


class ProgressLine:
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
    allow_long_paths()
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
