"""Getting things out: the clipboard, and exports."""

import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from pathlib import Path

from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.problem import Problem
from dsh_triage.render.columns import padded
from dsh_triage.render.styles import Block
from dsh_triage.reports.check_text import problem_lines
from dsh_triage.reports.signal import signal_text
from dsh_triage.store.targets import Selection
from dsh_triage.text import safe_json, safe_line, safe_text, short_path
from dsh_triage.tui.actions import Action, Handlers
from dsh_triage.tui.controllers.shell import Controller
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.asking import Hint, Page, Prompt
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.model.marks import glyph_of
from dsh_triage.tui.model.state import PaneId, Tab
from dsh_triage.tui.model.store import SessionItem
from dsh_triage.tui.views.event import json_text
from dsh_triage.tui.views.parts import hanging
from dsh_triage.tui.work.questions import export_as_zip, export_one

# In base64 this fills the 100,000 bytes that many terminals allow for OSC 52.
MOST_COPIED_BYTES = 74_000
_REDACTED = tr(
    "For a public bug report. The structure and the problems stay; prompts, replies, arguments, output, titles and "
    "paths become stand-ins."
)
_SAFE_COPY = tr("A ZIP with its sub-agents and attachments, which import restores on any machine. Keep it private.")


class Sharing(Controller):
    def handlers(self) -> Handlers:
        return {
            Action.COPY: self._copy_what_is_in_front,
            Action.COPY_PATH: self._copy_path,
            Action.EXPORT: self._export,
        }

    def _copy_what_is_in_front(self) -> None:
        state, document = self._state, self._state.document
        if document and state.pane is not PaneId.TREE and (findings := self._findings_in_front(document, document.row)):
            self._copy(safe_text(findings), tr("The problem was sent to your terminal's clipboard."))
        elif document is None or document.row is None or state.pane is PaneId.TREE:
            self._copy_path()
        else:
            lines = json_text(document.index.row(document.row)).split("\n")
            self._copy(
                "\n".join(map(safe_json, lines)),
                tr("The event was sent to your terminal's clipboard."),
                name="event",
                suffix=".json",
            )

    def _copy_path(self) -> None:
        node = self._state.outline.node
        path = node.fault.path if node.fault else node.file or self._state.setup.selection.label
        self._copy(safe_line(str(Path(str(path)).absolute())), tr("The path was sent to your terminal's clipboard."))

    def _export(self) -> None:
        state = self._state
        if marked := state.marked:
            title = trn("{count} marked session", "{count} marked sessions", len(marked))
            options = self._zips("sessions", marked)
        elif (document := self._need_document()) and (entry := state.entry):
            title, name = entry.title, re.sub(r"[^\w.-]+", "-", entry.short_id).strip("-.") or "session"
            markdown = partial(self._ask, name, ".md", partial(export_one, document.file, form="markdown"))
            plain = partial(self._ask, name, ".jsonl", partial(export_one, document.file, form="jsonl"))
            options = {
                Hint("m", "Markdown", markdown): tr("The conversation, to read. Keys in it are masked."),
                **self._zips(name, [entry]),
                Hint("p", "JSONL", plain): tr("The log as it is, unpacked. It holds all that was said."),
            }
        else:
            return
        menu = [
            Paragraph(text, "output", ((f"{hint.key}  ", "key"), (padded(hint.label, 12), "heading")), hint.run)
            for hint, text in options.items()
        ]
        self._shell.open_page(Page(tr("Export · {title}", title=title), menu, list(options)))

    def _zips(self, name: str, entries: list[SessionItem]) -> dict[Hint, str]:
        write = partial(export_as_zip, Selection(self._state.setup.selection.store, [each.session for each in entries]))
        redacted = partial(self._ask, f"{name}-redacted", ".zip", partial(write, redact=True))
        return {
            Hint("z", tr("Safe copy"), partial(self._ask, name, ".zip", write)): _SAFE_COPY,
            Hint("r", tr("Redacted"), redacted): _REDACTED,
        }

    def _findings_in_front(self, document: Document, row: int | None) -> str:
        marks, tab = document.marks, self._state.tab
        if tab is Tab.FINDINGS:
            problems, signals = marks.problems, list(marks.signals)
        elif row is None:  # The first finding is shown while its row is still being read.
            problems, signals = marks.problems[:1], []
        elif tab is Tab.DETAILS:
            line = document.index.lines[row]
            problems = marks.problems_in(document.rows_at(row))
            signals = [signal for signal in marks.signals_around(line) if signal.evidence.lines[0] == line]
        else:
            return ""
        lines = [line for problem in problems for line in _problem_lines(problem)]
        return "\n".join([*lines, *map(signal_text, signals)])

    def _copy(self, text: str, done: str, name: str = "problems", suffix: str = ".txt") -> None:
        size = len(text.encode())
        if size <= MOST_COPIED_BYTES:
            self._shell.copy(text)
            self._shell.say(done, "ok")
            return

        def save(name: str) -> None:
            path = self._outside_store(name)
            try:
                with open(path, "x", encoding="utf-8", newline="\n") as stream:
                    stream.write(text + "\n")
            except OSError as error:
                raise TriageError(tr("Cannot write {path}: {reason}", path=path, reason=error.strerror)) from error
            self._shell.say(tr("Written to {path}", path=short_path(path)), "ok")

        guide = tr("At {size:,} bytes, that is too large for a terminal's clipboard.", size=size)
        self._shell.ask(Prompt(tr("Save as"), guide, save, _unused(name, suffix)))

    def _ask(self, stem: str, suffix: str, write: Callable[[Path], list[Block]]) -> None:
        def export(name: str) -> None:
            path = self._outside_store(name)
            if path.is_file():
                raise TriageError(tr("{path} exists already. Choose another name.", path=path))
            self._shell.wait_for(
                tr("Export"),
                tr("Writing…"),
                partial(write, path),
                lambda blocks: self._shell.open_page(Page(tr("Export"), list(hanging(blocks)))),
                writes=True,
            )

        self._shell.close_page()
        guide = tr("A new file, in {folder} unless you give a path.", folder=short_path(Path.cwd()))
        self._shell.ask(Prompt(tr("Export to"), guide, export, _unused(stem, suffix)))

    def _outside_store(self, name: str) -> Path:
        if not name.strip():
            raise TriageError(tr("Give a name."))
        path, store = Path(os.path.expanduser(name.strip())).absolute(), self._state.setup.selection.store
        if store and path.resolve().is_relative_to(store.whole_root.resolve()):
            raise TriageError(
                tr("{path} is inside the session store, where it could disturb DSH. Choose another place.", path=path)
            )
        return path


def _problem_lines(problem: Problem) -> Iterable[str]:
    return *problem_lines(problem, glyph_of(problem)), f"    {problem.remedy}"


def _unused(stem: str, suffix: str) -> str:
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
