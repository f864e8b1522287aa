"""A file's text before and after its edits. Texts have LF line ends, and None stands for no file.

A log's diff has no line numbers, so an edit counts only where it fits in exactly one way.
"""

from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile

from dsh_triage.language import tr
from dsh_triage.query.edits import Edit, Hunk
from dsh_triage.query.file_history import LinesRead

_CONTEXT_LINES = 3


class LeftAlone(Exception):
    """Its message says why."""


class HasChanged(LeftAlone):
    def __init__(self, text: str | None) -> None:
        super().__init__(tr("it is gone") if text is None else tr("it has changed since, by hand or by a command"))


def text_before(text: str | None, earlier: Sequence[Edit | LinesRead], later: Sequence[Edit | LinesRead]) -> str | None:
    """With the `later` edits undone. `later` starts with an edit. Raises LeftAlone."""
    for touch in reversed(later):
        text = _before(text, touch)
    return text if text is None else _confirmed(text, earlier)


def text_after(text: str | None, touches: Sequence[Edit | LinesRead]) -> str | None:
    """With the edits made again. Raises LeftAlone."""
    for touch in touches:
        if isinstance(touch, Edit):
            text = _after(text, touch)
    return text


def _confirmed(text: str, earlier: Sequence[Edit | LinesRead]) -> str:
    """DSH edits a file only as the agent last saw it. So a change far from every edit shows in that last sight."""
    older: str | None = text
    for at, touch in enumerate(reversed(earlier)):
        if isinstance(touch, Edit) and touch.content is not None:
            _require(older, _lines(_written(touch)) == _lines(older or ""))
            return text if at else _written(touch)
        try:
            older = _before(older, touch)
        except HasChanged:
            raise
        except LeftAlone:
            break
        if isinstance(touch, LinesRead):
            break
    return text


def _before(text: str | None, touch: Edit | LinesRead) -> str | None:
    if text is None:
        # A file that was created and is gone again is as it was.
        _require(text, isinstance(touch, Edit) and touch.action == "created")
        return None
    if isinstance(touch, LinesRead):
        _require(text, touch.fits(_lines(text)))
        return text
    if touch.content is not None:
        _require(text, _lines(_written(touch)) == _lines(text))
        if touch.action == "created":
            return None
    if touch.has_context:
        return _with_last_newline(_patched(text, touch.hunks), text, touch)
    if not (touch.asked and touch.asked.new) or touch.is_everywhere:
        raise LeftAlone(tr("the log lacks its old text"))
    old, new = map(_with_lf, touch.asked)
    _require(text, new in text)
    if text.find(new) != text.rfind(new):
        raise _unplaced()
    return text.replace(new, old)


def _after(text: str | None, edit: Edit) -> str:
    if edit.action == "created" and edit.content is not None:
        _require(text, text is None)
        return _written(edit)
    if text is None:
        raise HasChanged(text)
    if edit.has_context:
        _patched(text, [Hunk(new, old) for old, new in edit.hunks])  # It raises unless the old lines are there.
        if edit.content is not None:
            return _written(edit)
    if not edit.asked:
        raise LeftAlone(tr("the log lacks its old text"))
    old, new = map(_with_lf, edit.asked)
    _require(text, text.count(old) == 1 or (edit.is_everywhere and old in text))
    return text.replace(old, new)


def _patched(text: str, hunks: Sequence[Hunk]) -> list[str]:
    """The lines, with each hunk's old ones in the place of its new ones."""
    body = "".join(f"\n{line}" for line in _lines(text)) + "\n"
    olds, news = ([f"\n{side}" if side else "" for side in sides] for sides in zip(*hunks, strict=True))
    # A hunk with less than its full context on one side reaches that end of the file.
    first, last = ([side.split("\n") for side in hunk] for hunk in (hunks[0], hunks[-1]))
    is_at_start = _shared(*first) < _CONTEXT_LINES
    is_at_end = _shared(*(lines[::-1] for lines in last)) < _CONTEXT_LINES
    earliest, latest, start, end = [0] * len(news), [0] * len(news), 0, len(body)
    for at, new in enumerate(news):
        since = max(start, len(body) - len(new) - 1) if is_at_end and at == len(news) - 1 else start
        earliest[at] = body.find(f"{new}\n", since)
        _require(text, earliest[at] >= 0)
        start = earliest[at] + len(new)
    _require(text, not is_at_start or earliest[0] == 0)
    for at, new in reversed(list(enumerate(news))):
        latest[at] = 0 if is_at_start and at == 0 else body.rfind(f"{new}\n", 0, end)
        end = latest[at] + 1
    if earliest != latest:
        raise _unplaced()
    for place, old, new in reversed(list(zip(earliest, olds, news, strict=True))):
        body = body[:place] + old + body[place + len(new) :]
    return body.split("\n")[1:-1]


def _with_last_newline(lines: list[str], after: str, edit: Edit) -> str:
    """A diff does not show it. It is the file's own, unless the edit can only have changed it."""
    bare, ended = "\n".join(lines), "".join(f"{line}\n" for line in lines)
    own, other = (ended, bare) if after.endswith("\n") or not after else (bare, ended)
    if edit.asked:
        old, new = map(_with_lf, edit.asked)
        return next((text for text in (own, other) if old in text and text.replace(old, new) == after), own)
    return other if edit.hunks[-1].old == edit.hunks[-1].new else own


def is_undone(text: str | None, touches: Sequence[Edit | LinesRead]) -> bool:
    """Whether the text is one that these edits could be made on."""
    with suppress(LeftAlone):
        text_after(text, touches)
        return True
    return False


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n")


def _written(edit: Edit) -> str:
    return _with_lf(edit.content or "").removeprefix("\ufeff")


def _require(text: str | None, is_as_expected: bool) -> None:
    if not is_as_expected:
        raise HasChanged(text)


def _unplaced() -> LeftAlone:
    return LeftAlone(tr("an edit fits in several places, and the log does not say which"))
