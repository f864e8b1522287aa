"""What the commands that change a store share: show each plan, carry it out if asked, and sum up."""

import argparse

from dsh_triage.changes.journal import Journal
from dsh_triage.changes.transaction import recover
from dsh_triage.changes.undo import store_for_undo
from dsh_triage.commands.shared import common
from dsh_triage.errors import TriageError
from dsh_triage.reports.offer import Offer, as_text
from dsh_triage.schema.values import Object, known
from dsh_triage.text import plural


def add_apply_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--apply", action="store_true", help="make the changes; without it nothing is written")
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
    outcome = "any command with --apply first finishes it or takes it back"
    if args.apply:
        outcome = "it has now been finished" if recover(journal) else "it has now been taken back"
    if record:
        common.complain(f"the {record.action} of {record.session} was interrupted; {outcome}")


class Changes:
    """One failure does not stop the rest."""

    def __init__(self, args: argparse.Namespace, root: str, kept_words: str = "") -> None:
        self.done = self.planned = self.refused = 0
        self._args, self._root, self._kept_words = args, root, kept_words
        self._io_failed = False
        self._entries: list[Object] = []
        self.say(f"session root: {root}")

    def say(self, text: str) -> None:
        if not self._args.json:
            common.print_text(text)

    def take(self, offer: Offer) -> None:
        self.say("\n" + as_text(offer.blocks))
        result: Object = {"applied": False}
        if offer.apply is None:
            self.refused += 1
        elif not self._args.apply:
            self.planned += 1
        else:
            try:
                folder = offer.apply()
                result = known(applied=True, backup=folder and str(folder))
                self.done += 1
                self.say(f"  ✓ Done. {self._kept_words} {folder}" if folder else "  ✓ Done.")
            except (TriageError, OSError) as error:
                self.refused += 1
                self._io_failed |= isinstance(error, OSError)
                result["error"] = str(error)
                self.say(f"  ✗ Not done: {error}")
        if self._args.json:
            self._entries.append({**offer.as_json(), **result})

    def tally(self, noun: str, verb: str) -> str:
        if not self._args.apply:
            return f"{plural(self.planned, noun)} would be {verb}."
        return f"{self.done:,} of {plural(self.done + self.refused, noun)} {verb}."

    def finish(self, key: str, summary: str) -> int:
        return self._finish(summary, {key: self._entries})

    def finish_one(self, offer: Offer, summary: str) -> int:
        """For a command that makes one change, whose JSON is the whole document."""
        return self._finish(summary, self._entries[0] if self._entries else {**offer.as_json(), "applied": False})

    def _finish(self, summary: str, document: Object) -> int:
        self.say(f"\n{summary}")
        if self.planned:
            self.say("Nothing was written. Add --apply to go ahead.")
        if self._args.json:
            common.print_json({"sessionsRoot": self._root, **document})
        return common.FAILED if self._io_failed else common.FOUND if self.planned or self.refused else common.CLEAN
