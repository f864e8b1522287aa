"""Commands that are printed for the user to paste: into sh, or into both cmd.exe and PowerShell."""

import os
import re
import shlex
import sys

_PLAIN = re.compile(r"[\w./:\\~+=-]+")
_LIVE_IN_DOUBLE_QUOTES = re.compile(r'[`"“”„]|\$[\w{(?^$:]')


def command_line(*words: str | os.PathLike[str]) -> str:
    quote = quote_for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(os.fspath(word)) for word in words)


def quote_for_windows(word: str) -> str:
    """Double quotes are the only kind that both shells know.

    Where PowerShell would expand something inside those, no form suits both. The word is then given its
    literal quotes, and cmd.exe must not find an operator in it.
    """
    if _PLAIN.fullmatch(word):
        return word
    if not _LIVE_IN_DOUBLE_QUOTES.search(word):
        # A backslash before the closing quote would escape it. A path means the same with a slash.
        return '"' + re.sub(r"\\$", "/", word) + '"'
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", re.sub("[&|<>^]", "?", word)) + "'"
