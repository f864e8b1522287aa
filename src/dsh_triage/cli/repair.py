"""`dsh-triage repair`."""

import argparse
import os
from collections import Counter
from functools import partial
from pathlib import Path

from dsh_triage.cli import common
from dsh_triage.cli.changes import Changes, add_apply_flags
from dsh_triage.errors import TriageError
from dsh_triage.repair.plan import Outcome, apply_repair, plan_repairs
from dsh_triage.reports.repair import plan_blocks, plan_json, quarantine_command
from dsh_triage.text import plural, safe_line

_CHANGES_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="a session id or part of one, or a path")
    parser.add_argument("--all", action="store_true", help="every session in the store")
    parser.add_argument(
        "--allow-loss", action="store_true", help="also bridge what is already lost, and cut a log that no repair fits"
    )
    parser.add_argument(
        "--verbose", action="store_true", help=f"show every change, not {_CHANGES_SHOWN} of each repair"
    )
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> int:
    if args.apply and not (args.targets or args.all):
        raise TriageError("name the sessions to repair, or give --all")
    selection = common.selection_from(args, args.targets, writing=True)
    changes = Changes(args, selection.label, "The original is in")
    outcomes: Counter[Outcome] = Counter()
    places: dict[str, set[Path]] = {}
    with common.Progress("planning") as progress:
        for plan in plan_repairs(selection, args.allow_loss, progress):
            outcomes[plan.outcome] += 1
            if plan.outcome is not Outcome.LEFT and plan.directory:
                places.setdefault(plan.directory.name, set()).add(Path(os.path.abspath(plan.directory)))
            if plan.outcome is not Outcome.SOUND:
                progress.clear()
                blocks = plan_blocks(plan, None if args.verbose else _CHANGES_SHOWN)
                apply = partial(apply_repair, plan) if plan.outcome is Outcome.READY else None
                changes.offer(blocks, partial(plan_json, plan), apply)
    strays = [path for listing in selection.listings.values() for path in listing.strays]
    for path in strays:
        changes.refused += 1
        changes.say(f"\n✗ A stray log blocks the whole store. To set it aside: {safe_line(quarantine_command(path))}")
    doubles = [sorted(each) for each in places.values() if len({path.parents[1] for path in each}) < len(each)]
    for copies in doubles:
        changes.refused += 1
        changes.say(f"\n✗ {len(copies)} sessions have one id, which blocks the whole store. Set aside all but one:")
        for path in copies:
            changes.say(f"  {safe_line(quarantine_command(path))}")
    for path, reason in (entry for listing in selection.listings.values() for entry in listing.unreadable):
        changes.refused += 1
        changes.say(safe_line(f"✗ {path} cannot be read: {reason}"))
    return changes.finish(
        "sessions",
        _summary(outcomes, changes),
        sound=outcomes[Outcome.SOUND],
        strayFiles=list(map(str, strays)),
        duplicates=[list(map(str, copies)) for copies in doubles],
    )


def _summary(outcomes: Counter[Outcome], changes: Changes) -> str:
    counts = {
        "repaired": changes.done,
        "can be repaired": changes.planned,
        "not done": outcomes[Outcome.READY] - changes.done - changes.planned,
        "only with --allow-loss": outcomes[Outcome.NEEDS_LOSS],
        "cannot be repaired": outcomes[Outcome.LEFT],
        "in no need of repair": outcomes[Outcome.SOUND],
    }
    told = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    summary = f"{plural(outcomes.total(), 'session')}: {told or 'nothing to do'}."
    if changes.done:
        summary += "\nRestart DSH if it is running: it remembers sessions. `dsh-triage undo` takes a repair back."
    return summary
