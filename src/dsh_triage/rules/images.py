"""Offloading images from the messages on the surface."""

from collections.abc import Mapping
from itertools import pairwise

from dsh_triage.conversation.surface import Nodes
from dsh_triage.language import tr
from dsh_triage.log.event import Event, Handler, unless_usual
from dsh_triage.rules.context import Context
from dsh_triage.schema.values import as_count, as_integer, as_list, as_object


def _as_saved_count(value: object) -> int | None:
    """Saving a conversion turns -0 into 0."""
    return as_count(as_integer(value))


class Images:
    def __init__(self, context: Context, nodes: Nodes, converted: bool) -> None:
        self._context = context
        self._nodes = nodes
        self._as_index = _as_saved_count if converted else as_count
        self._offloaded: dict[int, list[bool]] = {}
        """For each message with images, which of them are gone."""

    def handlers(self) -> Mapping[str, Handler]:
        return {"user/message": self._note, unless_usual("tool/result"): self._note, "image/offload": self._offload}

    def _note(self, event: Event) -> None:
        message = event.data if event.type == "user/message" else event.data.get("message")
        if type(message) is dict and type(content := message.get("content")) is list:
            for block in content:
                if type(block) is dict and block.get("type") == "image":
                    self._offloaded.setdefault(event.seq, []).append(block.get("offloaded") is True)

    def _offload(self, event: Event) -> None:
        if problem := self._apply(event):
            self._context.fault("image-offload", event, problem)

    def _apply(self, event: Event) -> str | None:
        targets = as_list(event.data.get("targets"))
        if not targets or len(event.data) != 1:
            return tr("data must hold a non-empty targets array and nothing else")
        seen = set()
        for target in map(as_object, targets):
            seq, listed = as_count(target.get("seq")), as_list(target.get("imageIndexes"))
            indexes = [index for index in map(self._as_index, listed) if index is not None]
            if seq is None or len(target) != 2 or not listed or seq in seen:
                return tr("each target must be exactly a seq of its own and a non-empty imageIndexes")
            if len(indexes) != len(listed) or any(before >= after for before, after in pairwise(indexes)):
                return tr("imageIndexes must be whole numbers that strictly increase")
            seen.add(seq)
            if seq <= self._context.damaged_through:
                continue
            images = self._offloaded.get(seq, [])
            if self._nodes.position(seq) is None:
                return tr("a target is not on the surface")
            if indexes[-1] >= len(images):
                return tr("a target is not a prompt or a tool result with an image at index {index}", index=indexes[-1])
            for index in indexes:
                if images[index]:
                    return tr("the image at index {index} is already offloaded", index=index)
                images[index] = True
        return None
