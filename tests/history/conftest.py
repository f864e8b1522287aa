import pytest

from dsh_triage.settings import settings_path


@pytest.fixture
def run(cli, root):
    return lambda command, *words: cli(command, "--sessions-root", root, *words)


@pytest.fixture
def settings():
    def write(text):
        settings_path().parent.mkdir(parents=True, exist_ok=True)
        settings_path().write_text(text, encoding="utf-8")

    return write
