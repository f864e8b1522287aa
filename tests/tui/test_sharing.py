import json

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.store.archive import sessions_in_archive
from dsh_triage.tui.actions import Action
from tests.tui.driver import SMALL, explore
from tests.tui.logs import LogBuilder


async def test_the_finding_the_event_and_the_path_are_copied(demo):
    async with explore(demo) as user:
        await user.press("e", "y")
        assert "turn-scope at seq 22" in user.app.clipboard
        await user.press("3", "y")
        assert json.loads(user.app.clipboard) == user.row.value
        await user.choose(Action.COPY_PATH)
        assert user.app.clipboard == str(user.state.document.file)


async def test_a_lone_surrogate_and_controls_are_copied_as_escapes(root):
    log = LogBuilder("odd")
    seq = log.title("half \ud83d of \x1b[2J \x9b")
    async with explore(log.write(root)) as user:
        await user.answer(":", str(seq))
        await user.press("3", "y")
        assert user.app.clipboard.isascii()
        assert json.loads(user.app.clipboard) == log.events[seq]


async def test_a_huge_event_is_read_to_its_end_and_offered_as_a_file(root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = LogBuilder("huge")
    with log.turn("dump it"):
        log.use("bash", {"command": "cat big"}, "word " * 1_000_000 + "the very end")
    async with explore(log.write(root)) as user:
        await user.events()
        await user.answer("f", "type:tool/result")
        await user.press("tab", "G")
        assert "the very end" in user.text_of(user.ui.details)
        await user.press("y", "enter")
        assert not user.app.clipboard
        assert json.loads((tmp_path / "event.json").read_text()) == user.row.value


async def test_a_redacted_export_is_reached_by_the_hints_alone(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with explore(demo, SMALL) as user:
        for key, hint in (
            ("e", "e next problem"),
            ("m", "m menu"),
            ("e", "e  Export"),
            ("r", "r Redacted"),
            ("enter", "Export to"),
        ):
            assert hint in user.screen
            await user.press(key)
        assert "Written to" in user.dialog
    (session,) = sessions_in_archive(next(tmp_path.glob("*-redacted.zip")))
    analysis = analyse(session.current)
    assert [finding.code for finding in analysis.issues] == ["turn-scope"] * 2
    assert "photos" not in analysis.facts.title


async def test_a_safe_copy_has_the_log_as_it_is_stored(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with explore(demo, SMALL) as user:
        await user.press("e", "m e", "z", "enter")
        assert "Keep it private" in user.dialog
    session = sessions_in_archive(next(tmp_path.glob("*.zip")))[0]
    assert session.current.read_bytes() == (demo / session.current.member.removeprefix("sessions/")).read_bytes()


async def test_an_export_overwrites_nothing_and_stays_out_of_the_store(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.md").write_text("mine")
    async with explore(demo) as user:
        await user.press("e", "m e", "m")
        await user.answer("ctrl+u", "mine.md")
        assert "exists already" in user.message
        await user.answer("ctrl+u", str(demo / "talk.md"))
        assert "inside the session store" in user.message
        await user.answer("ctrl+u", "talk.md")
    assert (tmp_path / "mine.md").read_text() == "mine"
    assert "Keep the originals" in (tmp_path / "talk.md").read_text()
