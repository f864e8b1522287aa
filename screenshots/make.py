"""`python -m screenshots.make`: drives the explorer on the demonstration store, and saves each view here."""

import asyncio
import os
import re
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from html import escape, unescape
from pathlib import Path
from unittest.mock import patch

from rich.cells import cell_len

from dsh_triage.demo.store import DEMO_PRICES, build_demo_store
from dsh_triage.language import language
from dsh_triage.settings import Settings
from dsh_triage.tui.actions import Action
from dsh_triage.tui.widgets.table import EventTable
from tests.tui.driver import SMALL, WIDE, explore

CELL_WIDTH = 12.2
NOW = datetime(2026, 10, 14, 16, 30, tzinfo=UTC).timestamp()
PROJECTS = "/home/dev/"
REFUSED, LOOPING = "Resize the product", "Where is the tax"
# For each picture: the size, the session to open, and the keys. A pair is a key and what is typed at its prompt.
VIEWS = {
    "problem": (WIDE, REFUSED, []),
    "overview": (WIDE, None, []),
    "first-screen": (SMALL, None, []),
    "menu": (SMALL, REFUSED, ["m"]),
    "detour": (WIDE, LOOPING, []),
    "interrupted": (WIDE, "staging migration", []),
    "transcript": (WIDE, "Fix the discount", ["G"]),
    "session": (WIDE, "Make the pool", ["4", "tab"]),
    "search": (WIDE, "Fix the discount", ["t", ("f", "type:tool/*"), ("/", "discount")]),
    "search-all": (WIDE, None, [("m /", "timeout")]),
    "sessions": (WIDE, None, ["m l"]),
    "usage": (WIDE, None, ["$"]),
    "files": (SMALL, None, ["m i"]),
    "generations": (WIDE, "Rate-limit", ["a", "m b"]),
    "repair": (WIDE, REFUSED, ["r"]),
    "blocker": (WIDE, "Quote the failing query", []),
    "repair-all": (WIDE, None, ["R", "enter"]),
    "rewind": (SMALL, "Rate-limit", ["G", "m w", "enter"]),
    "export": (WIDE, REFUSED, ["m e"]),
    "help": (SMALL, None, ["?"]),
    "small-light": (SMALL, REFUSED, [Action.THEME]),
}
IN_CHINESE = {"overview-zh": "overview"}
"""The only ones that are made with DSH_TRIAGE_LANG=zh_CN."""


def standalone(svg):
    """Rich links to fonts on the web, and lines up only in those. So each word and each glyph gets its own place."""

    def placed(match):
        style, left, y, text = match[1], float(match[2]), match[3], unescape(match[4]).replace("\xa0", " ")
        words = (
            f'<tspan x="{left + CELL_WIDTH * cell_len(text[: word.start()]):.1f}">{escape(word[0])}</tspan>'
            for word in re.finditer(r"[!-~]+(?: [!-~]+)*|\S", text)
        )
        return f'<text class="{style}" y="{y}">{"".join(words)}</text>' if text.strip() else ""

    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.S)
    svg = re.sub(r"terminal-\d+", "terminal", svg).replace("Fira Code,", "DejaVu Sans Mono, Menlo, Consolas,")
    return re.sub(r'<text class="(terminal-r\d+)" x="([\d.]+)" y="([\d.]+)"[^>]*>([^<]+)</text>', placed, svg)


@contextmanager
def projects_kept_in(folder):
    """The logs name their projects' folders, so those need the same paths each time. They are made elsewhere."""
    mkdir, isdir = Path.mkdir, os.path.isdir

    def real(path):
        return Path(folder, os.path.relpath(path, PROJECTS)) if str(path).startswith(PROJECTS) else path

    with (
        patch.object(Path, "mkdir", lambda path, *more, **options: mkdir(real(path), *more, **options)),
        patch("os.path.isdir", lambda path: isdir(real(path))),
    ):
        yield


@contextmanager
def fixed_scene():
    """A demonstration store whose pictures are the same at any time, for any user and in any time zone."""
    with tempfile.TemporaryDirectory() as scratch:
        home = os.path.realpath(scratch)
        try:
            with patch.dict(os.environ, HOME=home, XDG_CONFIG_HOME=f"{home}/.config", TZ="UTC", DSH_TRIAGE_DSH="off"):
                for name in ("NO_COLOR", "DSH_HOME"):
                    os.environ.pop(name, None)
                time.tzset()
                root = Path(home, ".dsh", "sessions")
                with projects_kept_in(home):
                    build_demo_store(root, now=NOW, projects=Path(PROJECTS))
                    yield root
        finally:
            time.tzset()


async def picture(root, name):
    size, session, keys = VIEWS[name]
    async with explore(root, size, clock=lambda: NOW, settings=Settings(prices=DEMO_PRICES)) as user:
        if session:
            await user.open(session)
            # How far the table has scrolled depends on which rows had arrived at its first paint.
            user.ui.query_one(EventTable).top = 0
            user.ui.update_soon()
            await user.rest()
        for key in keys:
            if isinstance(key, Action):
                await user.choose(key)
            else:
                await (user.press(key) if isinstance(key, str) else user.answer(*key))
        return standalone(user.app.export_screenshot())


def path_of(name):
    return Path(__file__).with_name(f"{name}.svg")


def main():
    with fixed_scene() as root:
        for name, view in ({name: name for name in VIEWS} if language() == "en" else IN_CHINESE).items():
            path_of(name).write_text(asyncio.run(picture(root, view)), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
