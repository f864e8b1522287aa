"""Reads an error as people paste it: what it can mean, and what it says about where."""

import html
import re
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus

from dsh_triage.catalogue import KINDS
from dsh_triage.catalogue.errors import PLUGIN_FAILS_TURN, REFUSED_ONCE
from dsh_triage.catalogue.kind import ProblemKind, Scope
from dsh_triage.catalogue.wordings import read_error, says

_CHARACTERS_AT_EACH_END = 20_000
_PLACEHOLDER = re.compile(r"<(\w+)>")
_NUMBERS = ("seq", "line", "row", "byte")
_CAPTURES = {**dict.fromkeys(_NUMBERS, r"\d{1,16}"), "type": r"[\w./:@-]{0,100}", "id": r'[^\s";]{1,200}'}
_RAW_LOG = re.compile(r"\(raw log: (.{1,4096}?\.jsonl(?:\.zstd)?)\)")
_SESSION = re.compile(r"""(?:[Ss]ession(?: id)?|requested id) (["'])(.{1,200}?)\1""")
_OF_A_TURN = r"turn failed|运行失败|\bUNKNOWN\b"
_FORMAT = re.compile(r"source v(\d) artifact remains unchanged")

# JSON inside JSON doubles the backslashes at each level.
_ESCAPED_CHARACTER = re.compile(r"""\\++(?:u([0-9a-fA-F]{4})|(["'/]))|\\++""")
_ESCAPED_SPACE = re.compile(r"\\++[nrt]|(\\++)")
_DECORATION = re.compile(r"\x1b\[[0-9;]*m|[│┃]|^[ \t]*(?:>[ \t]*)+", re.MULTILINE)
_TYPESET = str.maketrans("“”‘’：", "\"\"'':")
_PIECE = 12
_SHORTEST_QUOTE = 4
_PIECES_SHARED = 0.7


@dataclass(frozen=True)
class PastedError:
    """`rules` are the ones that say this, likeliest first. `line` is a line of the file, counted from 1."""

    text: str
    rules: tuple[ProblemKind, ...]
    session_id: str | None = None
    raw_log: str | None = None
    version: int | None = None
    seq: int | None = None
    line: int | None = None
    offset: int | None = None
    event_type: str | None = None
    quoted_id: str | None = None
    status: int | None = None

    @cached_property
    def _gist(self) -> str:
        return _gist_of(self.text)

    @cached_property
    def _pieces(self) -> set[str]:
        return _pieces_of(self._gist)

    def quotes(self, recorded: str) -> bool:
        """Whether it holds all of a recorded text."""
        gist = _gist_of(_plain(recorded))
        return len(gist) >= _SHORTEST_QUOTE and gist in self._gist

    def is_part_of(self, recorded: str) -> bool:
        gist = _gist_of(_plain(recorded))
        return bool(gist) and (gist == self._gist or (len(self._gist) >= _SHORTEST_QUOTE and self._gist in gist))

    def resembles(self, recorded: str) -> bool:
        """Whether most of the shorter is in the longer, as when one was cut off or has another request id."""
        pieces = _pieces_of(_gist_of(_plain(recorded)))
        fewest = min(len(pieces), len(self._pieces))
        return fewest >= _PIECE and len(pieces & self._pieces) >= _PIECES_SHARED * fewest


def _unescaped(text: str) -> str:
    text = _ESCAPED_CHARACTER.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[2] or found[0], text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _plain(text: str) -> str:
    text = _ESCAPED_SPACE.sub(lambda found: found[1] or "\n", _unescaped(text))
    return " ".join(_DECORATION.sub("", html.unescape(text)).translate(_TYPESET).split())


def _gist_of(text: str) -> str:
    return re.sub(r"[\W_]+", "", text).casefold()


def _pieces_of(gist: str) -> set[str]:
    return {gist[at : at + _PIECE] for at in range(len(gist) - _PIECE + 1)}


def _squeezed(text: str) -> str:
    """A terminal breaks lines inside words too, and a chat drops the backticks."""
    return re.sub("[ `]", "", text)


def _pattern(said: str) -> str:
    parts = _PLACEHOLDER.split(said)
    named = set()
    for at, part in enumerate(parts):
        if at % 2 == 0:
            parts[at] = re.escape(part)
        elif part in _CAPTURES and part not in named:
            named.add(part)
            parts[at] = f"(?P<{part}>{_CAPTURES[part]})"
        else:
            parts[at] = ".{0,120}?" if any(parts[:at]) else "."
    return "".join(parts)


def _matches(text: str) -> list[tuple[ProblemKind, re.Match[str]]]:
    """The text that fewest rules share, and then the longest, is the most telling, and comes first."""
    squeezed = _squeezed(text)
    folded = squeezed.lower()

    def search(said: str) -> re.Match[str] | None:
        if not all(literal in folded for literal in _PLACEHOLDER.split(_squeezed(said).lower())[::2]):
            return None
        return re.search(_pattern(said), text, re.I) or re.search(_pattern(_squeezed(said)), squeezed, re.I)

    matches = [
        (len(_PLACEHOLDER.sub("", said)), rule, match)
        for rule in KINDS.values()
        for said in rule.says
        if (match := search(said))
    ]
    sharers = [match.re.pattern for _, _, match in matches]
    matches.sort(key=lambda entry: (sharers.count(entry[2].re.pattern), -entry[0]))
    return [(rule, match) for _, rule, match in matches]


def read_pasted(pasted: str) -> PastedError:
    """The text may be wrapped, coloured, quoted, or inside any depth of JSON, with anything around it."""
    if len(pasted) > 2 * _CHARACTERS_AT_EACH_END:
        pasted = f"{pasted[:_CHARACTERS_AT_EACH_END]}\n{pasted[-_CHARACTERS_AT_EACH_END:]}"
    text = _plain(pasted)
    matches = _matches(text)
    told: dict[str, str] = {}
    for _, match in reversed(matches):
        told |= match.groupdict()
    numbers = {key: int(told[key]) for key in _NUMBERS if key in told}
    # In a Windows path, \n is no newline.
    raw_log = _RAW_LOG.search(" ".join(_DECORATION.sub("", _unescaped(pasted)).split()))
    session, version = _SESSION.search(text), _FORMAT.search(text)
    kinds = [kind for kind, _ in matches]
    # The words of DSH's reader are exact, and may well hold one that means something else from a provider.
    is_of_the_reader = bool(kinds) and kinds[0].scope in (Scope.ROW, Scope.STORE)
    reading = read_error(text)
    if reading and reading.status == HTTPStatus.BAD_REQUEST and reading.kind != REFUSED_ONCE:
        is_of_the_reader = False
    if reading and (not is_of_the_reader or (reading.kind == PLUGIN_FAILS_TURN and says(_OF_A_TURN, text))):
        kinds.insert(len(kinds) if reading.kind == REFUSED_ONCE else 0, reading.kind)
    return PastedError(
        text,
        rules=tuple(dict.fromkeys(kinds)),
        session_id=session[2] if session else None,
        raw_log=raw_log[1] if raw_log else None,
        version=int(version[1]) if version else None,
        seq=numbers.get("seq"),
        line=numbers["line"] + 1 if "line" in numbers else numbers["row"] + 2 if "row" in numbers else None,
        offset=numbers.get("byte"),
        event_type=told.get("type"),
        quoted_id=told.get("id"),
        status=reading.status if reading else None,
    )
