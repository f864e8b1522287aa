"""What `move` and `import` share."""

import argparse

from dsh_triage.changes.transfer import Transfer
from dsh_triage.commands.shared.changes import Changes, add_apply_flags
from dsh_triage.commands.shared.common import store_flags
from dsh_triage.reports.transfer import counted, transfer_offer
from dsh_triage.store.workspaces import registry_path
from dsh_triage.system.shell import command_line


def add_transfer_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--verbose", action="store_true", help="list every session and sub-agent")
    add_apply_flags(parser)


def offer_transfer(args: argparse.Namespace, plan: Transfer, verb: str, kept_words: str) -> int:
    changes = Changes(args, str(plan.store.root), kept_words)
    flags = store_flags(args, str(plan.store.root))
    offer = transfer_offer(plan, args.verbose, flags)
    if plan.actions or plan.left:
        changes.take(offer)
    changes.refused += len(plan.left)
    if changes.done:
        target = plan.sessions[0].id if plan.sessions else registry_path(plan.store.home)
        undo = command_line("dsh-triage", "undo", *flags, target, "--apply")
        summary = f"{counted(plan.sessions)} {verb}. To take that back: {undo}"
    elif changes.planned:
        summary = f"{counted(plan.sessions)} would be {verb}."
    else:
        summary = f"Nothing was {verb}." if changes.refused else "Everything is there already."
    return changes.finish_one(offer, summary)
