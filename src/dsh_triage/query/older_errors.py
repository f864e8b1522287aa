"""The rows behind two errors of older releases of DSH, where today's rules blame something else, or nothing."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from dsh_triage.catalogue.symptoms import STARTED_TWICE
from dsh_triage.catalogue.wording import NO_STEP_START, START_MATCH
from dsh_triage.conversation import parts
from dsh_triage.language import tr
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import Row
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Link, Problem
from dsh_triage.query.pasted import PastedError
from dsh_triage.schema.values import describe

_IDENTITIES = {
    "turn/start": ("turn",),
    "step/start": ("turn", "step"),
    "tool/call": ("callId",),
    "command/run": ("commandId",),
    "user/message": ("id",),
}
_CODES = {"assistant/message": "turn-scope", "step/end": "step-end-mismatch"}


def _started_twice(rows: Iterable[Row]) -> Iterator[Problem]:
    first_uses: dict[tuple[object, ...], Link] = {}
    for row in rows:
        if row.type not in _IDENTITIES or parts.is_replacement(row):
            continue
        values = {key: parts.data_of(row).get(key) for key in _IDENTITIES[row.type]}
        if not all(isinstance(value, str | int) for value in values.values()):
            continue
        here = Link(row.line, row.seq, tr("the first"))
        if (first := first_uses.setdefault((row.type, *values.values()), here)) is not here:
            shared = ", ".join(f"{key} {describe(value)}" for key, value in values.items())
            detail = tr("a second {type} has {values}", type=row.type, values=shared)
            yield Problem(STARTED_TWICE.id, detail, row.seq, row.line, row.type, links=(first,))


def _outside_their_step(rows: Iterable[Row]) -> Iterator[Problem]:
    open_step = None
    for row in rows:
        step = parts.data_of(row).get("turn"), parts.data_of(row).get("step")
        if row.type in _CODES and step != open_step:
            detail = tr("{type} names a step that is not open", type=row.type)
            yield Problem(_CODES[row.type], detail, row.seq, row.line, row.type)
        if row.type in ("step/start", "step/end"):
            open_step = step if row.type == "step/start" else None


def row_behind(error: PastedError, file: LogFile) -> Problem | None:
    """It reads the log only if the error is one of the two."""
    for said, find in ((START_MATCH, _started_twice), (NO_STEP_START[-1], _outside_their_step)):
        if error.quotes(said):
            with suppress(OSError), open_log(file) as log:
                return next(find(log.rows()), None)
    return None
