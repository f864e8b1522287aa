import pytest

from tests.repair.home.homes import small_home


@pytest.fixture
def home(tmp_path):
    return small_home(tmp_path)


@pytest.fixture
def run(cli, home):
    return lambda *words: cli(*words, "--home", home.path)


@pytest.fixture
def codes(run):
    """Of the problems that `check` finds for the session `one`."""
    return lambda: [each["code"] for each in run("check", "one", "--json").json["sessions"][0]["problems"]]
