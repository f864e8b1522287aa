"""The example of every rule, repaired, with the real DSH as judge."""

from pathlib import Path

import pytest

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.catalogue import KINDS
from dsh_triage.catalogue.kind import Fix
from dsh_triage.log.source import generation_at
from dsh_triage.repair.log.engine import wants_repair
from dsh_triage.repair.log.registry import all_repairs, repairs_markdown
from dsh_triage.repair.plan import Outcome, apply_repair
from tests.repair.scenes import plan_for
from tests.rules.examples import EXAMPLES

LEFT = {
    "unsupported-version": "newer",
    "path-mismatch": "exists but holds no log",
    **dict.fromkeys(("zstd-frame-invalid", "zstd-frame-overrun", "missing-header"), "no conversation"),
}
NEED_ALLOW_LOSS = {
    *("old-content-kind", "old-id-collision", "old-stream-mismatch", "system-message-shape", "developer-tool-change"),
    *("developer-header", "image-offload", "command-unpaired", "model-policy", "shadow-price", "surface-sources"),
}


@pytest.mark.parametrize("rule", EXAMPLES)
def test_an_example_is_mended_by_a_repair_that_names_its_rule(rule, root, oracle):
    path = EXAMPLES[rule](root)
    before, plan = analyse(generation_at(path)), plan_for(path, allow_loss=True)
    if rule in LEFT:
        assert plan.outcome is Outcome.LEFT
        assert LEFT[rule] in plan.reason
    elif not wants_repair(before):
        assert before.passes
        assert not any(rule in repair.fixes for repair in all_repairs())
    else:
        assert any(rule in applied.repair.fixes for applied in plan.repairs), plan.repairs
        assert bool(plan.loss) == (rule in NEED_ALLOW_LOSS), plan.loss
        assert KINDS[rule].fix is Fix.REPAIR_WITH_LOSS or (KINDS[rule].fix is Fix.REPAIR and not plan.loss)
        apply_repair(plan)
        verdict = oracle.judge(plan.directory)
        assert verdict.verdict == "opens", verdict.error
        assert plan_for(plan.directory).outcome is Outcome.SOUND


def test_repairs_have_names_of_their_own_and_fix_rules_that_exist():
    repairs = all_repairs()
    assert len({repair.name for repair in repairs}) == len(repairs) > 60
    assert {rule for repair in repairs for rule in repair.fixes} <= KINDS.keys()


def test_the_table_in_the_manual_is_current():
    manual = (Path(__file__).parents[2] / "docs/reference/repairs.md").read_text(encoding="utf-8")
    assert f"\n\n{repairs_markdown()}\n\n" in manual
