"""Where and when something was found."""

from typing import TYPE_CHECKING, Any

from dsh_triage.language import tr, trn
from dsh_triage.schema.values import Object, known

if TYPE_CHECKING:
    from dsh_triage.query.gathering import Found


def turn_words(found: "Found[Any]") -> str:
    if found.turn is None:
        return tr("inherited") if found.inherited else ""
    return tr("inherited turn {turn}", turn=found.turn) if found.inherited else tr("turn {turn}", turn=found.turn)


def damage_words(logs: int) -> str:
    return trn(
        "{count} log could not be read in full, so something may be missing here. `dsh-triage check` says why.",
        "{count} logs could not be read in full, so something may be missing here. `dsh-triage check` says why.",
        logs,
    )


def found_json(found: "Found[Any]") -> Object:
    return known(time=found.time, turn=found.turn, seq=found.seq, line=found.line, inherited=found.inherited or None)
