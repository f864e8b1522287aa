"""What the repair card is told, with the running DSH's answer given as the plugin gives it."""

import json
from pathlib import Path

import pytest

from dsh_triage.cli.web_repair import main
from dsh_triage.store.kept import kept_folder
from tests.harness.logs import LogBuilder, read_rows
from tests.repair.home.homes import small_home

STORED = Path(__file__).with_name("stored")


@pytest.fixture
def card(root, capsys):
    def ask(*flags):
        capsys.readouterr()
        status = main([f"--home={root.parent}", "--session=one", *flags])
        out, err = capsys.readouterr()
        return json.loads(out) if status == 0 else err

    return ask


@pytest.fixture
def log(tmp_path, root):
    log = LogBuilder("one", cwd=str(small_home(tmp_path).project))
    with log.turn("Hello."):
        log.say("Hello to you.")
    return log


def test_a_log_that_the_running_dsh_opens_gets_no_card(card, log, root):
    log.add("made-up/by-a-later-release", {})
    log.write(root)
    assert card("--dsh-says=refused", "--dsh-error=unknown to this harness")["plan"]
    assert card("--dsh-says=opens") == {"causes": []}


def test_a_provider_that_the_running_dsh_has_is_not_replaced(card, log, root):
    log.add("made-up/by-a-plugin", {})
    log.add("model/selection", {"provider": "from-a-patch", "model": "m"})
    path = log.write(root)
    assert "provider-gone" in [cause["code"] for cause in card()["causes"]]
    found = card("--disproved=provider-gone")
    assert [cause["code"] for cause in found["causes"]] == ["unknown-event-type"]
    assert card("--disproved=provider-gone", f"--plan={found['plan']}", "--apply")["undo"]
    assert {row["data"]["provider"] for row in read_rows(path) if row["type"] == "model/selection"} == {"from-a-patch"}


def test_kept_lost_turns_are_recalled_without_asking_for_a_loss_and_can_be_undone(card, log, root):
    log.write(root)
    stored = json.loads((STORED / "lost-turns-1.json").read_bytes())
    (folder := kept_folder(root.parent, "one")).mkdir(parents=True)
    (folder / "lost-turns-1.json").write_text(json.dumps(stored))
    assert card()["causes"] == []  # They are another session's, which had this id.
    (folder / "lost-turns-1.json").write_text(json.dumps(stored | {"createdAt": log.header["createdAt"]}))
    found = card("--works")
    assert (found["causes"][0]["code"], found["loss"]) == ("lost-turns", "") and found["missing"]
    name = card(f"--plan={found['plan']}", "--apply")["undo"]
    assert card()["causes"] == []
    assert "no longer the last change" in card("--undo=another", "--apply")
    assert card(f"--undo={name}", "--apply") == {}
    assert card()["causes"] == found["causes"]
