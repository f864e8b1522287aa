"""The one way that log text is made safe to show: it cannot disturb a terminal, and its keys are masked."""

import os
import re

from dsh_triage.api_keys import mask_keys

# Controls, lone surrogates, line separators and the marks that reorder text or hide it.
_HIDDEN = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff"
_UNSAFE = re.compile(f"[{_HIDDEN}]")
_SPACES = re.compile(r"[ \t\r\n]+")


def _visible(match: re.Match[str]) -> str:
    code = ord(match.group())
    if code < 0x20:
        return chr(0x2400 + code)
    return f"\\u{code:04x}"


def safe_text(text: str) -> str:
    """Text for a terminal or a page. Newlines stay, tabs become spaces, and other controls become visible."""
    return _UNSAFE.sub(_visible, mask_keys(text).replace("\r\n", "\n")).expandtabs(4)


def safe_line(text: str, limit: int | None = None) -> str:
    """Text on one line, cut to `limit` characters. With a limit, the cost does not grow with the text."""
    if limit is None:
        return _UNSAFE.sub(_visible, mask_keys(text)).replace("\n", "␊").replace("\t", " ")
    head = text[: limit * 8]
    line = _UNSAFE.sub(_visible, _SPACES.sub(" ", mask_keys(head)).strip())
    return line if len(line) <= limit and len(head) == len(text) else line[: limit - 1] + "…"


def well_formed(text: str) -> str:
    """Halves of a character are joined, and one that is alone is replaced."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def safe_json(document: str) -> str:
    """JSON text with the same meaning, in which whatever could disturb a terminal is an escape."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match.group()):04x}", document)


def short_path(path: object) -> str:
    """Safe to show, with `~` for the user's home."""
    text, home = str(path), os.path.expanduser("~").rstrip(os.sep)
    return safe_line("~" + text[len(home) :] if home and (text + os.sep).startswith(home + os.sep) else text)
