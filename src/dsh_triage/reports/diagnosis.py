"""The text and JSON of `diagnose`. For one session they follow `loop_doctor_diagnose`."""

from collections import Counter
from collections.abc import Sequence

from dsh_triage.analysis.diagnosis import Diagnosis, merge_suggestions
from dsh_triage.detours.cost import Cost
from dsh_triage.detours.remedies import Remedy, remedies
from dsh_triage.detours.signal import Signal, Suggestion
from dsh_triage.detours.tally import Detours
from dsh_triage.reports.signal import action_lines, cost_text, no_remedy_text, signal_text, signal_title
from dsh_triage.schema.values import Object
from dsh_triage.text import plural, safe_line

MAX_REPORT_BYTES = 3900
_FOOTER_BYTES = 350
_ID_CHARACTERS = 150
_REMEDIES_SHOWN = 10


def _heading(diagnosis: Diagnosis) -> str:
    return f"Loop-doctor diagnosis for session {safe_line(diagnosis.session_id, _ID_CHARACTERS)}:"


def _summary(diagnosis: Diagnosis, with_verified: bool = False) -> str:
    merged = merge_suggestions([diagnosis])
    verified = sum(remedy.suggestion.replay.verified for remedy in merged)
    remark = f" ({verified} replay-verified)" if with_verified else ""
    return f"{diagnosis.detours.total} detour(s), {len(merged)} suggestion(s){remark}; apply only after human review."


def _opening(diagnosis: Diagnosis) -> list[str]:
    if not diagnosis.detours:
        return [f"{_heading(diagnosis)} no detours found."]
    return [_heading(diagnosis), _summary(diagnosis, with_verified=True)]


def _signal_line(signal: Signal) -> str:
    return f"- {signal_title(signal)} ({signal.evidence.count} evidence events)"


def _suggestion_line(suggestion: Suggestion) -> str:
    return safe_line(
        f"- suggestion [{suggestion.fix_pattern_id}] ({suggestion.target}, {suggestion.confidence:.0%}): "
        f"{suggestion.title} — {suggestion.action} [{suggestion.replay.badge}]"
    )


def _counts_text(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in counts.most_common())


def _kinds(detours: Detours) -> Counter[str]:
    return Counter({str(kind): count for kind, count in detours.counts.items()})


def diagnosis_text(diagnosis: Diagnosis) -> str:
    """Short enough to hand to a model. If not all fit, it keeps the costliest and counts the rest."""
    detours, lines = diagnosis.detours, _opening(diagnosis)
    room = MAX_REPORT_BYTES - _FOOTER_BYTES - len("\n".join(lines).encode())
    shown: list[Signal] = []
    for signal in sorted(detours.signals, key=lambda signal: (signal.cost.weight, signal.turn), reverse=True):
        room -= len(f"\n{_signal_line(signal)}".encode())
        if signal.suggestion.is_remedy:
            room -= len(f"\n{_suggestion_line(signal.suggestion)}".encode())
        if room < 0:
            break
        shown.append(signal)
    shown.sort(key=lambda signal: signal.evidence.lines[0])
    lines += map(_signal_line, shown)
    lines += [_suggestion_line(remedy.suggestion) for remedy in remedies(("", signal) for signal in shown)]
    if left_out := _kinds(detours) - Counter(str(signal.kind) for signal in shown):
        lines.append(
            f"… {left_out.total()} more detour(s) left out ({_counts_text(left_out)}); "
            "narrow with --turns, or use --details or --json."
        )
    return "\n".join(lines)


def diagnosis_details(diagnosis: Diagnosis) -> str:
    detours = diagnosis.detours
    parts = ["\n".join(_opening(diagnosis)), *map(signal_text, detours.signals)]
    if detours.omitted:
        parts.append(f"… {detours.omitted} more detour(s) left out; narrow with --turns.")
    return "\n\n".join(parts)


def _cost_json(cost: Cost) -> Object:
    return {key: amount for key, amount in zip(("calls", "tokens", "timeMs"), cost, strict=True) if amount}


def _signal_json(signal: Signal) -> Object:
    return {
        "kind": signal.kind.value,
        "sub": signal.sub,
        "turn": signal.turn,
        "metric": signal.metric,
        "metricUnit": signal.metric_unit,
        "detail": signal.detail,
        "evidenceCount": signal.evidence.count,
        "evidenceSeqs": list(signal.evidence.seqs),
        "cost": _cost_json(signal.cost),
    }


