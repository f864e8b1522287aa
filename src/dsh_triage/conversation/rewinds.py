"""How the messages that `rewind` appends are known again: by their ids."""

import re
from typing import NamedTuple

from dsh_triage.schema.values import Object, as_string

_ID = re.compile(r"dsh-triage-rewind-(turn|restored|hidden|retold)-([0-9]{1,16})-[0-9]+")


class Mark(NamedTuple):
    """A rewind to a turn writes a note for all that followed the `turn` of this number, and the message at this seq,
    `restored` from a summary. That of one message writes a note for the one `hidden` at this seq, or has it `retold`.
    """

    kind: str
    number: int

    @property
    def is_retelling(self) -> bool:
        return self.kind in ("restored", "retold")

    def message_id(self, own_seq: int) -> str:
        return f"dsh-triage-rewind-{self.kind}-{self.number}-{own_seq}"


def mark_of(message: Object) -> Mark | None:
    match = _ID.fullmatch(as_string(message.get("id")))
    return Mark(match[1], int(match[2])) if match else None


def is_turn_rewind(message: Object) -> bool:
    return (mark := mark_of(message)) is not None and mark.kind in ("turn", "restored")
