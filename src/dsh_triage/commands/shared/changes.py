"""What the commands that change a store share: show each plan, make it if asked, and say what came of it."""

import argparse
from collections.abc import Callable, Sequence

from dsh_triage.changes.change import Change, Made, make, with_warnings
from dsh_triage.changes.journal import Journal, one_change
from dsh_triage.changes.transaction import recover
from dsh_triage.changes.undo import store_for_undo
from dsh_triage.commands.shared import common
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.render.report import BLANK, CLEAN, FAILED, FOUND, Report, root_line, typed, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object
from dsh_triage.store.home import Store
from dsh_triage.system.shell import command_line

NOT_APPLIED = typed(tr("Nothing was written. Add --apply to go ahead."))


def add_apply_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help=tr("make the changes; without it nothing is written"))
    common.add_json_flag(parser)


def settle(args: argparse.Namespace, is_undo: bool) -> None:
    """Deal with a change that was killed, so that plans are made on a whole store. To undo, it is one to take back."""
    try:
        journal = Journal(store_for_undo(getattr(args, "targets", ()), args.home, args.sessions_root))
    except TriageError:
        return  # The command says what is wrong with its arguments.
    record = journal.interrupted()
    if record and is_undo:
        return
    stands = args.apply and recover(journal)
    if record is None:
        return
    which = {"action": record.action_words, "session": record.session}
    if stands:
        common.complain(tr("the {action} of {session} was interrupted; it has now been finished", **which))
    elif args.apply:
        common.complain(tr("the {action} of {session} was interrupted; it has now been taken back", **which))
    else:
        common.complain(
            tr(
                "the {action} of {session} was interrupted; any command with --apply first finishes it or takes it "
                "back",
                **which,
            )
        )


def offered(args: argparse.Namespace, change: Change) -> Report:
    """Its plan and, with --apply, what came of making it."""
    assert change.store is not None
    return offered_each(args, change.store, [change], lambda entries: entries[0])


def offered_each(
    args: argparse.Namespace, store: Store, changes: Sequence[Change], document: Callable[[list[Object]], Object]
) -> Report:
    """They are undone as one. `document` makes the JSON of an entry for each."""
    changes = [with_warnings(change) for change in changes]
    blocks = [root_line(store.root)]
    results: dict[int, Made] = {}
    with one_change(changes[0].action if changes[1:] else None) as name:
        for at, change in enumerate(changes):
            blocks += [BLANK, *change.blocks]
            if args.apply and (change.can_be_made or change.refusal):
                results[at] = make(change)
                blocks += [BLANK, *results[at].blocks]
    is_pending = not args.apply and any(change.can_be_made for change in changes)
    if is_pending:
        losses = dict.fromkeys(change.loss for change in changes if change.can_be_made and change.loss)
        blocks += [BLANK, *(warning(loss, 0) for loss in losses), NOT_APPLIED]
    undo: dict[Store | None, str] = {}
    for at in (at for at, made in results.items() if made.undo):
        undo[changes[at].store] = name if changes[at].store in undo else results[at].undo
    blocks += [undo_line(each.flags(), target) for each, target in undo.items() if each]

    def as_json() -> Object:
        entries = [
            {**(change.as_json or dict)(), **(results[at].as_json() if at in results else {"applied": False})}
            for at, change in enumerate(changes)
        ]
        return {"sessionsRoot": str(store.root), **document(entries)}

    errors = [made.error for made in results.values() if made.error]
    is_left = is_pending or errors or any(change.refusal or change.status for change in changes)
    status = FAILED if any(isinstance(error, OSError) for error in errors) else FOUND if is_left else CLEAN
    return Report(blocks=blocks, as_json=as_json, status=status)


def undo_line(store_flags: Sequence[str], target: str) -> Block:
    command = command_line("dsh-triage", "undo", *store_flags, target, "--apply")
    return typed(tr("To take that back: {command}", command=command), Style.COMMAND)
