"""Rules and explanations as text, JSON and the reference page."""

import re
from collections.abc import Iterator
from itertools import groupby

from dsh_triage.catalogue import FAMILIES
from dsh_triage.catalogue.kind import ProblemKind
from dsh_triage.catalogue.wordings import sort_of
from dsh_triage.language import tr, trn
from dsh_triage.query.explain import ErrorMatch, Explanation
from dsh_triage.render.columns import wrapped
from dsh_triage.render.report import BLANK, failure, line, more, root_line
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.check_json import problem_json
from dsh_triage.reports.check_text import problem_lines, verdict_words
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.schema.values import Object, known
from dsh_triage.system.shell import command_line
from dsh_triage.text import safe_line

_WIDTH = 80
_MOST_LISTED = 10
_MOST_QUOTED = 6
_LONGEST_LINE = 600


def _kind_blocks(kind: ProblemKind, with_quotes: bool) -> Iterator[Block]:
    yield line(f"{kind.id}: {kind.severity.words}", Style.HEADING)
    sentences = [
        kind.summary,
        sort_of(kind).words,
        tr("Exactly: {meaning}", meaning=kind.meaning),
        tr("Usual cause: {cause}", cause=kind.cause),
        tr("What to do: {remedy}", remedy=kind.remedy),
        *([kind.fix.words] if kind.fix.is_repair else []),
    ]
    for sentence in wrapped(sentences, _WIDTH - 2):
        yield from (line(part, indent=1) for part in sentence.splitlines())
    if with_quotes and kind.says:
        yield line(tr("Errors say:"), indent=1)
        yield from (line(said.strip(), indent=2) for said in kind.says[:_MOST_QUOTED])
        yield from more(len(kind.says) - _MOST_QUOTED, flag="--json")
    yield BLANK


def _match_blocks(matches: list[ErrorMatch]) -> Iterator[Block]:
    for entry, own in groupby(matches[:_MOST_LISTED], key=lambda match: match.entry):
        yield failure(f"{entry.session.id}: {verdict_words(entry)}")
        if name := entry.analysis.facts.name:
            yield line(tr("title: {title}", title=safe_line(name, _WIDTH - 10)), indent=1)
        yield line(tr("look: {command}", command=command_line("dsh-triage", str(entry.analysis.file))), indent=1)
        yield from (line(text[:_LONGEST_LINE], indent=1) for match in own for text in problem_lines(match.finding))
        yield BLANK
    yield from more(len(matches) - _MOST_LISTED, 0, "--json")


def explanation_blocks(explanation: Explanation) -> Iterator[Block]:
    """What the error means comes first. Of meanings that nothing here confirms, only the likeliest is spelt out."""
    kinds, matches = explanation.rules, list(explanation.sightings)
    shown = kinds if matches or explanation.store_issues else kinds[:1]
    for kind in shown:
        yield from _kind_blocks(kind, with_quotes=not (explanation.root or explanation.note))
    if others := ", ".join(kind.id for kind in kinds[len(shown) :]):
        yield from (line(tr("The same words can also mean: {ids}", ids=others)), BLANK)
    if explanation.root:
        yield from (root_line(explanation.root), BLANK)
    for problem in explanation.store_issues:
        yield from (failure(str(problem.path)), line(f"- {problem.code}: {problem.detail}", indent=1), BLANK)
    if explanation.store_issues and (stopped := sum(match.finding.is_shared for match in matches)):
        yield line(trn("That stops {count} session.", "That stops {count} sessions.", stopped))
        matches = [match for match in matches if not match.finding.is_shared]
    yield from _match_blocks(matches)
    if explanation.note:
        yield from map(line, wrapped([explanation.note], _WIDTH)[0].splitlines())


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
                "sort": sort_of(rule),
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


def kind_list() -> Iterator[Block]:
    for family, kinds in FAMILIES.items():
        yield line(family, Style.HEADING)
        yield from (line(f"{kind.id:<27}{kind.severity.words}", indent=1) for kind in kinds)
        yield BLANK
    yield line(tr("For more on one of them: dsh-triage explain ID"))


def _escaped(prose: str) -> str:
    return re.sub(r"(`[^`]*`)|([<*])", lambda match: match[1] or f"\\{match[2]}", prose)


def rules_markdown() -> str:
    lines = [
        "# Problems",
        "",
        f"Every kind of problem, by its id, as of DSH {DSH_RELEASE}. This page is made from the catalogue",
        "with `dsh-triage explain --markdown > docs/reference/problems.md`.",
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
