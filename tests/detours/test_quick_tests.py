"""A quick test must let through all that the slow one behind it would find."""

import pytest

from dsh_triage.detours import shell
from dsh_triage.detours.stall import reads_as_failed

WAITS = [
    *(f"{program.upper()} 5" for program in sorted(shell._WAITERS)),
    *(f"kubectl {word} pod" for word in sorted(shell._WAITING_WORDS)),
    "tail -f build.log",
    *("TIMEOUT /T 5", "ping -n 5 localhost", "[Thread]::Sleep(900)"),
    "node -e 'setTimeout(poll, 500)'",
]
RED = ["2 failed", "1 failing", "3 errors", "FAIL a", "Traceback (most", "KeyError: a", "IOException: a", "ERROR: a"]


@pytest.mark.parametrize("command", WAITS)
def test_a_command_that_waits_may_wait(command):
    assert shell.read_command(command).waits
    assert shell.may_wait(command)


@pytest.mark.parametrize("output", [*RED, "error[E0308]", "error TS2304", "❌", "✗", "✘", "测试失败"])
def test_each_sign_of_failure_is_seen(output):
    assert reads_as_failed(output)
