"""Where and when something was found."""

from typing import Any

from dsh_triage.query.gathering import Found
from dsh_triage.schema.values import Object, known


def turn_words(found: Found[Any]) -> str:
    turn = "" if found.turn is None else f"turn {found.turn}"
    return f"inherited {turn}".strip() if found.inherited else turn


def found_json(found: Found[Any]) -> Object:
    return known(time=found.time, turn=found.turn, seq=found.seq, line=found.line, inherited=found.inherited or None)
