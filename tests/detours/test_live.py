"""What a live guard is told, and when."""

from dsh_triage.detours.live import WINDOW_CALLS, LiveFinder
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile
from dsh_triage.log.view import read_events
from tests.detours.support import bash, edit, goal_round, grep, names, prompt, say, session, use


def told(root, *steps):
    """Each signal's name, with how many results had come by then."""
    finder, results, found = LiveFinder(), 0, []
    with open_log(LogFile(session(*steps).write(root))) as log:
        for event in read_events(log):
            if event.type == "tool/result":
                results += 1
            found += [(results, name) for name in names(finder.feed(event))]
    return found


def test_a_loop_is_told_once_however_long_it_goes_on(root):
    assert told(root, *[grep()] * (2 * WINDOW_CALLS)) == [(3, "retry-storm/repeat:grep")]


def test_a_prompt_starts_afresh(root):
    assert [at for at, _ in told(root, *[grep()] * 4, prompt(), *[grep()] * 3)] == [3, 7]


def test_a_reply_that_repeats_itself_is_told(root):
    assert told(root, say("Let me check. " * 40), say()) == [(0, "output-loop/text")]


def test_a_cycle_is_told_once_though_each_of_its_calls_repeats(root):
    assert len(told(root, *(grep(n) for n in "abcdefg" * 20))) == 1


def test_a_stall_is_told_after_a_long_session(root):
    work = [bash(f"./work {n}") for n in range(2 * WINDOW_CALLS)]
    stall = [step for n in "abcdef" for step in (edit(n, n + "!"), bash("pytest", "1 failed", 1))]
    assert told(root, *work, *stall) == [(len(work) + 10, "stall/check:bash")]


def test_a_run_is_followed_across_a_bare_continue(root):
    assert told(root, grep(), grep(), prompt("继续"), grep()) == [(3, "retry-storm/repeat:grep")]


def test_idle_goal_rounds_are_told_once(root):
    assert told(root, *[goal_round, say("Still waiting.")] * 12, prompt(), say()) == [(0, "stall/goal")]


def test_polling_a_running_job_is_not_told(root):
    assert told(root, *[use("job_output", "(no new output)\n[status: running]", job_id="j")] * 40) == []
