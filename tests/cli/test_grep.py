import pytest

from tests.harness.logs import LogBuilder, snapshot
from tests.query.samples import rows_in, shop, store


@pytest.fixture
def grep(root, cli):
    store(root, shop("new"))
    store(root, shop("old"), 0)
    LogBuilder("quiet").write(root)
    return lambda *words: cli("grep", "--sessions-root", root, *words)


def test_every_session_is_searched_and_a_hit_names_its_row(grep, root):
    before = snapshot(root.parent)
    result = grep("no such", "--json")
    assert (result.status, result.json["searched"]) == (1, 3)
    assert [(entry["sessionId"], entry["count"]) for entry in result.json["sessions"]] == [("new", 1), ("old", 1)]
    assert snapshot(root.parent) == before
    (hit,) = result.json["sessions"][1]["hits"]
    row = rows_in(store(root, shop("old"), 0))[hit["line"] - 1]
    assert hit == {"seq": row.seq, "line": row.line, "type": "tool/result", "text": "Error: no such file"}
    assert row.type == "tool/result"


def test_the_text_report_says_what_it_leaves_out(grep):
    out = grep("购物车", "new", "--limit", "1").out
    assert out.startswith("new  Fix the discount in 购物车 · 2 hits\n")
    assert "… 1 more" in out


def test_flags_narrow_the_search(grep):
    assert grep("-l", "-F", "[exit code: 1]").out == "new\nold\n"
    assert grep("discount", "new", "-f", "is:reply", "--json").json["count"] == 1
    assert grep("discount", "new", "-f", "is:reply", "-s").status == 0


def test_a_superseded_generation_is_searched_on_request(grep, root):
    store(root, shop("quiet"), 3)
    assert "no hits in 1 session" in grep("ship", "quiet").out
    assert "superseded" in grep("ship", "quiet", "--all-generations").out


def test_a_bad_pattern_is_a_usage_error(grep):
    result = grep("total(")
    assert result.status == 2
    assert "not a regular expression" in result.err


def test_an_unreadable_log_is_reported_and_the_rest_are_searched(grep, root):
    (root / "--home-dev-shop--/broken/session.v4.jsonl.zstd").mkdir(parents=True)
    result = grep("-l", "ship")
    assert (result.status, result.out) == (2, "new\nold\n")
    assert "not fully searched" in result.err
