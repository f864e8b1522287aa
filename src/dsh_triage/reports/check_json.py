"""The JSON of `check` and `session-doctor`."""

from dsh_triage.analysis.check import Checked, CheckReport
from dsh_triage.analysis.store_faults import StoreIssue
from dsh_triage.catalogue.blocker import Blocker
from dsh_triage.log.findings import Finding
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.schema.values import Object, known


def finding_json(finding: Finding) -> Object:
    return known(
        code=finding.code,
        seq=finding.seq,
        line=finding.line,
        type=finding.type,
        offset=finding.offset,
        detail=finding.detail,
        cause=finding.cause,
        links=[known(seq=link.seq, line=link.line, label=link.label) for link in finding.links] or None,
    )


def blocker_json(blocker: Blocker) -> Object:
    place = known(seq=blocker.seq, line=blocker.line, path=blocker.path and str(blocker.path))
    return {"code": blocker.code, "message": blocker.message, "place": place, "remedy": blocker.remedy}


def store_issue_json(issue: StoreIssue) -> Object:
    return {"code": issue.code, "path": str(issue.path), "detail": issue.detail}


def _entry_json(entry: Checked) -> Object:
    analysis, header = entry.analysis, entry.analysis.header
    return known(
        sessionDir=entry.session.name,
        workspace=entry.session.workspace,
        file=str(analysis.file),
        version=analysis.version,
        compressed=analysis.compressed,
        sessionId=header and header.id,
        cwd=header and header.cwd,
        parentSession=header and header.parent_session,
        title=analysis.facts.title,
        eventCount=analysis.event_count,
        readable=header is not None,
        verdict=analysis.verdict,
        judged=analysis.judged,
        issues=[finding_json(finding) for finding in analysis.issues],
        warnings=[finding_json(finding) for finding in analysis.warnings],
        usable=entry.usable,
        archived=entry.archived or None,
        blockers=[blocker_json(blocker) for blocker in entry.blockers],
        notes=list(entry.readiness.notes) or None,
    )


def check_json(report: CheckReport) -> Object:
    return {
        "sessionsRoot": report.root,
        "rulesOf": DSH_RELEASE,
        "storeIssues": [store_issue_json(issue) for issue in report.store_issues],
        "sessions": [_entry_json(entry) for entry in report.entries],
    }
