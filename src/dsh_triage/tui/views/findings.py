"""Problems, detours and cut-off work, in full and as a list."""

from collections.abc import Iterator
from dataclasses import replace

from rich.cells import cell_len

from dsh_triage.analysis.state import Status
from dsh_triage.detours.signal import Signal
from dsh_triage.language import tr, trn
from dsh_triage.problem import Problem
from dsh_triage.query.badges import badges_of, verdict_badge
from dsh_triage.render.phrases import place_words
from dsh_triage.reports.check_text import place_of
from dsh_triage.reports.interrupted import cut_off_parts, state_words
from dsh_triage.reports.judge import judge_of
from dsh_triage.reports.signal import signal_sections, signal_title
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.text import safe_line, short_path
from dsh_triage.tui.actions import Action, Keymap
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.links import ToLine, ToRow, ToSession
from dsh_triage.tui.model.marks import glyph_of, has_plan, line_of, one_line, tone_of
from dsh_triage.tui.views.parts import BLANK, heading, labelled, link, marked

_WIDE_LABEL = 19
_DETOUR_LABEL = 15
_WORDINGS_SHOWN = 2


def problem_page(problem: Problem, keys: Keymap, *, in_store: bool = True) -> Iterator[Paragraph]:
    kind = problem.kind
    yield marked(glyph_of(problem), f"{tone_of(problem)} heading", kind.summary)
    yield Paragraph(kind.fix.words)
    if has_plan(problem):
        plan = tr("Press {key} to do that. You see the plan first.", key=keys[Action.REPAIR])
        yield Paragraph(plan, "key") if in_store else Paragraph(tr("The log must be in a DSH home for that."))
    else:
        yield Paragraph(kind.remedy)
    if problem.path:
        yield labelled(tr("Where"), short_path(problem.path))
    exactly = " · ".join(filter(None, (problem.code, place_of(problem), safe_line(problem.detail))))
    yield labelled(tr("Exactly"), exactly, "output")
    for line, seq, label in problem.links:
        yield link(safe_line(label), place_words(seq, line), ToLine(line))
    if problem.cause:
        yield labelled(tr("Cause"), safe_line(problem.cause), "warning")
    else:
        yield labelled(tr("Usual cause"), kind.cause, "output")
    yield labelled(tr("The rule"), kind.meaning, "output")
    if kind.says:
        said = "\n".join(map(str.strip, kind.says[:_WORDINGS_SHOWN])).replace(
            "<type>", safe_line(problem.type or "<type>", 80)
        )
        yield labelled(tr("You may see"), said, "output")
    yield labelled(tr("Effect"), _by_our_rules(kind.severity.words), "output")


def _by_our_rules(words: str) -> str:
    return tr("{words} (rules of DSH {release})", words=words, release=DSH_RELEASE)


def signal_page(signal: Signal, keys: Keymap) -> Iterator[Paragraph]:
    yield marked("↻", "detour heading", signal_title(signal))
    if signal.suggestion.setting and signal.suggestion.is_remedy:
        yield Paragraph(tr("A setting can help. Press {key} to see the change.", key=keys[Action.APPLY_SETTING]), "key")
        signal = replace(signal, suggestion=replace(signal.suggestion, setting=None))  # Its text names a command.
    for title, lines in signal_sections(signal):
        if cell_len(title) < _DETOUR_LABEL:
            yield labelled(title, "\n".join(lines), cells=_DETOUR_LABEL)
        else:
            yield from (Paragraph(title, "dim"), labelled("", "\n".join(lines), cells=_DETOUR_LABEL))


def cut_off_page(status: Status, keys: Keymap) -> Iterator[Paragraph]:
    badge = badges_of(None, status)[0]
    turn = " · " + tr("turn {turn}", turn=status.analysis.ending.turn) if status.analysis.ending.turn else ""
    yield Paragraph(state_words(status).capitalize() + turn, f"{badge.tone} heading")
    children = {child.id for child in status.cut_off_subagents}
    for label, text in cut_off_parts(status):
        part = labelled(label.capitalize(), text, cells=_WIDE_LABEL)
        yield part._replace(tone="link", target=ToSession(text)) if text in children else part
    if status.state.is_cut_off:
        if status.analysis.ending.unknown_calls:
            yield Paragraph(tr("A call whose outcome is unknown may have had effects."), "warning")
        yield Paragraph(tr("{key} shows the plan for continuing.", key=keys[Action.RESUME]), "dim")


def findings_page(document: Document, status: Status | None) -> Iterator[Paragraph]:
    analysis, marks = document.analysis, document.marks
    if analysis is None:
        yield Paragraph(tr("Reading the log…"), "dim")
        return
    badge = verdict_badge(analysis, marks.blockers)
    if document.is_judged:
        yield Paragraph(f"{badge.meaning} ({judge_of(analysis)})", f"{badge.tone} heading")
    else:
        yield Paragraph(tr("Found so far:"), "dim")
    for problem in marks.problems:
        row = marks.row_of(problem, is_loaded=document.is_loaded)
        yield marked(
            glyph_of(problem),
            tone_of(problem),
            one_line(problem),
            ToLine(line_of(problem)) if row is None else ToRow(row),
        )
    if marks.signals:
        yield from (BLANK, heading(trn("{count} detour", "{count} detours", analysis.detours.total)))
        for signal in marks.signals:
            yield marked("↻", "detour", signal_title(signal), ToLine(signal.evidence.lines[0]))
        if analysis.detours.omitted:
            yield Paragraph(tr("… and {count:,} more, which are not marked", count=analysis.detours.omitted), "dim")
    if status and status.state.is_cut_off and document.is_loaded:
        yield from (BLANK, marked("→", "warning", state_words(status).capitalize(), ToRow(len(document.index) - 1)))
    elif document.is_judged and not (marks.problems or marks.signals):
        # What blocks a session from outside its log is known only from the scan, as its status is.
        none = tr("No problems and no detours.") if status else tr("No problems and no detours in the log itself.")
        yield Paragraph(none, "dim")
