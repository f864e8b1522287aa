"""All that stops a request: its flaws, and whatever else accounts for the last error."""

from dsh_triage.catalogue import request as kinds
from dsh_triage.rules.next_request.flaws import FLAWS, flaws
from dsh_triage.rules.next_request.guesses import likeliest
from dsh_triage.rules.next_request.history import PROMPT, REPLY, RESULT, SYSTEM, Failure
from dsh_triage.rules.next_request.request import Fault, Request
from dsh_triage.text import plural

SHARE_OF_CONTEXT = 0.7
"""What a mended history may fill. The rest is for the tools, the reply and going on."""

_CHARACTERS_PER_TOKEN = 4
_TOO_SHORT_TO_OVERFLOW = 20_000
_UNPLACED = Fault(kinds.REQUEST_REFUSED, (), "the last request was refused, and the log does not show why")


def faults(request: Request) -> list[Fault]:
    found, failure = flaws(request), request.failure
    if not request.is_refused_for(kinds.CONTEXT_OVERFLOW) and (runaway := _runaway(request)):
        found.append(runaway)
    if failure is None:
        return found
    if failure.refusal.is_about_settings:
        return [*found, _UNPLACED]
    is_placed = any(failure.refusal.kind in (fault.kind, kinds.REQUEST_REFUSED) for fault in found)
    other = None if is_placed else _behind(request, failure)
    return [*found, other] if other else found


def _runaway(request: Request) -> Fault | None:
    """A message that has not been sent yet and cannot fit. DSH prunes a large result by itself."""
    model, window = request.history.window
    most = window * _CHARACTERS_PER_TOKEN
    if model != request.route.model or not 0 < most < request.history.largest:
        return None
    sent = request.last_reply()
    nodes = [
        node for node in request.nodes if node.number >= sent and node.role in (PROMPT, REPLY) and node.size > most
    ]
    if not nodes:
        return None
    problem = f"a message of {nodes[0].size:,} characters does not fit in the context of {window:,} tokens"
    return Fault(kinds.CONTEXT_OVERFLOW, nodes, problem, int(most * SHARE_OF_CONTEXT))


def _behind(request: Request, failure: Failure) -> Fault | None:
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


def _excess_images(request: Request, limit: int | None) -> Fault | None:
    images = request.images()
    if limit is not None and len(images) > limit:
        problem = f"the history holds {plural(len(images), 'image')}, and the provider takes {limit}"
        return Fault(kinds.TOO_MANY_IMAGES, [images[0][0]], problem, limit)
    if not images or request.history.is_changed:
        return _UNPLACED
    problem = f"the history holds {plural(len(images), 'image')}, which seems to be more than the provider takes"
    return Fault(kinds.TOO_MANY_IMAGES, [images[0][0]], problem, len(images) // 2, is_guess=True)


def _refused_images(request: Request) -> Fault:
    """Those that this model has not taken yet, or else all."""
    nodes = list(dict.fromkeys(node for node, _ in request.images()))
    replies = request.history.last_replies.items()
    sent = max((at for route, at in replies if route.has_model_of(request.route)), default=-1)
    new = [node for node in nodes if node.number > sent]
    if not new and (not nodes or request.history.is_changed):
        return _UNPLACED
    return Fault(kinds.IMAGE_REFUSED, new or nodes, "the provider refuses an image", is_guess=True)


def _overflow(request: Request, failure: Failure) -> Fault | None:
    """The error's own count of tokens tells how many characters make one."""
    refusal = failure.refusal
    stated = None if refusal.is_about_bytes else refusal.limit
    messages = [node for node in request.nodes if node.role != SYSTEM]
    if not messages or failure.size < (stated // 4 if stated else _TOO_SHORT_TO_OVERFLOW):
        return _UNPLACED
    tokens = max(refusal.prompt_tokens or 0, failure.size // _CHARACTERS_PER_TOKEN, 1)
    window = stated or request.history.window[1] or tokens
    size, fits = sum(node.size for node in request.nodes), int(failure.size * min(window / tokens, 0.95))
    if size <= fits:
        return None
    largest = max(messages, key=lambda node: node.size)
    context = f"the context of {stated:,} tokens" if stated else "what the provider takes"
    problem = f"the history's {size:,} characters are more than {context}, and {largest.size:,} are in one message"
    is_guess = not stated or tokens <= stated
    return Fault(kinds.CONTEXT_OVERFLOW, [largest], problem, int(fits * SHARE_OF_CONTEXT), is_guess)


def _refused_content(request: Request, failure: Failure) -> Fault | None:
    history, kind = request.history, failure.refusal.kind
    first = next(each for each in history.failures if each.refusal.kind == kind)
    nodes, is_first_guess = likeliest(request.nodes, max(history.last_replies.values(), default=-1), first.written)
    if history.is_changed and not is_first_guess:
        return None  # The user has taken back, or summarised, what was new.
    if kind == kinds.CONTENT_REFUSED and nodes:
        what = "tool result" if nodes[0].role == RESULT else "message"
        return Fault(kind, nodes, f"the provider's filter refuses the history, probably for this {what}", is_guess=True)
    if nodes and request.last_reply() >= 0:
        return Fault(kind, nodes, "the last request was refused, perhaps for this message", is_guess=True)
    return _UNPLACED
