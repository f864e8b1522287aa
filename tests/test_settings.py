import re
from pathlib import Path

import pytest

from dsh_triage.errors import TriageError
from dsh_triage.settings import THRESHOLDS, Settings, Thresholds, load_settings, thresholds_markdown


def test_no_file_means_the_defaults():
    assert load_settings() == Settings()


def test_a_file_saved_on_windows(tmp_path):
    path = tmp_path / "settings.toml"
    text = 'version = 1\ntheme = "light"\n[thresholds]\nrereads = 5\n[keys]\nquit = ["x", "ctrl+q"]\n'
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_settings(path) == Settings(Thresholds(rereads=5), "light", {"quit": "x,ctrl+q"})


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("version = 2", "version is 2"),
        ("colour = 1", "colour"),
        ("rereads = 4", "belongs under [thresholds]"),
        ("theme = 1", "theme"),
        ("thresholds = 1", "thresholds must be a table"),
        ("[thresholds]\nscope = 1", "unknown threshold scope"),
        ("[thresholds]\nrepeat_calls = 1", "repeat_calls"),
        ("[thresholds]\nrepeat_calls = 2.5", "2.5"),
        ("[thresholds]\nreverts = true", "reverts"),
        ("[thresholds]\nloop_distinct_share = nan", "loop_distinct_share"),
        ("[keys]\nquit = 1", "keys.quit"),
        ("\n[thresholds", "settings.toml"),
    ],
)
def test_an_error_names_what_is_wrong(tmp_path, text, named):
    path = tmp_path / "settings.toml"
    path.write_text(text)
    with pytest.raises(TriageError, match=re.escape(named)):
        load_settings(path)


def test_the_settings_of_the_first_release_open_whole():
    settings = load_settings(Path(__file__).with_name("settings-version-1.toml"))
    assert (settings.theme, settings.keys) == ("light", {"quit": "x,ctrl+q", "help": "h"})
    changed = {name for name, known in THRESHOLDS.items() if getattr(settings.thresholds, name) != known.default}
    assert len(changed) == 15
    assert (settings.thresholds.cycle_length, settings.thresholds.loop_distinct_share) == (6, 0.2)


def test_the_manual_ends_with_the_generated_table():
    manual = (Path(__file__).parents[1] / "docs/reference/thresholds.md").read_text(encoding="utf-8")
    assert manual.endswith(thresholds_markdown() + "\n"), "paste the output of python -m dsh_triage.settings"
