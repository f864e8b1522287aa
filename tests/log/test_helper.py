"""A second process decodes a large log, and changes nothing in what is found."""

import multiprocessing
import threading

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.errors import TriageError
from dsh_triage.log import helper
from dsh_triage.log.reader import Log
from dsh_triage.log.source import LogFile
from dsh_triage.system import children
from tests.benchmarks.data import grow

pytestmark = pytest.mark.slow


@pytest.fixture
def file(tmp_path):
    return LogFile(grow(tmp_path, "grown", 2000))


@pytest.fixture
def helped(monkeypatch):
    """The connections over which frames came."""
    used, received = [], helper._received
    monkeypatch.setattr(helper, "_WORTH_A_HELPER_BYTES", 0)
    monkeypatch.setattr(helper, "_received", lambda *given: used.append(given[0]) or received(*given))
    monkeypatch.setattr(children, "core_count", lambda: 2)
    monkeypatch.setattr(children, "CONTEXT", multiprocessing.get_context("spawn"))
    monkeypatch.setattr(threading, "active_count", lambda: 1)
    monkeypatch.setattr(multiprocessing, "parent_process", lambda: None)
    return used


@pytest.mark.parametrize("spoil", [lambda data: data, lambda data: data[:200_000] + bytes(5000) + data[205_000:-7]])
def test_it_finds_what_one_process_finds(file, spoil, request):
    file.path.write_bytes(spoil(file.path.read_bytes()))
    alone, others = analyse(file), set(multiprocessing.active_children())
    helped = request.getfixturevalue("helped")
    assert (analyse(file), len(helped)) == (alone, 1)
    assert set(multiprocessing.active_children()) <= others


def test_a_log_that_is_replaced_meanwhile_is_read_without_it(file, helped):
    data = file.path.read_bytes()
    with helper.Helper(file) as second:
        file.path.rename(file.path.with_name("old"))
        file.path.write_bytes(data)
        with file.open() as (stream, size):
            assert sum(1 for _ in Log(file, stream, size, helper=second).rows()) >= 2000
    assert not helped


def test_its_death_is_an_error_and_no_verdict(file, helped):
    others = set(multiprocessing.active_children())

    def kill(_):
        for child in set(multiprocessing.active_children()) - others:
            child.kill()

    with pytest.raises(TriageError, match="killed"):
        analyse(file, None, kill)
