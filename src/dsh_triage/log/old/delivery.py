"""Upload markers that name a format older than V4. Each is judged by the stage that reads the format it names."""

from dsh_triage.language import tr
from dsh_triage.log.old.draft import Conversion, EventDraft
from dsh_triage.schema.shapes import SEQ, TEXT, ObjectOf
from dsh_triage.schema.values import as_count, as_object, describe

MARKER = "session-log-deepseek/delivery-accepted"
_FIELDS = ObjectOf({"sessionId": TEXT, "throughSeq": SEQ}, others=True)


class Deliveries:
    def __init__(self, conversion: Conversion) -> None:
        self._conversion = conversion
        self._foreign: list[EventDraft] = []

    def see_marker(self, draft: EventDraft, seq_in_v2: int) -> None:
        conversion, data = self._conversion, as_object(draft.data)
        stored, claimed = conversion.version, as_count(data.get("sessionFormatVersion", 0))
        if claimed is None or not stored <= claimed <= 4:
            return
        if claimed > max(stored, 2):
            detail = tr(
                "the marker says that the log was uploaded as v{claimed}, which a v{stored} log cannot have been",
                claimed=claimed,
                stored=stored,
            )
            conversion.refuse(draft, "old-delivery-version", detail)
        elif faults := _FIELDS.faults(data):
            conversion.misshapen(draft, "delivery-marker" if stored == 3 else "old-payload", faults)
        elif data["throughSeq"] >= (draft.seq if claimed == stored else seq_in_v2):
            detail = tr(
                "throughSeq is {through_seq}, which is not an earlier event", through_seq=describe(data["throughSeq"])
            )
            conversion.refuse(draft, "delivery-marker", detail)
        elif data["sessionId"] != (conversion.header.id or data["sessionId"]):
            self._foreign.append(draft)

    def see_seed_end(self, draft: EventDraft) -> None:
        """Markers in inherited history rightly name the parent."""
        conversion = self._conversion
        counts = conversion.faults.is_kept(draft.row.line) or conversion.faults.escalated
        if counts and conversion.header.parent_session is not None and as_object(draft.data).get("inherited") is True:
            self._foreign.clear()

    def finish(self) -> None:
        for draft in self._foreign:
            detail = tr(
                "the upload marker names the session {session_id}, not this one",
                session_id=describe(draft.data["sessionId"]),
            )
            cause = tr("The log was copied from another session, or its id was changed.")
            self._conversion.refuse(draft, "delivery-wrong-session", detail, cause=cause)
