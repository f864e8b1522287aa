import stat
from types import SimpleNamespace

import pytest

from dsh_triage.analysis import cache, scan, unchanged
from dsh_triage.analysis.workers import Pool
from dsh_triage.log.source import generation_at
from dsh_triage.settings import Thresholds
from tests.harness.systems import needs_posix
from tests.rules.examples import EXAMPLES
from tests.rules.store_examples import short_log


@pytest.fixture
def reads(monkeypatch):
    """The files that were really read."""
    files, analyse = [], scan.analyse
    monkeypatch.setattr(unchanged, "_CLOCK_TICK_NS", 0)
    monkeypatch.setattr(scan, "analyse", lambda file, *rest: files.append(file) or analyse(file, *rest))
    return files


@pytest.fixture
def file(root):
    return generation_at(EXAMPLES["turn-scope"](root))


@pytest.fixture
def directory():
    return cache.cache_directory()


def cached(file, thresholds=None):
    (analysis,) = scan.scan([file], thresholds, use_cache=True)
    return analysis


def test_an_unchanged_log_is_read_once(file, reads, directory, user_home):
    assert cached(file) == cached(file)
    assert reads == [file]
    assert directory.is_relative_to(user_home)


@needs_posix("file modes")
def test_the_cache_is_private(file, reads, directory):
    cached(file)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (directory, *directory.iterdir())] == [0o700, 0o600]


def test_a_changed_log_is_read_again(root, file, reads):
    assert cached(file).verdict == "refused"
    short_log("session-1").write(root)
    assert cached(file).verdict == "opens"


@pytest.mark.parametrize(("changed_ms", "is_proof"), [(10_000, False), (10_001, True), (8_000, True)])
def test_times_in_whole_seconds_prove_nothing_at_first(file, monkeypatch, changed_ms, is_proof):
    monkeypatch.setattr(unchanged, "changed_ns", lambda *_: changed_ms * 10**6)
    monkeypatch.setattr(unchanged, "time", SimpleNamespace(time_ns=lambda: 11_900 * 10**6))
    assert (unchanged.state_of(file.path) is not None) == is_proof


@needs_posix("making a link takes a privilege")
@pytest.mark.parametrize("bookmark_bytes", [0, 2**20])
def test_a_link_that_puts_a_log_in_its_place_is_noticed(root, reads, monkeypatch, bookmark_bytes):
    monkeypatch.setattr(scan, "_WORTH_A_BOOKMARK_BYTES", bookmark_bytes)
    path = short_log("session-1").write(root)
    bucket = path.parent.parent
    moved = bucket.rename(root / "--elsewhere--")
    file = generation_at(moved / path.relative_to(bucket))
    assert not cached(file).passes
    bucket.symlink_to(moved)
    assert cached(file).passes
    bucket.unlink()
    assert not cached(file).passes


def test_other_settings_and_other_rules_miss(file, reads, monkeypatch):
    cached(file)
    cached(file, Thresholds())
    cached(file, Thresholds(repeat_calls=9))
    monkeypatch.setattr(cache, "_engine_fingerprint", lambda: b"a later release")
    cached(file)
    assert len(reads) == 4


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: data.replace(b"scope", b"scone")]
)
def test_a_damaged_entry_is_a_miss(file, reads, directory, damage):
    first = cached(file)
    (entry,) = directory.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert (cached(file), len(reads)) == (first, 2)


def test_a_cache_that_cannot_be_made_is_done_without(file, directory):
    directory.parent.mkdir(parents=True)
    directory.write_text("in the way")
    assert cached(file).verdict == "refused"


def test_the_cache_is_bounded(root, reads, directory, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 20_000)
    list(scan.scan([generation_at(short_log(f"s{n}").write(root)) for n in range(20)], use_cache=True))
    assert 1 <= len(list(directory.iterdir())) <= 4


def test_no_cache_writes_none(root, file, cli, reads, directory):
    cli("check", root, "--no-cache")
    assert not directory.exists()
    cli("check", root)
    assert any(directory.iterdir())


def test_a_session_can_be_forgotten_wherever_it_lay(root, tmp_path, reads, directory):
    for place, name in ((root, "gone"), (tmp_path / "before", "gone"), (root, "kept")):
        file = generation_at(short_log(name).write(place))
        cached(file)
        cached(file, Thresholds())
    cache.forget("gone")
    assert [b"kept" in entry.read_bytes() for entry in directory.iterdir()] == [True, True]


def test_workers_give_what_one_process_gives(root):
    files = [generation_at(short_log(f"s{n}").write(root)) for n in range(40)]
    with Pool(2) as pool:
        assert {found.file: found for found in scan.scan(files, pool=pool)} == dict(
            zip(files, scan.scan(files), strict=True)
        )
