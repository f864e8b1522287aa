"""How the four standings of a session look."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from dsh_triage.analysis.standing import Standing
from dsh_triage.language import tr
from dsh_triage.tui.lines import Line


class Sign(NamedTuple):
    glyph: str
    tone: str
    word: str
    meaning: str


SIGNS = {
    Standing.NEEDS_YOU: Sign("!", "warning", tr("needs you"), tr("a folder, a decision or an answer from you")),
    Standing.FIXABLE: Sign("✗", "error", tr("fixable"), tr("broken, and a repair can put it right")),
    Standing.RUNNING: Sign("●", "active", tr("running"), tr("DSH is working on it now")),
    Standing.FINE: Sign("✓", "ok", tr("fine"), tr("nothing was found that stops you from going on")),
}
"""The most urgent first."""
_NOT_READ = Sign("·", "dim", "", "")


def tally_line(counts: Counter[Standing | None], *, with_words: bool = True) -> Line:
    return tuple(
        (f"{sign.glyph} {sign.word} {count:,}  " if with_words else f"{sign.glyph} {count:,}  ", sign.tone)
        for standing, sign in SIGNS.items()
        if (count := counts[standing])
    )


def sign_of(standings: Iterable[Standing | None]) -> Sign:
    """That of the most urgent."""
    present = set(standings)
    return next((sign for standing, sign in SIGNS.items() if standing in present), _NOT_READ)
