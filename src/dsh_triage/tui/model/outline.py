"""The lines of the tree: the store's problems, workspaces, sessions and generations, as narrowed and folded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dsh_triage.language import trn
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.render.phrases import short_id
from dsh_triage.store.paths import unescape
from dsh_triage.text import safe_line
from dsh_triage.tui.model.store import SessionItem, StoreModel

STORE_KEY = ""
SEARCH_KEY = "search"
"""The last line of a narrowed tree, which leads to the messages that have the words."""
_DEEPEST_INDENT = 12


class OutlineNode(NamedTuple):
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
    is_folded: bool = False
    members: tuple[SessionItem, ...] = ()
    """Of a workspace or a group of sub-agents, all the sessions listed under it."""


class _SubAgents(NamedTuple):
    """Those of one parent, which may be missing."""

    key: str
    tops: list[SessionItem]
    missing_parent: str = ""


class Outline:
    def __init__(self, store: StoreModel, all_generations: bool) -> None:
        self.all_generations = all_generations
        self.attention_only = False
        self.narrowed_to = ""
        self.key = STORE_KEY
        """The node under the cursor. It stays there while lines come and go."""
        self._store = store
        self._folds: dict[str, bool] = {}
        self._marked: set[str] = set()
        self._said: tuple[str, frozenset[LogFile]] = "", frozenset()
        self._made_for: object = None
        self._nodes: list[OutlineNode] = []
        self._positions: dict[str, int] = {}

    @property
    def nodes(self) -> list[OutlineNode]:
        state = (self._store.revision, self.all_generations, self.attention_only, self.narrowed_to)
        if state != self._made_for:
            before, was_at = self._nodes, self._positions.get(self.key)
            self._made_for, self._nodes = state, list(self.walk())
            self._positions = {node.key: at for at, node in enumerate(self._nodes)}
            self._marked = {entry.key for entry in self.marked}
            if self.key not in self._positions:
                self.key = STORE_KEY if was_at is None else self._nearest_left(before, was_at)
        return self._nodes

    @property
    def position(self) -> int:
        return self._positions.get(self.key, 0) if self.nodes else 0

    @property
    def node(self) -> OutlineNode:
        return self.nodes[self.position]

    @property
    def is_by_words(self) -> bool:
        return bool(self.narrowed_to) and "is:" not in self.narrowed_to

    @property
    def marked(self) -> list[SessionItem]:
        return list(filter(self.is_marked, self._store.entries.values())) if self._marked else []

    def is_marked(self, entry: SessionItem) -> bool:
        return entry.key in self._marked

    def mark(self, entries: Iterable[SessionItem]) -> None:
        """If all are marked already, they no longer are."""
        keys = {entry.key for entry in entries}
        self._marked = self._marked - keys if keys <= self._marked else self._marked | keys
        self._made_for = None

    def reveal(self, file: LogFile) -> None:
        """Put the cursor on a log, unfolding and widening the tree as far as that takes."""
        entry = self._store.entry_of(file)
        if entry is None:
            return
        self.all_generations |= file != entry.session.current
        if self.node.file == file:
            return
        self.key = entry.key if file == entry.session.current else _generation_key(file)
        parents = {node.key: node.parent for node in self.walk(unfolded=True)}
        if self.key not in parents:
            self.narrowed_to, self.attention_only = "", False
            parents = {node.key: node.parent for node in self.walk(unfolded=True)}
        key = self.key
        while key := parents.get(key, STORE_KEY):
            self._folds[key] = False
        self._made_for = None

    def narrow(self, words: str) -> None:
        """The cursor goes to the first session that has them in its name, or else to the last line."""
        if words.strip():
            self._folds, self._made_for, self.narrowed_to = {}, None, words.strip()
            found = (
                node.key
                for node in self.nodes
                if node.entry and self.matches(node.entry) and self._is_named(node.entry)
            )
            self.key = next(found, self.nodes[-1].key)
        else:
            self.widen()

    def take_said(self, words: str, files: Iterable[LogFile]) -> None:
        """The logs in which these words were said. They stay listed while more is typed, until the next answer."""
        self._said, self._made_for = (words, frozenset(files)), None

    def widen(self) -> None:
        """All sessions are listed again, and the cursor stays on its own."""
        file = self.node.file
        self.narrowed_to, self.attention_only = "", False
        self.key = STORE_KEY if file or self.key == SEARCH_KEY else self.key
        if file:
            self.reveal(file)

    def fold(self) -> None:
        """The node under the cursor, or unfold it."""
        self._folds[self.key], self._made_for = not self.node.is_folded, None

    def matches(self, entry: SessionItem) -> bool:
        needs_attention = entry.needs_attention or (self.all_generations and entry.has_sick_generation)
        words, files = self._said
        was_said = self.is_by_words and self.narrowed_to.startswith(words) and entry.session.current in files
        return (needs_attention or not self.attention_only) and (was_said or self._is_named(entry))

    def _is_named(self, entry: SessionItem) -> bool:
        return all(entry.matches(word) for word in self.narrowed_to.lower().split())

    def walk(self, *, unfolded: bool = False) -> Iterator[OutlineNode]:
        for fault in self._store.faults:
            yield OutlineNode(f"fault {fault.code} {fault.path} {fault.line}", fault=fault)
        yield OutlineNode(STORE_KEY)
        matching = list(filter(self.matches, _newest_first(self._store.entries.values())))
        found = _with_ancestors(matching)
        kept = found | dict.fromkeys(_sub_agents_under(matching) if self.is_by_words else ())
        workspaces: dict[str, list[SessionItem]] = defaultdict(list)
        for entry in found:
            if entry.parent is None:
                workspaces[entry.session.workspace].append(entry)
        for workspace, tops in workspaces.items():
            key = tops[0].workspace_key
            label = next((entry.cwd for entry in tops if entry.cwd), safe_line(unescape(workspace)))
            is_folded = not unfolded and self._folds.get(key, False)
            yield OutlineNode(key, label=label, can_fold=True, is_folded=is_folded, members=_all_under(tops, kept))
            if not is_folded:
                yield from self._family(tops, key, kept, found, unfolded)
        if self.is_by_words:
            yield OutlineNode(SEARCH_KEY)

    def _family(
        self,
        tops: list[SessionItem],
        workspace: str,
        kept: dict[SessionItem, None],
        found: dict[SessionItem, None],
        unfolded: bool,
    ) -> Iterator[OutlineNode]:
        """Sub-agents start folded, unless one of them is what the tree was narrowed to."""
        is_narrowed = bool(self.narrowed_to or self.attention_only)
        pending = [(each, workspace, "  ", "  ") for each in reversed(_grouped(tops))]
        while pending:
            each, parent, lead, indent = pending.pop()
            children: list[SessionItem | _SubAgents]
            if isinstance(each, _SubAgents):
                is_sought = is_narrowed and any(top in found for top in each.tops)
                is_folded = not unfolded and self._folds.get(each.key, not is_sought)
                children, members = list(each.tops), _all_under(each.tops, kept)
                label = _group_label(len(members), each.missing_parent)
                yield OutlineNode(each.key, parent, lead, label, can_fold=True, is_folded=is_folded, members=members)
            else:
                children = _grouped(_newest_first(child for child in each.children if child in kept))
                files = each.session.generations if self.all_generations else ()
                can_fold = bool(children or files)
                is_folded = can_fold and not unfolded and self._folds.get(each.key, False)
                yield OutlineNode(
                    each.key, parent, lead, "", each, each.session.current, can_fold=can_fold, is_folded=is_folded
                )
                for file in () if is_folded else files:
                    branch = "└ " if file is files[-1] and not children else "├ "
                    yield OutlineNode(
                        _generation_key(file), each.key, indent + branch, "", each, file, is_generation=True
                    )
            for child in () if is_folded else reversed(children):
                branch, below = ("└ ", "  ") if child is children[-1] else ("├ ", "│ ")
                pending.append((child, each.key, indent + branch, (indent + below)[:_DEEPEST_INDENT]))

    def _nearest_left(self, before: list[OutlineNode], was_at: int) -> str:
        gone = before[was_at]
        near = [gone] if gone.is_generation else []
        keys = (*(node.parent for node in near), *(node.key for node in (*before[was_at:], *before[was_at::-1])))
        return next(key for key in (*keys, STORE_KEY) if key in self._positions)


def _generation_key(file: LogFile) -> str:
    return f"generation {file}"


def _newest_first(entries: Iterable[SessionItem]) -> list[SessionItem]:
    return sorted(entries, key=lambda entry: -entry.time)


def _with_ancestors(entries: Iterable[SessionItem]) -> dict[SessionItem, None]:
    found: dict[SessionItem, None] = {}
    for entry in entries:
        above: SessionItem | None = entry
        while above and above not in found:
            found[above], above = None, above.parent
    return found


def _sub_agents_under(entries: Iterable[SessionItem]) -> list[SessionItem]:
    family = list(entries)
    known = set(family)
    for entry in family:
        family += (child for child in entry.children if child.works_for and child not in known)
    return family


def _all_under(tops: Iterable[SessionItem], kept: dict[SessionItem, None]) -> tuple[SessionItem, ...]:
    family = list(tops)
    for entry in family:
        family += (child for child in entry.children if child in kept)
    return tuple(family)


def _grouped(siblings: list[SessionItem]) -> list[SessionItem | _SubAgents]:
    """The sessions, and then their sub-agents by parent."""
    groups: dict[str, _SubAgents] = {}
    for entry in siblings:
        if entry.works_for:
            key = f"sub-agents {entry.parent.key if entry.parent else entry.workspace_key} {entry.works_for}"
            groups.setdefault(key, _SubAgents(key, [], "" if entry.parent else entry.works_for)).tops.append(entry)
    return [*(entry for entry in siblings if not entry.works_for), *groups.values()]


def _group_label(count: int, missing_parent: str) -> str:
    if missing_parent:
        return trn(
            "{count} sub-agent of a missing session, {id}",
            "{count} sub-agents of a missing session, {id}",
            count,
            id=short_id(missing_parent),
        )
    return trn("{count} sub-agent", "{count} sub-agents", count)
