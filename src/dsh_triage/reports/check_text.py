"""The text of `check`."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dsh_triage.analysis.check import CheckReport
from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.home_problems import Start
from dsh_triage.analysis.standing import Standing, count_standings
from dsh_triage.catalogue.kind import Fix, ProblemKind
from dsh_triage.catalogue.releases import DSH_REFUSES
from dsh_triage.catalogue.startup import PLUGIN_STOPS_START
from dsh_triage.language import listed, tr, trn
from dsh_triage.log.findings import Verdict
from dsh_triage.problem import Problem
from dsh_triage.render.phrases import seq_words
from dsh_triage.render.report import BLANK, more, shell_line, typed
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.causes import (
    cause_blocks,
    causes_of,
    explain_step,
    id_and_title,
    own_problems,
    remedies,
    repair_step,
)
from dsh_triage.reports.judge import upgrade_sentences
from dsh_triage.system.places import dsh_opens_cwd
from dsh_triage.system.shell import command_line
from dsh_triage.text import safe_line

_MOST_LISTED = 8
_MOST_IN_DETAIL = 5
_TITLE_WIDTH = 60


def verdict_words(entry: Checked) -> str:
    """What DSH does with the log, in a few words."""
    analysis, header = entry.analysis, entry.analysis.header
    if analysis.error:
        return tr("unreadable")
    if analysis.is_unjudged:
        return tr("not judged")
    if analysis.verdict is Verdict.REFUSED:
        return tr("refused")
    if header and header.cwd and not dsh_opens_cwd(header.cwd):
        return tr("does not open on this system")
    if analysis.verdict is Verdict.VIEW_ONLY:
        return tr("opens, cannot be resumed")
    if analysis.issues:
        return tr("opens, but loses part of it")
    return tr("opens, but you cannot go on") if entry.blockers else tr("opens")


def place_of(problem: Problem) -> str:
    """Such as "seq 22, line 24, tool/call"."""
    parts = (
        None if problem.seq is None else seq_words(problem.seq),
        None if problem.line is None else tr("line {line}", line=problem.line),
        None if problem.offset is None else tr("byte {offset}", offset=problem.offset),
        problem.type and safe_line(problem.type, _TITLE_WIDTH),
    )
    return ", ".join(filter(None, parts))


def problem_lines(problem: Problem, mark: str = "-", with_cause: bool = True) -> Iterator[str]:
    """The exact account: its id, its place and its detail."""
    place = ", ".join(filter(None, (str(problem.path or ""), place_of(problem))))
    yield f"{mark} {tr('{id} at {place}', id=problem.code, place=place) if place else problem.code}"
    yield f"    {problem.detail}"
    if problem.cause and with_cause:
        yield "    " + tr("likely cause: {cause}", cause=problem.cause)
    for link in problem.links:
        there = place_of(Problem(problem.code, "", link.seq, link.line))
        yield "    " + tr("see {place}: {label}", place=there, label=link.label)


def _listed(problems: Sequence[Problem]) -> list[Problem]:
    """A few problems in their order, so chosen that one frequent kind does not hide the others."""
    seen: Counter[str] = Counter()
    ranks = []
    for position, problem in enumerate(problems):
        seen[problem.code] += 1
        ranks.append((seen[problem.code], position))
    return [problems[position] for position in sorted(position for _, position in sorted(ranks)[:_MOST_LISTED])]


def _told(problems: Sequence[Problem]) -> Iterator[str]:
    """Each kind in plain words, and under it the exact account of each problem."""
    by_words: dict[tuple[str, Fix], list[Problem]] = {}
    for problem in _listed(problems):
        by_words.setdefault((problem.kind.summary, problem.kind.fix), []).append(problem)
    causes = set()
    for (summary, fix), alike in by_words.items():
        yield from (f"  {summary}", f"  {fix.words}")
        for problem in alike:
            lines = problem_lines(problem, tr("warning:") if problem.is_warning else "-", problem.cause not in causes)
            yield from (f"    {line}" for line in lines)
            causes.add(problem.cause)
    yield from _more(problems)


def _more(found: Sequence[object]) -> Iterator[str]:
    return map(shell_line, more(len(found) - _MOST_LISTED, 1, "--json"))


def _entry_lines(entry: Checked) -> Iterator[str]:
    analysis, problems = entry.analysis, own_problems(entry)
    mark = "!" if all(problem.is_warning for problem in problems) else "✗"
    yield f"{mark} {id_and_title(entry, _TITLE_WIDTH)}: {verdict_words(entry)}"
    yield from _told(problems)
    if analysis.answer and analysis.answer.error and DSH_REFUSES.id not in (each.code for each in problems):
        yield "  " + tr("Your DSH says: {error}", error=analysis.answer.error)
    facts = []
    if analysis.event_count is not None:
        facts += [f"v{analysis.version}", trn("{count} event", "{count} events", analysis.event_count)]
    if not entry.is_current:
        facts.append(tr("superseded"))
    yield f"  {analysis.file}" + (f" ({', '.join(facts)})" if facts else "")


def store_blocks(report: CheckReport, store_flags: Sequence[str]) -> Iterator[Block]:
    """The problems of the whole home or store."""
    if not report.problems:
        return
    title = tr("DSH does not start") if report.starts is Start.FAILS else tr("DSH as a whole")
    yield from (BLANK, Block(title, Style.HEADING, mark="✗" if report.store_issues else "!"))
    yield from (Block(safe_line(told)) for told in _told(report.problems))
    kinds: dict[str, ProblemKind] = {problem.code: problem.kind for problem in report.problems}
    yield from (Block(kind.remedy, indent=1) for kind in kinds.values() if not kind.fix.is_repair)
    if any(kind.fix.is_repair for kind in kinds.values()):
        rehearse = ["--rehearse"] if PLUGIN_STOPS_START.id in kinds else []
        yield typed(repair_step(*store_flags, "--all", *rehearse), Style.COMMAND, 1)


def rehearsal_offer(report: CheckReport, store_flags: Sequence[str]) -> list[str]:
    """For the latest session that fails, or may fail, for a reason which only the real DSH can show."""
    failing = [entry for entry in report.entries if entry.wants_rehearsal]
    if not failing:
        return []
    session = max(failing, key=lambda entry: entry.analysis.facts.last_time or 0).session
    command = command_line("dsh-triage", "repair", *store_flags, session.id, "--rehearse")
    return [tr("A rehearsal runs your DSH and plugins on a copy, at no cost, and finds the cause:"), f"  {command}"]


def check_text(report: CheckReport, store_flags: Sequence[str] = (), verbose: bool = False) -> str:
    """`store_flags` are repeated in the commands that the report suggests."""
    lines = [tr("sessions in: {folder}", folder=report.root)]
    if report.starts is Start.LIKELY:
        lines.append("✓ " + tr("Nothing in DSH's own files keeps it from starting."))
    lines += map(shell_line, store_blocks(report, store_flags))
    causes = causes_of(report.entries)
    troubled = [entry for entry in report.entries if own_problems(entry)]
    in_detail = verbose or len(troubled) <= _MOST_IN_DETAIL
    if in_detail:
        lines += (line for entry in troubled for line in ("", *_entry_lines(entry)))
    else:
        for cause in causes:
            lines += ["", *map(shell_line, cause_blocks(cause, remedies(cause, store_flags, report.is_whole)))]
    lines += ["", _tally(report), *answer_lines(report)]
    if not in_detail:
        if report.is_whole and sum(cause.kind.fix in (Fix.REPAIR, Fix.REPAIR_WITH_LOSS) for cause in causes) > 1:
            lines.append(repair_step(*store_flags, "--all"))
        lines.append(tr("details: add --verbose, or name a session"))
    elif grave := [cause for cause in causes if not cause.is_warning]:
        first = grave[0].entries[0]
        target = [*store_flags, first.session.id] if first.session.directory else [first.analysis.file.path]
        lines.append(tr("look:    {command}", command=command_line("dsh-triage", *target)))
        commands = (line for cause in grave for line in remedies(cause, store_flags, report.is_whole))
        lines += dict.fromkeys([explain_step(grave[0].kind), *commands])
    return "\n".join(map(safe_line, [*lines, *rehearsal_offer(report, store_flags)]))


def _tally(report: CheckReport) -> str:
    counts = count_standings(report.entries)
    if not report.entries:
        return tr("There are no sessions here.")
    if not counts:
        return tr("DSH reads a newer log of this session.")
    return trn(
        "{count} session checked: {counts}.",
        "{count} sessions checked: {counts}.",
        counts.total(),
        counts=listed([standing.counted(counts[standing]) for standing in Standing if counts[standing]], tr(", ")),
    )


def answer_lines(report: CheckReport) -> Iterator[str]:
    """The answer to "can I go on?", and what it does not cover."""
    current = [entry for entry in report.entries if entry.is_current]
    usable = [entry for entry in current if entry.usable]
    if current:
        is_sure = all(entry.session.directory and not entry.notes for entry in usable)
        yield _answer(len(usable), len(current), is_sure)
    yield from upgrade_sentences(entry.analysis for entry in current)
    if archived := sum(entry.archived for entry in current):
        yield trn(
            "{count} session is archived. Bring it back in DSH, or with `dsh-triage repair ID`.",
            "{count} sessions are archived. Bring one back in DSH, or with `dsh-triage repair ID`.",
            archived,
        )
    gaps = list(dict.fromkeys([*report.not_looked_at, *(note for entry in current for note in entry.notes)]))
    if gaps and (usable or report.clean or not current or any(entry.notes for entry in current)):
        yield from (tr("Not looked at:"), *(f"  {gap}" for gap in gaps[:_MOST_LISTED]), *_more(gaps))


def _answer(usable: int, total: int, is_sure: bool) -> str:
    if not usable:
        return trn(
            "You cannot go on with this session as things stand.",
            "You cannot go on with any of these sessions as things stand.",
            total,
        )
    if usable == total:
        if is_sure:
            return trn("You can go on with this session.", "You can go on with all {count} sessions.", total)
        return tr("Nothing that could be checked stops you from going on.")
    if is_sure:
        return tr("You can go on with {usable:,} of {total:,} sessions.", usable=usable, total=total)
    return tr("Nothing that could be checked stops {usable:,} of {total:,} sessions.", usable=usable, total=total)
