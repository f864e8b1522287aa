"""Faults that show in the messages themselves. Each is looked for more widely once an error has named its kind."""

from collections.abc import Callable, Mapping

from dsh_triage.catalogue import request as kinds
from dsh_triage.catalogue.kind import ProblemKind
from dsh_triage.language import tr
from dsh_triage.rules.next_request import history
from dsh_triage.rules.next_request.history import HAS_REASONING, HAS_TEXT, PROMPT, REPLY, Node
from dsh_triage.rules.next_request.request import Request, RequestFault

# The limits on an id that are known: Mistral's, OpenAI's and Anthropic's.
_LEAST_ID_LIMIT, _USUAL_ID_LIMIT, _GREATEST_ID_LIMIT = 9, 40, 64
_UNSENDABLE = history.FOREIGN | history.UNUSABLE


def flaws(request: Request) -> list[RequestFault]:
    """Those that the last error names, and those that this route is known to refuse and has not taken since."""
    if not request.failure and _is_plainly_sound(request):
        return []
    found = filter(None, (flaw(kind, request) for kind in FLAWS))
    return [fault for fault in found if request.is_refused_for(fault.kind) or not _was_accepted(request, fault)]


def flaw(kind: ProblemKind, request: Request) -> RequestFault | None:
    """Even if the provider has taken it before."""
    fault = FLAWS[kind](request, request.is_refused_for(kind))
    return fault if fault.nodes else None


def _is_plainly_sound(request: Request) -> bool:
    """Spares the usual log a walk through all its messages."""
    past = request.history
    if past.is_disturbed or past.traits_seen & (_UNSENDABLE | history.HALF_CHARACTER | history.NAMELESS):
        return False
    latest = max(past.last_replies.values(), default=-1)
    return latest < 0 or (request.last_reply(request.route.thinks) == latest and past.node(latest).size > 0)


def _was_accepted(request: Request, fault: RequestFault) -> bool:
    """A provider that took one such message is taken to accept the others."""
    kind, first = fault.kind, min(node.number for node in fault.nodes)
    if kind in (kinds.CALL_ORDER, kinds.FOREIGN_BLOCK) and request.route.is_deepseek and request.history.is_converted:
        return False  # It was an older adapter that let these through.
    if kind == kinds.CALL_ORDER:
        first = min(step.since for step in request.broken_steps)
    if kind == kinds.REASONING_MISSING:
        return first <= request.last_reply(in_thinking_mode=True)
    # Limits on ids differ by provider, so only an error can show that one is too long.
    return kind == kinds.CALL_ID or first < request.last_reply()


def _call_order(request: Request, _: bool) -> RequestFault:
    steps = request.broken_steps
    problem = tr("a message lies between a tool call and its result")
    if steps and not steps[0].reply:
        problem = tr("a tool result is sent without its call")
    elif steps and steps[0].is_unanswered:
        problem = tr("a tool call is sent without its result")
    return RequestFault(kinds.CALL_ORDER, [step.first for step in steps], problem)


def _foreign_blocks(request: Request, is_named: bool) -> RequestFault:
    nodes = request.having(_UNSENDABLE if request.route.is_deepseek or is_named else history.UNUSABLE)
    return RequestFault(kinds.FOREIGN_BLOCK, nodes, tr("a message holds content that DSH cannot send"))


def _call_names(request: Request, is_named: bool) -> RequestFault:
    nodes = request.having(history.ODD_NAME if is_named else history.NAMELESS)
    return RequestFault(kinds.CALL_NAME, nodes, tr("a tool call has no usable name"))


def _call_ids(request: Request, is_named: bool) -> RequestFault:
    refusal = request.failure.refusal if request.failure and is_named else None
    replies = [node for node in request.nodes if node.role == REPLY and node.link]
    if refusal and refusal.is_about_repeats:
        firsts = {node.first_id_hash: node for node in reversed(replies)}
        nodes = [node for node in replies if firsts[node.first_id_hash] is not node]
        return RequestFault(kinds.CALL_ID, nodes, tr("a tool call has the id of an earlier one"))
    limit = max(refusal.limit or _USUAL_ID_LIMIT, _LEAST_ID_LIMIT) if refusal else _GREATEST_ID_LIMIT
    if nodes := [node for node in replies if node.longest_id > limit]:
        return RequestFault(
            kinds.CALL_ID, nodes, tr("the id of a tool call has more than {limit} characters", limit=limit), limit
        )
    nodes = request.having(history.ODD_ID) if refusal else []
    return RequestFault(
        kinds.CALL_ID, nodes, tr("the id of a tool call has characters that the provider refuses"), limit
    )


def _empty_messages(request: Request, is_named: bool) -> RequestFault:
    """DeepSeek's adapter leaves out every empty message but a reply with reasoning. pi-ai keeps only prompts."""
    if not request.route.is_deepseek:
        nodes = [node for node in request.nodes if is_named and node.role == PROMPT and not node.size]
        return RequestFault(kinds.EMPTY_MESSAGE, nodes, tr("a message is empty"))
    mute = (node for node in request.having(HAS_REASONING) if not node.link and not node.traits & HAS_TEXT)
    nodes = [node for node in mute if is_named or not node.size]
    return RequestFault(kinds.EMPTY_MESSAGE, nodes, tr("a reply has neither text nor a tool call"))


def _missing_reasoning(request: Request, is_named: bool) -> RequestFault:
    def lacks_it(node: Node) -> bool:
        return not node.traits & HAS_REASONING or request.drops_reasoning_of(node)

    applies = is_named or (request.route.is_deepseek and request.route.thinks)
    nodes = [node for node in request.nodes if applies and node.role == REPLY and node.link and lacks_it(node)]
    return RequestFault(kinds.REASONING_MISSING, nodes, tr("a reply with tool calls is sent without reasoning"))


def _half_characters(request: Request, is_named: bool) -> RequestFault:
    """pi-ai removes them from texts."""
    nodes = request.having(history.HALF_CHARACTER) if request.route.is_deepseek or is_named else []
    return RequestFault(kinds.HALF_CHARACTER, nodes, tr("a message holds half of a character"))


def _schema_references(request: Request, is_named: bool) -> RequestFault:
    nodes = request.having(history.SCHEMA_REFERENCE) if is_named else []
    return RequestFault(kinds.RESULT_REFERENCE, nodes, tr("a tool result holds `$ref`"))


def _signatures(request: Request, is_named: bool) -> RequestFault:
    replies = request.having(history.HAS_REPLAY_STATE) if is_named else []
    nodes = [node for node in replies if node.link or node.traits & HAS_REASONING]
    return RequestFault(kinds.REASONING_SIGNATURE, nodes, tr("a reply is sent back with a signature"))


FLAWS: Mapping[ProblemKind, Callable[[Request, bool], RequestFault]] = {
    kinds.CALL_ORDER: _call_order,
    kinds.FOREIGN_BLOCK: _foreign_blocks,
    kinds.CALL_NAME: _call_names,
    kinds.CALL_ID: _call_ids,
    kinds.EMPTY_MESSAGE: _empty_messages,
    kinds.REASONING_MISSING: _missing_reasoning,
    kinds.HALF_CHARACTER: _half_characters,
    kinds.RESULT_REFERENCE: _schema_references,
    kinds.REASONING_SIGNATURE: _signatures,
}
