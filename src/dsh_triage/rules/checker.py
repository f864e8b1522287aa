"""All the rules about one log, ready to be fed its events."""

from dsh_triage.language import tr
from dsh_triage.log.event import Observer
from dsh_triage.log.reader import Log
from dsh_triage.rules.commands import Commands
from dsh_triage.rules.compaction import Compactions
from dsh_triage.rules.context import Context
from dsh_triage.rules.dispatches import Dispatches
from dsh_triage.rules.images import Images
from dsh_triage.rules.inbox import Inbox
from dsh_triage.rules.ownership import Ownership
from dsh_triage.rules.placement import misplacement
from dsh_triage.rules.projections import Projections
from dsh_triage.rules.requests import Retries, ToolAdditions
from dsh_triage.rules.shapes import Shapes
from dsh_triage.rules.surface import Surface
from dsh_triage.rules.titles import Titles
from dsh_triage.rules.tools import Tools
from dsh_triage.rules.turns import Turns
from dsh_triage.rules.web_view import WebView


class Checker:
    def __init__(self, log: Log) -> None:
        self._log = log
        context = Context(log.header, log.faults)
        converted = log.format.is_converted
        turns, surface = Turns(context), Surface(context)
        self._compactions = Compactions(context, turns)
        self._ownership = Ownership(context, log.header_row, log.file.accepted)
        self._web_view = WebView(log.faults)
        # Shapes come first: the others keep quiet about a row that is already known to be malformed.
        self.observers: list[Observer] = [
            context,
            Shapes(log.faults, converted, log.file.accepted),
            turns,
            Tools(context),
            Dispatches(context),
            surface,
            Images(context, surface.nodes, converted),
            Retries(context, turns),
            ToolAdditions(context),
            self._compactions,
            Titles(context),
            Commands(context),
            Inbox(context),
            self._ownership,
            Projections(context, self._ownership),
            self._web_view,
        ]
        if not log.format.is_known:
            self.observers = []
        elif problem := misplacement(log.file, log.header):
            log.faults.add("path-mismatch", log.header_row, problem, cause=tr("The directory was copied or renamed."))

    def finish(self) -> None:
        """Settle the rules that need the end of the log."""
        if self.observers and self._log.read_to_the_end:
            self._compactions.finish()
            self._ownership.finish()
            self._web_view.finish()
