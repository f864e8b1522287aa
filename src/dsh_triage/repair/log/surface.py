"""The list of messages that the model sees: its head, and the spans that prunes and summaries replace."""

from collections.abc import Iterable

from dsh_triage.language import tr
from dsh_triage.log.messages import is_prompt, message_of, result_of
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.log.draft import MESSAGE_TYPES, Draft, Entry, Repair
from dsh_triage.repair.log.envelope import ENVELOPE
from dsh_triage.repair.log.renumber import cited_seqs
from dsh_triage.repair.log.rewinds import says_nothing
from dsh_triage.schema.values import Object, as_count, as_list, as_object

SYSTEM_HEAD = Repair(
    "system-head",
    tr("The system message, or else an empty placeholder, is put ahead of all messages."),
    ("system-head-missing",),
)
SPAN = Repair(
    "replaced-span",
    tr("A prune or a summary is made to name the messages that its span now holds."),
    ("surface-range", "surface-sources", "tool-result-rewrite", "system-head-shadowed"),
)
STALE_PRUNE = Repair(
    "stale-prune",
    tr("A result that was pruned is not in the log, so its pruned copy takes its place."),
    ("compaction-span", "compaction-system-head"),
)

_FOLLOWERS = {"compaction/prune": "tool/result", "compaction/summary": "user/message"}
_SPANS = frozenset(_FOLLOWERS)


def repair_system_head(draft: Draft) -> None:
    first = next(draft.entries(MESSAGE_TYPES), None)
    system = next(draft.entries({"system/message"}), None)
    if not draft.format.has_system_message or first is None or first is system:
        return
    step = next((entry for entry in draft.earlier(first) if entry.type.startswith("step/")), None)
    if step is None or step.type != "step/start":
        return
    if system and system.place == step.place and not system.replaces:
        draft.move(system, first, SYSTEM_HEAD)
    elif system or draft.gap_before(first, "system/message"):
        # DSH puts its prompt in the place of an empty head, as it does in a converted log.
        source = placeholders.system_source(draft.format)
        message = {"role": "system", "content": [], "source": source, "id": placeholders.message_id("placeholder")}
        data = {"turn": step.turn, "step": step.step, "message": message}
        draft.add("system/message", data, first, SYSTEM_HEAD, surfaceOp="append")


def repair_false_replacements(draft: Draft) -> None:
    """A prompt or a result that claims to replace others, and has nothing to show for it, is a message of its own."""
    if not any(entry.replaces for entry in draft.entries()):
        return
    answered: set[str] = set()
    for entry in draft.entries({"tool/result", "user/message"}):
        if entry.type == "tool/result":
            call_id = result_of(entry.data()).call_id
            is_false = entry.replaces and call_id not in answered
            answered.add(call_id)
        else:
            is_false = entry.replaces and is_prompt(entry.data()) and "sourceEventSeqs" not in entry.value()
        if is_false and entry.previous.type not in _SPANS:
            draft.edit(entry, {**entry.value(), "surfaceOp": "append"}, ENVELOPE)


def repair_spans(draft: Draft) -> None:
    if any(entry.replaces or entry.type in _SPANS for entry in draft.entries()):
        _Surface(draft).run()


def _ends_of(draft: Draft, replacement: Object) -> list[object]:
    return [as_object(replacement.get("surfaceOp")).get(key) for key in draft.format.span_keys]


