"""Where `enter` can lead."""

from collections.abc import Iterator
from typing import NamedTuple

from dsh_triage.conversation.parts import CALL_TYPES, arguments_of, data_of, kind_of
from dsh_triage.conversation.timing import time_in
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.query.links import links_of
from dsh_triage.render.phrases import place_words, seq_words
from dsh_triage.schema.values import as_object, as_string
from dsh_triage.text import safe_line
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.store import SessionItem


class ToRow(NamedTuple):
    row: int


class ToLine(NamedTuple):
    line: int
    file: LogFile | None = None


class ToSeq(NamedTuple):
    seq: int


class ToSession(NamedTuple):
    id: str


class ToSessions(NamedTuple):
    """The tree, narrowed to these words."""

    words: str


class ToDemo:
    """The store of examples, in place of this one."""


class Jump(NamedTuple):
    label: str
    place: str
    target: ToRow | ToLine | ToSeq | ToSession


def row_links(document: Document, row: int) -> Iterator[Jump]:
    """The links of the row itself, the likeliest first."""
    index = document.index
    for label, seq, session in links_of(index.row(row)):
        if session is not None:
            yield Jump(label, safe_line(session, 80), ToSession(session))
        elif seq is not None:
            yield Jump(label, seq_words(seq), ToSeq(seq))
    for label, other in ((tr("its result"), document.result_of(row)), (tr("its call"), index.call_of(row))):
        if other is not None:
            yield Jump(label, place_words(index.seq_of(other), index.lines[other]), ToRow(other))


def first_link(document: Document, row: int) -> Jump | None:
    """A finding's link comes before the row's own."""
    for problem in document.marks.problems_in(range(row, row + 1)):
        for line, seq, label in problem.links:
            return Jump(safe_line(label, 80), place_words(seq, line), ToLine(line))
    return next(row_links(document, row), None)


def sub_agent_of(document: Document, parent: SessionItem | None, row: int) -> SessionItem | None:
    """The sub-agent that a call started: the one that its result names, else the one with its task."""
    call = document.index.row(row)
    if parent is None or not parent.children or kind_of(call) not in CALL_TYPES:
        return None
    result = document.result_of(row)
    named = set() if result is None else {link.session for link in links_of(document.index.row(result))}
    task = as_string(as_object(arguments_of(data_of(call))).get("description"))
    found = [child for child in parent.children if child.id in named]
    found = found or [child for child in parent.children if task and child.task == safe_line(task, 200)]
    return min(found, key=lambda child: abs(child.created - (time_in(call) or 0)), default=None)
