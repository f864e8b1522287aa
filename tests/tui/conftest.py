import pytest

from dsh_triage.demo.store import build_demo_store


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demonstration store, for tests that only look."""
    root = tmp_path_factory.mktemp("demo") / "sessions"
    build_demo_store(root)
    return root


@pytest.fixture
def own_demo(root):
    build_demo_store(root)
    return root
