"""`dsh-triage resume`."""

import argparse
import sys

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import (
    CLEAN,
    FOUND,
    Progress,
    add_cache_flag,
    add_json_flag,
    complain,
    print_json,
    print_text,
    selection_from,
)
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.operations.resume.launcher import has_sdk
from dsh_triage.operations.resume.plan import Launcher, ResumePlan, plan_resume
from dsh_triage.operations.resume.run import apply_resume
from dsh_triage.reports.resume import outcomes_text, plan_text, resume_json
from dsh_triage.text import plural

ABOUT = About(
    tr("continue interrupted sessions through DSH"), Purpose.GET_GOING, 2, synonyms=("continue",), writes=True
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="a session, which may have failed or been stopped")
    parser.add_argument("--all", action="store_true", help="every session that crashed or was shut down in mid-turn")
    parser.add_argument("--apply", action="store_true", help="carry out the plan without asking; this spends tokens")
    parser.add_argument("--dsh-bin", metavar="PATH", help="your own dsh (default: the one that comes with the SDK)")
    parser.add_argument("--profile", default="sdk", metavar="P", help="a profile that serves the SDK (default: sdk)")
    add_json_flag(parser)
    add_cache_flag(parser)


def run(args: argparse.Namespace) -> int:
    if args.apply and not (args.targets or args.all):
        raise TriageError("name the sessions to continue, or give --all. `dsh-triage interrupted` lists them")
    if args.targets and args.all:
        raise TriageError("give either sessions or --all, not both")
    selection = selection_from(args, args.targets, writing=True)
    with Progress("Reading") as progress:
        plan = plan_resume(selection, Launcher(args.dsh_bin, args.profile), use_cache=args.use_cache, progress=progress)
    if not args.json:
        print_text(plan_text(plan))
        sys.stdout.flush()
    outcomes = None
    if args.apply or (not args.json and _is_agreed(plan)):
        try:
            outcomes = apply_resume(plan, _show_progress)
        except KeyboardInterrupt:
            complain("stopped. DSH was shut down, and `dsh-triage interrupted` lists what is left")
            raise
    if args.json:
        print_json(resume_json(plan, outcomes))
    elif plan.jobs:
        flags = "--apply" if args.targets or args.all else "--all --apply"
        print_text("\n" + outcomes_text(outcomes) if outcomes else f"Nothing was started. Add {flags} to go ahead.")
    completed = sum(outcome.completed for outcome in outcomes or ())
    return FOUND if plan.blocked or completed < plan.session_count else CLEAN


def _is_agreed(plan: ResumePlan) -> bool:
    if not (plan.jobs and has_sdk() and sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    print(f"Continue {plural(plan.session_count, 'session')}? [y/N] ", end="", flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _show_progress(line: str) -> None:
    if sys.stderr.isatty():
        print(line, file=sys.stderr, flush=True)
