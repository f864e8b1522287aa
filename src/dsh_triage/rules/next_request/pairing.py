"""Where calls and their results have come apart in what the model sees."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field

from dsh_triage.rules.next_request.history import REPLY, RESULT, SYSTEM, Node


@dataclass(slots=True)
class CallStep:
    """A reply with calls and its results, or else a result whose reply is gone. `between` lies among the results."""

    reply: Node | None
    results: list[Node] = field(default_factory=list)
    between: list[Node] = field(default_factory=list)
    since: int = 0
    """The number of the latest message that had a part in leaving it so."""

    @property
    def is_unanswered(self) -> bool:
        return self.reply is not None and len(self.results) < self.reply.link

    @property
    def first(self) -> Node:
        return self.reply or self.results[0]


def broken_steps(nodes: list[Node], running: Container[int]) -> Iterator[CallStep]:
    """`running` holds the replies of an open step, whose calls DSH closes when it resumes."""
    steps: dict[int, CallStep] = {}
    passed: dict[int, list[Node]] = {}
    latest: CallStep | None = None
    previous = 0
    for node in nodes:
        if node.role == RESULT and node.link in passed:
            step = steps[node.link]
            step.results.append(node)
            step.between += passed[node.link]
            passed[node.link] = []
            if not step.is_unanswered:
                del passed[node.link]
                if not step.between:
                    del steps[node.link]
        elif node.role == RESULT:
            yield CallStep(None, [node], since=max(previous, node.number))
        elif node.role != SYSTEM:
            previous = node.number
            if latest and latest.reply and latest.reply.number in passed:
                passed[latest.reply.number].append(node)
            if node.role == REPLY and node.link:
                latest = steps[node.number] = CallStep(node)
                passed[node.number] = []
    for number, step in steps.items():
        if (step.between or step.is_unanswered) and number not in running:
            step.since = max(node.number for node in [step.first, *step.between, *passed.get(number, [])[:1]])
            yield step
