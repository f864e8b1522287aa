"""The secrets in a home's file of keys, .env and patches: kept out of what is quoted, and replaced in a copy."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from yaml import Node, ScalarNode

from dsh_triage.setup.env_file import assignments_in
from dsh_triage.store.home_files import CREDENTIALS_FILE, ENV_FILE, PATCH_FILE, SETTINGS_FILE, HomeFiles
from dsh_triage.store.yaml_text import NotYaml, compose, decoded, items_of, pairs_of
from dsh_triage.text import safe_line

_QUOTED_CHARACTERS = 300
_PLAIN_SETTING = re.compile(r"""["']?(?:true|false|null|on|off|yes|no|\d{1,5})?["']?\s*""", re.IGNORECASE)
_SHORTEST_SECRET = 4
_SECRET_SETTING = re.compile(
    r"""((?:(?:api|access).?key|token|secret|password|authorization)["']?: +)"""
    r"(?![!*&|>{\[]|[\d.]+\s*(?:[,}#\r\n]|\Z))([^,}\r\n]+)",
    re.IGNORECASE,
)


def dummy(value: str) -> str:
    """Of the same length and form, so that whatever took or refused the value does the same with this."""
    if _PLAIN_SETTING.fullmatch(value):
        return value
    return re.sub(r"""^["']?[a-z]+://|\\.|(\d)|([^\W_])""", lambda c: "0" if c[1] else "A" if c[2] else c[0], value)


def dummy_settings(text: str) -> str:
    """A patch file, with a dummy for each value that is named like a secret."""
    return _SECRET_SETTING.sub(lambda found: found[1] + dummy(found[2]), text)


def dummy_credentials(text: str) -> str:
    """Only names, versions and kinds stay. A file that is not YAML has none that can be told from a key."""
    pieces, at = [], 0
    for node, is_secret in _scalars_in(text):
        start, end = node.start_mark.index, node.end_mark.index
        pieces += [dummy(text[at:start]), dummy(text[start:end]) if is_secret else text[start:end]]
        at = end
    return "".join(pieces) + dummy(text[at:])


def _scalars_in(text: str) -> Iterator[tuple[Node, bool]]:
    pending: list[tuple[Node | None, bool]] = []
    with suppress(NotYaml):
        pending.append((compose(text), True))
    while pending:
        node, is_secret = pending.pop()
        if isinstance(node, ScalarNode):
            yield node, is_secret
        pending += [(item, True) for item in reversed(items_of(node))]
        for key, value in reversed(pairs_of(node)):
            pending += [(value, key.value not in ("version", "kind")), (key, False)]


def quotable(error: str, home: Path) -> str:
    """One short line of what DSH or a plugin said, which may hold any value that it was given."""
    values = [node.value for node, is_secret in _scalars_in(_text_of(home / CREDENTIALS_FILE)) if is_secret]
    written = [found["value"] for found in assignments_in(_text_of(home / ENV_FILE))]
    for path in (home / PATCH_FILE, home / SETTINGS_FILE, *home.glob(f"profiles/*/{PATCH_FILE}")):
        written += [found[2] for found in _SECRET_SETTING.finditer(_text_of(path))]
    values += [part.strip("\"'` \t") for value in written for part in (value, value.partition(" #")[0])]
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= _SHORTEST_SECRET and not _PLAIN_SETTING.fullmatch(value):
            error = error.replace(value, "…")
    return safe_line(" ".join(error.split()), _QUOTED_CHARACTERS)


def _text_of(path: Path) -> str:
    with suppress(OSError):
        return decoded(HomeFiles(path.parent).read(path) or b"")
    return ""
