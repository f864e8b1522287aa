"""Marks for tests that cannot apply everywhere."""

import sys

import pytest

ON_WINDOWS = sys.platform == "win32"


def needs_posix(why):
    return pytest.mark.skipif(ON_WINDOWS, reason=f"not on Windows: {why}")


def needs_linux(why):
    return pytest.mark.skipif(sys.platform != "linux", reason=f"only on Linux: {why}")


def needs_windows(why):
    return pytest.mark.skipif(not ON_WINDOWS, reason=f"only on Windows: {why}")
