import os
import subprocess

import pytest

from dsh_triage.setup.patches import of_patch
from dsh_triage.store.home_files import HomeFiles
from tests.harness.installs import write
from tests.setup.patches import BROKEN_ENTRIES, ROW, SLIPS, TAKEN


@pytest.fixture
def look(tmp_path):
    return lambda text: of_patch(HomeFiles(tmp_path), write(tmp_path / "cordis.patch.yml", text))


@pytest.mark.parametrize("name", TAKEN)
def test_what_dsh_takes_is_left_alone(look, name):
    assert look(TAKEN[name]) is None


@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_is_taken_back_and_nothing_else_changes(look, name):
    broken, corrected = SLIPS[name]
    correction = look(broken).correction
    assert (correction.edit.after.decode(), correction.loss) == (corrected, "")


@pytest.mark.parametrize("name", BROKEN_ENTRIES)
def test_an_entry_that_cannot_be_guessed_is_commented_out_alone_as_a_loss(look, name):
    entry = BROKEN_ENTRIES[name]
    found = look(ROW + entry + ROW)
    assert 4 <= found.problem.line < 4 + entry.count("\n")
    assert found.correction.edit.after.decode() == ROW + "".join(f"# {line}\n" for line in entry.splitlines()) + ROW
    assert found.correction.loss


def test_a_file_of_another_kind_has_no_repair_and_says_what_to_do(look):
    found = look("plugins:\n  - style\n")
    assert found.correction is None and "Correct it, or rename it" in found.problem.detail


@pytest.mark.dsh
@pytest.mark.slow
def test_dsh_agrees_on_every_file(look, tmp_path):
    """All that it should take goes through one start, as overlays."""
    from deepseek_harness_runtime import bundled_runtime_path

    def takes(*texts):
        files = [write(tmp_path / f"{at}.yml", text) for at, text in enumerate(texts)]
        command = [bundled_runtime_path(), "--profile", "sdk-minimal", "--dump-config"]
        command += [word for file in files for word in ("--patch", file)]
        environment = {**os.environ, "DSH_HOME": str(tmp_path / "home"), "DSH_TELEMETRY_DISABLED": "1"}
        return subprocess.run(command, env=environment, capture_output=True).returncode == 0

    broken = {**{name: texts[0] for name, texts in SLIPS.items()}, **BROKEN_ENTRIES}
    assert takes(*TAKEN.values(), *(look(text).correction.edit.after for text in broken.values()))
    assert [name for name, text in broken.items() if takes(text)] == []
