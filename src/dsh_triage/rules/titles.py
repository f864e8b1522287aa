"""A title cites the prompts that it was made from."""

from collections.abc import Mapping

from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler
from dsh_triage.log.messages import source_kind
from dsh_triage.rules.context import Context
from dsh_triage.schema.values import as_count, as_list, as_object, describe


class Titles:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._citable: set[int] = set()

    def handlers(self) -> Mapping[str, Handler]:
        return {"user/message": self._message, "session/title": self._title, "session/title-llm-request": self._request}

    def _message(self, event: Event) -> None:
        if source_kind(event.data) == "user" or self._context.faults.is_faulty(event.line):
            self._citable.add(event.seq)

    def _title(self, event: Event) -> None:
        cited = as_list(event.data.get("messageSeqs"))
        if (source_kind(event.data) == "user") == bool(cited):
            self._context.fault(
                "title-source", event, tr("messageSeqs must be empty for a user's own title, and only then")
            )
        self._check_cited(event)

    def _request(self, event: Event) -> None:
        self._check_cited(event)
        messages = [as_object(message) for message in as_list(event.data.get("messages"))]
        forms = [
            (
                sent.get("role"),
                source_kind(sent),
                [as_object(block).get("type") for block in as_list(sent.get("content"))],
            )
            for sent in messages
        ]
        if not event.data.get("messageSeqs") or forms != [("user", "dsh-session-title-llm", ["text"])]:
            detail = tr(
                "a title request must cite prompts, and hold one dsh-session-title-llm message with one text block"
            )
            self._context.fault("title-request", event, detail)

    def _check_cited(self, event: Event) -> None:
        seen = set()
        for entry in as_list(event.data.get("messageSeqs")):
            seq = as_count(entry)
            if seq is None or seq in seen:
                self._context.fault(
                    "title-references", event, tr("messageSeqs has {entry} twice, or as no seq", entry=describe(entry))
                )
            elif seq not in self._citable and seq > self._context.damaged_through:
                self._context.fault(
                    "title-references", event, tr("messageSeqs cites an event that is no earlier prompt")
                )
                self._citable.add(seq)
            seen.add(seq)
