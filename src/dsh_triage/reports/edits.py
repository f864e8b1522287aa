"""The changes to files, as text and as JSON."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dsh_triage.language import tr, trn
from dsh_triage.query.edits import Edit
from dsh_triage.query.gathering import Found, Gathered
from dsh_triage.render.columns import Column, table_lines, wrapped
from dsh_triage.render.phrases import joined, minute, short_id
from dsh_triage.render.reading import hunk_blocks, made_safe
from dsh_triage.reports.gathered import damage_words, found_json, turn_words
from dsh_triage.schema.values import Object
from dsh_triage.text import safe_line, short_path

NOT_RECORDED = tr("Changes made by shell commands are not recorded in a log, so they are not here.")
_History = list[Found[Edit]]
_FILE_COLUMNS: Sequence[Column[_History]] = (
    Column(tr("File"), lambda edits: short_path(edits[0].thing.path[-300:]), least=20, is_path=True),
    Column(tr("Changes"), lambda edits: f"{len(edits):,}", is_number=True),
    Column(tr("Sessions"), lambda edits: f"{len({each.origin.id for each in edits}):,}", is_number=True),
    Column(tr("Last changed"), lambda edits: minute(edits[-1].time)),
    Column(tr("By"), lambda edits: short_id(edits[-1].origin.id), least=20),
)


def action_words(edit: Edit) -> str:
    if edit.is_everywhere:
        return tr("replaced everywhere")
    return {"created": tr("created"), "edited": tr("edited"), "written": tr("written")}[edit.action]


def _histories(edits: _History) -> list[_History]:
    """For each file its edits, in order. The file that was changed last comes first."""
    by_path: dict[str, _History] = defaultdict(list)
    for each in edits:
        by_path[each.thing.path].append(each)
    return sorted(by_path.values(), key=lambda history: -(history[-1].time or 0))


def _history_lines(history: _History) -> Iterator[str]:
    yield short_path(history[0].thing.path)
    for each in history:
        about = joined(turn_words(each), action_words(each.thing), safe_line(each.origin.title, 36))
        yield f"  {minute(each.time)}  {short_id(each.origin.id)}  {about}"
        for block in made_safe(hunk_blocks(each.thing.hunks)):
            yield from (f"    {line}" for line in block.text.split("\n"))
    yield ""


def edits_text(root: str, gathered: Gathered[Edit], with_diffs: bool, width: int | None) -> str:
    edits, histories = gathered.found, _histories(gathered.found)
    files = trn("{count} file", "{count} files", len(histories))
    counted = trn("{count} change to {files}", "{count} changes to {files}", len(edits), files=files)
    notes = [f"{counted} · {short_path(root)}", NOT_RECORDED]
    if gathered.damaged:
        notes.append(damage_words(len(gathered.damaged)))
    if with_diffs or not edits:
        lines = [line for history in histories for line in _history_lines(history)]
    else:
        lines = [*table_lines(_FILE_COLUMNS, histories, width)[0], ""]
        notes.insert(1, tr("Name a file or a session to see the turns and the diffs."))
    return "\n".join([*lines, *wrapped(notes, width)])


def edits_json(root: str, gathered: Gathered[Edit]) -> Object:
    def change(each: Found[Edit]) -> Object:
        hunks = [{"oldText": hunk.old, "newText": hunk.new} for hunk in each.thing.hunks]
        origin = {"sessionId": each.origin.id, "title": each.origin.title, "file": str(each.origin.file)}
        return {**origin, **found_json(each), "action": each.thing.action, "diffs": hunks}

    files = [
        {"path": history[0].thing.path, "changes": list(map(change, history))} for history in _histories(gathered.found)
    ]
    incomplete = list(map(str, gathered.damaged))
    return {
        "sessionsRoot": root,
        "count": len(gathered.found),
        "files": files,
        "incomplete": incomplete,
        "note": NOT_RECORDED,
    }
