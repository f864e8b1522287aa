import json
import random

import pytest

from dsh_triage.demo.downgrade import downgrade
from tests.detours.support import detours_in, names, say, session, signals

_SHUFFLED = random.Random(1).choices(["Wait.", "Let me look again.", "Hmm, is that right?", "No."], k=60)

LOOPS = {
    "english": "Let me check the totals. " * 30,
    "after an introduction": "I read the file. It has totals. " + "Let me check. I will do it now. " * 40,
    "cut in mid-sentence": "Let me check total(). " * 40 + "Let me ch",
    "three sentences, at the limit": "One thing. Another thing. A third thing. " * 10,
    "shuffled": " ".join(_SHUFFLED),
    "lines without stops": "Let me check the totals\n" * 40,
    "paragraphs": "Let me check the file:\n\n" * 40,
    "with inline code": "So `total()` runs; then `x = 1`.\n" * 40,
    "with an equation": "Wait, that would mean that x = 1.\n" * 40,
    "ending in brackets": "Let me check the totals (again)\n" * 40,
    "chinese with ASCII marks": "让我再检查一下,调用 total()\n" * 40,
    "no spaces": "Let me check the totals." * 40,
    "bullets": "- I should check the totals again.\n" * 40,
    "with code in each round": "Let me fix it.\n```python\nx = 1\ny = 2\n```\n" * 30,
    "chinese": "让我再检查一下。端口不对！" * 20,
    "chinese without stops": "好的，我来看看，" * 100,
    "japanese": "「もう一度確認します。」" * 40,
    "hindi": "मैं फिर से जाँच करता हूँ। " * 40,
    "arabic": "هل هذا صحيح؟ " * 40,
    "thai": "ฉันจะตรวจสอบอีกครั้ง " * 60,
    "russian": "Проверю ещё раз. " * 40,
    "one word": "wait " * 400,
}

LOOK_ALIKES = {
    "too short": "Let me check. " * 29,
    "too varied": "".join(f"Thing {word} is fine. " for word in "abcd") * 8,
    "prose": " ".join(f"Order {n} was paid in full." for n in range(100)),
    "table": "| id | state |\n|---|---|\n" + "".join(f"| {n} | Done. Checked. Fine. |\n" for n in range(100)),
    "table of equal rows": "| a | b |\n|---|---|\n" + "| yes | no |\n" * 100,
    "numbered list": "".join(f"{n}. Passed.\n" for n in range(100)),
    "list with the same remarks": "".join(f"- Test {n}. " + "Ran. Passed. " * 6 + "\n" for n in range(40)),
    "checklist": "- [ ] todo\n" * 60,
    "fenced code": "Here it is.\n```\n" + "retry\n" * 100 + "```",
    "unclosed code": "```js\n" + "if (x) {\n  y();\n}\n" * 50,
    "bare code": 'print("Hello. World.")\n' * 60,
    "comments": "# Nothing to do here.\npass\n" * 40,
    "json": json.dumps([{"ok": True, "note": "All fine."}] * 60, indent=2),
    "json on one line": json.dumps([{"ok": True, "note": "All fine."}] * 60),
    "matrix": "0 0 0 0\n" * 100,
    "csv": "a,b,0\n" * 100,
    "contents": "".join(f"Chapter {n} {'. ' * 30}{n}\n" for n in range(10)),
    "rule": "=" * 500 + "\n" + "." * 500,
    "a few repeats after much else": "```\n" + "".join(f"x{n} = {n}\n" for n in range(400)) + "```\n" + "Done. " * 40,
}


@pytest.mark.parametrize("case", LOOPS)
def test_fires(case):
    assert names(signals(say(LOOPS[case]))) == ["output-loop/text"]


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_stays_quiet(case):
    assert names(signals(say(LOOK_ALIKES[case]))) == []


def test_sentences_in_any_order_get_past_the_quick_test():
    rng = random.Random(2)
    for count in range(30, 110, 2):
        few = [" ".join("".join(rng.choices("abcdefgh", k=4)) for _ in range(3)) + "." for _ in range(count // 10)]
        assert signals(say(" ".join(rng.choices(few, k=count)))), count


def test_a_loop_in_the_chunks_that_survive_a_kill():
    rows = downgrade(session(say(LOOPS["english"])).rows, 0)
    cut = next(at for at, row in enumerate(rows) if row["type"] == "text-chunks")
    assert names(detours_in(rows[: cut + 1]).signals) == ["output-loop/text"]


def test_reasoning_is_judged_apart_from_the_answer():
    assert names(signals(say("Port 80.", reasoning=LOOPS["english"]))) == ["output-loop/reasoning"]


def test_replay_is_not_verified_if_the_cut_loses_an_answer():
    (only_repeats,) = signals(say(LOOPS["english"]))
    (answered,) = signals(say(LOOPS["english"] + "The total is 12."))
    assert only_repeats.suggestion.replay.verified
    assert answered.suggestion.replay.avoided > 0
    assert not answered.suggestion.replay.verified


def test_a_cut_in_the_middle_of_a_line_of_code_loses_nothing():
    round_ = "Wait, I want to add `keep_types`.\n    `def set(self)` -> `def set(self)` (no change)\n    "
    (signal,) = signals(say(round_ * 60 + "Wait, I want to add `keep_"))
    assert signal.suggestion.replay.verified
