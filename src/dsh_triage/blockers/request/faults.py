"""What in a history stops its next request. The check reports these, and the mends act on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from dsh_triage.blockers.blocker import BlockerKind
from dsh_triage.blockers.request import history as traits
from dsh_triage.blockers.request import kinds
from dsh_triage.blockers.request.guesses import likeliest
from dsh_triage.blockers.request.history import PROMPT, REPLY, RESULT, SYSTEM, Failure, History, Node, Route
from dsh_triage.blockers.request.pairing import Step, broken_steps
from dsh_triage.text import plural

_CHARACTERS_PER_TOKEN = 4
SHORTEST_ID_LIMIT = 40
"""OpenAI's. It stands in where an error about an id names no limit."""
LONGEST_ID_LIMIT = 64
"""Anthropic's."""

SHARE_OF_CONTEXT = 0.7  # The rest is for the tools, the reply and going on.
_TOO_SMALL_TO_OVERFLOW = 20_000
_RARE_TRAITS = traits.FOREIGN | traits.UNUSABLE
_OF_ONE_MODEL = (kinds.TOO_MANY_IMAGES, kinds.IMAGE_REFUSED, kinds.CONTEXT_OVERFLOW, kinds.REASONING_MISSING)
STRUCTURAL = (
    kinds.CALL_ORDER,
    kinds.FOREIGN_BLOCK,
    kinds.CALL_NAME,
    kinds.CALL_ID,
    kinds.EMPTY_MESSAGE,
    kinds.REASONING_MISSING,
    kinds.HALF_CHARACTER,
)
"""These show in the messages themselves, with or without an error."""


@dataclass(frozen=True, slots=True)
class Fault:
    """`limit` counts images, characters of text, or characters of an id. With no `nodes` it lies at the failure."""

    kind: BlockerKind
    nodes: Sequence[Node]
    problem: str
    limit: int = 0
    is_guess: bool = False


