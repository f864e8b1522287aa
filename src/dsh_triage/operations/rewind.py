"""Takes turns, or one message, out of what the model sees. It only appends, so every row stays in the log."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from dsh_triage.analysis.bookmark import read_and_mark
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.changes.actions import Action, Seen, Write, look_at
from dsh_triage.changes.logs import appended, must_pass
from dsh_triage.conversation.rewinds import Mark
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.log.appendix import Appendix, NewEvent
from dsh_triage.log.messages import result_of
from dsh_triage.log.reader import open_log
from dsh_triage.log.view import read_events
from dsh_triage.operations.cut_point import STOPPED_BY_USER, require_in_store, require_sound, require_turn
from dsh_triage.operations.model_view import SeqView, TurnView, View, quoted
from dsh_triage.operations.splice import spliced
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.loose_ends import LooseEnds
from dsh_triage.repair.request.conversation import Blocks, contents_of, own_message, retold, span_of, text_block
from dsh_triage.rules.next_request.history import PLACEHOLDER, PROMPT, REPLY, RESULT, SNAPSHOT, SYSTEM, Node
from dsh_triage.schema.formats import format_of
from dsh_triage.store.listing import Session
from dsh_triage.text import safe_line

_MAX_RETOLD_CHARACTERS = 4_000_000
"""More than any model's context holds."""
_MAX_RETOLD_MESSAGES = 20_000
_NOUNS = {PROMPT: "message", REPLY: "reply", RESULT: "tool result"}
_TURNS_NOTE = "the user took back the turns that followed here. Files that they changed were not restored."
_TURNS_AND_FILES_NOTE = "the user took back the turns that followed here, and their changes to some files."
_FILE_LIST_CHARACTERS = 2000
_MESSAGE_NOTE = "the user took back a {} here."


class Hidden(NamedTuple):
    """`text` is its start, on one line and safe to show."""

    noun: str
    seq: int
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Rewind:
    """`counts` says by noun what leaves the model's view, and `hidden` quotes it; of very many messages, the first.

    It has no `actions` if that is out of view already.
    """

    id: str
    title: str | None
    turns: int
    counts: dict[str, int]
    hidden: tuple[Hidden, ...]
    remarks: tuple[str, ...]
    actions: tuple[Action, ...] = field(repr=False)
    seen: Seen = field(repr=False)


def rewound(session: Session, turn: int | None, seq: int | None, files_put_back: Sequence[str]) -> Rewind:
    """Give either a `turn` or a `seq`. The model is told which files are put back with it."""
    require_in_store(session)
    seen, file = look_at(session.current.path.parent), session.current
    if turn is not None and seq is None:
        draft = _Draft(session, turns := TurnView(turn))
        require_turn(session, turn, draft.ends.turn, lowest=0)
        _hide_turns(draft, turns, turn, files_put_back)
    elif seq is not None and turn is None:
        draft = _Draft(session, one := SeqView(seq))
        _hide_message(draft, one, seq)
    else:
        raise TriageError(tr("give either a turn or a seq"))
    analysis, lines = draft.analysis, draft.added.lines
    if any(warning.code == "torn-tail" for warning in analysis.warnings):
        # DSH itself cuts off an unfinished write before it appends.
        content = spliced(draft.log, draft.log.header_row.raw, None, lines)
        write = Write(file.path, content, check=partial(must_pass, file))
    else:
        write = appended(file, lines, draft.bookmark)
    return Rewind(
        session.id_given(analysis.header),
        analysis.facts.title,
        draft.ends.turn,
        dict(draft.counts),
        tuple(draft.hidden),
        tuple(draft.remarks),
        (write,) if lines else (),
        seen,
    )


class _Draft:
    """A sound log, read once, and the rows that are to follow it."""

    def __init__(self, session: Session, view: View) -> None:
        self.ends = LooseEnds()
        check, self.bookmark = read_and_mark(session.current, partial(Pass, observers=[self.ends, view]))
        self.log, self.analysis = check.log, check.finish()
        require_sound(session, self.analysis)
        self.format = format_of(self.analysis.version or 0)
        self.added = Appendix(self.analysis.event_count, self.analysis.facts.last_time)
        self.history = check.history
        self.counts: Counter[str] = Counter()
        self.hidden: list[Hidden] = []
        self.remarks: list[str] = []
        self._view = view

    def nodes(self, numbers: Iterable[int]) -> Iterator[Node]:
        return map(self.history.node, numbers)

    def contents(self, nodes: Iterable[Node]) -> dict[Node, Blocks]:
        with open_log(self.analysis.file) as log:
            return contents_of(nodes, self.history, read_events(log))

    def count(self, node: Node, text: str | None) -> None:
        """DSH writes its system prompt and its snapshots anew, so those are no loss."""
        if node.role in _NOUNS:
            noun = "summary" if node.number in self._view.summaries else _NOUNS[node.role]
            self.counts[noun] += 1
            if text is not None:
                self.hidden.append(Hidden(noun, node.seq, node.line, text))

    def say(self, mark: Mark, blocks: Blocks, replacing: Sequence[int] = ()) -> None:
        self.added.add(own_message(self.format, mark.message_id(self.added.next_seq), blocks, replacing))

    def answer_waiting_calls(self) -> dict[int, Blocks]:
        """DSH would answer them on resuming, when their reply is gone. Gives each result's content by its seq."""
        answers = dict(enumerate(self.ends.answers(self.format, self.added.next_seq), self.added.next_seq))
        self.added.add(*answers.values())
        return {seq: result_of(answer.data).content for seq, answer in answers.items()}


