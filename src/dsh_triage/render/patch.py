"""Changes to files as a patch, which `git apply` and `patch -p1` take."""

import re
from collections.abc import Iterable
from difflib import unified_diff

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NEEDS_ESCAPE = re.compile(r'[\x00-\x1f\x7f"\\]')


def patch_for(changes: Iterable[tuple[str, str | None, str | None]]) -> str:
    """Empty files come last, since Git would take the next plain file for the lines of one."""
    return "".join(patch_of(*change) for change in sorted(changes, key=lambda change: not any(change[1:])))


def patch_of(name: str, old: str | None, new: str | None) -> str:
    """None stands for no file. The text is exact, and so not safe to show."""
    left, right = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    # Git takes a path after its own header from the top of the repository, and a plain one from the current folder.
    # Only an empty file, which has no lines to show, needs that header.
    if not (old or new):
        return f"diff --git {left} {right}\n{'new' if old is None else 'deleted'} file mode 100644\n"
    # The tab ends a name that has spaces.
    source, target = ("/dev/null" if text is None else f"{side}\t" for side, text in ((left, old), (right, new)))
    lines = unified_diff(_LINE.findall(old or ""), _LINE.findall(new or ""), source, target)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)


def _quoted(path: str) -> str:
    escaped = _NEEDS_ESCAPE.sub(lambda match: f"\\{ord(match[0]):03o}", path)
    return path if escaped == path else f'"{escaped}"'
