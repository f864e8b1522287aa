"""Getting things out: the clipboard, and exports."""

import os
import re
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_triage.errors import TriageError
from dsh_triage.reports.check_text import finding_lines
from dsh_triage.reports.signal import signal_text
from dsh_triage.text import plural, safe_json, safe_line, safe_text, short_path
from dsh_triage.tui.lines import Paragraph
from dsh_triage.tui.model.document import Document
from dsh_triage.tui.views.event import json_text
from dsh_triage.tui.views.parts import BLANK, marked
from dsh_triage.tui.widgets.details import DETAILS, FINDINGS
from dsh_triage.tui.widgets.dialog import Page
from dsh_triage.tui.widgets.footer import Hint, Prompt
from dsh_triage.tui.work.jobs import Work
from dsh_triage.tui.work.questions import export_one, export_redacted

if TYPE_CHECKING:
    from dsh_triage.tui.screens.main import MainScreen

# In base64 this fills the 100,000 bytes that many terminals allow for OSC 52.
MOST_COPIED_BYTES = 74_000
_REDACTED = (
    "For a public bug report. The structure and the faults stay; prompts, replies, arguments, output, titles and "
    "paths become stand-ins."
)


class Sharing:
    def __init__(self, ui: "MainScreen") -> None:
        self._ui = ui

    def do_copy(self) -> None:
        ui, document = self._ui, self._ui.document
        if document and ui.pane is not ui.tree_pane and (findings := self._findings_in_front(document, document.row)):
            self._copy(safe_text(findings), "the finding", f" In the JSON tab, {ui.keys['copy']} copies the event.")
        elif document is None or document.row is None or ui.pane is ui.tree_pane:
            self.do_copy_path()
        else:
            lines = json_text(document.index.row(document.row)).split("\n")
            self._copy("\n".join(map(safe_json, lines)), "the event")

    def do_copy_path(self) -> None:
        node = self._ui.outline.node
        path = node.fault.path if node.fault else node.file or self._ui.setup.selection.label
        self._copy(safe_line(str(Path(str(path)).absolute())), "the path")

    def do_export(self) -> None:
        ui = self._ui
        if not ((document := ui.need_document()) and (entry := ui.entry)):
            return
        file, name = document.file, re.sub(r"[^\w.-]+", "-", entry.short_id).strip("-.") or "session"
        redacted = partial(self._ask, f"{name}-redacted", "", lambda out: partial(export_redacted, entry.session, out))
        markdown = partial(self._ask, name, ".md", lambda out: partial(export_one, file, out, "markdown"))
        plain = partial(self._ask, name, ".jsonl", lambda out: partial(export_one, file, out, "jsonl"))
        options = (
            (Hint("r", "redacted", redacted), "Redacted log", _REDACTED),
            (Hint("m", "Markdown", markdown), "Markdown", "The conversation, to read. It holds all that was said."),
            (Hint("p", "plain JSONL", plain), "Plain JSONL", "The log as it is, unpacked. It holds all that was said."),
        )
        menu = [
            Paragraph(text, "output", ((f"{hint.key}  ", "key"), (f"{title:<14}", "heading")), hint.run)
            for hint, title, text in options
        ]
        ui.dialog.open(Page(f"Export · {entry.title}", menu, [hint for hint, *_ in options]))

    def _findings_in_front(self, document: Document, row: int | None) -> str:
        marks, tab = document.marks, self._ui.details.tab
        if tab == FINDINGS:
            problems, signals = marks.problems, list(marks.signals)
        elif row is None:  # The first finding is shown while its row is still being read.
            problems, signals = marks.problems[:1], []
        elif tab == DETAILS:
            line = document.index.lines[row]
            problems = marks.problems_in(document.rows_at(row))
            signals = [signal for signal in marks.signals_around(line) if signal.evidence.lines[0] == line]
        else:
            return ""
        lines = [line for problem in problems for line in finding_lines(problem.finding, problem.glyph)]
        return "\n".join([*lines, *map(signal_text, signals)])

    def _copy(self, text: str, what: str, remark: str = "") -> None:
        ui, size = self._ui, len(text.encode())
        if size <= MOST_COPIED_BYTES:
            ui.app.copy_to_clipboard(text)
            ui.say(f"Sent {what} to your terminal's clipboard ({plural(size, 'byte')}).{remark}", "ok")
            return

        def save(name: str) -> None:
            path = self._outside_store(name)
            try:
                with open(path, "x", encoding="utf-8") as stream:
                    stream.write(text + "\n")
            except OSError as error:
                raise TriageError(f"Cannot write {path}: {error.strerror}") from error
            ui.say(f"Saved {what} as {short_path(path)}", "ok")

        guide = f"At {size:,} bytes, {what} is too large for a terminal's clipboard."
        ui.ask(
            Prompt(
                "Save as",
                guide,
                save,
                _unused("event", ".json") if what == "the event" else _unused("findings", ".txt"),
            )
        )

    def _ask(self, stem: str, suffix: str, work_for: Callable[[Path], Work]) -> None:
        ui = self._ui

        def export(name: str) -> None:
            path = self._outside_store(name)
            if path.is_file():
                raise TriageError(f"{path} exists already. Choose another name.")
            done = [marked("✓", "ok", f"Written to {short_path(path)}")]
            if not suffix:
                done += [BLANK, Paragraph("It is a session root, which dsh-triage and DSH read like any other.", "dim")]
            ui.wait_for(
                "Export", "Writing…", work_for(path), lambda _: ui.dialog.open(Page("Export", done)), writes=True
            )

        ui.dialog.close()
        guide = f"A new {'file' if suffix else 'directory'}, in {short_path(Path.cwd())} unless you give a path."
        ui.ask(Prompt("Export to", guide, export, _unused(stem, suffix)))

    def _outside_store(self, name: str) -> Path:
        if not name.strip():
            raise TriageError("Give a name.")
        path, store = Path(os.path.expanduser(name.strip())).absolute(), self._ui.setup.selection.store
        if store and path.resolve().is_relative_to(store.whole_root.resolve()):
            raise TriageError(f"{path} is inside the session store, where it could disturb DSH. Choose another place.")
        return path


def _unused(stem: str, suffix: str) -> str:
    names = (f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
