"""A plugin's rewind marker, in the forms that DSH refuses: what was taken back stays so, and later work is kept."""

import json

import pytest

from tests.harness.logs import LogBuilder
from tests.repair.causes import Victim
from tests.repair.scenes import in_format, names, repaired, rewind, seen_by_the_model


def work(log, name):
    """Gives the messages of the turn."""
    start = max(1, len(log.surface))
    with log.turn(f"ASK-{name}"):
        log.use("bash", {"command": "cat"}, f"FILE-{name}")
        log.say(f"SAID-{name}")
    return log.surface[start:]


def in_the_middle(log):
    work(log, "KEPT")
    rewind(log, work(log, "GONE"))
    work(log, "LATER")


def at_the_end(log):
    work(log, "KEPT")
    rewind(log, work(log, "GONE"))


def to_the_start(log):
    rewind(log, work(log, "GONE"))
    work(log, "LATER")


def over_another(log):
    in_the_middle(log)
    rewind(log, log.surface[5:])
    rewind(log, work(log, "GONE-TOO"))
    work(log, "LAST")


def before_a_summary(log):
    in_the_middle(log)
    log.compact("SUMMARY", in_turn=False)
    work(log, "LAST")


def after_a_summary(log):
    work(log, "OLD")
    log.compact("SUMMARY", in_turn=False)
    in_the_middle(log)


def as_a_plugin_writes(rows, scopes=(), content=(), cites=True):
    log = Victim(rows, None)
    for marker in [event for event in log.events if event["type"] == "user/message" and not event["data"]["content"]]:
        at = log.events.index(marker)
        turn = sum(event["type"] == "turn/start" for event in log.events[:at]) + ("turn" in scopes)
        place = {"turn": turn, "step": int(bool(scopes))}
        source = {"kind": "model", "provider": "rewind", "model": "marker"}
        message = {**marker["data"], "role": "assistant", "content": list(content), "source": source}
        marker |= {"type": "assistant/message", "data": {**place, "message": message}}
        if log.version >= 2:
            marker["data"]["stream"] = []
        if not cites:
            del marker["sourceEventSeqs"]
        for scope in scopes:
            at, is_step = log.events.index(marker) - (scope == "turn"), scope == "step"
            ending = place if is_step else {"turn": turn, "reason": {"kind": "completed"}}
            log.insert(at + (1 if is_step else 3), f"{scope}/end", dict(ending))
            log.insert(at, f"{scope}/start", dict(place) if is_step else {"turn": turn})
    log.settle()
    return log.rows


def seen_after_repair(root, oracle, rows):
    plan, _ = repaired(root, rows)
    verdict = oracle.judge(plan.directory)
    assert verdict.verdict == "opens", verdict.error
    return names(plan), [content for content in seen_by_the_model(verdict.events)[1:] if content]


FORMS = [{}, {"scopes": ["step"]}, {"scopes": ["step", "turn"]}, {"cites": False}]
STORIES = [in_the_middle, at_the_end, to_the_start, over_another, before_a_summary, after_a_summary]


@pytest.mark.parametrize("version", range(5))
@pytest.mark.parametrize("story", STORIES)
def test_the_model_sees_what_the_rewind_meant(tmp_path, oracle, story, version):
    story(log := LogBuilder())
    meant = [content for content in seen_by_the_model(log.events)[1:] if content]
    assert "GONE" not in json.dumps(meant)
    for number, form in enumerate(FORMS):
        rows = as_a_plugin_writes(in_format(log, version), **form)
        used, seen = seen_after_repair(tmp_path / str(number) / "sessions", oracle, rows)
        assert seen == meant, form
        assert {"rewind-marker"} <= used <= {"rewind-marker", "replaced-span"}


@pytest.mark.parametrize("version", [0, 4])
def test_a_marker_keeps_its_notice(root, oracle, version):
    in_the_middle(log := LogBuilder())
    notice = [{"type": "text", "text": "Rewound."}]
    _, seen = seen_after_repair(root, oracle, as_a_plugin_writes(in_format(log, version), content=notice))
    assert seen == [content or notice for content in seen_by_the_model(log.events)[1:]]


def test_a_reply_that_rewrites_another_stays_a_reply(root, oracle):
    log = LogBuilder()
    with log.turn("Go"):
        draft = log.say("First try.")
        final = log.events[log.say("Second try.")]
    final |= {"surfaceOp": {"op": "replace", "startSeq": draft, "endSeq": draft}, "sourceEventSeqs": [draft]}
    _, seen = seen_after_repair(root, oracle, log.rows)
    assert [content[0]["text"] for content in seen] == ["Go", "Second try."]
