"""`dsh-triage resume`."""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from dsh_triage.analysis.state import Status
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import (
    ProgressLine,
    add_cache_flag,
    add_json_flag,
    complain,
    print_text,
    selection_from,
)
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.operations.resume.fold import needs_folding
from dsh_triage.operations.resume.kept import has_kept_reply
from dsh_triage.operations.resume.launcher import SDK_MISSING, has_sdk
from dsh_triage.operations.resume.obstacles import working_directory
from dsh_triage.operations.resume.plan import Launcher, ResumeJob, ResumePlan, plan_resume
from dsh_triage.operations.resume.run import Resumed, apply_resume
from dsh_triage.render.report import (
    BLANK,
    CLEAN,
    FOUND,
    Report,
    as_text,
    line,
    root_line,
    typed,
)
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.interrupted import blocked_blocks, status_blocks, status_json
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection

ABOUT = About(
    tr("continue interrupted sessions through DSH"), Purpose.GET_GOING, 2, synonyms=("continue",), writes=True
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", help=tr("a session, which may have failed or been stopped")
    )
    parser.add_argument(
        "--all", action="store_true", help=tr("every session that crashed or was shut down in mid-turn")
    )
    parser.add_argument(
        "--apply", action="store_true", help=tr("carry out the plan without asking; this spends tokens")
    )
    parser.add_argument(
        "--profile", default="sdk", metavar="P", help=tr("a profile that serves the SDK (default: sdk)")
    )
    add_json_flag(parser)
    add_cache_flag(parser)


def run(args: argparse.Namespace) -> Report:
    if args.apply and not (args.targets or args.all):
        raise TriageError(tr("name the sessions to continue, or give --all. `dsh-triage interrupted` lists them"))
    if args.targets and args.all:
        raise TriageError(tr("give either sessions or --all, not both"))
    selection = selection_from(args, args.targets)
    with ProgressLine(tr("Reading")) as progress:
        plan = plan_resume(selection, Launcher(args.dsh_bin, args.profile), use_cache=args.use_cache, progress=progress)
    if not args.json:
        print_text(as_text([root_line(selection.label), *plan_blocks(plan)]))
        sys.stdout.flush()
    outcomes = None
    if args.apply or (not args.json and _is_agreed(plan)):
        try:
            outcomes = apply_resume(plan, _show_progress)
        except KeyboardInterrupt:
            complain(tr("stopped. DSH was shut down, and `dsh-triage interrupted` lists what is left"))
            raise
    flags = "--apply" if args.targets or args.all else "--all --apply"
    ending = (
        outcome_blocks(outcomes)
        if outcomes
        else [typed(tr("Nothing was started. Add {flags} to go ahead.", flags=flags))]
    )
    completed = sum(outcome.completed for outcome in outcomes or ())
    status = FOUND if plan.blocked or completed < plan.session_count else CLEAN
    return Report(blocks=ending if plan.jobs else (), as_json=partial(resume_json, plan, outcomes), status=status)


def for_session(store: Store, session: Session, launcher: Launcher, use_cache: bool) -> tuple[ResumePlan, list[Block]]:
    """Unlike a change, its plan is not undone, and has news while it runs."""
    plan = plan_resume(Selection(store, [session]), launcher, use_cache=use_cache)
    return plan, plan_blocks(plan)


def go_on(plan: ResumePlan, tell: Callable[[str], None]) -> None:
    tell(as_text(outcome_blocks(apply_resume(plan, tell))))


def _is_agreed(plan: ResumePlan) -> bool:
    if not (plan.jobs and has_sdk() and sys.stdin.isatty() and sys.stdout.isatty()):
        return False
    print(
        trn("Continue {count} session? [y/N]", "Continue {count} sessions? [y/N]", plan.session_count),
        end=" ",
        flush=True,
    )
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _show_progress(news: str) -> None:
    if sys.stderr.isatty():
        print(news, file=sys.stderr, flush=True)


def plan_blocks(plan: ResumePlan) -> list[Block]:
    count = trn("{count} session", "{count} sessions", plan.session_count)
    blocks = [line(tr("{sessions} to continue, {left} left alone", sessions=count, left=len(plan.blocked)))]
    for job in plan.jobs:
        for member in job.continued:
            blocks += [BLANK, *status_blocks(member, "▶"), *(line(note, indent=1) for note in _notes(member, job))]
    for blocked in plan.blocked:
        blocks += [BLANK, *status_blocks(blocked.status, "✗")[:2], *blocked_blocks(blocked)]
    if plan.jobs:
        dsh, profile = plan.launcher.dsh_bin or tr("DSH from the SDK"), plan.launcher.profile
        blocks += [
            BLANK,
            line(tr("{dsh} (profile {profile}) will continue with no new prompt.", dsh=dsh, profile=profile)),
        ]
        blocks.append(line(tr("That spends your tokens, and the model may run tools.")))
        if not has_sdk():
            blocks.append(line(tr("But {reason}", reason=SDK_MISSING), Style.WARNING))
    return blocks


def _notes(member: Status, job: ResumeJob) -> Iterator[str]:
    ending, route = member.analysis.ending, member.analysis.needs.route
    model = tr("DSH's default model")
    if route:
        model = tr("{model}, effort {effort}", model=route.model, effort=route.effort or tr("default"))
    sandbox = ending.sandbox_mode or tr("at its default (none is recorded)")
    yield tr("continues with: {model}, sandbox {sandbox}", model=model, sandbox=sandbox)
    directory, header = working_directory(member), member.analysis.header
    if (changed := ending.changed_directory) not in (None, directory):
        yield tr("its working directory {gone} is gone, so DSH goes back to {folder}", gone=changed, folder=directory)
    elif header and directory != header.cwd:
        yield tr("works in {folder}", folder=directory)
    if has_kept_reply(member):
        yield tr("first: the partial reply that the plugin kept is added to the history")
    if needs_folding(member):
        yield tr("first: the partial reply is folded into the history; undo takes that back")
    if ending.prompt_is_unread:
        yield tr("the last prompt never reached the model, so it is handed over now, word for word")
    if ending.unknown_calls:
        yield tr("no call is run again: the model is told that the outcome is unknown")
    if all(other is not job.root for other in job.continued):
        yield tr("its parent {id} is loaded too, and takes a turn when it hears back", id=job.root.id)


def _folds(member: Status) -> bool:
    return needs_folding(member) or has_kept_reply(member)


def outcome_blocks(outcomes: Sequence[Resumed]) -> list[Block]:
    return [
        BLANK,
        *(line(f"{each.session_id}: {each.detail}", mark="✓" if each.completed else "✗") for each in outcomes),
    ]


def resume_json(plan: ResumePlan, outcomes: Sequence[Resumed] | None = None) -> dict[str, Any]:
    """`outcomes` is None if the plan was not applied."""
    results = {done.session_id: {"completed": done.completed, "detail": done.detail} for done in outcomes or ()}
    planned = [member for job in plan.jobs for member in job.continued]
    return {
        **({"sessionsRoot": str(plan.store.root)} if plan.store else {}),
        "applied": outcomes is not None,
        "sessions": [
            *(status_json(one) | {"foldsReply": _folds(one)} | results.get(one.id, {}) for one in planned),
            *(status_json(blocked.status, blocked) for blocked in plan.blocked),
        ],
    }
