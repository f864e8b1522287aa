"""The changes to files, as text and as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dsh_triage.query.edits import Edit
from dsh_triage.query.gathering import Found
from dsh_triage.render.columns import Column, table_lines, wrapped
from dsh_triage.render.phrases import joined, minute, short_id
from dsh_triage.render.reading import diff, made_safe
from dsh_triage.render.styles import Block, Style
from dsh_triage.reports.gathered import found_json, turn_words
from dsh_triage.schema.values import Object
from dsh_triage.text import plural, safe_line, short_path

NOT_RECORDED = "Changes made by shell commands are not recorded in a log, so they are not here."
_History = list[Found[Edit]]
_FILE_COLUMNS: Sequence[Column[_History]] = (
    Column("File", lambda edits: short_path(edits[0].thing.path[-300:]), least=20, is_path=True),
    Column("Changes", lambda edits: f"{len(edits):,}", is_number=True),
    Column("Sessions", lambda edits: f"{len({each.origin.id for each in edits}):,}", is_number=True),
    Column("Last changed", lambda edits: minute(edits[-1].time)),
    Column("By", lambda edits: short_id(edits[-1].origin.id), least=8),
)


def diff_blocks(edit: Edit) -> Iterator[Block]:
    for at, hunk in enumerate(edit.hunks):
        if at:
            yield Block("@@", Style.DIM)
        yield from diff(*hunk)


def _histories(edits: _History) -> list[_History]:
    """For each file its edits, in order. The file that was changed last comes first."""
    by_path: dict[str, _History] = defaultdict(list)
    for each in edits:
        by_path[each.thing.path].append(each)
    return sorted(by_path.values(), key=lambda history: -(history[-1].time or 0))


def _history_lines(history: _History) -> Iterator[str]:
    yield short_path(history[0].thing.path)
    for each in history:
        about = joined(turn_words(each), each.thing.action, safe_line(each.origin.title, 36))
        yield f"  {minute(each.time)}  {short_id(each.origin.id)}  {about}"
        for block in made_safe(diff_blocks(each.thing)):
            yield from (f"    {line}" for line in block.text.split("\n"))
    yield ""


def edits_text(root: str, edits: _History, with_diffs: bool, width: int | None) -> str:
    histories = _histories(edits)
    notes = [f"{plural(len(edits), 'change')} to {plural(len(histories), 'file')} · {short_path(root)}", NOT_RECORDED]
    if with_diffs or not edits:
        lines = [line for history in histories for line in _history_lines(history)]
    else:
        lines = [*table_lines(_FILE_COLUMNS, histories, width)[0], ""]
        notes.insert(1, "Name a file or a session to see the turns and the diffs.")
    return "\n".join([*lines, *wrapped(notes, width)])


def edits_json(root: str, edits: _History) -> Object:
    def change(each: Found[Edit]) -> Object:
        hunks = [{"oldText": hunk.old, "newText": hunk.new} for hunk in each.thing.hunks]
        origin = {"sessionId": each.origin.id, "title": each.origin.title, "file": str(each.origin.file)}
        return {**origin, **found_json(each), "action": each.thing.action, "diffs": hunks}

    files = [{"path": history[0].thing.path, "changes": list(map(change, history))} for history in _histories(edits)]
    return {"sessionsRoot": root, "count": len(edits), "files": files, "note": NOT_RECORDED}
