import shutil

import pytest
from rich.cells import cell_len

from tests.harness.logs import snapshot
from tests.history.samples import COST, PRICES, TOKENS, USAGE, begun, save, talk


def replies_counted(run, *words):
    total = run("usage", "--json", *words).json["total"]
    assert {key: total[key] for key in USAGE} == {key: total["requests"] * count for key, count in USAGE.items()}
    return total["requests"]


@pytest.mark.parametrize("version", [0, 3, 4])
def test_each_request_counts_once_in_any_format(run, root, version):
    save(root, talk(talk(begun("one"))), version)
    before = snapshot(root.parent)
    assert replies_counted(run) == 2
    assert snapshot(root.parent) == before


def test_forks_generations_and_copies_add_only_what_they_spent(run, root):
    log = talk(begun("one"))
    old = save(root, log, 3)
    shutil.copytree(old.parent, root / "--elsewhere--" / "one")
    save(root, talk(log))
    save(root, talk(log.fork("fork")))
    assert replies_counted(run) == 3
    assert replies_counted(run, "fork") == 1


def test_two_sessions_that_only_share_a_name_both_count(run, root):
    save(root, talk(begun("one", "/a", day=1)))
    save(root, talk(begun("one", "/b", day=2)))
    assert replies_counted(run) == 2


def test_compaction_and_failed_attempts_count_in_a_log_that_dsh_refuses(run, root):
    log = talk(begun("one"))
    log.add("plugin/unknown", {})
    with log.turn("Again."):
        with log.step():
            log.retries(1)
        log.compact("So far.")
    by_type = {event["type"]: event["data"] for event in log.events}
    by_type["assistant/attempt"]["stream"].insert(0, {"type": "chunk", "chunk": {"type": "usage", "usage": USAGE}})
    by_type["compaction/summary"]["usage"] = USAGE
    save(root, log)
    assert run("ls", "--json").json["sessions"][0]["state"] == "refused"
    assert replies_counted(run) == 3


@pytest.fixture
def two_projects(root):
    log = talk(begun("one"))
    child = talk(log.sub_agent("child", "Count the carts"))
    log.wait(86_400)
    for each in (talk(log), child, talk(begun("two", "C:\\Users\\李\\笔记", day=2), model="other")):
        save(root, each)


@pytest.mark.usefixtures("two_projects")
@pytest.mark.parametrize(
    ("by", "groups"),
    [
        ("day", [("2026-05-01", 2), ("2026-05-02", 2)]),
        ("project", [("/srv/shop", 3), ("C:\\Users\\李\\笔记", 1)]),
        ("model", [("deepseek-v4-flash", 3), ("other", 1)]),
        ("session", [("one", 2), ("child", 1), ("two", 1)]),
    ],
)
def test_groups_have_bars_and_fit_80_columns(run, monkeypatch, by, groups):
    found = run("usage", "--by", by, "--json").json["groups"]
    assert [(each["key"], each["totalTokens"] / TOKENS) for each in found] == groups
    monkeypatch.setenv("COLUMNS", "80")
    lines = run("usage", "--by", by).out.splitlines()[: len(groups) + 2]
    assert max(map(cell_len, lines)) <= 80
    assert [line.count("█") for line in lines[1:-1]] == [15 * count // groups[0][1] for _, count in groups]


@pytest.mark.usefixtures("two_projects")
def test_two_groupings_go_together_and_a_week_starts_on_monday(run):
    report = run("usage", "--by", "week", "--by", "model", "--json").json
    assert [(each["keys"], each["requests"]) for each in report["groups"]] == [
        ({"week": "2026-04-27", "model": "deepseek-v4-flash"}, 3),
        ({"week": "2026-04-27", "model": "other"}, 1),
    ]
    rows = run("usage", "--by", "model", "--by", "day").out.splitlines()[1:4]
    assert [(row.split()[0][:4], row.split()[1][-1]) for row in rows] == [("deep", "1"), ("deep", "2"), ("othe", "2")]


@pytest.mark.usefixtures("two_projects")
def test_it_can_be_narrowed(run):
    assert replies_counted(run, "--until", "2026-05-01") == 2
    assert replies_counted(run, "--until", "2026-05-02T12:00") == 2
    assert [each["sessionId"] for each in run("ls", "--until", "2026-05-01", "--json").json["sessions"]] == ["child"]
    assert "before it starts" in run("usage", "--since", "2026-05-02", "--until", "2026-05-01").err
    assert replies_counted(run, "one") == 3
    assert replies_counted(run, "--since", "2026-05-02") == 2
    assert replies_counted(run, "--project", "users/李") == 1


@pytest.mark.usefixtures("two_projects")
def test_a_model_without_a_price_is_named_and_never_free(run, settings):
    assert run("usage", "--json").json["total"]["unpricedModels"] == ["other"]
    settings(f'currency = "¥"\n{PRICES}')
    report = run("usage", "--by", "model", "--json").json
    assert [each["cost"] for each in report["groups"]] == [pytest.approx(3 * COST), None]
    assert report["total"]["unpricedModels"] == ["other"]
    out = run("usage", "--by", "model").out
    assert all(words in out for words in ("no price", "¥0.1110+", "No price for other"))


def test_a_providers_price_wins_over_the_models(run, root, settings):
    save(root, talk(begun("one")))
    settings(PRICES + '[prices."deepseek-official/deepseek-v4-flash"]\ninput = 1\noutput = 1\n')
    assert run("usage", "--json").json["total"]["cost"] == pytest.approx(TOKENS / 1e6)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[prices.gpt-4.1]\ninput = 1\noutput = 1", "with the quotes"),
        ("[prices.m]\ninput = 1", "must be input and output"),
        ("[prices.m]\ninput = -1\noutput = 1", "price input of m"),
        ("[prices.m]\ninput = 1\noutput = nan", "price output of m"),
        ("currency = 5", "currency"),
    ],
)
def test_a_wrong_price_is_named(run, settings, text, complaint):
    settings(text)
    result = run("usage")
    assert (result.status, complaint in result.err) == (2, True)


def test_an_empty_store_has_a_total(run):
    assert replies_counted(run) == 0
    assert "0 tokens in 0 sessions" in run("usage").out


def test_what_a_deleted_session_spent_counts_once_while_a_fork_holds_it(run, root):
    log = talk(begun("one"))
    save(root, talk(log.fork("early")))
    middle = talk(talk(log).fork("middle"))
    folders = [save(root, each).parent for each in (log, middle)]
    save(root, talk(middle.fork("late")))
    for folder in folders:
        assert replies_counted(run) == 5
        shutil.rmtree(folder)
    assert replies_counted(run) == 5
    assert replies_counted(run, "late") == 1


def test_figures_from_a_damaged_log_say_that_they_may_fall_short(run, root):
    file = save(root, talk(talk(talk(begun("one")))))
    stored = bytearray(file.read_bytes())
    stored[len(stored) // 2 : len(stored) // 2 + 40] = bytes(40)
    file.write_bytes(stored)
    for command in ("usage", "files"):
        assert run(command, "--json").json["incomplete"] == [str(file)]
        assert "1 log could not be read in full" in run(command).out


def test_a_whole_path_takes_in_the_projects_below_it_but_no_neighbour(run, root):
    for name in ("shop", "shop/api", "shop-admin"):
        save(root, talk(begun(name.replace("/", "-"), f"/srv/{name}")))
    assert replies_counted(run, "--project", "/srv/shop") == 2
    assert replies_counted(run, "--project", "shop") == 3
