"""Follows the states that edits and writes leave each file in."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dsh_triage.detours import tools
from dsh_triage.detours.call import Call
from dsh_triage.schema.values import as_string

_NUMBERED_LINE = re.compile(r"^\d+: (.*)$", re.MULTILINE)
_WHOLE_FILE = re.compile(r"\(End of file - total (\d{1,9}) lines\)\n</content>$")


@dataclass(slots=True)
class History:
    """The changes to one file. A return is one that left it in a state that it had been in before."""

    changes: list[Call] = field(default_factory=list)
    returns: list[Call] = field(default_factory=list)
    departure: int = 2**63
    """The index of the first change that was later undone."""
    third_visit: Call | None = None

    @property
    def calls(self) -> list[Call]:
        return self.changes[self.departure : self.changes.index(self.returns[-1]) + 1]


class _File:
    """A state has two names: the file's text, where the log shows all of it, and the sum of the edits so far.

    Each edit adds the hash of what it puts in and takes away that of what it removes, so undoing it restores the sum.
    """

    def __init__(self) -> None:
        self.history = History()
        self._text: str | None = None
        self._sum = 0
        self._state = 0
        self._states = {("sum", 0): 0}
        self._visits = Counter([0])

    def read(self, call: Call) -> None:
        whole = _WHOLE_FILE.search(call.text[-80:])
        if whole and len(lines := _NUMBERED_LINE.findall(call.text)) == int(whole[1]):
            self._text = "\n".join(lines) + "\n"
            self._states.setdefault(("text", hash(self._text.rstrip("\n"))), self._state)

    def change(self, call: Call) -> None:
        self._apply(call)
        names = [("sum", self._sum)]
        if self._text is not None:
            names.insert(0, ("text", hash(self._text.rstrip("\n"))))
        earlier = self._states.get(names[0])
        if earlier == self._state:
            return
        history = self.history
        history.changes.append(call)
        self._state = len(history.changes) if earlier is None else earlier
        self._states.update(dict.fromkeys(names, self._state))
        self._visits[self._state] += 1
        if earlier is not None:
            history.returns.append(call)
            history.departure = min(history.departure, earlier)
            if self._visits[earlier] == 3 and history.third_visit is None:
                history.third_visit = call

    def _apply(self, call: Call) -> None:
        arguments = call.arguments
        content = arguments.get("content", arguments.get("file_text"))
        old = as_string(arguments.get("old_string", arguments.get("old_str")))
        new = as_string(arguments.get("new_string", arguments.get("new_str")))
        if isinstance(content, str):
            self._text, self._sum = content, hash(("whole", content))
        elif old:
            self._sum += hash(new) - hash(old)
            # Replacing every match could make a short log describe a huge file.
            known = self._text is not None and self._text.count(old) == 1
            self._text = self._text.replace(old, new) if self._text and known else None
        else:
            self._text, self._sum = None, hash(("unknown", call.event.line))


def histories(calls: Sequence[Call], returns: int) -> Iterator[History]:
    """Those of the files that were put back at least so many times."""
    changed = [call.path for call in calls if call.name in tools.FILE_CHANGERS and call.changed_file]
    busy = changed and {path for path, count in Counter(changed).items() if count > returns}
    if not busy:
        return
    files: defaultdict[str, _File] = defaultdict(_File)
    gone: list[_File] = []
    for call in calls:
        if call.changed_file and call.target and call.path in busy:
            # The file had been moved away or deleted, so this is another of the same name.
            if call.path in files and "\nCreated file\n" in call.text:
                gone.append(files.pop(call.path))
            files[call.path].change(call)
        elif call.reads_file and call.path in busy:
            files[call.path].read(call)
    for file in (*gone, *files.values()):
        if len({call.attempt for call in file.history.returns}) >= returns:
            yield file.history
