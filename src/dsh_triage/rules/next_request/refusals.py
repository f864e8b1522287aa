"""Reads the error that ended a turn: whether it will recur, what it is about, and the limit that it names."""

import re
from typing import NamedTuple

from dsh_triage.catalogue import request as kinds
from dsh_triage.catalogue.kind import ProblemKind

_MOST_CHARACTERS = 4000
_RECURRING_CODES = frozenset(
    {"INVALID_REQUEST", "UNSUPPORTED_CONTENT", "UNSUPPORTED_REASONING_EFFORT", "IMAGE_OFFLOAD_REQUIRED"}
    | {"CONTEXT_WINDOW_EXCEEDED", "HTTP_400", "HTTP_413", "HTTP_422", "HTTP_451"}
)
_RECURRING_STATUS = r"^(422|451)\b"  # DSH has no code for these on pi-ai's routes.
_PASSING_CODES = frozenset({"RATE_LIMIT", "QUOTA", "ACCOUNT_QUOTA", "TIMEOUT", "TRANSPORT"})
# Providers send these with status 400 too.
_PASSING = (
    r"rate.?limit|too many requests|overloaded|\bbusy\b|temporar|try again later|timed? ?out|balance|arrearage|billing"
    r"|quota|api.?key|location is not supported|余额|欠费|额度|繁忙|超时|限流|稍后"
)
_OUTPUT_FILTERED = r"output (data|text) may contain"  # The next reply may well pass.
_NOT_ABOUT_A_MESSAGE = (
    r"temperature|top_p|max_?(completion_|output_)?tokens|effort|signature|schema|tool_choice|tools[\[.]|developer"
    r"|(unsupported|unknown|unrecognized) (parameter|request argument)|(invalid|unknown|unsupported) model"
    r"|model.{0,60}(not (be )?(exist|found|supported|available))|模型不存在"
)
_TOO_MANY_BYTES = r"\b413\b|HTTP_413|(entity|payload|request|body).too.large|buffer the request body"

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
    """`kind` is REQUEST_REFUSED if the wording is not known."""

    kind: ProblemKind
    text: str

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
        return _says("unique|duplicate", self.text)

    @property
    def is_about_bytes(self) -> bool:
        return self.is_about_size and _says(_TOO_MANY_BYTES, self.text)

    @property
    def is_about_settings(self) -> bool:
        return self.kind == kinds.REQUEST_REFUSED and _says(_NOT_ABOUT_A_MESSAGE, self.text)

    @property
    def is_from_dsh(self) -> bool:
        return self.text.startswith(("DeepSeek Messages", "pi-ai"))


def kind_of_error(text: str) -> ProblemKind | None:
    for kind in kinds.NAMED_BY_ERRORS:
        if _says("|".join(re.sub(r"<\w+>", ".{0,120}?", re.escape(said)) for said in kind.says), text):
            return kind
    return None


def refusal_in(code: str, message: str) -> Refusal | None:
    """None for an error that passes, or that lies outside the request, as with the network, a balance or a key."""
    text = message[:_MOST_CHARACTERS].replace('\\"', '"')
    if code in _PASSING_CODES or _says(_OUTPUT_FILTERED, text):
        return None
    kind = kind_of_error(f"{code} {text}")
    recurs = code in _RECURRING_CODES or _says(_RECURRING_STATUS, text)
    if not (kind and recurs) and _says(_PASSING, text):
        return None
    if kind is None and recurs:
        kind = kinds.CONTEXT_OVERFLOW if _says(_TOO_MANY_BYTES, f"{code} {text}") else kinds.REQUEST_REFUSED
    return Refusal(kind, text) if kind else None


def _says(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def _first_count(patterns: tuple[str, ...], text: str) -> int | None:
    found = next(filter(None, (re.search(pattern, text, re.IGNORECASE) for pattern in patterns)), None)
    return int(found[1].replace(",", "")) if found else None
