"""The text of `check`, and the older layout that `session-doctor` keeps."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dsh_triage.analysis.check import Checked, CheckReport
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.store_faults import StoreIssue
from dsh_triage.catalogue.blocker import Blocker
from dsh_triage.catalogue.surroundings import OF_THE_WHOLE_STORE, REGISTRY_UNREADABLE
from dsh_triage.log.findings import Finding, Verdict
from dsh_triage.reports.causes import (
    Weight,
    cause_blocks,
    causes_of,
    is_said_by_a_blocker,
    named,
    own_blockers,
    remedies,
)
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.system.shell import command_line
from dsh_triage.text import plural, safe_line

_MOST_LISTED = 8
_MOST_IN_DETAIL = 5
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


def blocker_lines(blocker: Blocker) -> Iterator[str]:
    places = (None if blocker.seq is None else f"seq {blocker.seq}", blocker.line and f"line {blocker.line}")
    place = ", ".join(str(part) for part in (*places, blocker.path) if part)
    yield f"- {blocker.code}" + (f" at {place}" if place else "")
    yield f"    {blocker.message}"


def _entry_lines(entry: Checked) -> Iterator[str]:
    analysis = entry.analysis
    blockers = [blocker for blocker in entry.blockers if blocker.kind not in OF_THE_WHOLE_STORE]
    facts = ["opens, but you cannot go on" if blockers and analysis.passes else standing(analysis)]
    if analysis.event_count is not None:
        facts += [f"v{analysis.version}", plural(analysis.event_count, "event")]
    if not entry.is_current:
        facts.append("superseded")
    yield f"{'✗' if analysis.issues or blockers else '!'} {named(entry, _TITLE_WIDTH)}: {', '.join(facts)}"
    yield f"  {analysis.file}"
    causes = set()
    warnings = [each for each in analysis.warnings if not is_said_by_a_blocker(each.code, entry)]
    for mark, findings in (("-", analysis.issues), ("warning:", warnings)):
        for finding in _listed(findings):
            yield from (f"  {line}" for line in finding_lines(finding, mark, finding.cause not in causes))
            causes.add(finding.cause)
        yield from _more(findings)
    yield from (f"  {line}" for blocker in blockers[:_MOST_LISTED] for line in blocker_lines(blocker))
    yield from _more(blockers)


def _more(found: Sequence[object]) -> Iterator[str]:
    if len(found) > _MOST_LISTED:
        yield f"  … {len(found) - _MOST_LISTED:,} more (--json has them all)"


def _store_issue_lines(issues: Sequence[StoreIssue]) -> Iterator[str]:
    if issues:
        yield from ("", "✗ the store itself: DSH cannot list any session while this is there")
    for issue in issues[:_MOST_LISTED]:
        yield from (f"  - {issue.code}: {issue.path}", f"      {issue.detail}")
    if len(issues) > _MOST_LISTED:
        yield f"  … {len(issues) - _MOST_LISTED} more"


def store_lines(report: CheckReport, store_flags: Sequence[str]) -> Iterator[str]:
    """Where only some sessions were checked, what is wrong with their store shows in their blockers."""
    shared = (each for entry in report.entries for each in entry.blockers if each.kind in OF_THE_WHOLE_STORE)
    issues = report.store_issues or list(
        dict.fromkeys(StoreIssue(each.code, each.path, each.message) for each in shared if each.path)
    )
    yield from _store_issue_lines(issues)
    if any(issue.code == REGISTRY_UNREADABLE.id for issue in issues):
        yield f"  {REGISTRY_UNREADABLE.remedy}"
    if any(issue.code != REGISTRY_UNREADABLE.id for issue in issues):
        yield f"  mend:    {command_line('dsh-triage', 'repair', *store_flags, '--all')}"


def check_text(report: CheckReport, store_flags: Sequence[str] = (), verbose: bool = False) -> str:
    """`store_flags` are repeated in the commands that the report suggests."""
    lines = [f"session root: {report.root}", *store_lines(report, store_flags)]
    causes = causes_of(report.entries)
    troubled = [each for each in report.entries if each.analysis.issues or each.analysis.warnings or own_blockers(each)]
    in_detail = verbose or len(troubled) <= _MOST_IN_DETAIL
    if in_detail:
        lines += (line for entry in troubled for line in ("", *_entry_lines(entry)))
    else:
        for cause in causes:
            lines += ["", *(block.text for block in cause_blocks(cause, remedies(cause, store_flags, report.is_whole)))]
    lines += ["", _verdicts(report), *outlook_lines(report)]
    if not in_detail:
        lines.append("details: add --verbose, or name a session")
    elif grave := [cause for cause in causes if cause.weight is not Weight.WARNING]:
        first = grave[0].entries[0]
        target = [*store_flags, first.session.id] if first.session.directory else [first.analysis.file.path]
        lines.append(f"look:    {command_line('dsh-triage', *target)}")
        commands = (line for cause in grave for line in remedies(cause, store_flags, report.is_whole))
        lines += dict.fromkeys([f"explain: dsh-triage explain {grave[0].code}", *commands])
    return "\n".join(map(safe_line, lines))


def _verdicts(report: CheckReport) -> str:
    verdicts = Counter(standing(entry.analysis) for entry in report.entries)
    counts = "; ".join(f"{words}: {count:,}" for words, count in verdicts.most_common())
    checked = f"{plural(len(report.entries), 'log')} checked by the rules of DSH {DSH_RELEASE}"
    return f"{checked} ({counts})" if counts else f"{checked}. There are no sessions here."


def outlook_lines(report: CheckReport) -> Iterator[str]:
    """The answer to "can I go on?"."""
    current = [entry for entry in report.entries if entry.is_current]
    if not current:
        return
    usable = sum(entry.usable for entry in current)
    archived = sum(entry.archived for entry in current)
    if all(entry.session.directory is None for entry in current):
        if usable == len(current):
            yield "Nothing in the log stops you from going on. Outside a store there is no home or folder to judge."
    elif usable == len(current):
        yield f"You can go on with {'this session' if usable == 1 else f'all {usable:,} sessions'}."
    elif usable:
        yield f"You can go on with {usable:,} of {plural(len(current), 'session')}."
    else:
        which = "this session" if len(current) == 1 else "any of these sessions"
        yield f"You cannot go on with {which} as things stand."
    if archived:
        yield f"{plural(archived, 'session')} archived. Bring one back in DSH, or with `dsh-triage repair ID`."
    notes = list(dict.fromkeys(note for entry in current for note in entry.readiness.notes))
    yield from (*(f"! {note}" for note in notes[:_MOST_LISTED]), *_more(notes))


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
    lines += _store_issue_lines(report.store_issues)
    for entry in sick:
        analysis = entry.analysis
        lines += ["", f"✗ {entry.session.workspace}/{entry.session.name}", f"  file: {analysis.file}"]
        lines.append(f"  events: {analysis.event_count or 0}, version: {analysis.version}")
        lines += map(_doctor_line, analysis.issues[:_MOST_LISTED])
        if len(analysis.issues) > _MOST_LISTED:
            lines.append(f"  … {len(analysis.issues) - _MOST_LISTED} more")
    return "\n".join(map(safe_line, lines))
