"""The JSON of `check` and `session-doctor`."""

from dsh_triage.analysis.check import CheckReport
from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.home_problems import Start
from dsh_triage.problem import Problem
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.schema.values import Object, known


def problem_json(problem: Problem) -> Object:
    return known(
        code=problem.code,
        seq=problem.seq,
        line=problem.line,
        type=problem.type,
        offset=problem.offset,
        path=problem.path and str(problem.path),
        detail=problem.detail,
        cause=problem.cause,
        links=[known(seq=link.seq, line=link.line, label=link.label) for link in problem.links] or None,
    )


def blocker_json(blocker: Problem) -> Object:
    place = known(seq=blocker.seq, line=blocker.line, path=blocker.path and str(blocker.path))
    return {"code": blocker.code, "message": blocker.detail, "place": place, "remedy": blocker.remedy}


def _graded_json(problem: Problem) -> Object:
    kind = problem.kind
    return {**problem_json(problem), "severity": kind.severity, "scope": kind.scope, "fix": kind.fix}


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
        judged=analysis.judged or analysis.answer is not None,
        judgedBy="dsh" if analysis.answer else "rules",
        dshSays=(analysis.answer and analysis.answer.error) or None,
        afterUpgrade=[problem_json(problem) for problem in analysis.after_upgrade] or None,
        issues=[problem_json(finding) for finding in analysis.issues],
        warnings=[problem_json(finding) for finding in analysis.warnings],
        problems=[_graded_json(problem) for problem in entry.problems],
        usable=entry.usable,
        archived=entry.archived or None,
        blockers=[blocker_json(blocker) for blocker in entry.blockers],
        notes=list(entry.notes) or None,
    )


def check_json(report: CheckReport) -> Object:
    return {
        "sessionsRoot": report.root,
        "rulesOf": DSH_RELEASE,
        "dshStarts": {Start.FAILS: False, Start.SEEN: True}.get(report.starts),
        "storeIssues": [problem_json(issue) for issue in report.store_issues],
        "problems": [_graded_json(problem) for problem in report.problems],
        "notLookedAt": list(report.not_looked_at),
        "sessions": [_entry_json(entry) for entry in report.entries],
    }
