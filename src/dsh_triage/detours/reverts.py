"""Follows the states that edits and writes leave each file in."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dsh_triage.detours import tools
from dsh_triage.detours.call import ToolCall, attempts_in
from dsh_triage.detours.patches import replacement_in_patch
from dsh_triage.schema.values import as_string

_NUMBERED_LINE = re.compile(r"^\d+: (.*)$", re.MULTILINE)
_MAX_UNDONE = 100
_TRACING = re.compile(r"\b(?:print\w*|console\.\w+|dbg!|debug\w*|breakpoint|echo|write-host)\b", re.IGNORECASE)
_WHOLE_FILE = re.compile(r"\(End of file - total (\d{1,9}) lines\)\n</content>$")


@dataclass(slots=True)
class FileEdits:
    """The changes to one file. A return is one that left it in a state that it had been in before."""

    changes: list[ToolCall] = field(default_factory=list)
    returns: list[ToolCall] = field(default_factory=list)
    departure: int = 2**63
    """The index of the first change that was later undone."""
    third_visit: ToolCall | None = None
    undos: int = 0
    """The returns that were not plainly on purpose. A rollback in several edits is one."""
    goes_round: bool = False
    """An undo was itself undone, or one state was returned to twice."""

    @property
    def calls(self) -> list[ToolCall]:
        return self.changes[self.departure : self.changes.index(self.returns[-1]) + 1]


class _File:
    """A state has two names: the file's text, where the log shows all of it, and the sum of the edits so far.

    Each edit adds the hash of what it puts in and takes away that of what it removes, so undoing it restores the sum.
    """

    def __init__(self) -> None:
        self.history = FileEdits()
        self._text: str | None = None
        self._sum = 0
        self._state = 0
        self._states = {("sum", 0): 0}
        self._visits = Counter([0])
        self._undone: set[int] = set()
        self.is_new = False

    def read(self, call: ToolCall) -> None:
        whole = _WHOLE_FILE.search(call.text[-80:])
        if whole and len(lines := _NUMBERED_LINE.findall(call.text)) == int(whole[1]):
            self._text = "\n".join(lines) + "\n"
            self._states.setdefault(("text", hash(self._text.rstrip("\n"))), self._state)

    def change(self, calls: Sequence[ToolCall], at: int) -> None:
        call = calls[at]
        self._apply(call)
        names = [("sum", self._sum)]
        if self._text is not None:
            names.insert(0, ("text", hash(self._text.rstrip("\n"))))
        earlier = self._states.get(names[0])
        if earlier == self._state:
            return
        history = self.history
        if earlier is not None and not (_removes_tracing(call) or _proves_fix(calls, at)):
            self._count_undo(earlier)
        history.changes.append(call)
        self._state = len(history.changes) if earlier is None else earlier
        self._states.update(dict.fromkeys(names, self._state))
        self._visits[self._state] += 1
        if earlier is not None:
            history.returns.append(call)
            history.departure = min(history.departure, earlier)
            if self._visits[earlier] == 3 and history.third_visit is None:
                history.third_visit = call

    def _count_undo(self, earlier: int) -> None:
        history = self.history
        is_redo = earlier in self._undone
        goes_further_back = history.returns[-1:] == history.changes[-1:] and earlier < self._state and not is_redo
        if not goes_further_back:
            history.undos += 1
        history.goes_round |= is_redo or self._visits[earlier] > 1
        self._undone.update(range(earlier + 1, min(self._state, earlier + _MAX_UNDONE) + 1))

    def _apply(self, call: ToolCall) -> None:
        arguments = call.arguments
        content = arguments.get("content", arguments.get("file_text"))
        old, new = _replacement(call)
        if isinstance(content, str):
            self._text, self._sum = content, hash(("whole", content))
        elif old:
            self._sum += hash(new) - hash(old)
            # Replacing every match could make a short log describe a huge file.
            known = self._text is not None and self._text.count(old) == 1
            self._text = self._text.replace(old, new) if self._text and known else None
        else:
            self._text, self._sum = None, hash(("unknown", call.event.line))


def _replacement(call: ToolCall) -> tuple[str, str]:
    arguments = call.arguments
    if call.name == tools.PATCHER:
        return replacement_in_patch(arguments)
    old = as_string(arguments.get("old_string", arguments.get("old_str")))
    return old, as_string(arguments.get("new_string", arguments.get("new_str")))


def _removes_tracing(call: ToolCall) -> bool:
    old, new = ({line.strip() for line in text.splitlines()} - {""} for text in _replacement(call))
    return new < old and all(map(_TRACING.search, old - new))


def _proves_fix(calls: Sequence[ToolCall], at: int) -> bool:
    """Whether the change is the first or the last of: a test passes, undo, that test fails, redo."""
    for start in (at - 1, at - 3):
        if start >= 0 and len(four := calls[start : start + 4]) == 4:
            green, undo, red, redo = four
            if green.key == red.key and red.failed and not green.failed and redo.changed_file:
                return _replacement(undo) == _replacement(redo)[::-1]
    return False


def _is_loop(file: _File, changes: Sequence[ToolCall], reverts: int) -> bool:
    """Undos that have nothing to do with each other need to be more. So do those of a test input or a script of the
    agent's own, which is switched back and forth on purpose while the real work goes on in other files.
    """
    history = file.history
    undos = min(history.undos, len(attempts_in(history.returns)))
    if undos < reverts:
        return False
    first, last = history.calls[0], history.calls[-1]
    if file.is_new and any(first.attempt < call.attempt < last.attempt and call.path != first.path for call in changes):
        return history.goes_round and undos > reverts
    return history.goes_round or undos > reverts or reverts == 1


def histories(calls: Sequence[ToolCall], reverts: int) -> Iterator[FileEdits]:
    """Those of the files that were put back so often that it is a loop."""
    changes = [call for call in calls if call.changed_file]
    busy = changes and {path for path, count in Counter(call.path for call in changes).items() if count > reverts}
    if not busy:
        return
    files: defaultdict[str, _File] = defaultdict(_File)
    gone: list[_File] = []
    for at, call in enumerate(calls):
        if call.changed_file and call.target and call.path in busy:
            if "\nCreated file\n" in call.text:
                # If it is known, it had been moved away or deleted, so this is another of the same name.
                gone.append(files.pop(call.path, _File()))
                files[call.path].is_new = True
            files[call.path].change(calls, at)
        elif call.reads_file and call.path in busy:
            files[call.path].read(call)
    for file in (*gone, *files.values()):
        if _is_loop(file, changes, reverts):
            yield file.history
