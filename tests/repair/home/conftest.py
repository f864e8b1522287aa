import pytest

from tests.repair.home.homes import small_home


@pytest.fixture
def home(tmp_path, monkeypatch):
    built = small_home(tmp_path)
    monkeypatch.setenv("DSH_HOME", str(built.path))
    return built
