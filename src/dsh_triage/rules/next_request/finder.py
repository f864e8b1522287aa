"""The problems of the next request that a log alone proves."""

from collections.abc import Iterator
from itertools import islice

from dsh_triage.catalogue import request as kinds
from dsh_triage.catalogue.errors import REFUSED_ONCE
from dsh_triage.conversation.route import Route
from dsh_triage.language import tr
from dsh_triage.log.bodies import blocks_in
from dsh_triage.log.messages import text_of
from dsh_triage.problem import Problem
from dsh_triage.rules.next_request.faults import faults, too_long
from dsh_triage.rules.next_request.found import NextRequest, SentImage, and_more
from dsh_triage.rules.next_request.history import Failure, History, tokens_in
from dsh_triage.rules.next_request.queued import QueuedPrompt
from dsh_triage.rules.next_request.request import Request, RequestFault

_QUOTED_CHARACTERS = 300
# DSH sends these a note in place of each image, and does not open its file.
_TEXT_ONLY_MODELS = ("deepseek-v4-pro", "deepseek-v4-flash")


def next_request(history: History, route: Route | None) -> NextRequest:
    request = Request(history, route)
    is_blind = request.route.is_deepseek and request.route.model in _TEXT_ONLY_MODELS
    images = (
        SentImage(history.images[node.number][index], node.line, node.seq, index)
        for node, index in ([] if is_blind else request.images())
    )
    problems = [_problem(fault, request) for fault in faults(request)]
    for _, _, prompt, size in islice(overlong_in_queue(request), 1):
        seq, line = prompt.splice.stored_seq, prompt.splice.line
        problems.append(Problem(kinds.QUEUED_TOO_LONG.id, too_long(size, request.window), seq, line))
    if (once := request.single_failure) and not (problems or history.is_changed or history.marks):
        problems.append(Problem(REFUSED_ONCE.id, _with_error(tr("the last turn failed"), once), once.seq, once.line))
    error = request.failure.refusal.text if request.failure else ""
    return NextRequest(tuple(problems), tuple(images), history.has_failed, error)


def overlong_in_queue(request: Request) -> Iterator[tuple[str, int, QueuedPrompt, int]]:
    """Each waiting prompt that cannot fit, with its queue, its place there and its size in characters."""
    for target, queue in request.history.queues.by_target.items():
        for at, prompt in enumerate(queue):
            size = len(text_of(prompt.message.get("content")))
            if 0 < request.window < tokens_in(blocks_in(prompt.message), size):
                yield target, at, prompt, size


def _problem(fault: RequestFault, request: Request) -> Problem:
    detail, failure = and_more(fault.problem, len(fault.nodes)), request.failure
    if failure and (fault.is_guess or not fault.nodes):
        detail = _with_error(detail, failure)
    place = fault.nodes[0] if fault.nodes else failure
    assert place is not None
    return Problem(fault.kind.id, detail, place.seq, place.line)


def _with_error(detail: str, failure: Failure) -> str:
    return tr("{detail}. The error: {error}", detail=detail, error=failure.refusal.text[:_QUOTED_CHARACTERS])
