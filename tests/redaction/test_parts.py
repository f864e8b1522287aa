import pytest

from dsh_triage.analysis.workers import Pool
from dsh_triage.log import frames
from dsh_triage.log.reader import open_log
from dsh_triage.log.writer import pack_frame
from dsh_triage.redaction import files, parts
from dsh_triage.redaction.stand_ins import StandIns
from dsh_triage.reports.export import exported
from dsh_triage.store.listing import session_in
from tests.benchmarks.data import grow


@pytest.fixture(scope="module")
def pool():
    with Pool(2) as workers:
        yield workers


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "_PART_BYTES", 1)
    monkeypatch.setattr(frames, "_BATCH_BYTES", 256)


def grown(root, **form):
    return session_in(grow(root, "grown", 300, **form).parent).current


def parts_in(file):
    with open_log(file) as log:
        return parts.parts_of(log)


@pytest.mark.parametrize("version", [0, 4])
def test_a_log_redacted_in_parts_is_the_same_as_one_redacted_whole(version, root, pool, monkeypatch):
    file, stand_ins = grown(root, version=version), StandIns()
    assert len(parts_in(file)) > 2
    in_parts = b"".join(files.redacted_log(file, stand_ins, pool=pool))
    monkeypatch.setattr(files, "parts_of", lambda _: [])
    assert in_parts == b"".join(files.redacted_log(file, stand_ins))


@pytest.mark.parametrize("tail", [bytes(20), pack_frame(b'{"type":"session","createdAt":1}\n'), pack_frame(b"{")])
def test_damaged_frames_or_a_second_header_keep_a_log_whole(tail, root):
    file = grown(root)
    file.path.write_bytes(file.path.read_bytes() + tail)
    assert parts_in(file) == []


def test_a_part_too_large_to_hold_keeps_a_log_whole(root, monkeypatch):
    monkeypatch.setattr(parts, "_LARGEST_PART_BYTES", 50_000)
    assert parts_in(grown(root, one_frame=True)) == []


def test_a_transcript_is_the_same_when_a_worker_reaches_the_verdict(root, pool):
    file = grown(root, faulty=True)
    assert b"".join(exported(file, pool=pool)) == b"".join(exported(file))
