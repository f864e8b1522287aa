"""One detour in full, for the details pane and for `diagnose --details`."""

from dsh_triage.detours.cost import Cost
from dsh_triage.detours.signal import Signal, Suggestion
from dsh_triage.text import plural, safe_line


def duration_text(milliseconds: int) -> str:
    if milliseconds < 1000:
        return f"{milliseconds} ms"
    if milliseconds < 120_000:
        return f"{milliseconds / 1000:.1f} s"
    return f"{milliseconds / 60_000:,.0f} min" if milliseconds < 7_200_000 else f"{milliseconds / 3_600_000:,.1f} h"


def cost_text(cost: Cost) -> str:
    parts = (plural(cost.calls, "call"), plural(cost.tokens, "token"), duration_text(cost.milliseconds))
    return ", ".join(part for part, amount in zip(parts, cost, strict=True) if amount) or "not recorded"


def signal_title(signal: Signal) -> str:
    """One safe line."""
    return safe_line(f"[{signal.kind}/{signal.sub}] turn {signal.turn}: {signal.detail}")


def no_remedy_text(signal: Signal) -> str:
    return f"Nothing is suggested for this: {signal.detail}. {signal.suggestion.replay.detail}"


def action_lines(suggestion: Suggestion) -> list[str]:
    """What is to be pasted has a line to itself."""
    if not suggestion.paste:
        return [suggestion.action]
    return [suggestion.action.removesuffix(suggestion.paste.removeprefix("- ")).rstrip(), suggestion.paste]


def signal_sections(signal: Signal) -> list[tuple[str, list[str]]]:
    """Headings, each with its safe, unwrapped lines."""
    evidence, suggestion, replay = signal.evidence, signal.suggestion, signal.suggestion.replay
    unlisted = evidence.count - len(evidence.seqs)
    seqs = "seq " + ", ".join(map(str, evidence.seqs)) + (f" and {unlisted:,} more" if unlisted else "")
    counts = f"Before {replay.before:,}, after {replay.after:,}, avoided {replay.avoided:,} ({replay.unit})."
    advice = [("No remedy", [replay.detail])]
    if suggestion.is_remedy:
        heading = f"Suggestion ({suggestion.target}, {suggestion.confidence:.0%})"
        advice = [
            (heading, [f"{suggestion.title}.", *action_lines(suggestion)]),
            (f"Replay [{replay.badge}]", [counts, replay.detail]),
        ]
    sections = [
        ("What repeated", signal.repeated),
        ("What differed", signal.differences),
        ("Cost", [cost_text(signal.cost)]),
        *advice,
        ("Evidence", [seqs]),
    ]
    return [(heading, [safe_line(line) for line in lines]) for heading, lines in sections if lines]


def signal_text(signal: Signal) -> str:
    lines = [signal_title(signal)]
    for heading, body in signal_sections(signal):
        lines += [f"  {heading}", *(f"    {line}" for line in body)]
    return "\n".join(lines)
