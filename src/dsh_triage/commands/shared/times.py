"""The times that flags take."""

import re
import time
from contextlib import suppress
from datetime import date, datetime, timedelta

from dsh_triage.errors import TriageError
from dsh_triage.language import tr

_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])")
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def period_given(since: str | None, until: str | None) -> tuple[int | None, int | None]:
    start, end = time_given("--since", since), time_given("--until", until)
    if start is not None and end is not None and end < start:
        raise TriageError(tr("the period ends ({until}) before it starts ({since})", since=since, until=until))
    return start, end


def range_given(text: str) -> tuple[int | None, int | None]:
    """`FROM..TO`, where either may be left out. Alone, a day is that day, and any other time is a start."""
    since, dots, until = (part.strip() or None for part in text.partition(".."))
    is_one_day = not dots and re.fullmatch(r"\d{4}-\d\d-\d\d", since or "")
    try:
        return period_given(since, since if is_one_day else until)
    except TriageError:
        raise TriageError(tr("Write it like 2026-05-01..2026-05-31, the earlier day first, or like 7d.")) from None


def time_given(flag: str, text: str | None) -> int | None:
    """Epoch milliseconds. A time without a zone is local, and a day given to --until counts to its end."""
    if text is None:
        return None
    if age := _AGE.fullmatch(text):
        return round((time.time() - float(age[1]) * _UNIT_SECONDS[age[2]]) * 1000)
    if re.fullmatch(r"\d{9,15}", text):
        return int(text) * (1000 if len(text) <= 10 else 1)
    try:
        moment = datetime.fromisoformat(text)
        if flag == "--until":
            with suppress(ValueError):
                date.fromisoformat(text)
                moment += timedelta(days=1, milliseconds=-1)
        return round(moment.timestamp() * 1000)
    except (ValueError, OverflowError):
        raise TriageError(
            tr("{flag} must be like 2026-05-01, 2026-05-01T14:30 or 2h, not {text!r}", flag=flag, text=text)
        ) from None
