import random

import pytest

from dsh_triage.schema.event_types import FIRST_RELEASES, KNOWN_TYPES
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.schema.releases import is_before
from tests.differential.cases import VERSIONS, load_samples, make_case
from tests.differential.compare import compare
from tests.differential.invented import invent
from tests.harness.logs import LogBuilder
from tests.harness.oracle import Verdict


@pytest.fixture(scope="module")
def samples(recorded):
    return load_samples(recorded.logs())


def compare_all(cases, oracle, folder):
    logs = [case.write(folder / case.name) for case in cases]
    comparisons = {log: compare(log, oracle.judge(log)) for log in logs}
    assert [f"{log}: {found.kind}" for log, found in comparisons.items() if found.problem] == []
    return [found.theirs.verdict for found in comparisons.values()]


@pytest.mark.parametrize("version", VERSIONS)
def test_unedited_logs_open(samples, oracle, tmp_path, version):
    cases = [make_case("healthy", number, samples, [version], edited=False) for number in range(10)]
    assert set(compare_all(cases, oracle, tmp_path)) == {"opens"}


@pytest.mark.parametrize("version", VERSIONS)
def test_we_agree_with_dsh_on_edited_logs(samples, oracle, tmp_path, version):
    cases = [make_case(version, number, samples, [version]) for number in range(120 if version == 4 else 50)]
    assert set(compare_all(cases, oracle, tmp_path)) >= {"opens", "refused"}


def test_invented_logs_use_every_event_type():
    rng = random.Random(0)
    used = {event["type"] for _ in range(600) for event in invent(rng, 4)[1:]}
    assert used == {kind for kind in KNOWN_TYPES if not is_before(DSH_RELEASE, FIRST_RELEASES.get(kind, ""))}


def test_a_disagreement_is_noticed(root):
    log = LogBuilder().write(root)
    assert compare(log, Verdict(events=[])).problem is None
    assert compare(log, Verdict(error="no")).problem == "we say opens, DSH refused"
