"""Rules and explanations as text, JSON and the reference page."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby

from dsh_triage.catalogue import FAMILIES
from dsh_triage.catalogue.kind import ProblemKind, Severity
from dsh_triage.query.explain import ErrorMatch, Explanation
from dsh_triage.reports.check_json import problem_json
from dsh_triage.reports.check_text import problem_lines, verdict_words
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.schema.values import Object, known
from dsh_triage.system.shell import command_line
from dsh_triage.text import plural, safe_line

_WIDTH = 80
_MOST_LISTED = 10
_MOST_QUOTED = 6
_LONGEST_LINE = 600


def _who_says(rule: ProblemKind) -> str:
    return "errors say" if rule.severity is Severity.BLOCKS else "DSH says"


def _rule_lines(rule: ProblemKind) -> Iterator[str]:
    yield f"{rule.id}: {rule.severity.words}"
    yield f"  {rule.summary} {rule.fix.words}"
    parts = [("meaning", rule.meaning), ("usual cause", rule.cause), ("what to do", rule.remedy)]
    parts += [("" if at else _who_says(rule), said.strip()) for at, said in enumerate(rule.says[:_MOST_QUOTED])]
    if len(rule.says) > _MOST_QUOTED:
        parts.append(("", f"… {len(rule.says) - _MOST_QUOTED} more (--json has them all)"))
    for label, words in parts:
        yield from textwrap.wrap(
            words, _WIDTH, initial_indent=f"  {label:<13}", subsequent_indent=" " * 15, break_on_hyphens=False
        )


def _sighting_lines(sightings: list[ErrorMatch]) -> Iterator[str]:
    for entry, own in groupby(sightings[:_MOST_LISTED], key=lambda seen: seen.entry):
        analysis = entry.analysis
        state = verdict_words(entry)
        yield f"✗ {entry.session.id}: {state}"
        if analysis.facts.name:
            yield f"  title: {safe_line(analysis.facts.name, _WIDTH - 10)}"
        yield f"  look: {command_line('dsh-triage', str(analysis.file))}"
        for seen in own:
            yield from (f"  {line[:_LONGEST_LINE]}" for line in problem_lines(seen.finding))
        yield ""
    if len(sightings) > _MOST_LISTED:
        yield from (f"… {len(sightings) - _MOST_LISTED:,} more (--json has them all)", "")


def explanation_text(explanation: Explanation) -> str:
    lines = [f"session root: {explanation.root}", ""] if explanation.root else []
    for issue in explanation.store_issues:
        lines += [f"✗ {issue.path}", f"  - {issue.code}: {issue.detail}", ""]
    sightings = list(explanation.sightings)
    if explanation.store_issues and (stopped := sum(seen.finding.is_shared for seen in sightings)):
        lines += [f"That stops {plural(stopped, 'session')}.", ""]
        sightings = [seen for seen in sightings if not seen.finding.is_shared]
    lines += _sighting_lines(sightings)
    if explanation.note:
        lines += [explanation.note, ""]
    for rule in explanation.rules:
        lines += [*_rule_lines(rule), ""]
    return "\n".join(map(safe_line, [*lines, f"These are the rules of DSH {DSH_RELEASE}."]))


def explanation_json(explanation: Explanation) -> Object:
    return known(
        rulesOf=DSH_RELEASE,
        sessionsRoot=explanation.root,
        rules=[
            {
                "code": rule.id,
                "severity": rule.severity,
                "scope": rule.scope,
                "fix": rule.fix,
                "summary": rule.summary,
                "meaning": rule.meaning,
                "cause": rule.cause,
                "remedy": rule.remedy,
                "dshSays": rule.says,
            }
            for rule in explanation.rules
        ],
        matches=[
            {
                "sessionId": seen.entry.session.id,
                "file": str(seen.entry.analysis.file),
                **problem_json(seen.finding),
            }
            for seen in explanation.sightings
        ],
        storeIssues=[problem_json(issue) for issue in explanation.store_issues],
        note=explanation.note,
    )


def rule_list_text() -> str:
    lines = []
    for family, rules in FAMILIES.items():
        lines += [family, *(f"  {rule.id:<27}{rule.severity.words}" for rule in rules), ""]
    return "\n".join([*lines, f"These are the rules of DSH {DSH_RELEASE}. For more: dsh-triage explain RULE"])


def _escaped(prose: str) -> str:
    return re.sub(r"(`[^`]*`)|([<*])", lambda match: match[1] or f"\\{match[2]}", prose)


def rules_markdown() -> str:
    lines = [
        "# Rules",
        "",
        f"Every kind of problem, by its id, as of DSH {DSH_RELEASE}. This page is made from the catalogue",
        "with `dsh-triage explain --markdown > docs/rules.md`.",
    ]
    for family, rules in FAMILIES.items():
        lines += ["", f"## {family}"]
        for rule in rules:
            lines += [
                "",
                f"### {rule.id}",
                "",
                f"{rule.summary} {_escaped(rule.meaning)}",
                "",
                f"- Effect: {rule.severity.words}. {rule.fix.words}",
            ]
            lines += [f"- Usual cause: {_escaped(rule.cause)}", f"- What to do: {_escaped(rule.remedy)}"]
            if rule.says:
                lines.append("- DSH says: " + "; ".join(f"`{said.strip()}`" for said in rule.says))
    return "\n".join(lines)
