"""One detour in full, for the details pane and for `diagnose --details`."""

from collections.abc import Sequence

from dsh_triage.detours.cost import Cost
from dsh_triage.detours.signal import Signal, Suggestion
from dsh_triage.language import listed, tr, trn
from dsh_triage.render.phrases import duration
from dsh_triage.system.shell import command_line
from dsh_triage.text import safe_line

TARGETS = {"prompt": tr("prompt"), "tool": tr("tool"), "config": tr("config")}
_UNITS = {
    "calls": tr("calls"),
    "characters": tr("characters"),
    "compactions": tr("compactions"),
    "ms": tr("milliseconds"),
    "sub-agents": tr("sub-agents"),
    "tokens": tr("tokens"),
    "turns": tr("turns"),
}


def cost_text(cost: Cost) -> str:
    parts = (
        cost.calls and trn("{count} call", "{count} calls", cost.calls),
        cost.tokens and trn("{count} token", "{count} tokens", cost.tokens),
        cost.milliseconds and duration(cost.milliseconds),
    )
    return listed([part for part in parts if part], tr(", ")) or tr("not recorded")


def signal_title(signal: Signal) -> str:
    """One safe line."""
    name, first, last = f"{signal.kind}/{signal.sub}", signal.turn, signal.evidence.last_turn
    if last > first:
        title = tr(
            "[{name}] turns {first} to {last}: {detail}", name=name, first=first, last=last, detail=signal.detail
        )
    else:
        title = tr("[{name}] turn {turn}: {detail}", name=name, turn=first, detail=signal.detail)
    return safe_line(title)


def action_lines(suggestion: Suggestion, flags: Sequence[str] = ()) -> list[str]:
    """What is to be pasted or typed has a line to itself. `flags` name the store."""
    if suggestion.paste:
        return [tr("Add to AGENTS.md:"), suggestion.paste]
    if suggestion.setting:
        command = command_line("dsh-triage", "diagnose", *flags, "--preview", suggestion.id)
        return [suggestion.action, tr("To see the change: {command}", command=command)]
    return [suggestion.action]


def signal_sections(signal: Signal, flags: Sequence[str] = ()) -> list[tuple[str, list[str]]]:
    """Headings, each with its safe, unwrapped lines."""
    evidence, suggestion, replay = signal.evidence, signal.suggestion, signal.suggestion.replay
    unlisted = evidence.count - len(evidence.seqs)
    seqs = ", ".join(map(str, evidence.seqs))
    events = (
        tr("events {seqs} and {count:,} more", seqs=seqs, count=unlisted)
        if unlisted
        else tr("events {seqs}", seqs=seqs)
    )
    counts = tr(
        "Before {before:,}, after {after:,}, avoided {avoided:,} ({unit}).",
        before=replay.before,
        after=replay.after,
        avoided=replay.avoided,
        unit=_UNITS[replay.unit],
    )
    advice = [(tr("No remedy"), [replay.detail])]
    if suggestion.is_remedy:
        heading = tr(
            "Suggestion ({target}, {share:.0%})", target=TARGETS[suggestion.target], share=suggestion.confidence
        )
        advice = [
            (heading, [suggestion.title, *action_lines(suggestion, flags)]),
            (tr("Replay [{badge}]", badge=replay.badge), [counts, replay.detail]),
        ]
    sections = [
        (tr("What repeated"), signal.repeated),
        (tr("What differed"), signal.differences),
        (tr("Cost"), [cost_text(signal.cost)]),
        *advice,
        (tr("Evidence"), [events]),
    ]
    return [(heading, [safe_line(line) for line in lines]) for heading, lines in sections if lines]


def signal_text(signal: Signal, flags: Sequence[str] = ()) -> str:
    lines = [signal_title(signal)]
    for heading, body in signal_sections(signal, flags):
        lines += [f"  {heading}", *(f"    {line}" for line in body)]
    return "\n".join(lines)
