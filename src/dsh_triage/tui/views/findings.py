"""Findings, blockers, detours, store faults and cut-off work, in full and as a list."""

import re
from collections.abc import Iterator

from dsh_triage.analysis.state import Status
from dsh_triage.analysis.store_faults import StoreIssue
from dsh_triage.catalogue import RULES
from dsh_triage.catalogue.blocker import BlockerKind
from dsh_triage.catalogue.blockers import BLOCKERS
from dsh_triage.catalogue.surroundings import MENDED_BY_MOVE
from dsh_triage.detours.signal import Signal
from dsh_triage.log.findings import Finding
from dsh_triage.query.badges import badges_of, verdict_badge
from dsh_triage.render.phrases import place_words
from dsh_triage.reports.check_text import place_of
from dsh_triage.reports.interrupted import cut_off_parts, state_words
from dsh_triage.reports.signal import signal_sections, signal_title
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.text import plural, safe_line, short_path
from dsh_triage.tui.actions import Action, Keymap
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.links import ToLine, ToRow, ToSession
from dsh_triage.tui.model.marks import Problem
from dsh_triage.tui.views.parts import BLANK, heading, labelled, link, marked

_WIDE_LABEL = 19
_WORDINGS_SHOWN = 2
_COMMANDS = re.compile("dsh-triage (repair|quarantine)")


def _sentence(text: str) -> str:
    first = text.partition(" ")[0]
    # A field's name keeps its spelling.
    is_word = first.isalpha() and first.islower() and first != "seq"
    return safe_line(text[:1].upper() + text[1:] if is_word else text) + ("" if text.endswith(".") else ".")


def _rule(finding: Finding, keys: Keymap, *, in_store: bool = True) -> Iterator[Paragraph]:
    rule, cause = RULES[finding.code], finding.cause
    yield labelled("Cause", safe_line(cause), "warning") if cause else labelled("Usual cause", rule.cause)
    here = f"Here, press {keys[Action.REPAIR]}." if in_store else "The log must be in a session store for that."
    yield labelled("What to do", f"{rule.remedy} {here}" if _COMMANDS.search(rule.remedy) else rule.remedy)
    yield labelled("The rule", rule.meaning, "output")
    if rule.dsh_says:
        # A rule may have several wordings. Those nearest to ours come first.
        ours = set(finding.detail.split())
        nearest = sorted(rule.dsh_says, key=lambda said: -len(ours.intersection(said.split())))[:_WORDINGS_SHOWN]
        said = "\n".join(map(str.strip, nearest)).replace("<type>", safe_line(finding.type or "<type>", 80))
        yield labelled("DSH says" if len(rule.dsh_says) == 1 else "DSH may say", said, "output")
    yield labelled("Effect", f"{rule.severity} (rules of DSH {DSH_RELEASE})", "output")


def _blocker(kind: BlockerKind, keys: Keymap, *, in_store: bool = True) -> Iterator[Paragraph]:
    here = f" Here, press {keys[Action.MOVE if kind in MENDED_BY_MOVE else Action.REPAIR]}." if in_store else ""
    yield labelled("Usual cause", kind.cause)
    yield labelled("What to do", kind.remedy + here)
    yield labelled("The blocker", kind.meaning, "output")
    if kind.says:
        yield labelled("You may see", "\n".join(kind.says[:_WORDINGS_SHOWN]), "output")


def problem_page(document: Document, problem: Problem, keys: Keymap) -> Iterator[Paragraph]:
    finding = problem.finding
    place = "" if problem.blocker and finding.line is None else place_of(finding)
    title = " · ".join(filter(None, (finding.code, place)))
    yield marked(problem.glyph, f"{problem.tone} heading", title)
    yield Paragraph(_sentence(finding.detail))
    for line, seq, label in finding.links:
        yield link(safe_line(label), place_words(seq, line), ToLine(line))
    if blocker := problem.blocker:
        if blocker.path:
            yield labelled("Where", short_path(blocker.path))
        yield from _blocker(blocker.kind, keys, in_store=document.file.in_store)
    else:
        yield from _rule(finding, keys, in_store=document.file.in_store)


def fault_page(fault: StoreIssue, keys: Keymap) -> Iterator[Paragraph]:
    yield marked("✗", "error heading", f"{fault.code} · a fault in the store itself")
    yield Paragraph(_sentence(fault.detail))
    yield labelled("To blame", short_path(fault.path))
    if fault.code in RULES:
        yield from _rule(Finding(fault.code, fault.detail), keys)
    else:
        yield from _blocker(BLOCKERS[fault.code], keys)


def signal_page(signal: Signal) -> Iterator[Paragraph]:
    yield marked("↻", "detour heading", signal_title(signal))
    for title, lines in signal_sections(signal):
        label, space, remark = title.partition(" ") if title[-1] in ")]" else (title, "", "")
        yield labelled(label, remark + space + "\n".join(lines), cells=15)


def cut_off_page(status: Status, keys: Keymap) -> Iterator[Paragraph]:
    badge = badges_of(None, status)[0]
    turn = f" · turn {status.analysis.ending.turn}" if status.analysis.ending.turn else ""
    yield marked(badge.glyph, f"{badge.tone} heading", state_words(status).capitalize() + turn)
    children = {child.id for child in status.cut_off_subagents}
    for label, text in cut_off_parts(status):
        part = labelled(label.capitalize(), text, "warning" if label == "outcome unknown" else "plain", _WIDE_LABEL)
        yield part._replace(tone="link", target=ToSession(text)) if text in children else part
    if status.state.is_cut_off:
        is_unsure = bool(status.analysis.ending.unknown_calls)
        effects = "A call whose outcome is unknown may have had effects. " if is_unsure else ""
        yield Paragraph(f"{effects}{keys[Action.RESUME]} shows the plan for continuing.", "dim")


def findings_page(document: Document, status: Status | None) -> Iterator[Paragraph]:
    analysis, marks = document.analysis, document.marks
    if analysis is None:
        yield Paragraph("Reading the log…", "dim")
        return
    badge = verdict_badge(analysis, marks.blockers)
    if document.is_judged:
        yield marked(badge.glyph, f"{badge.tone} heading", f"{badge.meaning} (rules of DSH {DSH_RELEASE})")
    else:
        yield Paragraph("Found so far:", "dim")
    for problem in marks.problems:
        row = marks.row_of(problem, is_loaded=document.is_loaded)
        yield marked(problem.glyph, problem.tone, problem.summary, ToLine(problem.line) if row is None else ToRow(row))
    if marks.signals:
        yield from (BLANK, heading(plural(analysis.detours.total, "detour")))
        for signal in marks.signals:
            yield marked("↻", "detour", signal_title(signal), ToLine(signal.evidence.lines[0]))
        if analysis.detours.omitted:
            yield Paragraph(f"… and {analysis.detours.omitted:,} more, which are not marked", "dim")
    if status and status.state.is_cut_off and document.is_loaded:
        yield from (BLANK, marked("‖", "warning", state_words(status).capitalize(), ToRow(len(document.index) - 1)))
    elif document.is_judged and not (marks.problems or marks.signals):
        # What blocks a session from outside its log is known only from the scan, as its status is.
        yield Paragraph("No findings and no detours" + ("." if status else " in the log itself."), "dim")
