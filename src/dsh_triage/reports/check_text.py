"""The text of `check`, and the older layout that `session-doctor` keeps."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from dsh_triage.analysis.check import Checked, CheckReport
from dsh_triage.analysis.result import Analysis
from dsh_triage.log.findings import Finding, Verdict
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.text import plural, safe_line

_MOST_LISTED = 8
_TITLE_WIDTH = 60


def standing(analysis: Analysis) -> str:
    """The verdict in a few words."""
    if analysis.error:
        return "unreadable"
    if analysis.verdict is None or analysis.is_newer_format:
        return "not judged"
    if analysis.verdict is Verdict.OPENS:
        return "opens, with issues" if analysis.issues else "opens"
    return "refused" if analysis.verdict is Verdict.REFUSED else "opens, cannot be resumed"


def place_of(finding: Finding) -> str:
    """Such as "seq 22, line 24, tool/call"."""
    parts = (
        None if finding.seq is None else f"seq {finding.seq}",
        None if finding.line is None else f"line {finding.line}",
        None if finding.offset is None else f"byte {finding.offset}",
        finding.type and safe_line(finding.type, _TITLE_WIDTH),
    )
    return ", ".join(filter(None, parts))


def finding_lines(finding: Finding, mark: str = "-", with_cause: bool = True) -> Iterator[str]:
    yield f"{mark} {finding.code}" + (f" at {place}" if (place := place_of(finding)) else "")
    yield f"    {finding.detail}"
    if finding.cause and with_cause:
        yield f"    likely cause: {finding.cause}"
    for link in finding.links:
        yield f"    see {'' if link.seq is None else f'seq {link.seq}, '}line {link.line}: {link.label}"


def _listed(findings: Sequence[Finding]) -> list[Finding]:
    """A few findings in their order, so chosen that one frequent rule does not hide the others."""
    seen: Counter[str] = Counter()
    ranks = []
    for position, finding in enumerate(findings):
        seen[finding.code] += 1
        ranks.append((seen[finding.code], position))
    return [findings[position] for position in sorted(position for _, position in sorted(ranks)[:_MOST_LISTED])]


def _entry_lines(entry: Checked) -> Iterator[str]:
    analysis = entry.analysis
    title = f' "{safe_line(analysis.facts.title, _TITLE_WIDTH)}"' if analysis.facts.title else ""
    facts = [standing(analysis)]
    if analysis.event_count is not None:
        facts += [f"v{analysis.version}", plural(analysis.event_count, "event")]
    if analysis.file != entry.session.current:
        facts.append("superseded")
    yield f"{'✗' if analysis.issues else '!'} {entry.session.id}{title}: {', '.join(facts)}"
    yield f"  {analysis.file}"
    causes = set()
    for mark, findings in (("-", analysis.issues), ("warning:", analysis.warnings)):
        for finding in _listed(findings):
            yield from (f"  {line}" for line in finding_lines(finding, mark, finding.cause not in causes))
            causes.add(finding.cause)
        if len(findings) > _MOST_LISTED:
            yield f"  … {len(findings) - _MOST_LISTED:,} more (--json has them all)"


def _store_lines(report: CheckReport) -> Iterator[str]:
    if report.store_issues:
        yield from ("", "✗ the store itself: DSH cannot list any session while this is there")
    for issue in report.store_issues[:_MOST_LISTED]:
        yield from (f"  - {issue.code}: {issue.path}", f"      {issue.detail}")
    if len(report.store_issues) > _MOST_LISTED:
        yield f"  … {len(report.store_issues) - _MOST_LISTED} more"


def check_text(report: CheckReport, store_flags: Sequence[str] = ()) -> str:
    """`store_flags` are repeated in the commands that the report suggests."""
    tally = Counter(standing(entry.analysis) for entry in report.entries)
    lines = [f"session root: {report.root}", *_store_lines(report)]
    for entry in report.entries:
        if entry.analysis.issues or entry.analysis.warnings:
            lines += ["", *_entry_lines(entry)]
    counts = "; ".join(f"{words}: {count:,}" for words, count in tally.most_common())
    lines += ["", f"{plural(len(report.entries), 'log')} checked by the rules of DSH {DSH_RELEASE}"]
    lines[-1] += f" ({counts})" if counts else ". There are no sessions here."
    sick = next((entry for entry in report.entries if entry.analysis.issues), None)
    if sick is not None:
        in_store = sick.session.directory is not None
        target = shlex.join([*store_flags, sick.session.id] if in_store else [str(sick.analysis.file.path)])
        lines.append(f"look:    dsh-triage {target}")
        lines.append(f"explain: dsh-triage explain {sick.analysis.issues[0].code}")
        if in_store:
            lines.append(f"plan:    dsh-triage repair {target}")
    return "\n".join(map(safe_line, lines))


def _doctor_line(finding: Finding) -> str:
    where = f"seq {finding.seq}" if finding.seq is not None else f"line {finding.line}" if finding.line else "log"
    kind = f" {safe_line(finding.type, _TITLE_WIDTH)}" if finding.type else ""
    return f"  - {where}{kind}: {finding.code}: {finding.detail}"


def doctor_text(report: CheckReport) -> str:
    sick = [entry for entry in report.entries if entry.analysis.issues]
    lines = [
        f"session root: {report.root}",
        f"sessions: {len(report.entries)} scanned, {len(sick)} with reader-incompatible signatures",
    ]
    if report.clean:
        lines.append("all scanned generations match the supported reader rules")
    lines += _store_lines(report)
    for entry in sick:
        analysis = entry.analysis
        lines += ["", f"✗ {entry.session.workspace}/{entry.session.name}", f"  file: {analysis.file}"]
        lines.append(f"  events: {analysis.event_count or 0}, version: {analysis.version}")
        lines += map(_doctor_line, analysis.issues[:_MOST_LISTED])
        if len(analysis.issues) > _MOST_LISTED:
            lines.append(f"  … {len(analysis.issues) - _MOST_LISTED} more")
    return "\n".join(map(safe_line, lines))
