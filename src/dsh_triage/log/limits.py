"""How much one log may ask of us. Past a limit it is reported as not fully judged."""

import re
import sys
from itertools import accumulate

MAX_LINE_BYTES = 64 * 2**20
MAX_LINE_VALUES = 1_000_000  # Parsed, the three bytes of "{}," take a hundred.
MAX_NESTING = 1024  # orjson's own limit
PYTHON_NESTS_DEEPER = sys.version_info >= (3, 12)
"""Until then, its recursion limit of 1,000 stops msgspec in time."""
MAX_DECODED_BYTES = 4 * 2**30
MAX_LINES = 20_000_000
MAX_UNREADABLE_ROWS = 100_000
MAX_FINDINGS_PER_RULE = 1000
MAX_ZIP_ENTRIES = 50_000

_STRING = rb'"(?:[^"\\]++|\\.)*+"?'


def has_too_many_values(line: bytes) -> bool:
    """Told without parsing, from its strings and the commas and brackets outside them."""
    most = MAX_LINE_VALUES
    if len(line) <= most or sum(map(line.count, b",[{")) <= most:
        return False
    structure, strings = re.subn(_STRING, b"", line, count=2 * most)
    return strings == 2 * most or sum(map(structure.count, b",[{")) > most


def nests_too_deeply(line: bytes) -> bool:
    """For a line of valid JSON. How deep Python's own parser goes depends on its version."""
    if len(line) <= 2 * MAX_NESTING or line.count(b"[") + line.count(b"{") <= MAX_NESTING:
        return False
    brackets = re.sub(_STRING + rb'|[^\[\]{}"]+', b"", line)
    return any(depth > MAX_NESTING for depth in accumulate(1 if bracket in b"[{" else -1 for bracket in brackets))
