"""Finds a place for the partial replies that the plugin still has when it is uninstalled."""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dsh_triage.analysis.state import State, Status, survey
from dsh_triage.changes.actions import look_at
from dsh_triage.changes.logs import appended
from dsh_triage.changes.writes import carry_out
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import Row
from dsh_triage.log.writer import encode_row
from dsh_triage.plugin.partial import PartialReply, partial_reply_in
from dsh_triage.schema.values import as_count, as_object, as_string
from dsh_triage.store.home import Store
from dsh_triage.store.kept import kept_folder, partial_folder
from dsh_triage.store.listing import list_sessions
from dsh_triage.store.targets import Selection
from dsh_triage.text import safe_line


def settle_partial_replies(store: Store) -> Iterator[str]:
    """Each goes into its log, or else into a text file, unless DSH has it. Gives a sentence on each that moved."""
    for path in sorted(partial_folder(store.home).glob("*.jsonl")):
        if (reply := partial_reply_in(path)) is None:
            yield tr("{path} stays: it is no partial reply that this dsh-triage can read.", path=path)
            continue
        if reply.blocks and (sentence := _settle(store, reply)):
            yield sentence
        path.unlink(missing_ok=True)
    for folder in (partial_folder(store.home), partial_folder(store.home).parent):
        with suppress(OSError):
            folder.rmdir()


def _settle(store: Store, reply: PartialReply) -> str:
    session_id = as_string(reply.head.get("sessionId"))
    with suppress(TriageError, OSError):
        if status := _status_of(store, session_id, reply):
            rows = _rows_from_step(status, reply)
            kinds = [row.type for row in rows]
            closer = next((kind for kind in kinds if kind in ("assistant/message", "step/end", "turn/end")), None)
            if closer == "assistant/message" or (closer is None and status.state is State.RUNNING):
                return ""
            if rows and closer is None:
                _append(store, status, reply, rows[-1])
                return tr("The half-written reply of {id} was added to its session.", id=safe_line(session_id))
    return tr("A half-written reply was saved as {path}", path=_set_aside(store.home, session_id, reply))


def _status_of(store: Store, session_id: str, reply: PartialReply) -> Status | None:
    sessions = [session for session in list_sessions(store.root).sessions if session.id == session_id]
    if len(sessions) != 1:
        return None
    status = survey(Selection(store, sessions))[sessions[0]]
    header = status.analysis.header
    return status if header and header.created_at == reply.head.get("createdAt") else None


def _rows_from_step(status: Status, reply: PartialReply) -> list[Row]:
    """Those of the reply's step, up to its end or the log's."""
    rows: list[Row] = []
    with open_log(status.session.current) as log:
        for row in log.rows():
            if rows or (row.type == "step/start" and _is_step_of(row, reply)):
                rows.append(row)
                if row.type == "step/end":
                    break
    return rows


def _is_step_of(row: Row, reply: PartialReply) -> bool:
    return all(as_object(row.value.get("data")).get(key) == reply.head.get(key) for key in ("turn", "step"))


def _append(store: Store, status: Status, reply: PartialReply, last: Row) -> None:
    head, file = reply.head, status.session.current
    source = {"kind": "model", "provider": head.get("provider"), "model": head.get("model")}
    message = {"id": str(uuid.uuid4()), "role": "assistant", "content": reply.blocks, "source": source}
    data = {"turn": head["turn"], "step": head["step"], "message": message, "interrupted": True, "stream": []}
    place = {"seq": (last.seq or 0) + 1, "time": last.value.get("time")}
    row = encode_row({"type": "assistant/message", **place, "data": data, "surfaceOp": "append"})
    notes = ["the partial reply that the plugin had kept was added"]
    carry_out(store, look_at(file.path.parent), [appended(file, [row])], "fold", notes)


def _set_aside(home: Path, session_id: str, reply: PartialReply) -> Path:
    path = kept_folder(home, session_id) / f"reply-{reply.turn}-{as_count(reply.head.get('step'))}.txt"
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.write_text("\n\n".join(block["text"] for block in reply.blocks), encoding="utf-8")
    return path
