"""The file of keys: its mode, its form and its lock. No text that is made here holds anything of the file."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from yaml import MappingNode, Node, ScalarNode

from dsh_triage.catalogue.startup import CREDENTIALS_INVALID, CREDENTIALS_MODE, LOCK_LEFT
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.schema.values import as_object
from dsh_triage.setup import slips
from dsh_triage.setup.found import Correction, SetupProblem, unreadable
from dsh_triage.setup.slips import Edited, as_comment
from dsh_triage.store import yaml_text
from dsh_triage.store.home_files import CREDENTIALS_FILE, CREDENTIALS_LOCK, FileEdit, HomeFiles
from dsh_triage.store.layers import modified
from dsh_triage.store.yaml_text import child, decoded, inline, line_of, newline_of, pairs_of, value_of

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_RECORD_NAME = re.compile(r"[a-z][a-z0-9-]*/[a-z][a-z0-9-]*")
_LONGEST_HOLD_SECONDS = 120
_SECTIONS = ("refs", "records")


class _Flaw(NamedTuple):
    line: int
    reason: str
    candidates: tuple[Edited, ...] = ()


def of_credentials(files: HomeFiles) -> Iterator[SetupProblem | None]:
    path = files.home / CREDENTIALS_FILE
    try:
        stored = files.read(path)
    except OSError as error:
        yield unreadable(CREDENTIALS_INVALID.id, path, error)
        return
    if stored is None:
        return
    if sys.platform != "win32" and (mode := files.mode(path)) & 0o077:
        detail = tr("Others may read this file (mode {mode:o}), so DSH refuses it.", mode=mode)
        correction = Correction(tr("Let only its owner read it (mode 600)."), FileEdit(path, stored, stored, 0o600))
        yield SetupProblem(Problem(CREDENTIALS_MODE.id, detail, path=path), correction)
    if flaw := _first_flaw(decoded(stored)):
        made = slips.corrected(stored, _first_error, _candidates)
        if made:
            detail = tr("DSH cannot read this file: {reason}.", reason=flaw.reason)
        else:
            detail = tr(
                "DSH cannot read this file: {reason}. Correct it, or rename it and enter your keys in DSH again.",
                reason=flaw.reason,
            )
        problem = Problem(CREDENTIALS_INVALID.id, detail, line=flaw.line, path=path)
        yield SetupProblem(problem, slips.correction_of(path, stored, made))


def _first_error(text: str) -> int | None:
    return flaw.line if (flaw := _first_flaw(text)) else None


def _candidates(text: str, line: int) -> Iterator[Edited]:
    flaw = _first_flaw(text)
    yield from flaw.candidates if flaw else ()
    yield from slips.usual_candidates(text, line)
    yield from (guess for guess in slips.indentations(text, line) if _is_in_order(guess.text))


def _is_in_order(text: str) -> bool:
    """DSH passes over a key that has slipped out of its section, which is no correction."""
    return not _first_flaw(text) and as_object(value_of(yaml_text.compose(text))).keys() <= {"version", *_SECTIONS}


def _first_flaw(text: str) -> _Flaw | None:
    try:
        return next(_flaws(text, yaml_text.compose(text)), None)
    except yaml_text.NotYaml as error:
        return _Flaw(error.line, tr("it is not valid YAML"))


def _flaws(text: str, root: Node | None) -> Iterator[_Flaw]:
    for mapping in (root, *(child(root, section) for section in _SECTIONS)):
        yield from _repeats(text, mapping)
    fields = value_of(root)
    if root is None or fields in (None, {}):
        return
    version = child(root, "version")
    if not isinstance(fields, dict):
        yield _Flaw(line_of(root), tr("it is not a YAML mapping"))
    elif version is None and fields.keys().isdisjoint(_SECTIONS):
        yield from _of_keys(text, root)  # The oldest layout, which DSH converts by itself.
    elif version is None:
        at = root.start_mark.index
        added = Edited(f"{text[:at]}version: 1{newline_of(text)}{text[at:]}", tr("Add the line `version: 1`."))
        yield _Flaw(line_of(root), tr("it names no version"), (added,))
    elif type(fields["version"]) not in (int, float) or fields["version"] < 1:
        number = Edited(yaml_text.replaced(text, version, "1"), tr("Write the version as the number 1."))
        yield _Flaw(line_of(version), tr("its version is not the number 1"), (number,))
    elif fields["version"] == 1:  # A higher one is for a newer DSH to judge.
        for name in _SECTIONS:
            if (section := child(root, name)) and not isinstance(fields[name], dict | None):
                yield _Flaw(line_of(section), tr("`{name}` is not a mapping", name=name))
        yield from _of_keys(text, child(root, "refs"))
        for key, record in pairs_of(child(root, "records")):
            if not (_RECORD_NAME.fullmatch(str(key.value)) and _is_record(value_of(record))):
                yield _Flaw(line_of(key), tr("a record has a form that DSH refuses"), (_without(text, key, record),))


def _repeats(text: str, mapping: Node | None) -> Iterator[_Flaw]:
    earlier: dict[str, tuple[Node, Node]] = {}
    for key, value in pairs_of(mapping):
        first = earlier.setdefault(str(key.value), (key, value))
        if first[0] is not key:
            yield _Flaw(line_of(key), tr("a name is there twice"), (_as_one(text, *first, key, value),))


def _as_one(text: str, first_key: Node, first: Node, second_key: Node, second: Node) -> Edited:
    if value_of(second) in (None, {}, value_of(first)):
        return _without(text, second_key, second)._replace(loss="")
    if value_of(first) in (None, {}):
        return _without(text, first_key, first)._replace(loss="")
    if first_key.value not in _SECTIONS:
        return _without(text, first_key, first)
    lines, (start, end) = slips.lines_of(text + newline_of(text) * (text[-1] != "\n")), _lines(text, second_key, second)
    says = tr("Join the two sections that begin at lines {first} and {second}.", first=line_of(first_key), second=start)
    if not (isinstance(first, MappingNode) and isinstance(second, MappingNode)) or first.flow_style:
        return Edited(text, says)  # Lines cannot be added to it, so this is left to the user.
    if second.flow_style:
        pairs = [text[key.start_mark.index : value.end_mark.index] + newline_of(text) for key, value in second.value]
    else:
        pairs = [line.removeprefix(" " * second.start_mark.column) for line in lines[start:end]]
    moved, at = (" " * first.start_mark.column + pair for pair in pairs), _lines(text, first_key, first)[1]
    return Edited("".join([*lines[:at], *moved, *lines[at : start - 1], *lines[end:]]), says)


def _of_keys(text: str, mapping: Node | None) -> Iterator[_Flaw]:
    for key, node in pairs_of(mapping):
        line, value = line_of(key), value_of(node)
        if value in (None, ""):
            yield _Flaw(line, tr("a key is empty"), (_without(text, key, node)._replace(loss=""),))
        elif not _NAME.fullmatch(str(key.value)):
            yield _Flaw(line, tr("a name has a character that DSH refuses"), (_without(text, key, node),))
        elif isinstance(node, ScalarNode) and not isinstance(value, str):
            says = tr("Quote the value at line {line} as YAML needs it.", line=line)
            quoted = Edited(yaml_text.replaced(text, node, inline(node.value)), says)
            yield _Flaw(line, tr("a key is not text"), (quoted,))
        elif not isinstance(value, str):
            yield _Flaw(line, tr("a key is not text"), (_without(text, key, node),))


def _is_record(record: Any) -> bool:
    fields = as_object(record)
    if fields.get("kind") == "grant":
        return fields.keys() == {"kind", "payload"}
    variables = fields.get("env", {})
    if fields.get("kind") != "api-key" or not (fields.keys() <= {"kind", "key", "env"} and isinstance(variables, dict)):
        return False
    secrets = [fields.get("key", "absent"), *variables.values()]
    return all(isinstance(each, str) and each for each in secrets) and all(map(_NAME.fullmatch, variables))


def _lines(text: str, key: Node, value: Node) -> tuple[int, int]:
    return line_of(key), text.count("\n", 0, yaml_text.end_of(value) - 1) + 1


def _without(text: str, key: Node, value: Node) -> Edited:
    first, last = _lines(text, key, value)
    # In a mapping on one line, the comment would take its neighbours too.
    is_alone = not text[key.start_mark.index - key.start_mark.column : key.start_mark.index].strip(" \ufeff")
    return Edited(
        as_comment(text, first, last) if is_alone else text,
        tr("Comment out the entry at line {line}.", line=first),
        tr("DSH goes without the key at line {line} of its file of keys, until you enter it again.", line=first),
    )


def of_lock(files: HomeFiles) -> SetupProblem | None:
    """DSH takes over a lock that names a process which has ended. For any other it waits, and then gives up."""
    path, record = files.home / CREDENTIALS_LOCK, None
    with suppress(OSError):
        record = files.read(path)
    if record is None:
        return None
    import psutil

    from dsh_triage.system.processes import running_on  # slow to import

    pid = int(record) if re.fullmatch(rb"\d{1,10}\n", record) else 0
    if 0 < pid < 2**31 and not psutil.pid_exists(pid):
        return None
    if not (running := running_on(files.home)):
        detail = tr("No DSH runs on this home, but its lock on the file of keys is still there.")
        return SetupProblem(
            Problem(LOCK_LEFT.id, detail, path=path), Correction(tr("Remove it."), FileEdit(path, record, None))
        )
    if time.time() - modified(path) < _LONGEST_HOLD_SECONDS:
        return None
    detail = tr("The lock on the file of keys is minutes old. Close {dsh}, then repair.", dsh=running[0])
    return SetupProblem(Problem(LOCK_LEFT.id, detail, path=path))
