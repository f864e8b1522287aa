"""A history as one route would send it, and what is said of a fault in it."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from dsh_triage.catalogue import request as kinds
from dsh_triage.catalogue.kind import ProblemKind
from dsh_triage.catalogue.wordings import Sort
from dsh_triage.conversation.route import Route
from dsh_triage.rules.next_request.history import HAS_REPLAY_STATE, Failure, History, Node

if TYPE_CHECKING:
    from dsh_triage.rules.next_request.pairing import CallStep

_OF_ONE_MODEL = (kinds.TOO_MANY_IMAGES, kinds.IMAGE_REFUSED, kinds.CONTEXT_OVERFLOW, kinds.REASONING_MISSING)


class RequestFault(NamedTuple):
    """`limit` counts images, or the characters of the history or of an id. With no `nodes` it lies at the failure."""

    kind: ProblemKind
    nodes: Sequence[Node]
    problem: str
    limit: int = 0
    is_guess: bool = False
    rank: int = 0
    """Of a guess at what was refused, among all such guesses."""


class Request:
    """`failure` is the last refusal, if no reply has followed it and it holds for this route.

    It is the `single_failure` instead if it proves nothing until it has come back.
    """

    def __init__(self, history: History, route: Route | None) -> None:
        self.history = history
        self.route = route or Route()
        last = next(filter(self._will_recur, history.failures[-1:]), None)
        is_proven = last and (
            not last.refusal.is_doubtful or any(last.refusal.is_like(each.refusal) for each in history.failures[-2:-1])
        )
        self.failure = last if is_proven else None
        self.single_failure = None if is_proven else last

    @cached_property
    def nodes(self) -> list[Node]:
        return self.history.nodes()

    @cached_property
    def broken_steps(self) -> list["CallStep"]:
        """DeepSeek's adapter puts results first. pi-ai makes up a result for any call that lacks one."""
        if not self.history.is_disturbed:
            return []
        from dsh_triage.rules.next_request.pairing import broken_steps

        steps = broken_steps(self.nodes, set(self.history.waiting.values()))
        if self.route.is_deepseek:
            return [step for step in steps if not step.reply or step.is_unanswered]
        return [step for step in steps if not step.reply or step.between]

    @property
    def window(self) -> int:
        """The context of this route's model in tokens, or 0 if the log does not say."""
        model, tokens = self.history.window
        return tokens if model == self.route.model else 0

    def is_refused_for(self, kind: ProblemKind) -> bool:
        return self.failure is not None and self.failure.refusal.kind == kind

    def having(self, traits: int) -> list[Node]:
        return [node for node in self.nodes if node.traits & traits] if self.history.traits_seen & traits else []

    def images(self) -> list[tuple[Node, int]]:
        """Each image that is sent, oldest first, with its place among those of its message."""
        held = self.history.images
        return [(node, index) for node in self.nodes for index in held.get(node.number, ())] if held else []

    def last_reply(self, in_thinking_mode: bool = False) -> int:
        """The number of this provider's last reply, or -1."""
        own = ((route, at) for route, at in self.history.last_replies.items() if route.provider == self.route.provider)
        return max((at for route, at in own if route.thinks or not in_thinking_mode), default=-1)

    def drops_reasoning_of(self, reply: Node) -> bool:
        """pi-ai sends reasoning back only to the model that made it, and only with its replay state."""
        is_own = self.history.routes[reply.route_number].has_model_of(self.route)
        return not self.route.is_deepseek and not (is_own and reply.traits & HAS_REPLAY_STATE)

    def _will_recur(self, failure: Failure) -> bool:
        kind, refused = failure.refusal.kind, failure.route
        if not refused.provider or failure.refusal.sort is not Sort.HISTORY:
            return True
        if kind == kinds.REASONING_MISSING and self.route.effort == "off" and refused.effort != "off":
            return False
        if kind == kinds.REQUEST_REFUSED:
            return refused.has_model_of(self.route) and self.route.effort in ("", refused.effort)
        if kind in _OF_ONE_MODEL:
            return refused.has_model_of(self.route)
        return refused.provider == self.route.provider
