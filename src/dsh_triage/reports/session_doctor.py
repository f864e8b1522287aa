"""The text of `session-doctor`, in the layout and the English of dsh-session-doctor. It tells only of DSH's reader."""

from dsh_triage.analysis.check import CheckReport
from dsh_triage.problem import Problem
from dsh_triage.text import safe_line

_MOST_LISTED = 8
_TYPE_WIDTH = 60


def is_accepted(report: CheckReport) -> bool:
    return not report.store_issues and not any(entry.analysis.issues for entry in report.entries)


def _issue_line(issue: Problem) -> str:
    where = f"seq {issue.seq}" if issue.seq is not None else f"line {issue.line}" if issue.line else "log"
    kind = f" {safe_line(issue.type, _TYPE_WIDTH)}" if issue.type else ""
    return f"  - {where}{kind}: {issue.code}: {issue.detail}"


def _first(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LISTED
    return [*lines[:_MOST_LISTED], f"  … {more} more"] if more > 0 else lines


def doctor_text(report: CheckReport) -> str:
    sick = [entry for entry in report.entries if entry.analysis.issues]
    lines = [
        f"session root: {report.root}",
        f"sessions: {len(report.entries)} scanned, {len(sick)} with reader-incompatible signatures",
    ]
    if is_accepted(report):
        lines.append("all scanned generations match the supported reader rules")
    if report.store_issues:
        lines += ["", "✗ the store itself: DSH cannot list any session while this is there"]
        lines += _first([f"  - {issue.code}: {issue.path}: {issue.detail}" for issue in report.store_issues])
    for entry in sick:
        analysis = entry.analysis
        lines += ["", f"✗ {entry.session.workspace}/{entry.session.name}", f"  file: {analysis.file}"]
        lines.append(f"  events: {analysis.event_count or 0}, version: {analysis.version}")
        lines += _first([_issue_line(issue) for issue in analysis.issues])
    return "\n".join(map(safe_line, lines))
