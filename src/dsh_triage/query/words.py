"""Finds the sessions in which some words were all said. A word may be a part of another, so Chinese needs no more."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.query.said_index import SEPARATOR, Message, Talk, talks_in
from dsh_triage.query.search import Excerpt, Search, excerpt_of
from dsh_triage.store.listing import Session

if TYPE_CHECKING:
    from dsh_triage.analysis.scan import Progress

_USUAL_BYTES = 20_000
"""A word counts for less in a conversation that is longer than this."""


class Match(NamedTuple):
    """A session, by the message that has most of the words. Only the excerpt is safe to show."""

    session: Session
    file: LogFile
    id: str
    title: str
    project: str
    subagent_of: str | None
    messages: int
    """How many have any of the words."""
    best: Message | None
    """None if the words are only in the title."""
    excerpt: Excerpt
    score: float

    @property
    def time(self) -> int:
        return (self.best and self.best.time) or 0


class Matches(NamedTuple):
    found: list[Match]
    """The best first, and of those that are about as good, the latest."""
    errors: list[str]
    damaged: list[LogFile]
    """Those in which rows are lost or unreadable."""


class Words:
    def __init__(self, text: str) -> None:
        typed = text.replace("\0", " ").split()
        if not typed:
            raise TriageError(tr("give a word to search for"))
        self.typed = " ".join(typed)
        self.search = Search("|".join(map(re.escape, sorted(typed, key=len, reverse=True))), ignore_case=True)
        self._has_other_case = any(not each.isascii() and each.lower() != each.upper() for each in self.typed)
        self._phrase = self.folded(self.typed.encode(errors="replace"))
        self.needles = list(dict.fromkeys(self._phrase.split()))

    def folded(self, text: bytes) -> bytes:
        """Bytes fold only ASCII, but many times faster."""
        return text.decode().lower().encode() if self._has_other_case else text.lower()

    def closeness(self, text: bytes) -> float:
        """Of folded text: the share of the words that it has, and 1 more if they stand as typed."""
        share = sum(needle in text for needle in self.needles) / len(self.needles)
        return share + (share == 1 and self._phrase in text)


def _match(words: Words, session: Session, file: LogFile, talk: Talk) -> tuple[Match, bool] | None:
    """And whether all that it found is inherited."""
    said, title = words.folded(talk.texts), words.folded(talk.title.encode(errors="replace"))
    if not all(needle in title or needle in said for needle in words.needles):
        return None
    messages = said.split(SEPARATOR)
    having = {at for needle in words.needles for at, text in enumerate(messages) if needle in text}
    closeness, at = max(((words.closeness(messages[at]), at) for at in having), default=(0, -1))
    damping = 1 + len(said) / _USUAL_BYTES
    counts = [said.count(needle) for needle in words.needles]
    often = sum(count / (count + damping) for count in counts) / len(counts)
    # However often the words were said, that adds less than 1.
    score = often + closeness + words.closeness(title)
    text = talk.texts.split(SEPARATOR, at + 1)[at].decode() if having else ""
    place = re.search(re.escape(words.typed), text, re.IGNORECASE) or words.search.regex.search(text)
    match = Match(
        session,
        file,
        talk.id,
        talk.title,
        talk.project,
        talk.parent if talk.is_subagent else None,
        len(having),
        Message(*talk.messages[at]) if having else None,
        excerpt_of(place) if place else Excerpt("", "", ""),
        score,
    )
    return match, bool(having) and max(having) < talk.inherited


def find_sessions(
    files: Mapping[LogFile, Session], words: Words, use_cache: bool = False, progress: "Progress | None" = None
) -> Matches:
    """In titles, prompts and replies. A fork that has only inherited the words gives way to its parent."""
    found: list[tuple[Match, str | None]] = []
    errors, damaged = [], []
    for file, talk in talks_in(files, use_cache, progress):
        errors += [f"{file}: {talk.error}"] if talk.error else []
        damaged += [file] if talk.has_gaps else []
        if matched := _match(words, files[file], file, talk):
            found.append((matched[0], talk.parent if matched[1] else None))
    ids = {match.id for match, _ in found}
    kept = [match for match, said_in in found if said_in not in ids or said_in == match.id]
    kept.sort(key=lambda match: (-round(match.score, 1), -match.time, str(match.file)))
    return Matches(kept, sorted(errors), damaged)
