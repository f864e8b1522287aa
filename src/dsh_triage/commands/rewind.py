"""`dsh-triage rewind`."""

import argparse

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.changes import Changes, add_apply_flags
from dsh_triage.commands.shared.one_session import add_target, session_from, undo_command
from dsh_triage.language import tr
from dsh_triage.operations.rewind import plan_rewind
from dsh_triage.reports.going_back import rewind_offer
from dsh_triage.reports.offer import as_text

ABOUT = About(
    tr("take turns, or one message, out of what the model sees"),
    Purpose.GO_BACK,
    2,
    synonyms=("back", "hide"),
    writes=True,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--turn", type=int, metavar="N", help="take back all that follows turn N")
    what.add_argument("--seq", type=int, metavar="N", help="take back the one message or tool result with this seq")
    parser.add_argument("--verbose", action="store_true", help="quote every message that is taken back")
    add_apply_flags(parser)


def run(args: argparse.Namespace) -> int:
    store, session = session_from(args)
    plan = plan_rewind(store, session, turn=args.turn, seq=args.seq)
    changes, offer = Changes(args, str(store.root), "The original is in"), rewind_offer(plan, args.verbose)
    if not plan.actions:
        changes.say(f"\n{as_text(offer.blocks)}")
        return changes.finish_one(offer, "There is nothing to rewind.")
    changes.take(offer)
    summary = "1 session would be rewound." if changes.planned else "Nothing was rewound."
    if changes.done:
        summary = f"Rewound. To take that back: {undo_command(args, store, plan.id)}"
    return changes.finish_one(offer, summary)
