"""What a call of `apply_patch` names and replaces."""

import re

from dsh_triage.schema.values import Object

_FILE = re.compile(
    r"^(?:\*\*\* (?:Add|Update|Delete) File: |\*\*\* Move to: |\+\+\+ (?:b/)?)([^\t\r\n]+)", re.MULTILINE
)


def _patch_in(arguments: Object) -> str:
    """Providers differ in the name of the argument, and some send the patch bare."""
    return max((value for value in arguments.values() if type(value) is str), key=len, default="")


def files_in_patch(arguments: Object) -> list[str]:
    return [name.strip() for name in _FILE.findall(_patch_in(arguments))]


def replacement_in_patch(arguments: Object) -> tuple[str, str]:
    """The lines that it takes out and those that it puts in, each with the lines around them."""
    lines = [line for line in _patch_in(arguments).splitlines() if not line.startswith(("--- ", "+++ "))]
    old, new = ("\n".join(line[1:] for line in lines if line.startswith((" ", sign))) for sign in "-+")
    return old, new
