from pathlib import Path

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.catalogue import FAMILIES, KINDS, errors, releases, symptoms
from dsh_triage.catalogue.kind import Severity
from dsh_triage.log.source import generation_at
from dsh_triage.reports.explain import rules_markdown
from tests.rules.examples import EXAMPLES, busy_log
from tests.rules.home_examples import HOME_EXAMPLES
from tests.rules.store_examples import STORE_EXAMPLES


def test_every_rule_is_declared_once_and_has_a_failing_example():
    assert sum(map(len, FAMILIES.values())) == len(KINDS)
    assert KINDS.keys() == {
        *EXAMPLES,
        *STORE_EXAMPLES,
        *HOME_EXAMPLES,
        *(kind.id for kind in (*symptoms.KINDS, *releases.KINDS, *errors.PASSING)),
        # These stop no session, or need a rehearsal or a POSIX system. tests/setup has them.
        *("credentials-mode", "folder-env", "other-profile", "rehearsal-failed", "session-held"),
        "settings-invalid",  # Only `explain` knows it.
    }


def test_the_rule_reference_is_current():
    page = Path(__file__).parents[2] / "docs/reference/problems.md"
    assert page.read_text(encoding="utf-8") == rules_markdown() + "\n"


def test_the_log_that_the_examples_start_from_is_healthy(root, oracle):
    path = busy_log().write(root)
    analysis = analyse(generation_at(path))
    assert (analysis.verdict, analysis.issues, analysis.warnings) == ("opens", (), ())
    assert oracle.judge(path).opens


@pytest.mark.parametrize("rule", EXAMPLES)
def test_an_example_gives_its_one_finding_and_dshs_verdict(rule, root, oracle, cli):
    path = EXAMPLES[rule](root)
    analysis = analyse(generation_at(path))
    is_tolerated = KINDS[rule].severity in (Severity.WARNING, Severity.BLOCKS)
    assert [finding.code for finding in analysis.issues] == ([] if is_tolerated else [rule])
    assert [finding.code for finding in analysis.tolerated] == ([rule] if is_tolerated else [])

    dsh = oracle.judge(path)
    assert analysis.verdict == dsh.verdict
    if error := dsh.error:
        explained = cli("explain", "--json", "--sessions-root", root, error).json
        assert [match["code"] for match in explained["matches"]] == [rule], error


@pytest.mark.parametrize("rule", STORE_EXAMPLES)
def test_a_store_example_gives_its_one_finding(rule, root, cli):
    STORE_EXAMPLES[rule](root)
    report = cli("check", root, "--json").json
    found = [finding for entry in report["sessions"] for finding in entry["issues"] + entry["warnings"]]
    assert [finding["code"] for finding in report["storeIssues"] + found] == [rule]