def _advice_json(suggestion: Suggestion) -> Object:
    return {
        "title": suggestion.title,
        "target": suggestion.target,
        "action": suggestion.action,
        "paste": suggestion.paste,
        "confidence": suggestion.confidence,
        "fixPatternId": suggestion.fix_pattern_id,
    }


def _remedy_json(remedy: Remedy) -> Object:
    return {
        "signalKind": remedy.kind.value,
        **_advice_json(remedy.suggestion),
        "sessionIds": list(remedy.session_ids),
        "signals": remedy.signals,
        "tokensSaved": remedy.tokens,
        "callsSaved": remedy.calls,
    }


def _suggestion_json(signal: Signal, used: Counter[str]) -> Object:
    suggestion, replay = signal.suggestion, signal.suggestion.replay
    name = f"{signal.kind}:{signal.turn}:{signal.sub}"
    used[name] += 1
    return {
        "id": name if used[name] == 1 else f"{name}#{used[name]}",
        "signalKind": signal.kind.value,
        **_advice_json(suggestion),
        **({} if suggestion.is_remedy else {"title": "No remedy", "action": no_remedy_text(signal), "paste": ""}),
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
    used: Counter[str] = Counter()
    return {
        "sessionId": diagnosis.session_id,
        "summary": _summary(diagnosis),
        "signals": [_signal_json(signal) for signal in detours.signals],
        "suggestions": [_suggestion_json(signal, used) for signal in detours.signals],
        **({"omitted": detours.omitted} if detours.omitted else {}),
        "cost": _cost_json(detours.cost),
        "file": str(diagnosis.analysis.file),
    }


def _remedy_lines(merged: Sequence[Remedy], everything: bool) -> list[str]:
    shown = merged if everything else merged[:_REMEDIES_SHOWN]
    lines = ["", f"{plural(len(merged), 'suggestion')}, those that save most first; apply only after human review"]
    for remedy in shown:
        suggestion, saved = remedy.suggestion, Cost(remedy.calls, remedy.tokens)
        facts = [f"seen in {plural(len(remedy.session_ids), 'session')}", suggestion.replay.badge]
        if any(saved):
            facts.insert(0, f"saves {cost_text(saved)}")
        lines += ["", f"   * {safe_line(suggestion.title)}", f"     {'; '.join(facts)}"]
        lines += [f"     {safe_line(line)}" for line in action_lines(suggestion)]
    if len(shown) < len(merged):
        lines += ["", f"… {len(merged) - len(shown)} more, with --details or --json"]
    return lines


def ranking_text(root: str, diagnoses: Sequence[Diagnosis], all_suggestions: bool = False) -> str:
    wasteful = [diagnosis for diagnosis in diagnoses if diagnosis.detours]
    lines = [f"session root: {safe_line(root)}", f"{plural(len(diagnoses), 'session')}, {len(wasteful)} with detours"]
    if wasteful:
        lines[-1] += ", the most wasteful first"
    for rank, diagnosis in enumerate(wasteful, 1):
        title = safe_line(diagnosis.analysis.facts.title or "", 50)
        lines += [
            "",
            f"{rank:>3}. {safe_line(diagnosis.session_id, _ID_CHARACTERS)}  {title}".rstrip(),
            f"     {_counts_text(_kinds(diagnosis.detours))}; waste: {cost_text(diagnosis.detours.cost)}",
        ]
    if merged := merge_suggestions(diagnoses):
        lines += _remedy_lines(merged, all_suggestions)
    if wasteful:
        lines += ["", "For the evidence: dsh-triage diagnose SESSION --details"]
    return "\n".join(lines)


def ranking_json(root: str, diagnoses: Sequence[Diagnosis]) -> Object:
    return {
        "sessionsRoot": root,
        "sessions": [diagnosis_json(diagnosis) for diagnosis in diagnoses if not diagnosis.error],
        "suggestions": [_remedy_json(remedy) for remedy in merge_suggestions(diagnoses)],
        "unreadable": [
            {"file": str(diagnosis.analysis.file), "error": diagnosis.error}
            for diagnosis in diagnoses
            if diagnosis.error
        ],
    }
