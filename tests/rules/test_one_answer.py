"""Whatever the problem, every command, the explorer and the plugin agree on whether a session can go on."""

import json
from pathlib import Path

import pytest

from dsh_triage.analysis import state
from dsh_triage.analysis.standing import Standing, standing_of
from dsh_triage.catalogue import KINDS
from dsh_triage.catalogue.kind import Fix, Severity
from dsh_triage.cli import web_repair
from dsh_triage.settings import Thresholds
from dsh_triage.store.targets import select
from dsh_triage.tui.model.store import StoreModel
from dsh_triage.tui.work.watching import StoreNews, _Watcher
from tests.repair.home.homes import small_home
from tests.rules.examples import EXAMPLES
from tests.rules.home_examples import HOME_EXAMPLES
from tests.rules.store_examples import STORE_EXAMPLES, short_log

ALARMS = {"refused", "view-only", "losing-rows", "unreadable", "blocked", "not-judged", "archived"}
OF_RESUME_ALONE = {None, "old-format", "no-parent", "one-shot"}
NO_CARD = {"not-in-workspace", "archived"}
"""The card is on a session that DSH is showing. DSH itself marks an archived one, and runs an unlisted one."""


def in_the_explorer(home):
    selection = select(home=home)
    model = StoreModel(selection.sessions)
    _Watcher(selection, Thresholds(), False, lambda news: isinstance(news, StoreNews) and model.take(news)).look()
    return {session.id: item for session, item in model.entries.items()}


@pytest.fixture
def home_with(tmp_path, root, folders_are_there, monkeypatch):
    # `interrupted` and `resume --all` tell only of sessions that were cut off.
    monkeypatch.setattr(state, "_own_state", lambda *_: state.State.CRASHED)

    def build(code):
        if code in HOME_EXAMPLES:
            HOME_EXAMPLES[code](small_home(tmp_path))
        else:
            (EXAMPLES | STORE_EXAMPLES)[code](root)
        return root.parent

    return build


@pytest.mark.slow
@pytest.mark.parametrize("code", [*EXAMPLES, *STORE_EXAMPLES, *HOME_EXAMPLES])
def test_all_give_the_answer_of_check(code, home_with, cli, capsys):
    home, kind = home_with(code), KINDS[code]
    checked = cli("check", "--json", "--home", home)
    entries = checked.json["sessions"]
    entry = next(each for each in entries if code in [problem["code"] for problem in each["problems"]])
    name, usable = entry["sessionDir"], kind.severity is Severity.WARNING
    assert entry["usable"] == usable
    assert (checked.status == 0) == (usable or code == "archived")
    folder = Path(entry["file"]).parent
    assert (cli("check", folder, "--home", home).status == 0) == usable
    assert (cli("repair", folder, "--home", home).status == 0) == usable

    def own(command, *flags, key="sessions"):
        rows = cli(command, *flags, "--json", "--home", home).json[key]
        return next((row for row in rows if row["file"] == entry["file"]), {})

    assert ALARMS.isdisjoint(own("ls")["states"]) == usable
    reasons = OF_RESUME_ALONE if usable else {each["code"] for each in entry["problems"]}
    assert own("interrupted").get("blockedBy") in reasons
    assert own("resume", "--all").get("blockedBy") in reasons

    item = in_the_explorer(home)[name]
    assert (item.checked.usable, item.is_stuck) == (usable, not usable and code != "archived")
    assert (standing_of(item.checked) is Standing.FINE) == (not item.is_stuck)

    status = web_repair.main(["--home", str(home), "--session", name])
    if code == "duplicate-session-id":
        assert status == 2
    else:
        causes = [cause["code"] for cause in json.loads(capsys.readouterr().out)["causes"]]
        assert (code in causes) == (not usable and code not in NO_CARD)


@pytest.mark.parametrize("code", HOME_EXAMPLES)
def test_a_problem_of_the_home_has_one_id_and_the_fix_that_it_declares(code, home_with, cli):
    home, fix = home_with(code), KINDS[code].fix
    [entry] = cli("check", "one", "--json", "--home", home).json["sessions"]
    assert [problem["code"] for problem in entry["problems"]] == [code]
    assert (cli("repair", "one", "--apply", "--home", home).status == 0) == (
        fix in (Fix.REPAIR, Fix.REPAIR_BY_NAME, Fix.NONE)
    )
    assert (cli("repair", "one", "--apply", "--allow-loss", "--home", home).status == 0) == (
        fix.is_repair or fix is Fix.NONE
    )


def test_the_four_counts_add_up(tmp_path, cli):
    home = small_home(tmp_path)
    home.add_session("unlisted")
    home.add_session("homeless", cwd=tmp_path / "gone")
    home.add_session("put-away", cwd=tmp_path / "gone")
    home.archive("put-away")
    assert ": 3 are fine, 1 is fixable, 1 needs you." in cli("check", "--home", home.path).out


def test_an_all_clear_says_what_was_not_looked_at(tmp_path, cli):
    home = small_home(tmp_path)
    text, report = cli("check", "--home", home.path), cli("check", "--json", "--home", home.path).json
    assert text.status == 0 and report["notLookedAt"]
    assert all(sentence in text.out for sentence in ("Not looked at", *report["notLookedAt"]))


def test_a_copy_of_the_sessions_alone_names_the_provider_that_was_not_checked(root, cli, tmp_path):
    log = short_log(cwd=str(tmp_path))
    log.add("model/selection", {"provider": "acme", "model": "m1"})
    log.write(root)
    result = cli("check", root)
    assert result.status == 0 and 'provider "acme"' in result.out and "You can go on" not in result.out


def test_a_web_home_whose_logs_are_all_plain_is_repaired(tmp_path, cli):
    home = small_home(tmp_path)
    for name, folder in (("one", home.project), ("two", home.project.with_name("blog"))):
        log = home.add_session(name, cwd=folder)
        log.write(home.root).unlink()
        log.write(home.root, compressed=False)
    found = cli("check", "--json", "--home", home.path)
    assert (found.status, [issue["code"] for issue in found.json["storeIssues"]]) == (1, ["encoding-mismatch"] * 2)
    assert cli("repair", "--all", "--apply", "--home", home.path).status == 0
    assert {path.suffix for path in home.root.glob("*/*/session.v4*")} == {".zstd"}


def test_a_sub_agent_has_one_name(root, cli):
    parent = short_log()
    child = parent.sub_agent("child", "Look around")
    child.add("session/title", {"title": "Any sub-agent", "messageSeqs": [], "source": {"kind": "user"}})
    child.write(root)
    assert in_the_explorer(root.parent)["child"].title == "Look around"
    assert 'child "Look around"' in cli("check", root).out
