"""The loops that real agents get into, each with the good work that looks like it."""

import pytest

from tests.detours.support import bash, create, edit, grep, names, read, signals, together, use

RED = bash("pytest", "FAILED a.py::test_total\n1 failed", 1)
GREEN = bash("pytest", "1 passed")
SCRIPT = create("print(total())", "show.py")
INSTALL = bash("apt-get install jdk", "(no output)\n[timed out after 120000ms]")
NO_TERM = "frob: The term 'frob' is not recognized as a name of a cmdlet"


def fixes(*checks, path="a.py"):
    """A new edit before each check."""
    return [step for n, check in enumerate(checks) for step in (edit(f"old {n}", f"new {n}", path), check)]


def finds(count):
    return [use("grep", f"a.py:{n}: x", pattern=f"x{n}") for n in range(count)]


def misses(count):
    return [grep(f"name{n}") for n in range(count)]


def with_work(steps, calls=1):
    work = [[bash(f"./work {n} {m}", f"did {n} {m}") for m in range(calls)] for n in range(len(steps))]
    return [each for step, after in zip(steps, work, strict=True) for each in (step, *after)]


FIRES = {
    "stall/check:bash": {
        "edit, test, the same failure": fixes(*[RED] * 5),
        "a pipe hides the exit code": fixes(*[bash("npm test | tail", "Tests: 2 failed")] * 5),
        "the failing line moves": fixes(*(bash("python a.py", f"line {n}\nKeyError: 1", 1) for n in range(5))),
        "edit and test in one": [bash(f"sed -i s/{n}/x/ a.py && pytest", "1 failed", 1) for n in "abcde"],
        "one fix breaks the other": fixes(*[RED, bash("pytest", "FAILED a.py::test_tax", 1)] * 3),
        "its own script shows the same wrong answer": [SCRIPT, *fixes(*[bash("python show.py", "None")] * 5)],
        "its own script stays silent for long": [SCRIPT, *fixes(*[bash("python show.py")] * 9)],
        "stuck on one failure, then on the next": fixes(*[RED] * 5, *[bash("pytest", "2 failed", 1)] * 5),
    },
    "stall/check:run_tests": {"a tool that tests": fixes(*[use("run_tests", "Error: 1 red", "FAILED")] * 5)},
    "stall/search:grep": {"search after search": misses(8)},
    "stall/search:bash": {
        "in the shell": [bash(f"find /{n} -name javac 2>/dev/null") for n in "abcdefgh"],
        "a known hit between": [
            bash("find / -name j", "/j"),
            *(bash(f"find /{n} -name j") for n in "abcd"),
            bash("find / -iname j", "/j"),
            *(bash(f"which {n}", exit_code=1) for n in "efgh"),
        ],
    },
    "error-streak/bash:timeout": {"other work between": with_work([INSTALL] * 5, 3)},
    "error-streak/bash:exit-127": {
        "inside a compound": [bash(f"touch {n} && frob {n}", "bash: frob: command not found", 127) for n in "abc"],
        "in Chinese": [bash(f"touch {n} && frob {n}", "bash: 行 1: frob: 未找到命令", 127) for n in "abc"],
    },
    "error-streak/bash:shell-error": {
        "the last part succeeds": [bash(f"frob {n}; echo {n}", f"sh: 1: frob: not found\n{n}") for n in "abc"]
    },
    "error-streak/pwsh:exit-1": {
        "PowerShell": [use("pwsh", f"{NO_TERM}\n[exit code: 1]", command=f"ni {n}; frob {n}") for n in "abc"]
    },
    "error-streak/bash:exit-2": {
        "prose sent to the shell": [
            bash(f"Try {n}\nit's {n}", "bash: -c: line 2: unexpected EOF while looking for matching `''", 2)
            for n in "abc"
        ]
    },
    "error-streak/edit:FS_NOT_OBSERVED": {
        "got past each time": [
            step for n in "abcde" for step in (edit(n, "x", error="FS_NOT_OBSERVED"), edit(n, n + "!"))
        ]
    },
    "error-streak/edit:FS_EDIT_NOT_FOUND": {
        "guesses, some of them repeated": [edit(n, "x", error="FS_EDIT_NOT_FOUND") for n in "abcddde"]
    },
    "oscillation/cycle:7": {
        "of seven": misses(7) * 3,
        "of seven changes": [bash(f"./step {n}") for n in range(7)] * 3,
        "in a varying order": [grep(n) for n in "abcdefg" + "acbdegf" + "bacedfg"],
    },
    "oscillation/revert:own.py": {
        "a file of its own, for no reason": [create("a", "own.py"), *(edit(*n, "own.py") for n in ("ab", "ba", "ab"))]
    },
    "redundant-read/read:a.py": {
        "the same close look": [read(last=500), *(s for n in "abcd" for s in (read(last=5), bash(f"./run {n}")))]
    },
}

