"""The real DSH records each session, is refused on it, and goes on after the repair."""

import shutil
from dataclasses import dataclass

import pytest

from dsh_triage.store.attachments import image_path
from dsh_triage.store.paths import session_dir
from tests.harness.judge import DEEPSEEK, GATEWAY, WebDsh, add_gateway, judge, png
from tests.harness.logs import read_rows, snapshot
from tests.harness.model import Reply, call
from tests.harness.strict import FILTERED, LIMITS, images_in
from tests.repair.request import flaws

pytestmark = [pytest.mark.dsh, pytest.mark.slow]

WORDS = ("ASK-ONE", "FILE-A", "FILE-B", "SAID-ONE", "ASK-TWO")
FILES = {"a": "FILE-A", "b": "FILE-B", "filtered": FILTERED}


@dataclass(frozen=True)
class Case:
    """Two turns are recorded and `edits` are made. The third turn is `prompt`, and the fourth is a retry."""

    codes: str
    edits: tuple = ()
    gateway: bool = False
    prompt: str = "Are you there?"
    retry: str = "Hello?"
    replies: tuple = ()
    shades: tuple = ()
    more_shades: tuple = ()
    keep: tuple = ()
    gone: tuple = ()


STRUCTURE = (flaws.nameless_call, flaws.long_id, flaws.no_reasoning, flaws.empty_reply)
CASES = {
    "note-relayed": Case("call-order", (flaws.note_among_results,), gateway=True, keep=("NOTE",)),
    "note-direct": Case("", (flaws.note_among_results,), keep=("NOTE",)),
    "call-summarised": Case("call-order", (flaws.summary_takes_call,), keep=("SUMMARY",)),
    "call-summarised-relayed": Case("call-order", (flaws.summary_takes_call,), gateway=True),
    "result-summarised": Case("call-order", (flaws.summary_takes_result,), gone=("FILE-A",)),
    "result-summarised-relayed": Case("call-order", (flaws.summary_takes_result,), gateway=True, gone=("FILE-A",)),
    "foreign": Case("foreign-block", (flaws.foreign_blocks,), keep=("BARE-STRING", "CARD-BODY", "CHART-TITLE")),
    "foreign-relayed": Case("", (flaws.foreign_blocks,), gateway=True),
    "empty": Case("empty-message", (flaws.empty_reply,)),
    "empty-relayed": Case("", (flaws.empty_reply,), gateway=True),
    "nameless": Case("call-name", (flaws.nameless_call,), gateway=True),
    "long-id": Case("call-id", (flaws.long_id,)),
    "no-reasoning": Case("reasoning-missing", (flaws.no_reasoning,)),
    "half-in-result": Case("half-character", (flaws.half_in_result, flaws.long_id)),
    "half-in-arguments": Case("half-character", (flaws.half_in_arguments,)),
    "all-at-once": Case("foreign-block empty-message", (*STRUCTURE, flaws.half_in_result, flaws.foreign_blocks)),
    "filtered-prompt": Case("content-refused", prompt=FILTERED, retry=f"Again: {FILTERED}", gone=(FILTERED,)),
    "filtered-result": Case("content-refused", replies=(call("read", file_path="filtered"),), gone=(FILTERED,)),
    "huge-prompt": Case("context-overflow", prompt=flaws.huge("ASK"), keep=("START-ASK",), gone=("MIDDLE-ASK",)),
    "huge-reply": Case("context-overflow", (flaws.huge_reply,), True, keep=("END-REPLY",), gone=("MIDDLE-REPLY",)),
    "many-images": Case("too-many-images", STRUCTURE[:2], shades=(1, 2, 3, 4), more_shades=(5, 6, 7)),
    "image-gone": Case("attachment-missing", shades=(8, 9)),
    "image-mislabelled": Case("attachment-mislabelled", (flaws.mislabelled_image, flaws.long_id), shades=(10,)),
}
SUMMARY = Reply(" ".join(WORDS))


def record(dsh, name, case, project):
    dsh.create(name, project, GATEWAY if case.gateway else DEEPSEEK)
    reads = Reply(calls=[("read", {"file_path": "a"}), ("read", {"file_path": "b"})])
    assert dsh.say(name, "ASK-ONE", reads, "SAID-ONE", images=[png(shade) for shade in case.shades]) is None
    assert dsh.say(name, "ASK-TWO", "SAID-TWO") is None


@pytest.fixture(scope="module")
def blocked(tmp_path_factory):
    base = tmp_path_factory.mktemp("blocked").resolve()
    home, project = base / "home", base / "project"
    project.mkdir()
    for name, text in FILES.items():
        (project / name).write_bytes(text.encode())
    add_gateway(home)
    folders = {name: session_dir(home / "sessions", str(project), name) for name in CASES}
    with WebDsh(home) as dsh:
        for name, case in CASES.items():
            record(dsh, name, case, project)
    for name, case in CASES.items():
        flaws.edit_log(folders[name], *case.edits)
    shutil.rmtree(home / "storages" / "session_projcache")
    first_image = flaws.content(flaws.prompts(read_rows(folders["image-gone"]))[0])[1]
    lost = image_path(home, first_image["attachment"]["attachmentId"].removeprefix("sha256:"))
    lost.chmod(0o600)
    lost.unlink()
    with WebDsh(home) as dsh:
        dsh.model.unscripted = SUMMARY
        for name, case in CASES.items():
            dsh.say(name, case.prompt, *case.replies, images=[png(shade) for shade in case.more_shades])
            assert (dsh.say(name, case.retry) is None) == (not case.codes), name
    return home


def codes(cli, home):
    sessions = cli("check", home / "sessions", "--json").json["sessions"]
    return {session["sessionId"]: [blocker["code"] for blocker in session["blockers"]] for session in sessions}


def test_each_blocker_is_named_and_no_look_alike(blocked, cli):
    assert codes(cli, blocked) == {name: case.codes.split() for name, case in CASES.items()}


def test_nothing_is_hidden_without_leave(blocked, cli, tmp_path):
    home = shutil.copytree(blocked, tmp_path / "home")
    cli("repair", "--all", "--sessions-root", home / "sessions", "--apply")

    left = {name for name, found in codes(cli, home).items() if found}

    assert left == {"filtered-prompt", "filtered-result", "huge-prompt", "huge-reply", "many-images", "image-gone"}
    for name in left:
        (before,), (after,) = (each.glob(f"sessions/*/{name}") for each in (blocked, home))
        assert snapshot(after) == snapshot(before)


def test_the_user_can_go_on_after_one_repair(blocked, cli, tmp_path):
    home = shutil.copytree(blocked, tmp_path / "home")
    cli("repair", "--all", "--sessions-root", home / "sessions", "--apply", "--allow-loss")

    assert not any(codes(cli, home).values())
    judged = judge(home, *CASES)
    assert {name: each.error for name, each in judged.items() if not each.usable} == {}
    for name, case in CASES.items():
        expected = {*WORDS, *case.keep}.difference(case.gone)
        assert {word for word in (*expected, *case.gone) if word in judged[name].sent} == expected, name
    counts = {name: len(images_in(each.request["messages"])) for name, each in judged.items()}
    assert (counts["many-images"], counts["image-gone"], counts["image-mislabelled"]) == (LIMITS.images, 1, 1)
