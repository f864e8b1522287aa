"""Signs that a sound log is not all there was: DSH's checkpoint of it, and copies that a sync tool left beside it."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from dsh_triage.analysis.ending import OPEN, Ending
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.analysis.unchanged import while_unchanged
from dsh_triage.api_keys import mask_keys
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.header import Header
from dsh_triage.log.messages import text_of
from dsh_triage.log.reader import header_of, open_log
from dsh_triage.log.source import LogFile, generation_at
from dsh_triage.schema.values import Object, as_count, as_list, as_object, as_string
from dsh_triage.store.checkpoints import checkpoint_path, read_checkpoints
from dsh_triage.store.kept import kept_lost_turns
from dsh_triage.store.paths import session_dir_name

_KEPT_ON_PURPOSE = re.compile(r"[^a-z](?:lock|te?mp|bak|backup|orig|original|old|corrupt|broken|before|pre)(?![a-z])")


class LostTurn(NamedTuple):
    """The previews that DSH keeps for its outline. The prompt is empty if the log still has it."""

    turn: int
    prompt: str
    reply: str


def lost_turns(home: Path, analysis: Analysis) -> list[LostTurn]:
    """Raises TriageError if the checkpoint cannot be read."""
    header = analysis.header
    path = checkpoint_path(home, header.id) if header and header.id else None
    if header is None or header.id is None or path is None:
        return []
    # Not the whole analysis: one with detours and one without would ask the same question as two.
    reached = analysis.event_count or 0, analysis.needs.turns, analysis.ending
    if lost := while_unchanged(path, _lost_by_checkpoint, path, (header.created_at, analysis.version), *reached):
        return lost
    kept = list(map(_lost_turn, kept_lost_turns(home, header.id, header.created_at, analysis.needs.turns)))
    return kept if kept and not _is_recalled(kept, analysis) else []


def _lost_turn(preview: Object) -> LostTurn:
    prompt, reply = as_string(preview.get("prompt")), as_string(preview.get("response"))
    return LostTurn(as_count(preview.get("turn")) or 0, prompt, reply)


def _is_recalled(lost: list[LostTurn], analysis: Analysis) -> bool:
    """Whether a note after the last turn tells the model of them."""
    with open_log(analysis.file) as log:
        later = (row for row in log.rows() if row.type == "user/message" and row.line > (analysis.ending.line or 0))
        notes = "".join(text_of(as_object(row.value.get("data")).get("content")) for row in later)
    return all(turn.prompt in notes and turn.reply in notes for turn in lost)


def _lost_by_checkpoint(path: Path, own_identity: object, events: int, last: int, ending: Ending) -> list[LostTurn]:
    try:
        record = as_object(read_checkpoints(path).get("record"))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise TriageError(tr("{path} cannot be read: {reason}", path=path, reason=error.strerror)) from error
    identity, outline = as_object(record.get("identity")), as_object(as_object(record.get("rows")).get("turnOutline"))
    if (identity.get("createdAt"), identity.get("formatVersion")) != own_identity:
        return []
    if (as_count(outline.get("seq")) or 0) < events:
        return []
    lost = []
    for turn in map(_lost_turn, map(as_object, as_list(as_object(outline.get("val")).get("turns")))):
        if turn.turn > last:
            lost.append(turn)
        elif turn.turn == last and ending.reason == OPEN and _is_missing(turn.reply, ending):
            lost.append(turn if ending.prompt_is_unread else turn._replace(prompt=""))
    return lost


def _is_missing(preview: str, ending: Ending) -> bool:
    start = " ".join(mask_keys(preview).rstrip("…").split())
    return start not in " ".join(ending.partial_text.split())


def longer_copy(analysis: Analysis) -> Analysis | None:
    """The longest sound copy of this log in its directory, if it is ahead of the log. Backups do not count."""
    log = analysis.file.path
    try:
        names = os.listdir(os.path.dirname(log) or os.curdir)
    except OSError:
        return None
    longest = None
    for name in names:
        if name == log.name or "session" not in name or _KEPT_ON_PURPOSE.search(name.lower()):
            continue
        copy = LogFile(log.with_name(name))
        other = None if generation_at(copy.path) else while_unchanged(copy.path, header_of, copy)
        if other and _is_same_log(analysis, other):
            found = while_unchanged(copy.path, analyse, copy)
            if found.passes and _is_ahead(found, longest or analysis):
                longest = found
    return longest


def _is_same_log(analysis: Analysis, other: Header) -> bool:
    """A log that has lost its header is known by the names of its directory and its file."""
    header, file = analysis.header, analysis.file
    if header and header.id:
        return (other.id, other.created_at, other.version) == (header.id, header.created_at, header.version)
    return (session_dir_name(other.id or ""), other.version) == (file.path.parent.name, file.version)


def _is_ahead(copy: Analysis, log: Analysis) -> bool:
    """A copy that goes just as far as a damaged log still has the rows that the damage took."""
    is_damaged = any(issue.code != "path-mismatch" for issue in log.issues)
    if is_damaged and _reach(copy) == _reach(log):
        return (copy.facts.last_time or 0) >= (log.facts.last_time or 0)
    return _reach(copy) > _reach(log)


def _reach(analysis: Analysis) -> tuple[int, bool, int]:
    """Rows after the last turn's end are no gain: merely opening a session adds some."""
    is_open = analysis.ending.reason in (OPEN, "interrupted")
    return analysis.needs.turns, not is_open, (analysis.event_count or 0) if is_open else analysis.needs.last_turn_end
