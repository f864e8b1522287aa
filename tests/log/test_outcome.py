import pytest

from dsh_triage.log.outcome import outcome_from, outcome_of
from tests.harness.logs import read_rows


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("fine\n", ""),
        ("[exit code: 1]\nwas quoted, and output follows", ""),
        ("the docs say [exit code: 1]", ""),
        ("ok\n[Command finished with exit code 0]", ""),
        ("(no new output)\n[status: running]", ""),
        ("[stderr]\nno\n[exit code: 2]", "exit-2"),
        ("no\n[exit code: -1]", "exit--1"),
        ("no\n[Command finished with exit code 3]", "exit-3"),
        ("no\n[status: completed, exit code: 4]", "exit-4"),
        ("x\n[exit code: 5]\n\n(Omitted 9 bytes. Full formatted result stored at: /tmp/a.)", "exit-5"),
        ("x\n[killed by signal: SIGKILL]", "SIGKILL"),
        ("x\n[timed out after 100ms]\n[killed by signal: SIGTERM]", "timeout"),
        ("x\n[Command timed out or OOM]\nThe persistent bash shell was reset.", "timeout"),
        (
            "x\n[sandbox: file access denied under read-only mode]\n[sandbox: escalate]\n[exit code: 1]",
            "sandbox-denied",
        ),
    ],
)
def test_markers_at_the_end_of_the_text(text, code):
    outcome = outcome_from(text, is_error=False)
    assert (outcome.code, outcome.failed) == (code, bool(code))


def test_errors():
    assert outcome_from("Error: no", True, {"code": 7}).code == "error"
    assert outcome_from('Error: the user rejected tool "bash"', True).code == "rejected"


def test_results_that_dsh_wrote(recorded):
    codes = [outcome_of(row["data"]).code for row in read_rows(recorded.log("tools")) if row["type"] == "tool/result"]
    assert [code for code in codes if code] == ["exit-3", "FS_NOT_FOUND", "UNKNOWN_TOOL"]
