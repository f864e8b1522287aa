"""How DSH names buckets and session directories."""

import re
from pathlib import Path

NO_CWD_BUCKET = "_no-cwd"
_NEEDS_ESCAPE = re.compile(r"[^A-Za-z0-9._-]")
_ESCAPES = re.compile(r"(?:~[0-9A-F]{4})+")


def _escape(match: re.Match[str]) -> str:
    return "~" + match.group().encode("utf-16-be", "surrogatepass").hex("~", 2).upper()


def session_dir_name(session_id: str) -> str:
    if session_id in (".", ".."):
        return "~002E" * len(session_id)
    return _NEEDS_ESCAPE.sub(_escape, session_id)


def unescape(name: str) -> str:
    """The id of a session directory. For a bucket this undoes only the escapes."""
    if "~" not in name:
        return name
    return _ESCAPES.sub(
        lambda match: bytes.fromhex(match[0].replace("~", "")).decode("utf-16-be", "surrogatepass"), name
    )


def bucket_name(cwd: str | None) -> str:
    if cwd is None:
        return NO_CWD_BUCKET
    flat = _NEEDS_ESCAPE.sub(_escape, re.sub(r"[/\\:]+", "-", cwd)).lstrip("-")
    return f"--{(flat or 'root')[:251]}--"


def is_bucket_name(name: str) -> bool:
    return name == NO_CWD_BUCKET or (len(name) > 4 and name.startswith("--") and name.endswith("--"))


def session_dir(root: Path, cwd: str | None, session_id: str) -> Path:
    """Where DSH looks for a session with this header."""
    return root / bucket_name(cwd) / session_dir_name(session_id)
