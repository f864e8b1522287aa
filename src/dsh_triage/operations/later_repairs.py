"""The rows after a fork's cut that the part before the cut needs."""

from collections.abc import Iterator, Sequence
from typing import Any

from dsh_triage.catalogue.surroundings import PRESET_GONE, PROVIDER_GONE
from dsh_triage.conversation.parts import data_of, is_replacement, replaced_span
from dsh_triage.log.appendix import NewEvent
from dsh_triage.log.rows import Row
from dsh_triage.rules.next_request.history import MARK
from dsh_triage.schema.formats import Format
from dsh_triage.schema.values import as_string

SELECTIONS = {"agent-preset/selected": PRESET_GONE.id, "model/selection": PROVIDER_GONE.id}
"""The rows that choose a preset or a model, and the problem that each can put right."""


def changes_earlier_messages(row: Row) -> bool:
    """Whether it is a repair's message in the place of others, or takes images out of the request."""
    is_repair = as_string(data_of(row).get("id")).startswith(MARK) and is_replacement(row)
    return is_repair or row.type == "image/offload"


def carried_over(rows: Sequence[Row], form: Format, inherited: int, next_seq: int) -> Iterator[NewEvent]:
    """Those of these rows of a sound log that concern only its first `inherited` events, numbered from `next_seq`."""
    new_seqs: dict[int | None, int] = {}

    def in_fork(seq: Any) -> Any:
        if isinstance(seq, list):  # A range.
            return seq if max(seq) < inherited else None
        return seq if seq < inherited else new_seqs.get(seq)

    for row in rows:
        data, seq = data_of(row), next_seq + len(new_seqs)
        if row.type == "image/offload":
            targets = [{**target, "seq": in_fork(target["seq"])} for target in data["targets"]]
            if targets := [target for target in targets if target["seq"] is not None]:
                new_seqs[row.seq] = seq
                yield NewEvent("image/offload", {**data, "targets": targets})
        elif None not in (sources := list(map(in_fork, row.value["sourceEventSeqs"]))):
            ends = dict(zip(form.span_keys, map(in_fork, replaced_span(row)), strict=True))
            new_seqs[row.seq] = seq
            envelope = {"sourceEventSeqs": sources, "surfaceOp": {"op": "replace", **ends}}
            yield NewEvent("user/message", {**data, "id": f"{data['id'].rpartition('-')[0]}-{seq}"}, envelope)
