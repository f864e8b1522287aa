import pytest
from rich.cells import cell_len

from dsh_triage.demo import stories
from dsh_triage.query.sessions import SORT_KEYS
from tests.history.samples import COST, PRICES, TOKENS, begun, save, talk


@pytest.fixture(autouse=True)
def store(root, tmp_path, settings):
    settings(PRICES)
    (shop := tmp_path / "shop").mkdir()
    parent = talk(talk(begun("parent", shop, day=1)))
    child = talk(parent.sub_agent("child", "Count the carts"))
    child.title("You are a sub-agent")
    child.wait(60)
    grandchild = talk(child.sub_agent("grandchild", "Count one cart"))
    crashed = begun("crashed", shop, day=3, title="修复导出文件名乱码\x1b[31m" * 9)
    crashed.start_turn("Go.")
    gone = talk(begun("gone", tmp_path / "笔记", day=2), model="other")
    for log in (parent, child, grandchild, crashed, gone, talk(parent.fork("fork", cwd=str(shop)))):
        save(root, log)


def ids(run, *words):
    return [each["sessionId"] for each in run("ls", "--json", *words).json["sessions"]]


def test_a_row_has_its_own_figures_and_those_with_its_sub_agents(run, root, tmp_path):
    rows = {each["sessionId"]: each for each in run("ls", "--json").json["sessions"]}
    parent = rows["parent"]
    assert (parent["title"], parent["project"], parent["turns"]) == ("Parent", str(tmp_path / "shop"), 2)
    assert (parent["model"], parent["state"]) == ("deepseek-v4-flash", "sound")
    assert parent["bytes"] == next(root.glob("*/parent/*.zstd")).stat().st_size
    assert (parent["usage"]["totalTokens"], parent["usageWithSubagents"]["totalTokens"]) == (2 * TOKENS, 4 * TOKENS)
    assert parent["usage"]["cost"] == pytest.approx(2 * COST)
    assert (rows["child"]["title"], rows["child"]["subagentOf"]) == ("Count the carts", "parent")
    assert (rows["fork"]["turns"], rows["fork"]["usage"]["totalTokens"]) == (3, TOKENS)


def test_sorting(run):
    assert ids(run)[:2] == ["crashed", "gone"]
    assert ids(run, "--sort", "total")[:2] == ["parent", "child"]
    assert ids(run, "--sort", "turns", "--reverse")[-1] == "parent"
    assert ids(run, "--sort", "cost")[-2:] == ["gone", "crashed"]


def test_narrowing(run, tmp_path, monkeypatch):
    assert ids(run, "--since", "2026-05-02") == ["crashed", "gone"]
    assert ids(run, "--project", "笔记") == ids(run, "--state", "blocked") == ["gone"]
    assert ids(run, "--state", "attention") == ids(run, "--state", "crashed", "--state", "blocked") == ids(run)[:2]
    assert sorted(ids(run, "parent")) == ["child", "grandchild", "parent"]
    monkeypatch.chdir(tmp_path / "shop")
    assert len(ids(run, "--project", ".")) == 5
    assert "--since must be like" in run("ls", "--since", "lately").err


def test_a_looping_session_is_never_called_sound(run, root):
    stories.search_again_and_again(log := begun("loop"))
    save(root, log)
    assert ids(run, "--state", "looping") == ["loop"]
    assert "loop" in ids(run, "--state", "attention") and "loop" not in ids(run, "--state", "sound")


@pytest.mark.parametrize("sort", SORT_KEYS)
def test_the_table_fits_80_columns_and_lines_up_in_chinese(run, monkeypatch, sort):
    monkeypatch.setenv("COLUMNS", "80")
    out = run("ls", "--sort", sort).out
    heading, *rows = out.partition("\n\n")[0].splitlines()
    assert max(map(cell_len, rows)) <= 80
    assert {cell_len(row[: row.index("2026-05-")]) for row in rows} == {heading.index("Last active")}
    assert {"active": "Last active", "total": "With sub-agents"}.get(sort, sort.title()) in heading
    assert "\x1b" not in out


def test_a_pipe_gets_every_column(run, monkeypatch):
    monkeypatch.delenv("COLUMNS", raising=False)
    out = run("ls").out
    assert all(
        words in out for words in ("Turns", "Model", "With sub-agents", "Size", "[sub] Count the carts", "no price")
    )


def test_a_row_has_its_own_turns_its_cost_with_sub_agents_and_an_id_to_type(run, root, settings, monkeypatch):
    settings(PRICES)
    log = talk(talk(begun("session-imported-7", title="A long title " * 9)))
    child = talk(log.fork("child", origin="subagent", delegationDepth=1))
    save(root, log), save(root, child)
    rows = {line.split()[0]: line for line in run("ls", "imported-7").out.splitlines()[1:3]}
    assert " 1  deepseek" in rows["child"] and "64.0k · $0.1110" in rows["imported-7"]
    monkeypatch.setenv("COLUMNS", "80")
    assert "imported-7" in run("ls").out
