"""The surface: the ordered list of messages that the model sees."""

from array import array
from bisect import bisect_left


class Nodes:
    """Holds a seq and one 64-bit mark for each node, and finds a node's position in logarithmic time.

    A node's key is the seq of the first event that stood in its place, so keys always ascend.
    """

    def __init__(self) -> None:
        self._keys = array("q")
        self.marks = array("q")
        self._key_of: dict[int, int] = {}
        self._seq_at: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self._keys)

    def append(self, seq: int, mark: int) -> None:
        keys = self._keys
        if keys and keys[-1] >= seq:  # the seqs were rewound
            self._remove(bisect_left(keys, seq), len(keys))
        keys.append(seq)
        self.marks.append(mark)

    def position(self, seq: int) -> int | None:
        key = self._key_of.get(seq, seq)
        at = bisect_left(self._keys, key)
        return at if at < len(self._keys) and self._keys[at] == key and self._seq_at.get(key, key) == seq else None

    def span(self, start: int, end: int) -> range | None:
        """The positions from the node with seq `start` to the one with seq `end`."""
        first, last = self.position(start), self.position(end)
        return None if first is None or last is None or last < first else range(first, last + 1)

    def seqs(self, span: range) -> list[int]:
        return [self._seq_at.get(key, key) for key in self._keys[span.start : span.stop]]

    def replace(self, span: range, seq: int, mark: int) -> None:
        self._remove(span.start + 1, span.stop)
        key = self._keys[span.start]
        self._key_of.pop(self._seq_at.get(key, key), None)
        self._key_of[seq], self._seq_at[key], self.marks[span.start] = key, seq, mark

    def _remove(self, start: int, stop: int) -> None:
        for key in self._keys[start:stop]:
            self._key_of.pop(self._seq_at.pop(key, key), None)
        del self._keys[start:stop], self.marks[start:stop]
