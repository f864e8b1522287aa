"""Reads the error that ended a turn: whether it will recur, what it is about, and the limit that it names."""

import re
from typing import NamedTuple

from dsh_triage.api_keys import masked_start
from dsh_triage.catalogue import request as kinds
from dsh_triage.catalogue.errors import REFUSED_ONCE
from dsh_triage.catalogue.kind import ProblemKind, Severity
from dsh_triage.catalogue.surroundings import PROVIDER_GONE
from dsh_triage.catalogue.wordings import TOO_MANY_BYTES, Sort, read_error, says, sort_of

_MOST_CHARACTERS = 4000
_IDS_AND_NUMBERS = re.compile(r"[\w-]{20,}|[\w-]*\d[\w-]*", re.ASCII)

_COUNT = r"(\d{1,3}(?:,\d{3})+|\d{1,12})"
_LIMITS = (
    rf"\[1, ?{_COUNT}\]",
    rf"\d(?: tokens| images)? ?> ?{_COUNT}",
    rf"with {_COUNT} maximum context",
    rf"(?:at most|maximum|max\b|up to|more than|最多|最大|上限)[^\d.;。]{{0,45}}{_COUNT}",
    rf"(?:limit|context length|context size|length of|per request:|限制|超过)[^\d.;。]{{0,20}}{_COUNT}",
)
_PROMPT_SIZES = (
    rf"{_COUNT} (?:in the messages|in your prompt|of text input|input tokens)",
    rf"(?:requested|resulted in|too long|token count|contains)\D{{0,5}}{_COUNT}",
)


class Refusal(NamedTuple):
    """`kind` is REQUEST_REFUSED if the wording is not known. One that `is_doubtful` counts when it comes back."""

    kind: ProblemKind
    text: str
    is_doubtful: bool = False

    @property
    def limit(self) -> int | None:
        """The most images, tokens or characters of an id that the provider takes."""
        return _first_count(_LIMITS, self.text)

    @property
    def prompt_tokens(self) -> int | None:
        return _first_count(_PROMPT_SIZES, self.text)

    @property
    def is_about_size(self) -> bool:
        return self.kind == kinds.CONTEXT_OVERFLOW

    @property
    def is_about_repeats(self) -> bool:
        return says("unique|duplicate", self.text)

    @property
    def is_about_bytes(self) -> bool:
        return self.is_about_size and says(rf"\b413\b|{TOO_MANY_BYTES}", self.text)

    @property
    def sort(self) -> Sort:
        return sort_of(self.kind)

    @property
    def is_from_dsh(self) -> bool:
        return self.text.startswith(("DeepSeek Messages", "pi-ai"))

    def is_like(self, other: "Refusal") -> bool:
        return self.kind == other.kind and _IDS_AND_NUMBERS.sub("", self.text) == _IDS_AND_NUMBERS.sub("", other.text)


def refusal_in(code: str, message: str) -> Refusal | None:
    """None for an error that passes, as with the network, a balance or a key, and for one that the home decides."""
    text = masked_start(message, _MOST_CHARACTERS).replace('\\"', '"')
    reading = read_error(text, code)
    if reading is None or reading.kind == PROVIDER_GONE:
        return None
    if reading.kind == REFUSED_ONCE:
        return Refusal(kinds.REQUEST_REFUSED, text, is_doubtful=True)
    return Refusal(reading.kind, text, reading.is_doubtful) if reading.kind.severity is Severity.BLOCKS else None


def _first_count(patterns: tuple[str, ...], text: str) -> int | None:
    found = next(filter(None, (re.search(pattern, text, re.IGNORECASE) for pattern in patterns)), None)
    return int(found[1].replace(",", "")) if found else None
