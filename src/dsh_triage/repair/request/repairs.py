"""The repair for each blocker of the next request."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from dsh_triage.catalogue import request as kinds
from dsh_triage.catalogue.errors import PLUGIN_FAILS_TURN
from dsh_triage.catalogue.kind import ProblemKind
from dsh_triage.catalogue.wordings import Sort
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.repair.amendment import Amender, Amendment
from dsh_triage.repair.request import calls, hiding, images, structure
from dsh_triage.repair.request.conversation import Conversation
from dsh_triage.rules.next_request.faults import faults
from dsh_triage.rules.next_request.flaws import FLAWS, flaw
from dsh_triage.rules.next_request.request import Request, RequestFault

_MOST_ROUNDS = 4
_GUESSED_MESSAGE = tr("This is a guess at which message was refused. If the provider refuses again, repair again.")
_GUESSES = {
    kinds.TOO_MANY_IMAGES: tr("This is a guess at how many images are allowed. If it fails again, repair again."),
    kinds.IMAGE_REFUSED: tr("This is a guess at which image was refused. If it fails again, repair again."),
    kinds.CONTEXT_OVERFLOW: tr("This is a guess at how large a request may be. If it fails again, repair again."),
}
_BY_KIND = {**calls.BY_KIND, **structure.BY_KIND, **images.BY_KIND, **hiding.BY_KIND}
"""In the order in which they are tried."""


def _amend(kind: ProblemKind, amendment: Amendment, _: Sequence[Problem]) -> None:
    conversation = Conversation(amendment)
    failure = conversation.request.failure
    if kind == kinds.REQUEST_REFUSED and failure and failure.refusal.kind in (*FLAWS, kind):
        # An error that cannot be placed is likelier about a flaw that is repaired than about a message's words.
        conversation = _repair_flaws(conversation)
        if amendment.is_edited or amendment.follows_a_repair:
            conversation.note(failure.refusal.kind)
            amendment.settle(tr("This is a guess at what was refused. If it fails again, repair again."))
            return
    conversation = _until_repaired(conversation, partial(_reported, kind))
    if not (amendment.is_edited and failure):
        return
    is_for_bytes = kind == kinds.TOO_MANY_IMAGES and failure.refusal.is_about_bytes
    is_answer = is_for_bytes or failure.refusal.kind in (kind, kinds.REQUEST_REFUSED)
    if is_answer and any(fault.is_guess or not fault.nodes for fault in faults(conversation.request)):
        conversation.note(failure.refusal.kind)


def take_precautions(amendment: Amendment, *, after_a_repair: bool) -> None:
    """For a log whose last turn failed. Unless one of these repairs was needed, it must have failed on a refusal."""
    conversation = Conversation(amendment)
    failure = conversation.request.failure
    if after_a_repair or (failure and failure.refusal.sort is Sort.HISTORY):
        conversation = _repair_flaws(conversation)
    if amendment.follows_a_repair and any(fault.kind == PLUGIN_FAILS_TURN for fault in faults(conversation.request)):
        conversation.note(PLUGIN_FAILS_TURN)  # The message that was repaired is the likelier cause.


def _reported(kind: ProblemKind, request: Request) -> RequestFault | None:
    return next((fault for fault in faults(request) if fault.kind == kind and fault.nodes), None)


def _until_repaired(
    conversation: Conversation, find: Callable[[Request], RequestFault | None], why: str = ""
) -> Conversation:
    """Some repairs do one sort of edit at a time. A guess is made only once."""
    amendment = conversation.amendment
    for _ in range(_MOST_ROUNDS):
        if not (fault := find(conversation.request)):
            break
        _BY_KIND[fault.kind](conversation, fault)
        amendment.settle(_GUESSES.get(fault.kind, _GUESSED_MESSAGE) if fault.is_guess else why)
        conversation = Conversation(amendment)
        if fault.is_guess:
            break
    return conversation


def _repair_flaws(conversation: Conversation) -> Conversation:
    """An error names only the first flaw. Those that the provider let pass earlier cost nothing to repair as well."""
    for kind in _BY_KIND:
        if kind in FLAWS:
            why = tr("A precaution: strict providers refuse this too.")
            conversation = _until_repaired(conversation, partial(flaw, kind), why)
    return conversation


AMENDERS: Mapping[str, Amender] = {
    kinds.ATTACHMENT_MISLABELLED.id: images.relabel,
    kinds.ATTACHMENT_MISSING.id: images.offload_missing,
    kinds.QUEUED_TOO_LONG.id: hiding.shorten_queued,
    **{kind.id: partial(_amend, kind) for kind in _BY_KIND},
}