class Verdict:
    """The next request of `history`, if it goes to this provider and model."""

    def __init__(self, history: History, provider: str, model: str) -> None:
        self.history = history
        self.route = Route(provider, model, history.latest_effort)
        self.failure = next(filter(self._will_recur, history.failures[-1:]), None)
        self._named = self.failure.refusal.kind if self.failure else None

    @cached_property
    def nodes(self) -> list[Node]:
        return self.history.nodes()

    def faults(self) -> list[Fault]:
        """What the last error names, and what this route is known to refuse and has not taken since."""
        if not self.failure and self._is_plainly_sound():
            return []
        is_vague = self._named is kinds.REQUEST_REFUSED
        found = [fault for kind in STRUCTURAL if (fault := self.structural(kind, strictly=False))]
        if self.failure and not any(is_vague or fault.kind is self._named for fault in found):
            found += self._explain(self.failure)
        elif not self.failure:
            found += self._runaway()
        return found

    def structural(self, kind: BlockerKind, strictly: bool) -> Fault | None:
        """`strictly` also takes what the provider has accepted before."""
        fault = self._finders[kind](kind is self._named)
        if not fault.nodes:
            return None
        if strictly or kind is self._named or not self._was_accepted(fault):
            return fault
        return None

    @cached_property
    def broken_steps(self) -> list[Step]:
        """DeepSeek's adapter puts results first. The other makes up any that a message keeps from their call."""
        if not self.history.is_disturbed:
            return []
        steps = broken_steps(self.nodes, set(self.history.waiting.values()))
        if self.route.is_deepseek:
            return [step for step in steps if not step.reply or step.is_unanswered]
        return [step for step in steps if not step.reply or step.between]

    def lacks_own_replay_state(self, node: Node) -> bool:
        """Whether pi-ai would leave out any reasoning that this reply has."""
        is_own = self.history.routes[node.route_number][:2] == self.route[:2]
        return not self.route.is_deepseek and not (is_own and node.traits & traits.HAS_REPLAY_STATE)

    def images(self) -> list[tuple[Node, int]]:
        """Each image that is sent, oldest first, with its place among those of its message."""
        held = self.history.images
        return [(node, index) for node in self.nodes for index in held.get(node.number, ())] if held else []

    def _will_recur(self, failure: Failure) -> bool:
        kind, route = failure.refusal.kind, failure.route
        if not route.provider:
            return True
        if kind is kinds.REASONING_MISSING and self.route.effort == "off" != route.effort:
            return False
        if kind is kinds.REQUEST_REFUSED:
            return route[:2] == self.route[:2] and self.route.effort in ("", route.effort)
        if kind in _OF_ONE_MODEL:
            return route[:2] == self.route[:2]
        return route.provider == self.route.provider

    def _last_reply(self, thinking: bool = False) -> int:
        routes = self.history.last_replies.items()
        own = (at for route, at in routes if route.provider == self.route.provider and (route.thinks or not thinking))
        return max(own, default=-1)

    def _is_plainly_sound(self) -> bool:
        """Spares the usual log a walk through all its messages."""
        history, latest = self.history, max(self.history.last_replies.values(), default=-1)
        if history.is_disturbed or history.traits_seen & _RARE_TRAITS or self._is_larger_than_context(history.largest):
            return False
        if latest < 0:
            return not history.traits_seen & traits.HALF_CHARACTER
        is_odd = history.traits_seen & (traits.HALF_CHARACTER | traits.NAMELESS) or not history.node(latest).size
        return self._last_reply(self.route.thinks) == latest and not is_odd

    def _was_accepted(self, fault: Fault) -> bool:
        """A provider that took one such message is taken to accept the others."""
        kind, first = fault.kind, min(node.number for node in fault.nodes)
        if kind in (kinds.CALL_ORDER, kinds.FOREIGN_BLOCK) and self.route.is_deepseek and self.history.is_converted:
            return False  # It was an older adapter that let these through.
        if kind is kinds.CALL_ORDER:
            first = min(step.since for step in self.broken_steps)
        if kind is kinds.REASONING_MISSING:
            return first <= self._last_reply(thinking=True)
        # Limits on ids differ by provider, so only an error can show that one is too long.
        return kind is kinds.CALL_ID or first < self._last_reply()

    @cached_property
    def _finders(self) -> dict[BlockerKind, Callable[[bool], Fault]]:
        """Each is told whether the error names its kind, and then looks more widely."""
        return {
            kinds.CALL_ORDER: self._call_order,
            kinds.FOREIGN_BLOCK: self._foreign_blocks,
            kinds.CALL_NAME: self._call_names,
            kinds.CALL_ID: self._call_ids,
            kinds.EMPTY_MESSAGE: self._empty_messages,
            kinds.REASONING_MISSING: self._missing_reasoning,
            kinds.HALF_CHARACTER: self._half_characters,
        }

    def _having(self, trait: int) -> list[Node]:
        return [node for node in self.nodes if node.traits & trait] if self.history.traits_seen & trait else []

    def _call_order(self, _: bool) -> Fault:
        problem = "a message lies between a tool call and its result"
        for step in self.broken_steps[:1]:
            if not step.reply:
                problem = "a tool result is sent without its call"
            elif step.is_unanswered:
                problem = "a tool call is sent without its result"
        return Fault(kinds.CALL_ORDER, [step.first for step in self.broken_steps], problem)

    def _foreign_blocks(self, is_named: bool) -> Fault:
        nodes = self._having(_RARE_TRAITS if self.route.is_deepseek or is_named else traits.UNUSABLE)
        return Fault(kinds.FOREIGN_BLOCK, nodes, "a message holds content that DSH cannot send")

    def _call_names(self, is_named: bool) -> Fault:
        nodes = self._having(traits.ODD_NAME if is_named else traits.NAMELESS)
        return Fault(kinds.CALL_NAME, nodes, "a tool call has no usable name")

    def _call_ids(self, is_named: bool) -> Fault:
        refusal = self.failure.refusal if self.failure and is_named else None
        limit = (refusal.limit or SHORTEST_ID_LIMIT) if refusal else LONGEST_ID_LIMIT
        replies = [node for node in self.nodes if node.role == REPLY and node.link]
        if refusal and refusal.is_about_repeats:
            firsts = {node.first_id_hash: node for node in reversed(replies)}
            nodes = [node for node in replies if firsts[node.first_id_hash] is not node]
            return Fault(kinds.CALL_ID, nodes, "a tool call has the id of an earlier one", 0)
        if nodes := [node for node in replies if node.longest_id > limit]:
            return Fault(kinds.CALL_ID, nodes, f"the id of a tool call has more than {limit} characters", limit)
        nodes = self._having(traits.ODD_ID) if refusal else []
        return Fault(kinds.CALL_ID, nodes, "the id of a tool call has characters that the provider refuses", limit)

    def _empty_messages(self, is_named: bool) -> Fault:
        def is_empty(node: Node) -> bool:
            if not self.route.is_deepseek:
                return is_named and node.role == PROMPT and not node.size
            is_mute = node.role == REPLY and not node.link and not node.traits & traits.HAS_TEXT
            return is_mute and bool(node.traits & traits.HAS_REASONING) and (is_named or not node.size)

        problem = "a reply has neither text nor a tool call" if self.route.is_deepseek else "a message is empty"
        return Fault(kinds.EMPTY_MESSAGE, list(filter(is_empty, self.nodes)), problem)

    def _missing_reasoning(self, is_named: bool) -> Fault:
        applies = is_named or (self.route.is_deepseek and self.route.thinks)
        replies = (node for node in self.nodes if applies and node.role == REPLY and node.link)
        nodes = [
            node for node in replies if not node.traits & traits.HAS_REASONING or self.lacks_own_replay_state(node)
        ]
        return Fault(kinds.REASONING_MISSING, nodes, "a reply with tool calls is sent without reasoning")

    def _half_characters(self, is_named: bool) -> Fault:
        nodes = self._having(traits.HALF_CHARACTER) if self.route.is_deepseek or is_named else []
        return Fault(kinds.HALF_CHARACTER, nodes, "a message holds half of a character")

    def _is_larger_than_context(self, size: int) -> bool:
        model, window = self.history.window
        return model == self.route.model and 0 < window * _CHARACTERS_PER_TOKEN < size

    def _runaway(self) -> Iterator[Fault]:
        sent = self._last_reply()
        nodes = [node for node in self.nodes if node.number >= sent and self._is_larger_than_context(node.size)]
        # DSH prunes a large result by itself.
        if nodes := [node for node in nodes if node.role in (PROMPT, REPLY)]:
            window = self.history.window[1]
            problem = f"a message of {nodes[0].size:,} characters does not fit in the context of {window:,} tokens"
            yield Fault(kinds.CONTEXT_OVERFLOW, nodes, problem, int(window * _CHARACTERS_PER_TOKEN * SHARE_OF_CONTEXT))

    def _explain(self, failure: Failure) -> Iterator[Fault]:
        """For an error that no flaw in a single message accounts for."""
        history, refusal = self.history, failure.refusal
        kind, is_answered = refusal.kind, refusal.kind.id in history.marks
        if kind in STRUCTURAL:
            if not (is_answered or history.is_changed or self._is_surely_gone(failure)):
                yield self._unplaced()
        elif refusal.is_about_bytes and history.images:
            yield from self._excess_images(failure, None)
        elif kind is kinds.TOO_MANY_IMAGES:
            yield from self._excess_images(failure, refusal.limit)
        elif is_answered:
            return
        elif kind is kinds.CONTEXT_OVERFLOW:
            yield from self._overflow(failure)
        elif kind is kinds.IMAGE_REFUSED:
            yield from self._refused_images()
        else:
            yield from self._refused_content(failure)

    def _is_surely_gone(self, failure: Failure) -> bool:
        """Where DSH's own code decides, a flaw that cannot be found is not there."""
        refusal = failure.refusal
        is_checked_by_dsh = refusal.is_from_dsh or (refusal.kind is kinds.CALL_ORDER and self.route.is_deepseek)
        return is_checked_by_dsh or self.history.is_converted or refusal.kind is kinds.HALF_CHARACTER

    def _unplaced(self) -> Fault:
        return Fault(kinds.REQUEST_REFUSED, (), "the last request was refused, and the log does not show why")

    def _excess_images(self, failure: Failure, limit: int | None) -> Iterator[Fault]:
        images = self.images()
        if limit is not None and len(images) > limit:
            problem = f"the history holds {plural(len(images), 'image')}, and the provider takes {limit}"
            yield Fault(kinds.TOO_MANY_IMAGES, [images[0][0]], problem, limit)
        elif self.history.is_changed or self.history.marks:
            return
        elif images:
            problem = f"the history's {plural(len(images), 'image')} may be more than the provider takes"
            yield Fault(kinds.TOO_MANY_IMAGES, [images[0][0]], problem, len(images) // 2, is_guess=True)
        else:
            yield self._unplaced()

    def _refused_images(self) -> Iterator[Fault]:
        nodes = list(dict.fromkeys(node for node, _ in self.images()))
        sent = max((at for route, at in self.history.last_replies.items() if route[:2] == self.route[:2]), default=-1)
        new = [node for node in nodes if node.number > sent]
        if new or (nodes and not self.history.is_changed):
            yield Fault(kinds.IMAGE_REFUSED, new or nodes, "the provider refuses an image", is_guess=True)
        elif not self.history.is_changed:
            yield self._unplaced()

    def _overflow(self, failure: Failure) -> Iterator[Fault]:
        refusal = failure.refusal
        stated = None if refusal.is_about_bytes else refusal.limit
        size = sum(node.size for node in self.nodes)
        # Text this short cannot be what fills the context.
        if failure.size < (stated // 4 if stated else _TOO_SMALL_TO_OVERFLOW):
            if not self.history.is_changed:
                yield self._unplaced()
            return
        tokens = max(refusal.prompt_tokens or 0, failure.size // _CHARACTERS_PER_TOKEN, 1)
        window = stated or self.history.window[1] or tokens
        fits = int(failure.size * min(window / tokens, 0.95))
        if size > fits:
            largest = max(
                (node for node in self.nodes if node.role != SYSTEM), key=lambda node: node.size, default=None
            )
            context = f"the context of {stated:,} tokens" if stated else "what the provider takes"
            problem = f"the history's {size:,} characters are more than {context}"
            if largest:
                problem += f", and its largest message has {largest.size:,}"
                yield Fault(kinds.CONTEXT_OVERFLOW, [largest], problem, int(fits * SHARE_OF_CONTEXT), not stated)

    def _refused_content(self, failure: Failure) -> Iterator[Fault]:
        kind = failure.refusal.kind
        last_reply = max(self.history.last_replies.values(), default=-1)
        nodes, is_first_guess = likeliest(self.nodes, last_reply, self.history.failures)
        if self.history.is_changed and not is_first_guess:
            return  # The user has taken back, or summarised, what was new.
        if kind is kinds.CONTENT_REFUSED and nodes:
            what = "tool result" if nodes[0].role == RESULT else "message"
            yield Fault(kind, nodes, f"the provider's filter refuses the history, probably for this {what}", 0, True)
        elif nodes and self._last_reply() >= 0 and not failure.refusal.is_about_settings:
            yield Fault(kind, nodes, "the last request was refused, perhaps for this message", is_guess=True)
        else:
            yield self._unplaced()
