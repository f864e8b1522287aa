import tempfile

import pytest


@pytest.fixture
def home(root):
    return root.parent


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path.resolve() / "project"


@pytest.fixture
def change(cli, home):
    """Runs a command with --apply, which must succeed, and gives its JSON."""

    def run(*arguments):
        result = cli(*arguments, "--apply", "--json", "--home", home)
        assert result.status == 0, result
        return result.json

    return run


@pytest.fixture(autouse=True)
def temporary_folder(tmp_path_factory, monkeypatch):
    """A purge looks there for DSH's spilled output."""
    folder = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder
