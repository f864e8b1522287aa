import json
import textwrap

import pytest

from tests.rules.examples import EDITS, busy_log


@pytest.fixture
def sick(root):
    """Two sessions with the same fault, the second of which has another before it."""
    paths = []
    for name, rules in (("one", ["tool-unresolved"]), ("two", ["step-numbering", "tool-unresolved"])):
        log = busy_log(name)
        for rule in rules:
            for edit in EDITS[rule]:
                edit(log)
        paths.append(log.write(root))
    return paths


def matches(result):
    return [(match["sessionId"], match["code"]) for match in result.json["matches"]]


def test_a_rule_id_needs_no_store(cli):
    result = cli("explain", "turn-scope")
    assert (result.status, "is outside an open turn" in result.out, "0.2.1-rc.2" in result.out) == (0, True, True)


def test_a_wrong_rule_id_lists_near_ones(cli):
    result = cli("explain", "turn-skope")
    assert (result.status, "Near matches: turn-scope" in result.err) == (2, True)


@pytest.mark.parametrize(
    "as_pasted",
    [
        str,
        lambda text: textwrap.fill(text, 40, break_long_words=False, break_on_hyphens=False),
        json.dumps,
        "\x1b[31m{}\x1b[0m".format,
    ],
    ids=["whole", "wrapped", "json", "coloured"],
)
def test_a_pasted_error_leads_to_its_session_and_row(root, sick, oracle, cli, as_pasted):
    result = cli("explain", "--sessions-root", root, "--json", as_pasted(oracle.judge(sick[1]).error))
    assert (result.status, matches(result)) == (1, [("two", "step-numbering")])


def test_the_path_in_the_error_finds_a_store_that_is_not_the_default(root, sick, oracle, cli):
    error = oracle.judge(sick[0]).error.replace("<root>", str(root))
    assert matches(cli("explain", "--json", error)) == [("one", "tool-unresolved")]


def test_an_error_that_names_no_session_is_looked_for_in_all(root, sick, cli):
    result = cli("explain", "--sessions-root", root, "--json", "step/end leaves unresolved tool call call_0")
    assert matches(result) == [("one", "tool-unresolved"), ("two", "tool-unresolved")]


def test_without_a_store_the_rule_is_still_explained(cli):
    result = cli("explain", 'session "s": stored log is corrupt: PTC dispatch repeats subCallId')
    assert ("dispatch-duplicate" in result.out, "No log was searched" in result.out) == (True, True)