def _hide_turns(draft: _Draft, view: TurnView, turn: int, files_put_back: Sequence[str]) -> None:
    surface, ends = view.surface.marks, draft.ends
    head = 1 if surface and draft.history.node(surface[0]).role == SYSTEM else 0
    tail = surface[next((at for at in range(head, len(surface)) if not view.is_early(surface[at])), len(surface)) :]
    seqs = [view.seq_of(number) for number in tail]
    for node in draft.nodes(tail):
        if not (view.is_early(node.number) or _is_note(node)):
            draft.count(node, view.quotes.get(node.number))
    if ends.is_in_turn and ends.turn > turn:
        seqs += draft.answer_waiting_calls()
        draft.added.add(*ends.closers(STOPPED_BY_USER))
        if ends.is_compacting:
            draft.added.add(NewEvent("session/end-seed", {}))
        draft.remarks.append(tr("Turn {turn} has no end, so it is closed.", turn=ends.turn))
    elif ends.is_in_turn:
        return
    if queued := sum(ends.queued.values()):
        draft.added.add(*ends.cancellations())
        draft.remarks.append(
            trn("{count} queued message will not be sent.", "{count} queued messages will not be sent.", queued)
        )
    if not seqs or not (draft.counts or draft.added.lines):
        return
    listed = safe_line(", ".join(files_put_back), _FILE_LIST_CHARACTERS)
    told = [placeholders.text(_TURNS_NOTE)]
    if files_put_back:
        told = [
            placeholders.text(_TURNS_AND_FILES_NOTE),
            text_block(f"Put back, or removed if they were new: {listed}"),
        ]
    messages = [*_given_back(draft, view, tail), (Mark("turn", turn), told)]
    for at, (mark, blocks) in enumerate(messages):
        draft.say(mark, blocks, seqs if at == 0 else ())


def _given_back(draft: _Draft, view: TurnView, tail: Sequence[int]) -> list[tuple[Mark, Blocks]]:
    """The earlier messages that go with a later summary. DSH has no way to bring one back but to say it again."""
    numbers = view.early_among(tail)
    if any(not view.mixed[each] and not _is_note(draft.history.node(each)) for each in tail if each in view.mixed):
        draft.remarks.append(tr("One of them also stands for earlier messages, which only a fork can bring back."))
    if len(numbers) > _MAX_RETOLD_MESSAGES or sum(node.size for node in draft.nodes(numbers)) > _MAX_RETOLD_CHARACTERS:
        raise TriageError(
            tr(
                "a later summary stands for that turn too, and what it replaced is too long to be retold. "
                "`dsh-triage fork` goes back to that turn"
            )
        )
    nodes = [node for node in draft.nodes(numbers) if node.role not in (SYSTEM, SNAPSHOT) and node.size]
    if not nodes:
        return []
    draft.remarks.append(
        trn(
            "A summary covers the turns that stay, too. Their {count} message comes back, retold as text. "
            "A fork would have it as it was.",
            "A summary covers the turns that stay, too. Their {count} messages come back, retold as text. "
            "A fork would have them as they were.",
            len(nodes),
        )
    )
    contents = draft.contents(nodes)
    return [(Mark("restored", node.seq), retold(node.role, contents[node])) for node in nodes]


def _hide_message(draft: _Draft, view: SeqView, seq: int) -> None:
    if view.holder is None:
        raise TriageError(tr("seq {seq} is not a message, a tool result or a call that has one", seq=seq))
    target, surface = draft.history.node(view.holder), view.surface.marks
    if view.is_gone or _is_note(target):
        return
    if view.is_merged:
        raise TriageError(
            tr(
                "the model no longer sees seq {seq} itself, but the summary at seq {summary}, which may repeat it. "
                "Rewind that, or go back to an earlier turn",
                seq=seq,
                summary=target.seq,
            )
        )
    if target.role == SYSTEM:
        raise TriageError(tr("seq {seq} is a system message, which DSH would only write again", seq=seq))
    # A call and its result can only leave together, so the rest of that step is retold.
    first = target.link if target.role == RESULT and target.link in surface else target.number
    nodes = draft.nodes(surface[surface.index(first) :])
    step = [node for node in span_of(next(nodes), nodes) if node.number == first or node.role == RESULT]
    answers = draft.answer_waiting_calls() if first in draft.history.waiting.values() else {}
    contents, takes_all = draft.contents(step), target.number == first
    for node in step:
        if takes_all or node == target:
            draft.count(node, quoted(contents[node]))
            draft.say(Mark("hidden", node.seq), _note_for(node.role), [node.seq])
        else:
            draft.say(Mark("retold", node.seq), retold(node.role, contents[node]), [node.seq])
    for at, blocks in answers.items():
        if takes_all:
            draft.say(Mark("hidden", at), _note_for(RESULT), [at])
        else:
            draft.say(Mark("retold", at), retold(RESULT, blocks), [at])
    if not takes_all:
        draft.remarks.append(tr("No call may be left without its result, so the rest of that step is retold as text."))


def _note_for(role: int) -> Blocks:
    return [placeholders.text(_MESSAGE_NOTE.format(_NOUNS.get(role, "message")))]


def _is_note(node: Node) -> bool:
    """Whether it only marks the place of something that was taken back."""
    return node.role == PROMPT and (not node.size or bool(node.traits & PLACEHOLDER))
