"""The language that the user has chosen for the system."""

import os
import sys

_VARIABLES = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
_CHINESE_ON_WINDOWS = 0x04
_PRIMARY_LANGUAGE_BITS = 0x3FF


def system_language() -> str:
    """A tag such as `zh_CN.UTF-8` or `zh-Hans`, or else anything. A terminal's own choice comes first."""
    named = next(filter(None, map(os.environ.get, _VARIABLES)), "C")
    return _of_the_desktop() if named.partition(".")[0] in ("C", "POSIX", "UTF-8") else named


def _of_the_desktop() -> str:
    if sys.platform == "win32":
        import ctypes

        primary = ctypes.windll.kernel32.GetUserDefaultUILanguage() & _PRIMARY_LANGUAGE_BITS
        return "zh" if primary == _CHINESE_ON_WINDOWS else ""
    if sys.platform == "darwin":
        import plistlib

        try:
            with open(os.path.expanduser("~/Library/Preferences/.GlobalPreferences.plist"), "rb") as stream:
                return str(plistlib.load(stream)["AppleLanguages"][0])
        except (OSError, ValueError, LookupError):
            return ""
    return ""
