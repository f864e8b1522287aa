"""Slash commands: each runs once, and is done only after it ran."""

from collections.abc import Mapping

from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.findings import link_to
from dsh_triage.problem import Link
from dsh_triage.rules.context import Context
from dsh_triage.schema.values import as_count, describe, is_text

_FIRST_RUN = tr("the first command with this id")


class Commands:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._runs: dict[str, Link] = {}
        self._seqs: set[int] = set()
        self._unreadable_run = False

    def handlers(self) -> Mapping[str, Handler]:
        return {"command/run": self._run, "command/done": self._done}

    def _run(self, event: Event) -> None:
        self._seqs.add(event.seq)
        command_id = event.data.get("commandId")
        if not is_text(command_id):
            self._unreadable_run = True
        elif first := self._runs.get(command_id):
            self._context.fault(
                "command-duplicate",
                event,
                tr("the id {command_id} was used before", command_id=describe(command_id)),
                first,
            )
        else:
            self._runs[command_id] = link_to(event, _FIRST_RUN)

    def _done(self, event: Event) -> None:
        self._seqs.add(event.seq)
        command_id = event.data.get("commandId")
        intact = self._context.damaged_through < 0 and not self._unreadable_run
        if is_text(command_id) and command_id not in self._runs and intact:
            self._context.fault(
                "command-unpaired",
                event,
                tr("the command {command_id} ends but never ran", command_id=describe(command_id)),
            )
        if "sourceEventSeq" in event.data:
            source = as_count(event.data["sourceEventSeq"])
            if source is None or source >= event.seq or source in self._seqs or event.data.get("kind") != "success":
                detail = tr(
                    "only a successful command may have a sourceEventSeq, of an earlier event that is no command"
                )
                self._context.fault("command-source", event, detail)
