"""DSH's releases, as far as they differ in which logs they open."""

import re

NAMED_CHILDREN = "0.2.2-rc.2"
PARENTLESS_FORKS = "0.2.2-alpha.1"
SIDE_SESSIONS = "0.2.3-alpha.3"
PRESETS_IN_PATCHES = "0.2.0-alpha.1"
"""Earlier releases keep the user's presets in folders."""

RELEASE = re.compile(r"(\d+)\.(\d+)\.(\d+)(?:-?(a|b|rc)[a-z]*\.?(\d+))?[\w.+-]{0,40}")
"""As npm or PyPI spells it."""
_STAGES = ("a", "b", "rc", None)


def release_order(release: str) -> tuple[int, ...]:
    """A key to sort by. What is no release comes first."""
    if not (match := RELEASE.fullmatch(release)):
        return ()
    return int(match[1]), int(match[2]), int(match[3]), _STAGES.index(match[4]), int(match[5] or 0)


def is_before(release: str, other: str) -> bool:
    return release_order(release) < release_order(other)
