"""Values from a log in a few plain words. The words are not yet safe to show."""

import json
import re
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from dsh_triage.language import tr, trn
from dsh_triage.log.messages import text_of
from dsh_triage.render.styles import Style
from dsh_triage.schema.values import Object, as_list, as_object, as_string
from dsh_triage.text import safe_line

BRIEF = 400
_FIELDS_SHOWN = 8
_TITLE_WIDTH = 50
_UUID = re.compile(r"(?:session-)?([0-9a-f]{8})-[0-9a-f-]{27}")
_OTHER_ID = re.compile(r"session-(\w.{5,})")
_ENDINGS = {
    "completed": (tr("completed"), Style.OK),
    "max-tokens": (tr("stopped at the output limit"), Style.WARNING),
    "blocked": (tr("blocked by a check before the step"), Style.WARNING),
    "interrupted": (tr("interrupted by a crash or a kill"), Style.WARNING),
    "forked": (tr("cut by a fork"), Style.DIM),
    "disposed": (tr("aborted by a shutdown"), Style.WARNING),
}
_ABORTED = {
    "user": tr("aborted by the user"),
    "parent": tr("aborted by the parent agent"),
    "disposed": tr("aborted by a shutdown"),
    "hook": tr("aborted by a hook"),
}


def word(value: Any) -> str:
    """Any value, briefly, and never as JSON."""
    if isinstance(value, str):
        return value[:BRIEF]
    if isinstance(value, list):
        flat = value and not any(isinstance(item, dict | list) for item in value[:_FIELDS_SHOWN])
        return (
            ", ".join(map(word, value))
            if flat and len(value) <= _FIELDS_SHOWN
            else trn("{count} item", "{count} items", len(value))
        )
    if isinstance(value, dict):
        return trn("{count} field", "{count} fields", len(value))
    return "" if value is None else json.dumps(value)


def joined(*parts: Any, by: str = " · ") -> str:
    return by.join(filter(None, map(word, parts)))


def fields(data: Any, skip: tuple[str, ...] = ()) -> str:
    if not isinstance(data, dict):
        return word(data)
    shown = islice(((key, value) for key, value in data.items() if key not in skip), _FIELDS_SHOWN)
    return joined(*(f"{word(key)}: {word(value) or tr('none')}" for key, value in shown))


def compact(count: float) -> str:
    if count < 1000:
        return f"{count:.0f}"
    return f"{count / 1e3:.1f}k" if count < 999_950 else f"{count / 1e6:.1f}M"


def duration(milliseconds: Any) -> str:
    if type(milliseconds) not in (int, float) or not 0 <= milliseconds < 2**63:
        return ""
    if milliseconds < 1000:
        return tr("{count:.0f} ms", count=milliseconds)
    if milliseconds < 59_950:
        return tr("{count:.1f} s", count=milliseconds / 1000)
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    if minutes < 60:
        return tr("{minutes} min {seconds} s", minutes=minutes, seconds=seconds)
    return tr("{hours} h {minutes} min", hours=minutes // 60, minutes=minutes % 60)


def clock_time(milliseconds: int) -> str:
    """A duration for a column, such as `2:05` or `1:02:05`. No time at all is `-`."""
    minutes, seconds = divmod(round(milliseconds / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}" if milliseconds else "-"


def moment(milliseconds: Any) -> str:
    """Local date and time; empty for what is no time."""
    try:
        return datetime.fromtimestamp(milliseconds / 1000).strftime("%Y-%m-%d %H:%M:%S")
    except (TypeError, ValueError, OverflowError, OSError):
        return ""


def minute(milliseconds: int | None) -> str:
    return moment(milliseconds or None)[:16]


def short_id(session_id: str) -> str:
    """Safe to show, and enough of an id to give to a command."""
    match = _UUID.fullmatch(session_id) or _OTHER_ID.fullmatch(session_id)
    return safe_line(match[1] if match else session_id, 80)


def named(title: str | None, session_id: str) -> str:
    """A session, by its title first. Safe to show."""
    return f"“{safe_line(title, _TITLE_WIDTH)}” ({short_id(session_id)})" if title else safe_line(session_id)


def session_title(title: str, is_subagent: bool) -> str:
    """For a column. Safe to show."""
    title = safe_line(title or tr("(untitled)"), 80)
    return tr("[sub] {title}", title=title) if is_subagent else title


def folder_name(path: str) -> str:
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2] or path


@lru_cache(1024)
def project_name(folder: str) -> str:
    """Safe to show."""
    return safe_line(folder_name(folder), 30)


def sessions_counted(are_sub_agents: Sequence[bool]) -> str:
    """Such as `2 sessions and 1 sub-agent`."""
    count = sum(are_sub_agents)
    sessions = trn("{count} session", "{count} sessions", len(are_sub_agents) - count)
    sub_agents = trn("{count} sub-agent", "{count} sub-agents", count)
    if 0 < count < len(are_sub_agents):
        return tr("{sessions} and {sub_agents}", sessions=sessions, sub_agents=sub_agents)
    return sub_agents if count else sessions


def route(value: Any) -> str:
    config = as_object(value)
    return joined(joined(config.get("provider"), config.get("model"), by="/"), config.get("reasoningEffort"))


def failure(value: Any) -> str:
    if not isinstance(value, dict):
        return word(value)
    return joined(joined(value.get("code"), value.get("status"), by=" "), value.get("message"), by=": ")


def ending(value: Any) -> tuple[str, Style]:
    """Why a turn ended, from the `reason` of its `turn/end`."""
    reason = as_object(value)
    kind = as_string(reason.get("kind"))
    if kind == "error":
        return joined(
            tr("failed"), failure(reason.get("error") or reason.get("failure") or reason), by=": "
        ), Style.ERROR
    if kind == "aborted":
        cause = as_object(reason.get("reason"))
        aborted = _ABORTED.get(as_string(cause.get("kind"))) or tr("aborted")
        return joined(aborted, cause.get("reason"), by=": "), Style.WARNING
    return _ENDINGS.get(kind, (word(kind) or tr("ended for no recorded reason"), Style.WARNING))


def attachment(block: Object) -> str:
    """A block that is not text, such as `[image cat.png]`."""
    name = as_object(block.get("attachment")).get("name") or block.get("toolName")
    return f"[{joined(block.get('type') or 'block', name, by=' ')}]"


def gist(content: Any) -> str:
    """The start of a content array's text, and what is attached to it."""
    blocks = map(as_object, as_list(content)[:_FIELDS_SHOWN])
    others = [attachment(block) for block in blocks if block.get("type") not in ("text", "reasoning", "tool-call")]
    return joined(text_of(content).lstrip(), *others, by=" ")


def seq_words(seq: int) -> str:
    return tr("seq {seq}", seq=seq)


def place_words(seq: int | None, line: int) -> str:
    return tr("line {line}", line=line) if seq is None else seq_words(seq)
