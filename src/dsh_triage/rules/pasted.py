"""Reads an error that DSH showed: which rules it can mean, and what it says about where."""

import re
from dataclasses import dataclass

from dsh_triage.rules.catalogue import RULES
from dsh_triage.rules.catalogue.rule import Rule

_MAX_CHARACTERS = 20_000
_PLACEHOLDER = re.compile(r"<(\w+)>")
_NUMBERS = ("seq", "line", "row", "byte")
_CAPTURES = {**dict.fromkeys(_NUMBERS, r"\d{1,16}"), "type": r"[\w./:@-]{0,100}", "id": r'[^\s";]{1,200}'}
_RAW_LOG = re.compile(r"\(raw log: (.*?\.jsonl(?:\.zstd)?)\)")
_SESSION = re.compile(r'(?:[Ss]ession(?: id)?|requested id) "([^"]+)"')
_DECORATION = re.compile(r"\x1b\[[0-9;]*m|[│┃]")
_FORMAT = re.compile(r"source v(\d) artifact remains unchanged")


@dataclass(frozen=True, slots=True)
class PastedError:
    """`rules` are the ones that say this, likeliest first. `line` is a line of the file, counted from 1."""

    rules: tuple[Rule, ...]
    session_id: str | None = None
    raw_log: str | None = None
    version: int | None = None
    seq: int | None = None
    line: int | None = None
    offset: int | None = None
    event_type: str | None = None
    quoted_id: str | None = None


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
            parts[at] = ".{1,120}?" if any(parts[:at]) else "."
    return "".join(parts)


def read_pasted(text: str) -> PastedError:
    """The text may be wrapped, coloured, or quoted inside JSON."""
    text = " ".join(_DECORATION.sub("", text[:_MAX_CHARACTERS]).replace('\\"', '"').split())
    matches = [
        (len(_PLACEHOLDER.sub("", said)), rule, match)
        for rule in RULES.values()
        for said in rule.dsh_says
        if (match := re.search(_pattern(said), text))
    ]
    # The text that fewest rules share, and then the longest, is the most telling.
    sharers = [match.re.pattern for _, _, match in matches]
    matches.sort(key=lambda entry: (sharers.count(entry[2].re.pattern), -entry[0]))
    told: dict[str, str] = {}
    for _, _, match in reversed(matches):
        told |= match.groupdict()
    numbers = {key: int(told[key]) for key in _NUMBERS if key in told}
    raw_log, session, version = _RAW_LOG.search(text), _SESSION.search(text), _FORMAT.search(text)
    return PastedError(
        rules=tuple(dict.fromkeys(rule for _, rule, _ in matches)),
        session_id=session[1] if session else None,
        raw_log=raw_log[1] if raw_log else None,
        version=int(version[1]) if version else None,
        seq=numbers.get("seq"),
        line=numbers["line"] + 1 if "line" in numbers else numbers["row"] + 2 if "row" in numbers else None,
        offset=numbers.get("byte"),
        event_type=told.get("type"),
        quoted_id=told.get("id"),
    )
