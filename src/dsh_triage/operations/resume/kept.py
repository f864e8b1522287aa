"""The partial replies that the plugin kept, for logs that lack them."""

from collections.abc import Mapping
from dataclasses import replace

from dsh_triage.analysis.ending import OPEN
from dsh_triage.analysis.state import State, Status
from dsh_triage.plugin.partial import read_partial_reply
from dsh_triage.schema.formats import format_of
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session

_TEXT_CHARACTERS = 4000


def with_kept_replies(store: Store | None, statuses: Mapping[Session, Status]) -> dict[Session, Status]:
    return {session: _with_kept_reply(store, status) if store else status for session, status in statuses.items()}


def has_kept_reply(status: Status) -> bool:
    """For a status from `with_kept_replies`. A log without chunks cannot itself hold a reply that is still loose."""
    ending, version = status.analysis.ending, status.analysis.version
    return (
        ending.partial_is_loose and ending.reason == OPEN and version is not None and not format_of(version).has_chunks
    )


def _with_kept_reply(store: Store, status: Status) -> Status:
    ending = status.analysis.ending
    if status.state is not State.CRASHED or ending.reason != OPEN or ending.unknown_calls or ending.unapproved_calls:
        return status
    reply = read_partial_reply(store.home, status.id)
    if reply is None or reply.turn != ending.turn:
        return status
    text, reasoning = reply.text[-_TEXT_CHARACTERS:], reply.reasoning[-_TEXT_CHARACTERS:]
    ending = replace(ending, partial_text=text, partial_reasoning=reasoning, partial_is_loose=True)
    return replace(status, analysis=replace(status.analysis, ending=ending))
