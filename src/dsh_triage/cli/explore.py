"""`dsh-triage [TARGET]`: the explorer."""

import argparse
import gc
import os
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from dsh_triage.cli.common import CLEAN, FAILED, add_cache_flag, selection_from
from dsh_triage.cli.loading import loading
from dsh_triage.cli.signals import ExplorerLifetime
from dsh_triage.errors import TriageError
from dsh_triage.store.targets import Selection, select

_DEMO_LABEL = "demo store (temporary)"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help="a session id or part of one, or the path of a home, root, bucket, session, log or export ZIP",
    )
    parser.add_argument("--all-generations", action="store_true", help="show superseded generations too")
    parser.add_argument("--demo", action="store_true", help="open a temporary store of example sessions")
    parser.add_argument("--dsh-bin", metavar="PATH", help="your own DSH, for continuing a session")
    parser.add_argument("--profile", default="sdk", metavar="NAME", help="the DSH profile to continue with")
    add_cache_flag(parser)


def run(args: argparse.Namespace) -> int:
    if args.demo and (args.target or args.home or args.sessions_root):
        raise TriageError("--demo opens a store of its own, so it takes no TARGET, --home or --sessions-root")
    with ExplorerLifetime() as lifetime:
        selection, read_only = (_demo(lifetime.cleanup), None) if args.demo else _selected(args)
        _need_terminal()
        from dsh_triage.settings import load_settings
        from dsh_triage.tui.setup import Setup
        from dsh_triage.tui.work.jobs import JobServer

        settings, use_cache = load_settings(), args.use_cache and not args.demo
        jobs = lifetime.cleanup.enter_context(JobServer())
        label = _DEMO_LABEL if args.demo else None
        options = (args.all_generations, use_cache, label, read_only, args.dsh_bin, args.profile)
        _tune_for_keys()
        with loading():
            from dsh_triage.tui.app import Explorer

            app = Explorer(Setup(selection, jobs, settings, *options))
        lifetime.ask_to_quit = app.quit_if_running
        app.run()
    return lifetime.signal_status or (FAILED if app.return_code else CLEAN)


def _tune_for_keys() -> None:
    """Call before Textual is imported."""
    # A repaint waits for Textual's next frame, and the threads that read keys and write cells wait for the GIL.
    os.environ.setdefault("TEXTUAL_FPS", "250")
    sys.setswitchinterval(0.001)
    # A full collection takes tens of milliseconds, so it is made rare.
    gc.set_threshold(700, 5, 1000)


def _selected(args: argparse.Namespace) -> tuple[Selection, str | None]:
    """What to open, and why it may not be changed if it is only a fallback from `$DSH_HOME`."""
    targets, read_only = [args.target] if args.target else [], None
    try:
        selection = selection_from(args, targets, writing=True)
    except TriageError:
        selection = selection_from(args, targets)
        read_only = "$DSH_HOME names another store than this. To change this one, start with --home."
    if not selection.sessions and not any(each.strays or each.unreadable for each in selection.listings.values()):
        raise TriageError(
            f"there are no sessions in {selection.label}. Name another store with --home or --sessions-root, "
            "give the path of a log, or try: dsh-triage --demo"
        )
    return selection, read_only


def _demo(cleanup: ExitStack) -> Selection:
    from dsh_triage.demo.store import build_demo_store

    root = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="dsh-triage-demo-")), "sessions")
    build_demo_store(root)
    return select(sessions_root=root)


def _need_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        raise TriageError(
            "the explorer needs a terminal (over SSH, use ssh -t). "
            "For a report without one: dsh-triage check, dsh-triage diagnose --all or dsh-triage interrupted"
        )
