"""Tells apart the rows of processes that wrote to one log at once, however they are interleaved."""

from collections import defaultdict
from dataclasses import dataclass, field

from dsh_triage.repair.log.draft import Draft, Entry
from dsh_triage.repair.log.misplaced import call_ids

_LOOK_AHEAD = 50


@dataclass(slots=True, eq=False)
class _Writer:
    """`placed` is the latest row to say which turn and step the writer is in, and `reply` its latest reply."""

    placed: Entry | None = None
    reply: Entry | None = None
    rows: list[Entry] = field(default_factory=list)

    def fitness(self, coming: Entry | None) -> int:
        """How well that row would go on from here."""
        last = self.placed
        if last is None or coming is None:
            return 0
        if last.type == "turn/end" or coming.type == "turn/start":
            return int((last.type, coming.type) == ("turn/end", "turn/start"))
        if last.type in ("turn/start", "step/end"):
            starts = coming.type == "step/start" and coming.step == (last.step or 0) + 1
            return int(coming.turn == last.turn and (starts or coming.type == "turn/end"))
        if coming.place != last.place or coming.type == "step/start":
            return 0
        return 1 + bool(self.reply and call_ids(coming) & call_ids(self.reply))


def runs_by_writer(draft: Draft) -> list[list[Entry]]:
    """Every row, in runs of consecutive seqs."""
    writers: list[_Writer] = []
    awaiting: dict[int, list[_Writer]] = defaultdict(list)
    reached: dict[int, tuple[Entry | None, Entry | None]] = {}
    for entry in draft.entries():
        rivals = awaiting.pop(entry.seq, [])
        if not rivals:  # A new writer knows the log as it was up to its first seq.
            writers.append(writer := _Writer(*reached.get(entry.seq, (None, None))))
        elif len(rivals) == 1:
            writer = rivals[0]
        else:
            coming = _next_placed(entry)
            writer = max(reversed(rivals), key=lambda each: each.fitness(coming))
            awaiting[entry.seq] = [each for each in rivals if each is not writer]
        writer.rows.append(entry)
        writer.placed = entry if entry.says_where else writer.placed
        writer.reply = entry if entry.type == "assistant/message" else writer.reply
        awaiting[entry.seq + entry.count].append(writer)
        reached.setdefault(entry.seq + entry.count, (writer.placed, writer.reply))
    return [writer.rows for writer in writers]


def _next_placed(entry: Entry) -> Entry | None:
    for _ in range(_LOOK_AHEAD):
        if entry.says_where:
            return entry
        if entry.next.seq != entry.seq + entry.count:
            break
        entry = entry.next
    return None
