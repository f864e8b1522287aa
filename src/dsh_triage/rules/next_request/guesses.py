"""Which messages a provider most likely refused, when its error does not say."""

from collections.abc import Iterator

from dsh_triage.rules.next_request.history import PLACEHOLDER, PROMPT, REPLACES, REPLY, RESULT, SYSTEM, Node


def likeliest(nodes: list[Node], last_reply: int, first_refused: int) -> tuple[list[Node], bool]:
    """The best guess among what no mend has hidden yet, and whether it is what the first refused request added.

    `first_refused` counts the messages that had been written by that request.
    """
    left = [node for node in nodes if node.role != SYSTEM and node.size and not node.traits & PLACEHOLDER]
    for rank, guess in enumerate(_guesses(left, last_reply, first_refused)):
        if guess:
            return guess, rank == 0
    return [], False


def _guesses(nodes: list[Node], last_reply: int, first_refused: int) -> Iterator[list[Node]]:
    added = [node for node in nodes if last_reply <= node.number < first_refused]
    yield [node for node in added if node.role in (PROMPT, RESULT) and not node.traits & REPLACES]
    # The rest of what the provider has never taken: its own last reply, a new summary, and the later prompts.
    later = [node for node in nodes if node.number >= first_refused and node.role == PROMPT]
    yield [node for node in added if node.role == REPLY or node.traits & REPLACES] + later
    # The filter has become stricter, or this provider is new to the session: go back by one exchange.
    earlier = [node for node in nodes if node.number < last_reply]
    yield earlier[max((at for at, node in enumerate(earlier) if node.role == PROMPT), default=0) :]
