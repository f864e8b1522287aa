"""All that stops a request: its flaws, and whatever else accounts for the last error."""

from dsh_triage.catalogue import request as kinds
from dsh_triage.catalogue.errors import PLUGIN_FAILS_TURN
from dsh_triage.catalogue.wordings import Sort
from dsh_triage.language import tr, trn
from dsh_triage.rules.next_request.flaws import FLAWS, flaws
from dsh_triage.rules.next_request.guesses import next_guess
from dsh_triage.rules.next_request.history import CHARACTERS_PER_TOKEN, RESULT, SYSTEM, Failure
from dsh_triage.rules.next_request.request import Request, RequestFault

SHARE_OF_CONTEXT = 0.7
"""What a mended history may fill. The rest is for the tools, the reply and going on."""

_TOO_SHORT_TO_OVERFLOW = 20_000
_UNPLACED = RequestFault(kinds.REQUEST_REFUSED, (), tr("the last request was refused, and the log does not show why"))


def faults(request: Request) -> list[RequestFault]:
    found, failure = flaws(request), request.failure
    if not request.is_refused_for(kinds.CONTEXT_OVERFLOW) and (runaway := _runaway(request)):
        found.append(runaway)
    if failure is None:
        return found
    if failure.refusal.sort is not Sort.HISTORY:
        kind, history = failure.refusal.kind, request.history
        # DSH's own code throws in the same words on a message that it cannot send.
        is_explained = kind == PLUGIN_FAILS_TURN and (found or history.is_changed)
        is_over = is_explained or kind.id in history.marks
        return found if is_over else [*found, RequestFault(kind, (), tr("the last turn failed"))]
    is_placed = any(failure.refusal.kind in (fault.kind, kinds.REQUEST_REFUSED) for fault in found)
    other = None if is_placed else _behind(request, failure)
    return [*found, other] if other else found


def _runaway(request: Request) -> RequestFault | None:
    """A message that has not been sent yet and cannot fit. DSH prunes a large result by itself."""
    tokens, window = request.history.tokens, request.window
    if not window or max(tokens.values(), default=0) <= window:
        return None
    sent = request.last_reply()
    nodes = [node for node in request.nodes if node.number >= sent and tokens.get(node.number, 0) > window]
    if not nodes:
        return None
    size = nodes[0].size
    fits = int(size * window / tokens[nodes[0].number] * SHARE_OF_CONTEXT)
    return RequestFault(kinds.CONTEXT_OVERFLOW, nodes, too_long(size, window), fits)


def too_long(size: int, window: int) -> str:
    return tr(
        "a message of {size:,} characters does not fit in the context of {window:,} tokens", size=size, window=window
    )


def _behind(request: Request, failure: Failure) -> RequestFault | None:
    """What lies behind an error that no flaw accounts for. None if it has been dealt with since."""
    history, refusal = request.history, failure.refusal
    if refusal.kind.id in history.marks:
        return None
    if refusal.kind == kinds.TOO_MANY_IMAGES:
        fault = _excess_images(request, refusal.limit)
    elif refusal.kind in FLAWS:
        fault = None if _is_surely_gone(request, failure) else _UNPLACED
    elif refusal.is_about_bytes and _is_mostly_images(request, failure):
        fault = _excess_images(request, None)
    elif refusal.kind == kinds.CONTEXT_OVERFLOW:
        fault = _overflow(request, failure)
    elif refusal.kind == kinds.IMAGE_REFUSED:
        fault = _refused_images(request)
    else:
        fault = _refused_content(request, failure)
    return None if fault is _UNPLACED and history.is_changed else fault


def _is_surely_gone(request: Request, failure: Failure) -> bool:
    """Where DSH's own code decides, or an older DSH built the request, a flaw that cannot be found is not there."""
    kind = failure.refusal.kind
    is_checked_by_dsh = failure.refusal.is_from_dsh or (kind == kinds.CALL_ORDER and request.route.is_deepseek)
    return is_checked_by_dsh or request.history.is_converted or kind == kinds.HALF_CHARACTER


def _is_mostly_images(request: Request, failure: Failure) -> bool:
    held = request.history.images
    return sum(held[node.number][index].label.size or 0 for node, index in request.images()) > failure.size


def _excess_images(request: Request, limit: int | None) -> RequestFault | None:
    images = request.images()
    if limit is not None and len(images) > limit:
        problem = trn(
            "the history holds {count} image, and the provider takes {limit}",
            "the history holds {count} images, and the provider takes {limit}",
            len(images),
            limit=limit,
        )
        return RequestFault(kinds.TOO_MANY_IMAGES, [images[0][0]], problem, limit)
    if not images or request.history.is_changed:
        return _UNPLACED
    problem = trn(
        "the history holds {count} image, which seems to be more than the provider takes",
        "the history holds {count} images, which seems to be more than the provider takes",
        len(images),
    )
    return RequestFault(kinds.TOO_MANY_IMAGES, [images[0][0]], problem, len(images) // 2, is_guess=True)


def _refused_images(request: Request) -> RequestFault:
    """Those that this model has not taken yet, or else all."""
    nodes = list(dict.fromkeys(node for node, _ in request.images()))
    replies = request.history.last_replies.items()
    sent = max((at for route, at in replies if route.has_model_of(request.route)), default=-1)
    new = [node for node in nodes if node.number > sent]
    if not new and (not nodes or request.history.is_changed):
        return _UNPLACED
    return RequestFault(kinds.IMAGE_REFUSED, new or nodes, tr("the provider refuses an image"), is_guess=True)


def _overflow(request: Request, failure: Failure) -> RequestFault | None:
    """The error's own count of tokens tells how many characters make one."""
    refusal = failure.refusal
    stated = None if refusal.is_about_bytes else refusal.limit
    messages = [node for node in request.nodes if node.role != SYSTEM]
    if not messages or failure.size < (stated // 4 if stated else _TOO_SHORT_TO_OVERFLOW):
        return _UNPLACED
    tokens = max(refusal.prompt_tokens or 0, failure.size // CHARACTERS_PER_TOKEN, 1)
    window = stated or request.history.window[1] or tokens
    size, fits = sum(node.size for node in request.nodes), int(failure.size * min(window / tokens, 0.95))
    if size <= fits:
        return None
    largest = max(messages, key=lambda node: node.size)
    problem = tr(
        "the history's {size:,} characters are more than the provider takes, and {largest:,} are in one message",
        size=size,
        largest=largest.size,
    )
    if stated:
        problem = tr(
            "the history's {size:,} characters are more than the context of {window:,} tokens, "
            "and {largest:,} are in one message",
            size=size,
            window=stated,
            largest=largest.size,
        )
    is_guess = not stated or tokens <= stated
    return RequestFault(kinds.CONTEXT_OVERFLOW, [largest], problem, int(fits * SHARE_OF_CONTEXT), is_guess)


def _refused_content(request: Request, failure: Failure) -> RequestFault | None:
    history, kind = request.history, failure.refusal.kind
    rank, nodes = next_guess(history, history.next_rank)
    if history.is_changed and rank:
        return None  # The user has taken back, or summarised, what was new.
    if not nodes or (kind != kinds.CONTENT_REFUSED and request.last_reply() < 0):
        return _UNPLACED
    if kind != kinds.CONTENT_REFUSED:
        problem = tr("the same refusal has come back, perhaps for this message")
    elif nodes[0].role == RESULT:
        problem = tr("the provider's filter refuses the history, probably for this tool result")
    else:
        problem = tr("the provider's filter refuses the history, probably for this message")
    return RequestFault(kind, nodes, problem, is_guess=True, rank=rank)
