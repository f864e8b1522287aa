"""Telling what a DSH later than any we know may have written from damage, and from a plugin's doing."""

import re
from functools import lru_cache

from dsh_triage.schema.event_types import KNOWN_TYPES, RETIRED_NAMES
from dsh_triage.schema.formats import ORIGINS

_FAMILIES = frozenset(kind.partition("/")[0] for kind in KNOWN_TYPES) | {"subagent-name"}
_NAME = re.compile(r"[a-z][a-z0-9-]{1,63}(?:/[a-z][a-z0-9-]{0,63}){0,3}")


def is_misspelling(found: str, right: str) -> bool:
    """Whether one character was changed, added or left out."""
    if found == right or abs(len(found) - len(right)) > 1:
        return False
    from difflib import SequenceMatcher  # slow to import

    shared = sum(block.size for block in SequenceMatcher(None, found, right).get_matching_blocks())
    return shared == max(len(found), len(right)) - 1


@lru_cache(maxsize=256)
def type_looks_newer(kind: str) -> bool:
    """For a type that we do not know."""
    family, slash, _ = kind.partition("/")
    return bool(slash) and family in _FAMILIES and kind not in RETIRED_NAMES and _is_new_name(kind, KNOWN_TYPES)


def origin_looks_newer(origin: object) -> bool:
    return isinstance(origin, str) and origin not in ORIGINS and _is_new_name(origin, ORIGINS)


def _is_new_name(name: str, known: frozenset[str]) -> bool:
    return _NAME.fullmatch(name) is not None and not any(is_misspelling(name, each) for each in known)
