"""A planned change as it is put to the user, and the one runner that makes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dsh_triage.changes.actions import Action, Seen
from dsh_triage.changes.journal import one_change
from dsh_triage.changes.safeguards import refusal_for_database
from dsh_triage.changes.writes import DshIsRunning, carry_out, require_no_dsh
from dsh_triage.dsh.asker import asking
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.render.report import BLANK, Report, failure, line, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object, known
from dsh_triage.store.home import Store
from dsh_triage.system.locks import lock_warning
from dsh_triage.text import short_path


class Made(NamedTuple):
    """What came of a change. One with several parts may have both an `undo` and an `error`."""

    folder: Path | None = None
    """Of its record."""
    error: TriageError | OSError | None = None
    undo: str = ""
    """What `undo` is given to take it back."""
    blocks: Sequence[Block] = ()
    """For the user."""

    def as_json(self) -> Object:
        folder, error = self.folder and str(self.folder), self.error and str(self.error)
        return known(applied=self.error is None, backup=folder, error=error)


@dataclass(frozen=True, slots=True, kw_only=True)
class Change(Report):
    """Its `blocks` are the plan. It pickles, so its functions are `partial`s of plain ones.

    It has either `actions` for the journal or a function to `perform`, and neither if there is nothing to do.
    A `status` of FOUND says that it leaves a part of what was asked for.
    """

    store: Store | None
    action: str
    """The id that its record gets, such as `fork`."""
    blocks: Sequence[Block]
    verb: str
    """Names the yes."""
    done: str
    """The sentence for afterwards."""
    sessions: tuple[str, ...] = ()
    loss: str = ""
    """The sentence to read first, if anything is lost."""
    refusal: str = ""
    """Why it cannot be made as it is. The plan says so too."""
    needs_dsh_closed: bool = False
    actions: Sequence[Action] = field(default=(), repr=False)
    seen: Sequence[Seen] = field(default=(), repr=False)
    notes: Sequence[str] = ()
    """For the manifest, in English."""
    perform: Callable[[], Path | Made | None] | None = None
    """Gives the folder of its record, None if it cannot be undone, or its own account. It may raise as `carry_out`."""

    @property
    def can_be_made(self) -> bool:
        return bool(self.actions or self.perform) and not self.refusal


@asking()
def make(change: Change) -> Made:
    """A failure is part of the answer, so that it need not stop other changes."""
    try:
        made = _performed(change)
    except (TriageError, OSError) as error:
        return Made(error=error, blocks=[failure(tr("Not done: {error}", error=error))])
    if isinstance(made, Made):
        return made
    blocks = [line(change.done, Style.OK, mark="✓")]
    if made is None:
        return Made(blocks=blocks)
    blocks.append(line(tr("What was there before is kept in {folder}", folder=short_path(made)), Style.DIM, 1))
    return Made(made, undo=change.sessions[0] if change.sessions else str(made), blocks=blocks)


def _performed(change: Change) -> Path | Made | None:
    if change.store is None or not change.can_be_made:
        raise TriageError(change.refusal or tr("there is nothing to change"))
    _require_dsh_closed(change)
    if change.perform:
        return change.perform()
    return carry_out(change.store, change.seen, change.actions, change.action, change.notes)


def _require_dsh_closed(change: Change) -> None:
    if change.needs_dsh_closed and change.store:
        require_no_dsh(change.store.home)


def with_warnings(change: Change) -> Change:
    """Its plan also says what stands in the way just now: a DSH that runs, or a lock that does not reach there."""
    if change.store is None or not (change.actions or change.perform):
        return change
    if refusal := refusal_for_database(change.store.whole_root, change.sessions):
        return replace(change, blocks=[*change.blocks, failure(refusal)], refusal=refusal)
    try:
        _require_dsh_closed(change)
    except DshIsRunning as running:
        change = replace(change, blocks=[*change.blocks, warning(f"{running}.")])
    if change.store and change.sessions and (blind := lock_warning(change.store.whole_root)):
        as_json = partial(_with_lock_warning, change.as_json or dict, blind)
        return replace(change, blocks=[*change.blocks, warning(blind)], as_json=as_json)
    return change


def _with_lock_warning(as_json: Callable[[], Object], text: str) -> Object:
    return {**as_json(), "lockWarning": text}


def joined(parts: Sequence[Change], action: str, verb: str, done: str) -> Change:
    """One yes and one undo for changes to one store. They are made in turn, and one that fails stops no other.

    A part that an earlier one would make stale, such as a move after a repair, goes through `planned_again` first.
    """
    ready = [part for part in parts if part.can_be_made]
    return Change(
        store=parts[0].store,
        action=action,
        blocks=[block for part in parts for block in (BLANK, *part.blocks)][1:],
        as_json=partial(_parts_json, parts),
        verb=verb,
        done=done,
        sessions=tuple(dict.fromkeys(session for part in ready for session in part.sessions)),
        loss=" ".join(dict.fromkeys(part.loss for part in ready if part.loss)),
        needs_dsh_closed=any(part.needs_dsh_closed for part in ready),
        perform=partial(_make_all, ready, action) if ready else None,
    )


def _parts_json(parts: Sequence[Change]) -> Object:
    return {"parts": [{"action": part.action, **(part.as_json or dict)()} for part in parts]}


def _make_all(parts: Sequence[Change], action: str) -> Made:
    with one_change(action) as name:
        results = [make(part) for part in parts]
    return Made(
        error=next((made.error for made in results if made.error), None),
        undo=name if any(made.undo for made in results) else "",
        blocks=[block for made in results for block in made.blocks],
    )


def planned_again(shown: Change, plan: Callable[[], Change]) -> Change:
    """`shown`, but made from a new plan when its turn comes. It is refused if that would lose something else."""
    return replace(shown, actions=(), seen=(), perform=partial(_make_new_plan, shown.loss, plan))


def _make_new_plan(agreed_loss: str, plan: Callable[[], Change]) -> Made:
    change = plan()
    if change.loss not in ("", agreed_loss):
        raise TriageError(tr("it would now lose something that the plan did not show, so it was left alone"))
    return make(change)
