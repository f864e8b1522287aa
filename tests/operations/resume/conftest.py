import pytest

from tests.operations.resume.crashes import record_crash, record_shutdown


@pytest.fixture(scope="session")
def crash_recording(tmp_path_factory):
    return record_crash(tmp_path_factory.mktemp("crash"))


@pytest.fixture(scope="session")
def shutdown_recording(tmp_path_factory):
    return record_shutdown(tmp_path_factory.mktemp("shutdown"))


@pytest.fixture
def crashed(crash_recording, tmp_path):
    return crash_recording.copied_to(tmp_path)


@pytest.fixture
def shut_down(shutdown_recording, tmp_path):
    return shutdown_recording.copied_to(tmp_path)