class _Surface:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._nodes: list[Entry] = []
        self._positions: dict[int, int] = {}
        self._announced: tuple[Entry, slice, list[object]] | None = None
        """The latest prune or summary, where its span lies now, and the seqs that it listed as stored."""

    def run(self) -> None:
        for entry in self._draft.entries(MESSAGE_TYPES | _SPANS):
            if entry.type in _SPANS:
                self._announce(entry)
            elif entry.replaces:
                self._replace(entry)
            else:
                self._positions[entry.seq] = len(self._nodes)
                self._nodes.append(entry)

    def _found(self, references: Iterable[object]) -> list[int]:
        """The positions of those that are on the surface."""
        seqs = (self._draft.aliases.get(seq, seq) for seq in map(as_count, references) if seq is not None)
        return [self._positions[seq] for seq in seqs if seq in self._positions]

    def _span(self, ends: list[object], members: list[object], kind: str) -> slice | None:
        """Where the span lies now. An end that is gone gives way to the outermost member that is left."""
        found = self._found(ends)
        if len(found) < 2 or found[0] > found[1]:
            found += self._found(members)
        if not found:
            return None
        start, end = min(found), max(found)
        if start == 0 and self._nodes[0].type == "system/message":  # Only a new system prompt may replace it, alone.
            start, end = (0, 0) if kind == "system/message" else (1, end)
        if start > end:
            return None
        single = kind not in ("user/message", "compaction/summary")
        # A placeholder result goes with the reply that made its call.
        nodes = self._nodes
        while (
            not single and end + 1 < len(nodes) and nodes[end + 1].line is None and nodes[end + 1].type == "tool/result"
        ):
            end += 1
        return slice(start, end + 1)

    def _announce(self, entry: Entry) -> None:
        data = entry.data()
        said = as_object(data.get("shadowedRange"))
        is_prune = entry.type == "compaction/prune"
        ends, listed = [said.get("start"), said.get("end")], as_list(data.get("shadowedSeqs"))
        if entry.next.replaces and listed and _ends_of(self._draft, entry.next.value()) == [listed[0], listed[-1]]:
            ends = [listed[0], listed[-1]]  # Two witnesses against one.
        if span := self._span(ends, listed, entry.type):
            self._announced = entry, span, listed
            seqs = [node.seq for node in self._nodes[span]]
            self._draft.update(
                entry, SPAN, shadowedRange={**said, "start": seqs[0], "end": seqs[-1]}, shadowedSeqs=seqs
            )
        elif is_prune:
            self._draft.drop(entry, STALE_PRUNE)

    def _replace(self, entry: Entry) -> None:
        draft, value = self._draft, entry.value()
        start, end = draft.format.span_keys
        cited, operation = cited_seqs(value), value["surfaceOp"]
        span = self._span(_ends_of(draft, value), list(cited), entry.type)
        listed: list[object] = []
        if self._announced and self._announced[0] is entry.previous and _FOLLOWERS[entry.previous.type] == entry.type:
            _, span, listed = self._announced
        replaced = self._nodes[span] if span else []
        if entry.type == "tool/result" and [node.type for node in replaced] != ["tool/result"]:
            self._stand_in(entry, value["data"])
            return
        if span is None:
            draft.edit(entry, {**value, "surfaceOp": "append"}, SPAN)
            span = slice(len(self._nodes), len(self._nodes) + 1)
        else:
            repaired = {**value, "surfaceOp": {**operation, start: replaced[0].seq, end: replaced[-1].seq}}
            if omitted := {node.seq for node in replaced}.difference(cited):
                repaired["sourceEventSeqs"] = [*cited, *(node.seq for node in replaced if node.seq in omitted)]
            if entry.type == "user/message" and not says_nothing(value["data"]):
                named = set(self._found([*cited, *listed]))
                draft.hidden.update(node for at, node in enumerate(replaced, span.start) if at not in named)
            if entry.type == "tool/result":
                repaired["data"] = self._rewritten(replaced[0].data(), value["data"])
            if repaired != value:
                draft.edit(entry, repaired, SPAN)
        for node in replaced:
            self._positions.pop(node.seq, None)
        self._nodes[span] = [entry]
        for position in range(span.start, len(self._nodes) if len(replaced) > 1 else span.start + 1):
            self._positions[self._nodes[position].seq] = position

    def _stand_in(self, entry: Entry, pruned: Object) -> None:
        """The pruned copy is all that is left of the result, so it takes the place of the placeholder."""
        call_id = result_of(pruned).call_id
        made_up = (node for node in reversed(self._nodes) if node.line is None and node.type == "tool/result")
        node = next((node for node in made_up if result_of(node.data()).call_id == call_id), None)
        if node is not None:
            data = {**pruned, "turn": node.turn, "step": node.step}
            self._draft.edit(node, {**node.value(), "data": data}, STALE_PRUNE)
        self._draft.drop(entry, STALE_PRUNE, node)

    def _rewritten(self, original: Object, pruned: Object) -> Object:
        """A pruned result may differ from its original in its content alone."""
        message, shorter = message_of("tool/result", original), message_of("tool/result", pruned)
        if not (message and shorter):
            return pruned
        if not self._draft.format.has_tool_role:
            message, shorter = message["content"][0], shorter["content"][0]
        message["content"] = shorter["content"]
        return original
