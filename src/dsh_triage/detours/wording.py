"""Short descriptions of calls, for the details of a signal."""

from collections import Counter
from collections.abc import Iterable, Sequence

from dsh_triage.detours import tools
from dsh_triage.detours.call import Call
from dsh_triage.schema.values import describe
from dsh_triage.text import safe_line

_LINES_SHOWN = 6
_NAME_CHARACTERS = 100


def short_name(name: str) -> str:
    """The end of a long path says more than its start."""
    return name if len(name) <= _NAME_CHARACTERS else "…" + name[1 - _NAME_CHARACTERS :]


def _argument_text(name: str, value: object) -> str:
    # Spaces are kept, since they are often all that differs between two failed edits.
    shown = f'"{safe_line(value[:120])}{"…" * (len(value) > 120)}"' if isinstance(value, str) else describe(value)
    return f"{short_name(name)}={shown}"


def call_text(call: Call) -> str:
    names = [name for name in call.arguments if name not in tools.INCIDENTAL_ARGUMENTS][:_LINES_SHOWN]
    return " ".join([short_name(call.name), *(_argument_text(name, call.arguments[name]) for name in names)])


def result_text(call: Call) -> str:
    ending = f"Failed ({short_name(call.outcome.code)})" if call.outcome.failed else "Result"
    return f"{ending}: {safe_line(call.text, 200) or '(empty)'}"


def first_few(lines: Sequence[str], total: int) -> tuple[str, ...]:
    shown = tuple(lines[:_LINES_SHOWN])
    return (*shown, f"… {total - len(shown):,} more") if total > len(shown) else shown


def listed(calls: Sequence[Call]) -> tuple[str, ...]:
    return first_few([f"seq {call.place.seq}: {call_text(call)}" for call in calls[:_LINES_SHOWN]], len(calls))


def differences(calls: Sequence[Call]) -> tuple[str, ...]:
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
        rows = [f"seq {call.place.seq}: {' '.join(row) or '(none)'}" for call, row in zip(sample, values, strict=True)]
        lines = first_few(rows, len(calls))
    if any(call.text != sample[0].text for call in sample) and all(call.ended_like(sample[0]) for call in sample):
        lines += ("The output differed only in times, durations or pids.",)
    return lines or ("Nothing.",)


def _argument_key(call: Call, name: str) -> str:
    value = call.arguments.get(name)
    return value if isinstance(value, str) else describe(value)


def tallied(texts: Iterable[str]) -> tuple[str, ...]:
    """The commonest few, each with how often it came."""
    counts = Counter(texts)
    return first_few([f"{count} × {text}" for text, count in counts.most_common(_LINES_SHOWN)], len(counts))
