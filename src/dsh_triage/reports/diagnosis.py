"""The text and JSON of `diagnose` for one session. They follow `loop_doctor_diagnose`."""

from collections import Counter
from collections.abc import Iterable, Sequence

from dsh_triage.analysis.diagnosis import Diagnosis
from dsh_triage.detours.cost import Cost
from dsh_triage.detours.remedies import Remedy, SessionInFamily, merged_remedies, ranked
from dsh_triage.detours.signal import DetourKind, Signal, Suggestion
from dsh_triage.detours.valuation import Valuation
from dsh_triage.language import tr
from dsh_triage.reports.signal import TARGETS, action_lines, signal_text, signal_title
from dsh_triage.schema.values import Object
from dsh_triage.text import safe_line

MAX_REPORT_BYTES = 3900
_FOOTER_BYTES = 350
_ID_CHARACTERS = 150


def _remedies(signals: Iterable[Signal]) -> Sequence[Remedy]:
    return ranked(merged_remedies((SessionInFamily("", ""), signal) for signal in signals), Valuation())


def _opening(diagnosis: Diagnosis) -> list[str]:
    detours, name = diagnosis.detours, safe_line(diagnosis.session_id, _ID_CHARACTERS)
    if not detours:
        return [tr("Loop-doctor diagnosis for session {id}: no detours found.", id=name)]
    merged = _remedies(detours.signals)
    summary = tr(
        "{detours} detour(s), {suggestions} suggestion(s) ({verified} replay-verified); apply only after human review.",
        detours=detours.total,
        suggestions=len(merged),
        verified=sum(remedy.suggestion.replay.verified for remedy in merged),
    )
    return [tr("Loop-doctor diagnosis for session {id}:", id=name), summary]


def _signal_line(signal: Signal) -> str:
    return tr("- {title} ({count} evidence events)", title=signal_title(signal), count=signal.evidence.count)


def _suggestion_line(suggestion: Suggestion, flags: Sequence[str]) -> str:
    line = tr(
        "- suggestion [{pattern}] ({target}, {share:.0%}): {title} — {action} [{badge}]",
        pattern=suggestion.fix_pattern_id,
        target=TARGETS[suggestion.target],
        share=suggestion.confidence,
        title=suggestion.title,
        action=" ".join(action_lines(suggestion, flags)),
        badge=suggestion.replay.badge,
    )
    return safe_line(line)


def counts_text(counts: Counter[DetourKind]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.most_common())


def diagnosis_text(diagnosis: Diagnosis) -> str:
    """Short enough to hand to a model. If not all fit, it keeps the costliest with a remedy."""
    detours, lines, weight = diagnosis.detours, _opening(diagnosis), Valuation().weight
    room = MAX_REPORT_BYTES - _FOOTER_BYTES - len("\n".join(lines).encode())
    shown: list[Signal] = []
    by_waste = sorted(detours.signals, key=lambda each: (each.suggestion.is_remedy, weight(each.cost), each.turn))
    for signal in reversed(by_waste):
        room -= len(f"\n{_signal_line(signal)}".encode())
        if signal.suggestion.is_remedy:
            room -= len(f"\n{_suggestion_line(signal.suggestion, diagnosis.flags)}".encode())
        if room < 0:
            break
        shown.append(signal)
    shown.sort(key=lambda signal: signal.evidence.lines[0])
    lines += map(_signal_line, shown)
    lines += [_suggestion_line(remedy.suggestion, diagnosis.flags) for remedy in _remedies(shown)]
    if left_out := Counter(detours.counts) - Counter(signal.kind for signal in shown):
        lines.append(
            tr(
                "… {count} more detour(s) left out ({kinds}); narrow with --turns, or use --details or --json.",
                count=left_out.total(),
                kinds=counts_text(left_out),
            )
        )
    return "\n".join(lines)


def diagnosis_details(diagnosis: Diagnosis) -> str:
    detours = diagnosis.detours
    parts = ["\n".join(_opening(diagnosis)), *(signal_text(each, diagnosis.flags) for each in detours.signals)]
    if detours.omitted:
        parts.append(tr("… {count} more detour(s) left out; narrow with --turns.", count=detours.omitted))
    return "\n\n".join(parts)


def _cost_json(cost: Cost) -> Object:
    amounts = {"calls": cost.calls, "tokens": cost.tokens, "timeMs": cost.milliseconds}
    return {key: amount for key, amount in amounts.items() if amount}


def _signal_json(signal: Signal) -> Object:
    return {
        "kind": signal.kind.value,
        "sub": signal.sub,
        "turn": signal.turn,
        **({"lastTurn": signal.evidence.last_turn} if signal.evidence.last_turn > signal.turn else {}),
        "metric": signal.metric,
        "metricUnit": signal.metric_unit,
        "detail": signal.detail,
        "evidenceCount": signal.evidence.count,
        "evidenceSeqs": list(signal.evidence.seqs),
        "cost": _cost_json(signal.cost),
    }


def advice_json(suggestion: Suggestion, flags: Sequence[str]) -> Object:
    return {
        "title": suggestion.title,
        "target": suggestion.target,
        "action": " ".join(action_lines(suggestion, flags)),
        "paste": suggestion.paste,
        "confidence": suggestion.confidence,
        "fixPatternId": suggestion.fix_pattern_id,
    }


def by_id(signals: Iterable[Signal]) -> dict[str, Signal]:
    """By the ids that `loop_doctor_diagnose` gives their suggestions."""
    used: Counter[str] = Counter()
    named = {}
    for signal in signals:
        used[name := f"{signal.kind}:{signal.turn}:{signal.sub}"] += 1
        named[name if used[name] == 1 else f"{name}#{used[name]}"] = signal
    return named


def _suggestion_json(signal: Signal, name: str, flags: Sequence[str]) -> Object:
    suggestion, replay = signal.suggestion, signal.suggestion.replay
    return {
        "id": name,
        "signalKind": signal.kind.value,
        **advice_json(suggestion, flags),
        "remedy": suggestion.is_remedy,
        "replay": {
            "before": replay.before,
            "after": replay.after,
            "avoided": replay.avoided,
            "verified": replay.verified,
            "simulated": replay.simulated,
            "unit": replay.unit,
            "detail": replay.detail,
            "tokensSaved": replay.tokens,
        },
    }


def diagnosis_json(diagnosis: Diagnosis) -> Object:
    detours = diagnosis.detours
    counts = f"{detours.total} detour(s), {len(_remedies(detours.signals))} suggestion(s)"
    return {
        "sessionId": diagnosis.session_id,
        "summary": f"{counts}; apply only after human review.",
        "signals": [_signal_json(signal) for signal in detours.signals],
        "suggestions": [
            _suggestion_json(signal, name, diagnosis.flags)
            for name, signal in by_id(detours.signals).items()
            if signal.suggestion.is_remedy
        ],
        **({"omitted": detours.omitted} if detours.omitted else {}),
        "cost": _cost_json(detours.cost),
        "file": str(diagnosis.analysis.file),
    }
