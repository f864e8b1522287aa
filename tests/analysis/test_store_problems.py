import os

import pytest

from dsh_triage.demo.downgrade import downgrade
from tests.harness.logs import write_log
from tests.rules.examples import EXAMPLES
from tests.rules.store_examples import STORE_EXAMPLES, short_log

BREAKERS = {rule: STORE_EXAMPLES[rule] for rule in ("flat-layout", "encoding-mismatch", "duplicate-session-id")} | {
    "path-mismatch": lambda root: EXAMPLES["path-mismatch"](root).parent,
    "version-mismatch": EXAMPLES["version-mismatch"],
    "retired-header-field": EXAMPLES["retired-header-field"],
}


@pytest.mark.parametrize("rule", BREAKERS)
def test_the_one_path_that_stops_dsh_from_listing_is_named(rule, root, cli, oracle):
    culprit = BREAKERS[rule](root)
    short_log("bystander").write(root)
    result = cli("check", root, "--json")
    assert [(issue["code"], issue["path"]) for issue in result.json["storeIssues"]] == [(rule, str(culprit))]
    assert result.status == 1
    explained = cli("explain", "--sessions-root", root, "--json", oracle.listing(root).error).json
    assert [issue["path"] for issue in explained["storeIssues"]] == [str(culprit)]


@pytest.mark.parametrize(
    "rule", ["invalid-header", "missing-header", "zstd-header-frame", "unsupported-version", "seq-gap"]
)
def test_a_fault_that_listing_passes_over_is_no_store_fault(rule, root, cli, oracle):
    EXAMPLES[rule](root)
    assert (cli("check", root, "--json").json["storeIssues"], oracle.listing(root).error) == ([], None)


@pytest.mark.parametrize("compressed", [True, False])
def test_a_root_of_one_encoding_is_healthy(root, cli, compressed, folders_are_there):
    for name in "ab":
        short_log(name).write(root, compressed=compressed)
    assert cli("check", root).status == 0


def test_a_store_from_windows_opens_whatever_the_case_of_its_buckets(root, cli):
    path = short_log(cwd="C:\\Work\\Shop").write(root)
    path.parents[1].rename(root / "--c-work-shop--")
    result = cli("check", root, "--json")
    assert (result.json["storeIssues"], result.json["sessions"][0]["verdict"]) == ([], "opens")


def test_an_older_generation_that_was_only_copied_later_is_not_stale(root, cli):
    log = short_log()
    older = write_log(root, downgrade(log.rows, 0))
    with log.turn("Go on"):
        log.say("Done.")
    newer = log.write(root)
    os.utime(older, (newer.stat().st_mtime + 3600,) * 2)
    assert cli("check", root, "--json").json["sessions"][0]["warnings"] == []
