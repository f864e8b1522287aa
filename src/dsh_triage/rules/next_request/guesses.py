"""Which messages a provider most likely refused, when its error does not say."""

from collections.abc import Iterator

from dsh_triage.rules.next_request.history import PLACEHOLDER, PROMPT, REPLACES, REPLY, RESULT, SYSTEM, History, Node


def next_guess(history: History, first_rank: int) -> tuple[int, list[Node]]:
    """The likeliest guess of at least this rank, and its rank. What earlier guesses hid counts as given back."""
    kind = history.failures[-1].refusal.kind
    first_refused = next(each for each in history.failures if each.refusal.kind == kind).written
    nodes = [
        node
        for node in history.nodes_given_back()
        if node.role != SYSTEM and node.size and not node.traits & PLACEHOLDER
    ]
    tried: list[list[Node]] = []
    for rank, guess in enumerate(_guesses(nodes, max(history.last_replies.values(), default=-1), first_refused)):
        if guess and rank >= first_rank and guess not in tried:
            return rank, guess
        tried.append(guess)
    return len(tried), []


def _guesses(nodes: list[Node], last_reply: int, first_refused: int) -> Iterator[list[Node]]:
    """`first_refused` counts the messages that had been written by the first refused request."""
    added = [node for node in nodes if last_reply <= node.number < first_refused]
    inputs = [node for node in added if node.role in (PROMPT, RESULT) and not node.traits & REPLACES]
    yield inputs
    # The provider has not taken its own last reply either, nor a new summary.
    outputs = [node for node in added if node.role == REPLY or node.traits & REPLACES]
    yield outputs
    later = [node for node in nodes if node.number >= first_refused and node.role == PROMPT]
    yield sorted(inputs + outputs + later)
    # The filter has become stricter, or this provider is new to the session: go back, one exchange at a time.
    earlier = [node for node in nodes if node.number <= last_reply]
    while earlier:
        start = max((at for at, node in enumerate(earlier) if node.role == PROMPT), default=0)
        yield earlier[start:]
        del earlier[start:]
