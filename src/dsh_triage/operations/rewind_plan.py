"""A rewind as it is put to the user."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from dsh_triage.changes.change import Change
from dsh_triage.changes.writes import carry_out
from dsh_triage.errors import TriageError
from dsh_triage.language import english, tr, trn
from dsh_triage.operations.project_files import FileChange, ProjectFiles, files_put_back
from dsh_triage.operations.rewind import Rewind, rewound
from dsh_triage.render.patch import patch_of
from dsh_triage.render.phrases import named, seq_words
from dsh_triage.render.report import CLEAN, FOUND, heading, line, more, typed, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.text import safe_text

_SHOWN = 12
_DIFF_LINES_SHOWN = 40
_FILES_STAY = tr("Files in the workspace are not rolled back.")
_NOUNS = {"message": tr("message"), "reply": tr("reply"), "tool result": tr("tool result"), "summary": tr("summary")}
_DIFF_STYLES = {"+": Style.ADDED, "-": Style.REMOVED, " ": Style.OUTPUT}


def plan_rewind(
    store: Store,
    session: Session,
    *,
    turn: int | None = None,
    seq: int | None = None,
    with_files: bool = False,
    verbose: bool = False,
) -> Change:
    """All that followed a `turn`, which may be 0; or the message, result or call at a stored `seq`."""
    if with_files and turn is None:
        raise TriageError(tr("files can only be put back as they were after a turn, so --files needs --turn"))
    files = files_put_back(session, turn, store.home) if with_files and turn is not None else None
    talk = rewound(session, turn, seq, [change.name for change in files.changes] if files else [])
    name = named(talk.title, talk.id)
    if turn is None:
        blocks, note = [heading(tr("Rewind seq {seq} of {session}", seq=seq, session=name))], f"seq {seq}"
    else:
        headline = tr("Rewind {session} to turn {turn} of {turns}", session=name, turn=turn, turns=talk.turns)
        blocks, note = [heading(headline)], f"to turn {turn}"
    if files:
        blocks += _file_blocks(files, verbose)
    elif talk.actions:
        with_hint = tr("Files in the workspace are not rolled back. --files does that too.")
        blocks.append(typed(_FILES_STAY if turn is None else with_hint, Style.WARNING, 1, "!", otherwise=_FILES_STAY))
    blocks += _talk_blocks(talk, turn, verbose)
    actions, seen = [*talk.actions, *(files.actions if files else ())], [talk.seen, *(files.seen if files else ())]
    count, project = (len(files.changes), files.folder) if files and files.changes else (0, None)
    with_count = trn("Rewound, and {count} file is as it was.", "Rewound, and {count} files are as they were.", count)
    return Change(
        store=store,
        action="rewind",
        blocks=blocks,
        as_json=partial(dict, _as_json(talk, turn, seq, files)),
        status=FOUND if files and files.left_alone else CLEAN,
        verb=tr("rewind"),
        done=with_count if count else tr("Rewound."),
        sessions=(talk.id,),
        perform=partial(carry_out, store, seen, actions, "rewind", [note], project=project) if actions else None,
    )


def _talk_blocks(talk: Rewind, turn: int | None, verbose: bool) -> Iterator[Block]:
    if not talk.actions:
        yield line(
            tr("It is out of view already.") if turn is None else tr("The model sees nothing after that turn."),
            indent=1,
        )
        return
    yield from map(warning, talk.remarks)
    if count := sum(talk.counts.values()):
        yield line(
            trn(
                "The model will no longer see {count} message:", "The model will no longer see {count} messages:", count
            ),
            indent=1,
        )
    shown = talk.hidden[: None if verbose else _SHOWN]
    yield from (line(f'{seq_words(each.seq)}, {_NOUNS[each.noun]}: "{each.text}"', Style.REMOVED, 2) for each in shown)
    yield from more(count - len(shown), flag="--verbose" if len(shown) < len(talk.hidden) else "")
    yield line(tr("Every row stays in the log, and a short note tells the model."), Style.DIM, 1)


def _file_blocks(files: ProjectFiles, verbose: bool) -> Iterator[Block]:
    """What is not covered comes first, since the diffs may be long."""
    for name, why in files.left_alone.items():
        yield warning(tr("{file} is left alone: {why}.", file=name, why=why))
    if commands := files.history.commands:
        yield warning(
            trn(
                "{count} shell command ran in those turns. What it changed is not put back:",
                "{count} shell commands ran in those turns. What they changed is not put back:",
                len(commands),
            )
        )
        different = list(dict.fromkeys(commands))
        shown = different[: None if verbose else _SHOWN]
        yield from (line(command, Style.COMMAND, 2, "$") for command in shown)
        yield from more(len(different) - len(shown), flag="--verbose")
    if not files.history.is_complete:
        yield warning(tr("A sub-agent's log cannot be read in full, so some of its changes may stay."))
    if not files.changes:
        yield line(tr("There is no file to put back."), indent=1)
    for change in files.changes:
        if change.new is None:
            yield line(tr("{file} is set aside, since those turns created it:", file=change.name), Style.HEADING, 1)
        else:
            yield line(tr("{file} is put back:", file=change.name), Style.HEADING, 1)
        lines = iter(_diff(change).split("\n")[2:-1])
        for text in islice(lines, None if verbose else _DIFF_LINES_SHOWN):
            yield Block(text, _DIFF_STYLES.get(text[:1], Style.DIM), 2)
        yield from more(sum(1 for _ in lines), flag="--verbose")


def _diff(change: FileChange) -> str:
    return safe_text(patch_of(*change))


def _as_json(talk: Rewind, turn: int | None, seq: int | None, files: ProjectFiles | None) -> Object:
    document: Object = {
        "sessionId": talk.id,
        "turn": turn,
        "seq": seq,
        "turns": talk.turns,
        "counts": talk.counts,
        "hidden": [{"kind": each.noun, "seq": each.seq, "line": each.line, "text": each.text} for each in talk.hidden],
        "remarks": [*map(english, talk.remarks), *([] if files else [english(_FILES_STAY)])],
    }
    if files:
        document["files"] = [
            {"path": each.name, "action": "set-aside" if each.new is None else "put-back", "diff": _diff(each)}
            for each in files.changes
        ]
        document["leftAlone"] = [{"path": name, "reason": english(why)} for name, why in files.left_alone.items()]
        document["shellCommands"] = files.history.commands
    return document