QUIET = {
    "four red runs": fixes(*[RED] * 4, GREEN),
    "fewer failures each time": fixes(*(bash("pytest", f"{n} failed", 1) for n in range(9, 0, -1))),
    "red and green in turn": fixes(*[RED, GREEN] * 4),
    "green after each edit": fixes(*[GREEN] * 12),
    "a silent build after each edit": fixes(*[bash("npx tsc")] * 12),
    "a log with an error, shown after each edit": fixes(*[bash("tail app.log", "KeyError: 1")] * 6),
    "its own script passes": [SCRIPT, *fixes(*[bash("python show.py", "All checks passed")] * 12)],
    "its own script is silent a few times": [SCRIPT, *fixes(*[bash("python show.py")] * 6)],
    "work on its own script": [SCRIPT, *fixes(*[bash("python show.py", "chart.png")] * 8, path="show.py")],
    "its own script guards a batch": [
        SCRIPT,
        *(step for n in "abcdefgh" for step in (edit("x", "y", n), bash("python show.py", "12"))),
    ],
    "a few empty searches": misses(7),
    "empty searches between hits": [step for pair in zip(misses(12), finds(12), strict=True) for step in pair],
    "a list of names checked at once": [
        together(*(("grep", {"pattern": n}, "No matches found") for n in "abcdefghijkl"))
    ],
    "silent commands": [bash(f"mkdir {n}") for n in "abcdefghij"],
    "the same failure now and then": with_work([INSTALL] * 5, 21),
    "which programs there are": [bash(f"{n}x --version", f"bash: {n}x: command not found", 127) for n in "abcdef"],
    "many addresses": [bash(f"curl -f localhost/{n}", "curl: (22) error 404", 22) for n in "abcdef"],
    "many records": [use("get_issue", "Error: Not Found", "FAILED", number=n) for n in range(6)],
    "logs that quote the shell": [bash(f"cat {n}.log", f"{n}\nbash: frob: command not found") for n in "abcdef"],
    "a report is the expected answer": [
        bash(f"pylint --bad-names={n} a.py", "a.py:1:0: C0104: Disallowed name\nRated 0/10", 16) for n in "abcdef"
    ],
    "close looks at a long file": [read(last=500), *(read(first=n, last=n + 9) for n in range(1, 300, 50))],
    "two undos that have nothing in common": [edit(*n) for n in ("ab", "ba", "cd", "ef", "fe")],
    "one rollback in two edits": [edit(*n) for n in ("ab", "cd", "dc", "ba")],
    "tracing put in and taken out": [
        step for n in "abc" for step in (edit("x", f"print({n})\nx"), RED, edit(f"print({n})\nx", "x"))
    ],
    "proving that the fix is needed": [edit("a", "b"), GREEN, edit("b", "a"), RED, edit("a", "b"), GREEN],
    "a test input switched around a fix": [
        create("a", "input.py"),
        *(edit(*n) for n in (("a", "b", "input.py"), "xy", ("b", "a", "input.py"), ("a", "b", "input.py"))),
    ],
}


@pytest.mark.parametrize(("name", "case"), [(name, case) for name, cases in FIRES.items() for case in cases])
def test_fires_once(name, case):
    assert names(signals(*FIRES[name][case])) == [name]


@pytest.mark.parametrize("case", QUIET)
def test_stays_quiet(case):
    assert names(signals(*QUIET[case])) == []


def test_a_burst_inside_a_long_loop_is_a_loop_of_its_own():
    steps = fixes(*[RED] * 6)
    assert names(signals(*steps[:6], *[grep()] * 3, *steps[6:])) == ["stall/check:bash", "retry-storm/repeat:grep"]


def test_a_joined_loop_counts_each_call_once_and_lists_each_part():
    guesses = [*map(str, range(25)), "x", "x", "x"]
    (signal,) = signals(*(edit(guess, "y", error="FS_EDIT_NOT_FOUND") for guess in guesses))
    assert (signal.evidence.count, signal.cost.calls, len(signal.evidence.seqs)) == (28, 26, 20)
    assert signal.evidence.seqs[-1] == signal.evidence.lines[-1] - 2
