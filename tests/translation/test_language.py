import pytest

from dsh_triage.cli.start import chosen_language
from dsh_triage.settings import settings_path


@pytest.mark.parametrize(
    ("system", "setting", "words", "language"),
    [
        ("zh_CN.UTF-8", None, ["check"], "zh_CN"),
        ("de_DE.UTF-8", None, ["check"], "en"),
        ("en_US.UTF-8", '"zh"', [], "zh_CN"),
        ("zh_CN.UTF-8", '"en"', [], "en"),
        ("zh_CN.UTF-8", "[", [], "zh_CN"),
        ("en_US.UTF-8", '"en"', ["check", "--lang=zh-Hans"], "zh_CN"),
        ("zh_CN.UTF-8", None, ["--lang", "zh", "check", "--json"], "en"),
        ("zh_CN.UTF-8", None, ["grep", "--", "--json"], "zh_CN"),
        ("zh_CN.UTF-8", None, ["check", "--lang"], "zh_CN"),
    ],
)
def test_the_flag_beats_the_setting_which_beats_the_system(monkeypatch, system, setting, words, language):
    monkeypatch.delenv("DSH_TRIAGE_LANG")
    monkeypatch.setenv("LANGUAGE", system)
    if setting:
        settings_path().parent.mkdir(parents=True)
        settings_path().write_text(f"lang = {setting}")

    assert chosen_language(words) == language
