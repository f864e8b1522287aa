"""`dsh-triage [TARGET]`: the explorer."""

import argparse
import gc
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from dsh_triage.cli.loading import loading
from dsh_triage.cli.signals import ExplorerLifetime
from dsh_triage.commands.shared.common import CLEAN, FAILED, add_cache_flag, selection_from
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.settings import Settings, load_settings
from dsh_triage.store.home import NoStore, store_at
from dsh_triage.store.listing import Listing
from dsh_triage.store.targets import Selection, select


class _Place(NamedTuple):
    """The part of the explorer's `ExplorerSetup` that depends on the store."""

    selection: Selection
    use_cache: bool
    is_demo: bool = False
    looked_in: Sequence[Path] = ()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help=tr("a session id or part of one, or the path of a home, a folder of sessions, a log or an export ZIP"),
    )
    parser.add_argument("--all-generations", action="store_true", help=tr("show superseded generations too"))
    parser.add_argument("--demo", action="store_true", help=tr("open a temporary store of example sessions"))
    parser.add_argument("--profile", default="sdk", metavar="NAME", help=tr("the DSH profile to continue with"))
    add_cache_flag(parser)


def run(args: argparse.Namespace) -> int:
    if args.demo and (args.target or args.home or args.sessions_root):
        raise TriageError(tr("--demo opens a store of its own, so it takes no TARGET, --home or --sessions-root"))
    with ExplorerLifetime() as lifetime:
        place = _demo(lifetime.cleanup) if args.demo else _selected(args)
        _need_terminal(place.selection)
        from dsh_triage.tui.setup import ExplorerSetup
        from dsh_triage.tui.work.jobs import JobServer

        settings = load_settings()
        jobs = lifetime.cleanup.enter_context(JobServer())
        _tune_for_keys()
        with loading():
            from dsh_triage.tui.app import Explorer
        options = {"all_generations": args.all_generations, "dsh_bin": args.dsh_bin, "profile": args.profile}
        while True:
            settings = _priced(settings) if place.is_demo else settings
            app = Explorer(ExplorerSetup(jobs=jobs, settings=settings, **options, **place._asdict()))
            lifetime.ask_to_quit = app.quit_if_running
            if not app.run():
                break
            place = _demo(lifetime.cleanup)
    return lifetime.signal_status or (FAILED if app.return_code else CLEAN)


def _tune_for_keys() -> None:
    """Call before Textual is imported."""
    # A repaint waits for Textual's next frame, and the threads that read keys and write cells wait for the GIL.
    os.environ.setdefault("TEXTUAL_FPS", "1000")
    sys.setswitchinterval(0.001)
    # A full collection takes tens of milliseconds, so it is made rare.
    gc.set_threshold(700, 5, 1000)


def _selected(args: argparse.Namespace) -> _Place:
    try:
        return _Place(selection_from(args, [args.target] if args.target else []), args.use_cache)
    except NoStore as absence:
        root = absence.roots[0]
        selection = Selection(store_at(root, args.home), listings={root: Listing()})
        return _Place(selection, args.use_cache, looked_in=absence.roots)


def _demo(cleanup: ExitStack) -> _Place:
    from dsh_triage.demo.running import running_sessions
    from dsh_triage.demo.store import build_demo_store

    root = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="dsh-triage-demo-")), "sessions")
    build_demo_store(root)
    cleanup.enter_context(running_sessions(root))
    return _Place(select(sessions_root=root), use_cache=False, is_demo=True)


def _priced(settings: Settings) -> Settings:
    from dsh_triage.demo.store import DEMO_PRICES

    return replace(settings, prices=DEMO_PRICES)


def _need_terminal(selection: Selection) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        if not selection.sessions:
            raise TriageError(
                tr(
                    "there are no sessions in {folder}. Name another home with --home, give the path of a log, "
                    "or try: dsh-triage --demo",
                    folder=selection.label,
                )
            )
        raise TriageError(
            tr(
                "the explorer needs a terminal (over SSH, use ssh -t). "
                "For a report without one: dsh-triage check, dsh-triage diagnose --all or dsh-triage interrupted"
            )
        )
