"""Short descriptions of calls, for the details of a signal."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from dsh_triage.detours import tools
from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.failures import code_of, message_of
from dsh_triage.detours.masking import masked
from dsh_triage.language import tr
from dsh_triage.schema.values import as_string, describe
from dsh_triage.text import safe_line

_LINES_SHOWN = 6
_NAME_CHARACTERS = 100
_PATH_CHARACTERS = 50
_PLAIN_NAME = re.compile(r"\w{1,24}", re.ASCII)
_FIRST_CD = re.compile(r"^cd \S+ *(?:&&|;) *")


def short_name(name: str) -> str:
    """The end of a long path says more than its start."""
    return name if len(name) <= _NAME_CHARACTERS else "…" + name[1 - _NAME_CHARACTERS :]


def quoted(text: str) -> str:
    """Log text inside a sentence for a model: short, on one line, and unable to end its own quotes."""
    return "`" + safe_line(text, _NAME_CHARACTERS).replace("`", "'") + "`"


def without_cwd(text: str, call: ToolCall) -> str:
    return text.replace(call.cwd + "/", "").replace(call.cwd + "\\", "") if len(call.cwd) > 1 else text


def _short_path(call: ToolCall) -> str:
    path = without_cwd(call.target, call)
    return path if len(path) <= _PATH_CHARACTERS else "…/" + "/".join(call.path.split("/")[-2:])


def file_of(call: ToolCall) -> str:
    return quoted(_short_path(call))


def tool_of(call: ToolCall) -> str:
    return call.name if _PLAIN_NAME.fullmatch(call.name) else quoted(call.name)


def subject_of(call: ToolCall) -> str:
    """The call as a person would name it: the command, or the tool and what it was given."""
    if call.command:
        return quoted(without_cwd(_FIRST_CD.sub("", call.arguments["command"][:1000]), call))
    asked = as_string(call.arguments.get("pattern") or call.arguments.get("query"))
    tool = tool_of(call)
    if asked and call.target:
        return tr("{tool} for {pattern} in {file}", tool=tool, pattern=quoted(asked), file=file_of(call))
    if asked:
        return tr("{tool} for {pattern}", tool=tool, pattern=quoted(asked))
    return tr("{tool} on {file}", tool=tool, file=file_of(call)) if call.target else tool


def failure_of(call: ToolCall) -> str:
    """What follows "failed with": the message, else the code."""
    if call.outcome.timed_out:
        return tr("a timeout")
    message = message_of(call)
    if call.target:
        message = message.replace(call.target, _short_path(call))
    return quoted(without_cwd(message, call) or code_of(call))


def cause_of(call: ToolCall) -> str:
    """A failure in words that another session would use for the same one."""
    speaks_for_itself = call.outcome.is_error or call.outcome.denied or call.shell_complaint
    subject = tool_of(call) if speaks_for_itself else subject_of(call)
    return tr("{subject} failed with {failure}", subject=subject, failure=masked(failure_of(call)))


def provider_cause(code: str) -> str:
    return tr("the request failed with {code}", code=quoted(code))


def _argument_text(name: str, value: object) -> str:
    # Spaces are kept, since they are often all that differs between two failed edits.
    if not isinstance(value, str):
        return f"{short_name(name)}={describe(value)}"
    shown = value if len(value) <= 120 else value[:120] + "…"
    return f'{short_name(name)}="{safe_line(shown)}"'


def call_text(call: ToolCall) -> str:
    names = [name for name in call.arguments if name not in tools.INCIDENTAL_ARGUMENTS][:_LINES_SHOWN]
    return " ".join([short_name(call.name), *(_argument_text(name, call.arguments[name]) for name in names)])


def result_text(call: ToolCall) -> str:
    text = safe_line(call.text, 200) or tr("(empty)")
    if call.failed:
        return tr("Failed ({code}): {text}", code=short_name(call.outcome.code), text=text)
    return tr("Result: {text}", text=text)


def at_event(seq: int, text: str) -> str:
    return tr("event {seq}: {text}", seq=seq, text=text)


def first_few(lines: Sequence[str], total: int) -> tuple[str, ...]:
    shown = tuple(lines[:_LINES_SHOWN])
    return (*shown, tr("… {count:,} more", count=total - len(shown))) if total > len(shown) else shown


def listed(calls: Sequence[ToolCall]) -> tuple[str, ...]:
    return first_few([at_event(call.place.seq, call_text(call)) for call in calls[:_LINES_SHOWN]], len(calls))


def differences(calls: Sequence[ToolCall]) -> tuple[str, ...]:
    """The arguments that were not the same in every call, and whether the output was."""
    sample = calls[:_LINES_SHOWN]
    names = list(dict.fromkeys(name for call in sample for name in call.arguments))
    varying = [name for name in names if len({_argument_key(call, name) for call in sample}) > 1][:_LINES_SHOWN]
    lines: tuple[str, ...] = ()
    if varying:
        values = [
            [_argument_text(name, call.arguments[name]) for name in varying if name in call.arguments]
            for call in sample
        ]
        rows = [
            at_event(call.place.seq, " ".join(row) or tr("(none)")) for call, row in zip(sample, values, strict=True)
        ]
        lines = first_few(rows, len(calls))
    if any(call.text != sample[0].text for call in sample) and all(call.ended_like(sample[0]) for call in sample):
        lines += (tr("The output differed only in times, durations or pids."),)
    return lines or (tr("Nothing."),)


def _argument_key(call: ToolCall, name: str) -> str:
    value = call.arguments.get(name)
    return value if isinstance(value, str) else describe(value)


def tallied(texts: Iterable[str]) -> tuple[str, ...]:
    """The commonest few, each with how often it came."""
    counts = Counter(texts)
    return first_few([f"{count} × {text}" for text, count in counts.most_common(_LINES_SHOWN)], len(counts))
