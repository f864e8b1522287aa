"""The lines of the tree: store faults, workspaces, sessions and generations, as narrowed and folded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.store.paths import unescape
from dsh_triage.text import safe_line
from dsh_triage.tui.model.store import SessionItem, StoreModel

STORE_KEY = ""
_DEEPEST_INDENT = 12


class Node(NamedTuple):
    """`lead` is its indent and branch. A session has an `entry` and a `file`; so has each of its generations."""

    key: str
    parent: str = STORE_KEY
    lead: str = ""
    label: str = ""
    entry: SessionItem | None = None
    file: LogFile | None = None
    fault: Problem | None = None
    is_generation: bool = False
    can_fold: bool = False


class Outline:
    def __init__(self, store: StoreModel, all_generations: bool) -> None:
        self.all_generations = all_generations
        self.attention_only = False
        self.narrowed_to = ""
        self.folded: set[str] = set()
        self.key = STORE_KEY
        """The node under the cursor. It stays there while lines come and go."""
        self._store = store
        self._made_for: object = None
        self._nodes: list[Node] = []
        self._positions: dict[str, int] = {}

    @property
    def nodes(self) -> list[Node]:
        state = (self._store.revision, self.all_generations, self.attention_only, self.narrowed_to, len(self.folded))
        if state != self._made_for:
            before, was_at = self._nodes, self._positions.get(self.key)
            self._made_for, self._nodes = state, list(self.walk(self.folded))
            self._positions = {node.key: at for at, node in enumerate(self._nodes)}
            if self.key not in self._positions:
                self.key = STORE_KEY if was_at is None else self._nearest_left(before, was_at)
        return self._nodes

    @property
    def position(self) -> int:
        return self._positions.get(self.key, 0) if self.nodes else 0

    @property
    def node(self) -> Node:
        return self.nodes[self.position]

    def reveal(self, file: LogFile) -> None:
        """Put the cursor on a log, unfolding and widening the tree as far as that takes."""
        entry = self._store.entry_of(file)
        if entry is None:
            return
        self.all_generations |= file != entry.session.current
        if self.node.file == file:
            return
        self.key = entry.key if file == entry.session.current else _generation_key(file)
        parents = {node.key: node.parent for node in self.walk(set())}
        if self.key not in parents:
            self.narrowed_to, self.attention_only = "", False
            parents = {node.key: node.parent for node in self.walk(set())}
        key = self.key
        while key := parents.get(key, STORE_KEY):
            self.folded.discard(key)
        self._made_for = None

    def narrow(self, words: str) -> None:
        """The cursor goes to the first session that matches."""
        self.narrowed_to = words.strip()
        if self.narrowed_to:
            self.folded.clear()
            self.key = next((node.key for node in self.nodes if node.entry and self.matches(node.entry)), self.key)

    def fold(self, key: str) -> None:
        self.folded ^= {key}
        self._made_for = None

    def matches(self, entry: SessionItem) -> bool:
        needs_attention = entry.needs_attention or (self.all_generations and entry.has_sick_generation)
        return (needs_attention or not self.attention_only) and all(
            entry.matches(word) for word in self.narrowed_to.lower().split()
        )

    def walk(self, folded: set[str]) -> Iterator[Node]:
        for fault in self._store.faults:
            yield Node(f"fault {fault.code} {fault.path}", fault=fault)
        yield Node(STORE_KEY)
        kept: set[SessionItem] = set()
        workspaces: dict[str, list[SessionItem]] = defaultdict(list)
        for entry in _newest_first(self._store.entries.values()):
            shown: SessionItem | None = entry if self.matches(entry) else None
            while shown and shown not in kept:
                kept.add(shown)
                if shown.parent is None:
                    workspaces[shown.session.workspace].append(shown)
                shown = shown.parent
        for workspace, entries in workspaces.items():
            key = entries[0].workspace_key
            label = next((entry.cwd for entry in entries if entry.cwd), safe_line(unescape(workspace)))
            yield Node(key, label=label, can_fold=True)
            if key not in folded:
                yield from self._family(entries, key, kept, folded)

    def _family(
        self, tops: list[SessionItem], workspace: str, kept: set[SessionItem], folded: set[str]
    ) -> Iterator[Node]:
        pending = [(entry, workspace, "  ", "  ") for entry in reversed(tops)]
        while pending:
            entry, parent, lead, indent = pending.pop()
            children = _newest_first(child for child in entry.children if child in kept) if entry.children else []
            files = entry.session.generations if self.all_generations else ()
            yield Node(entry.key, parent, lead, "", entry, entry.session.current, can_fold=bool(children or files))
            if entry.key in folded:
                continue
            for file in files:
                branch = "└ " if file is files[-1] and not children else "├ "
                yield Node(_generation_key(file), entry.key, indent + branch, "", entry, file, is_generation=True)
            for child in reversed(children):
                branch, below = ("└ ", "  ") if child is children[-1] else ("├ ", "│ ")
                pending.append((child, entry.key, indent + branch, (indent + below)[:_DEEPEST_INDENT]))

    def _nearest_left(self, before: list[Node], was_at: int) -> str:
        gone = before[was_at]
        near = [gone] if gone.is_generation else []
        keys = (*(node.parent for node in near), *(node.key for node in (*before[was_at:], *before[was_at::-1])))
        return next(key for key in (*keys, STORE_KEY) if key in self._positions)


def _generation_key(file: LogFile) -> str:
    return f"generation {file}"


def _newest_first(entries: Iterable[SessionItem]) -> list[SessionItem]:
    return sorted(entries, key=lambda entry: -entry.time)
