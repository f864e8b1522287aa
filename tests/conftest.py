import ctypes
import json
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from dsh_triage.analysis import home_problems
from dsh_triage.system.places import allow_long_paths
from tests.harness.model import ScriptedModel
from tests.harness.oracle import Oracle
from tests.harness.runtime import offline_environment
from tests.harness.scenarios import RecordedStore, record_store
from tests.harness.systems import ON_WINDOWS

allow_long_paths()
settings.register_profile(
    "quick", max_examples=50, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000, derandomize=False)
settings.load_profile("quick")


_REAL_DSH_FIXTURES = {"oracle", "recorded", "model", "crash_recording", "shutdown_recording"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _REAL_DSH_FIXTURES.intersection(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.dsh)


def _isolate(patch, home):
    for name in [name for name in os.environ if name.startswith(("DSH_", "DEEPSEEK_"))]:
        patch.delenv(name)
    patch.setenv("DSH_TRIAGE_DSH", "off")  # The SDK puts a `dsh` on the path. A test that wants one names it.
    patch.setenv("DSH_TRIAGE_LANG", "en")
    patch.delenv("COLUMNS", raising=False)  # A worker of pytest-xdist has it set, and tables would be cut to it.
    patch.setenv("DSH_TRIAGE_CLOSED_ELSEWHERE", "1")  # The tests may be run over SSH.
    patch.setenv("HOME", str(home))
    patch.setenv("USERPROFILE", str(home))
    for kind, folder in (
        ("CACHE", ".cache"),
        ("CONFIG", ".config"),
        ("DATA", ".local/share"),
        ("STATE", ".local/state"),
    ):
        patch.setenv(f"XDG_{kind}_HOME", str(home / folder))
    # On Windows platformdirs asks the system for these, unless told so.
    for name, folder in (("APPDATA", "Roaming"), ("LOCAL_APPDATA", "Local")):
        patch.setenv(f"WIN_PD_OVERRIDE_{name}", str(home / "AppData" / folder))
        patch.setenv(name.replace("_", ""), str(home / "AppData" / folder))


@pytest.fixture(scope="session", autouse=True)
def _isolated_run(tmp_path_factory):
    """Covers fixtures that outlive one test. Yields a model for any DSH that a test starts without its own."""
    with pytest.MonkeyPatch.context() as patch, ScriptedModel() as model:
        _isolate(patch, tmp_path_factory.mktemp("user"))
        for name, value in offline_environment(model.url).items():
            patch.setenv(name, value)
        yield model


@pytest.fixture(autouse=True)
def user_home(_isolated_run, tmp_path_factory, monkeypatch):
    """An empty HOME for each test, outside `tmp_path`. DSH_HOME and DSH_SESSION_ID are unset."""
    home = tmp_path_factory.mktemp("user")
    _isolate(monkeypatch, home)
    for name, value in offline_environment(_isolated_run.url).items():
        monkeypatch.setenv(name, value)
    return home


@pytest.fixture(scope="session", autouse=ON_WINDOWS)
def _skip_for_what_windows_cannot_make():
    """Windows lets few users make a symbolic link, and Wine only pretends to."""
    symlink = os.symlink

    def link_or_skip(target, link, *options, **named):
        with suppress(OSError):
            symlink(target, link, *options, **named)
        is_pytests_own = os.fspath(link).endswith("current")  # It tries one beside every temporary folder.
        if not (os.path.lexists(link) or is_pytests_own):
            pytest.skip("symbolic links cannot be made here")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "symlink", link_or_skip)
        patch.setattr(os, "mkfifo", lambda *_: pytest.skip("not on Windows: a pipe cannot lie in a folder"), False)
        yield


@pytest.fixture(scope="session", autouse=ON_WINDOWS)
def _resolve_long_paths_under_wine():
    """Wine cannot give a long path's real name. Told that the name is bad, `realpath` resolves its parent instead."""
    ask, more_data, bad_name = os.path._getfinalpathname, 234, 123

    def real_name(path):
        try:
            return ask(path)
        except OSError as error:
            raise (ctypes.WinError(bad_name) if error.winerror == more_data else error) from None

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os.path, "_getfinalpathname", real_name)
        yield


@pytest.fixture
def root(tmp_path):
    """An empty session root, inside a DSH home."""
    path = tmp_path / "dsh" / "sessions"
    path.mkdir(parents=True)
    return path


@pytest.fixture
def folders_are_there(monkeypatch):
    """`check` takes the made-up folders of hand-built logs, all under /home/dev, to exist."""
    for name in ("is_folder_here", "is_place_to_work"):
        real = getattr(home_problems, name)
        monkeypatch.setattr(home_problems, name, lambda cwd, real=real: cwd.startswith("/home/dev/") or real(cwd))


@pytest.fixture
def model(monkeypatch):
    """A scripted model, which any DSH that the product starts will talk to."""
    with ScriptedModel() as scripted:
        monkeypatch.setenv("DEEPSEEK_BASE_URL", scripted.url)
        yield scripted


@pytest.fixture(scope="session")
def oracle():
    with Oracle() as real_dsh:
        yield real_dsh


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """A store that DSH has just recorded: once for the whole run, however many workers there are."""
    shared = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        shared = shared.parent
    store, finished = RecordedStore(shared / "recorded"), shared / "recorded.done"
    with FileLock(shared / "recorded.lock"):
        if not finished.exists():
            record_store(store.base)
            finished.touch()
    return store


@pytest.fixture(scope="session")
def corpus():
    """The reference corpus, which is read-only and not part of the project."""
    path = Path(__file__).resolve().parents[2] / "shared" / "corpus"
    if not path.is_dir():
        pytest.skip("the reference corpus is not beside this checkout")
    return path


@dataclass(frozen=True)
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs `dsh-triage` in this process: `cli("check", root, "--json").json`."""

    def run(*arguments):
        from dsh_triage.cli.main import main

        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return CommandResult(status, *capsys.readouterr())

    return run
