"""The four signals that compare calls, each with its look-alikes."""

import pytest

from tests.detours.support import (
    bash,
    compact,
    edit,
    grep,
    names,
    prompt,
    read,
    say,
    signals,
    todo,
    together,
    use,
    write,
)

RED = bash("python test.py", "1 failed", 1)
ROOM = [say()] * 6
GREP = ("grep", {"pattern": "TAX"}, "No matches found")
DENIAL = "Read-only file system\n[sandbox: file access denied under read-only mode]"


def missed_edit(number, path="a.py"):
    return edit(f"guess {number}", "x", path, "FS_EDIT_NOT_FOUND")


def prune_last(log):
    with log.step():
        log.prune(max(event["seq"] for event in log.events if event["type"] == "tool/result"))


def remind(log):
    with log.step():
        log.user("You are repeating yourself.", "repeat-tool-reminder")


def between(steps, separator):
    return [each for step in steps for each in (step, separator)]


FIRES = {
    "retry-storm/repeat:grep": {
        "three in a row": [grep()] * 3,
        "bookkeeping between": between([grep()] * 3, todo()),
        "reminders between": between([grep()] * 3, remind),
        "empty prompts between": between([grep()] * 3, prompt(" ")),
        "looking between": [grep(), read(), grep(), bash("cd src && git status | head -3 2>/dev/null"), grep()],
        "a failed edit between": [grep(), missed_edit(1), grep(), missed_edit(2), grep()],
        "a refused edit between": between([grep()] * 3, edit("a", "b", error="FS_NOT_OBSERVED"))[:-1],
        "searches between": [grep(), bash("find . | xargs -0 grep a"), grep(), bash("git branch -a; env"), grep()],
        "keys in any order": [use("grep", a=1, b=2), use("grep", b=2, a=1), use("grep", a=1, b=2)],
        "a lone surrogate": [grep("\ud83d")] * 3,
        "arguments that are not JSON": [lambda log: log.use("grep", "{oops", "Error", error="INVALID_ARGS")] * 3,
        "one of several parallel calls": [together(GREP, ("glob", {"pattern": n}, "")) for n in "abc"],
    },
    "retry-storm/repeat:bash": {
        "reworded": [bash("make", "no", 2, description=f"Try {n}", timeoutMs=n, justification=n) for n in "123"],
        "times": [bash("make", f"[12:00:0{n}] pid {n}9 took 0.{n}s") for n in "123"],
        "timeouts": [bash("sleep 99", f"(no output)\n[timed out after {n}00ms]") for n in "123"],
        "the word sleep in a document": [bash("make -f - <<'END'\nsleep tight\nEND", "no", 2)] * 3,
        "the word watch": [bash("npm install watch", "no", 1)] * 3,
        "the word sleep": [bash("grep sleep a.py", "x")] * 3,
    },
    "retry-storm/repeat:read": {
        "one short of redundant-read": [read()] * 3,
        "a missing file": [use("read", "Error: not found", "FS_NOT_FOUND", file_path="a")] * 4,
    },
    "retry-storm/repeat:todo_write": {"nothing but bookkeeping": [todo()] * 3},
    "error-streak/edit:FS_EDIT_NOT_FOUND": {
        "guesses": [missed_edit(n) for n in range(3)],
        "spellings of the path": [missed_edit(1), missed_edit(2, "./a.py"), missed_edit(3, "/home/dev/shop/a.py")],
        "work elsewhere between": [missed_edit(1), edit("a", "b", "b.py"), missed_edit(2), read(), missed_edit(3)],
    },
    "error-streak/bash:exit-1": {
        "options": [bash(f"npm install left-pad {flag}", "ERESOLVE", 1) for flag in ("", "--force", "-D")],
        "programs": [bash(f"{n} a.pid", f"{n}: 'a.pid': No such file or directory", 1) for n in ("cat", "head", "wc")],
        "options that the error quotes": [
            bash(f"deploy {flag} web", f"deploy: unknown option '{flag.partition('=')[0].lstrip('-')}'", 1)
            for flag in ("--yes", "-y", "--force=1")
        ],
        "options and no message": [bash(f"./start db {flags} | tail", exit_code=1) for flags in ("", "-v", "-p 80")],
        "other files onto a missing one": [bash(f"diff {n}.py x.py", "diff: cannot open x.py", 1) for n in "abc"],
        "inline scripts": [bash(f"python -c 'import yaml; {n}()'", "ImportError: no yaml", 1) for n in "abc"],
        "after a set-up": [bash(f"source env.sh && python a.py -{n}", "ImportError: no yaml", 1) for n in "uvB"],
        "interpreters": [
            bash(f"{python} run.py", f'File "{python}"\nImportError: no yaml', 1)
            for python in ("python", "python3", "env X=1 pypy")
        ],
    },
    "error-streak/grep:SEARCH_INVALID_PATTERN": {
        "quoted in the error": [use("grep", f"Error: {n}(", "SEARCH_INVALID_PATTERN", pattern=f"{n}(") for n in "abc"]
    },
    "error-streak/bash:exit-127": {"no such program": [bash(f"foo {n}", "foo: not found", 127) for n in "abc"]},
    "error-streak/bash:sandbox-denied": {
        "ways round": [bash(f"{way} /etc/x", f"{way}: {DENIAL}", 1) for way in ("touch", "echo a >", "cp a")]
    },
    "oscillation/cycle:2": {
        "plain": [grep("a"), grep("b")] * 3,
        "bookkeeping between": between([grep("a"), grep("b")] * 3, todo()),
        "of reads": [read("a"), read("b")] * 4,
        "of changes": [bash("npm install"), bash("npm run build", "no", 1)] * 3,
        "of parallel calls": [together(GREP, ("glob", {}, ""))] * 3,
    },
    "oscillation/cycle:3": {"with a call twice": [grep("a"), grep("a"), grep("b")] * 3},
    "oscillation/cycle:4": {"round a revert": [edit("a", "b"), RED, edit("b", "a"), RED] * 3},
    "oscillation/cycle:5": {"the longest": [grep(n) for n in "abcde"] * 3},
    "oscillation/revert:a.py": {
        "twice": [edit("a", "b"), edit("b", "a"), edit("a", "b")],
        "also a cycle": [edit("a", "b"), edit("b", "a")] * 3,
        "tests between": between([edit("a", "b"), edit("b", "a"), edit("a", "c"), edit("c", "a")], RED),
        "the long way round": [edit("a", "b"), edit("b", "c"), edit("c", "a"), edit("a", "b")],
        "edits and writes": [write("x = 1\n"), edit("1", "2"), write("x = 1\n"), edit("x = 1", "x = 2")],
    },
    "redundant-read/read:a.py": {
        "whole": [read()] * 4,
        "parts": [read(last=50), read(first=2), read(first=20, last=30), read(first=40, last=41)],
        "across pages": [read(), read(first=11, last=20), *(read(first=n, last=15) for n in (5, 6, 7))],
        "other files change": [step for n in "abcd" for step in (read(), write(n, "b.py"))],
    },
}

QUIET = {
    "twice": [grep()] * 2,
    "output that advances": [bash("status", f"12:00:0{n} {n}0% done") for n in "1234"],
    "a time in a file": [read(text=f"timeout {n}s") for n in "1234"],
    "a test after each edit": [step for n in "abcd" for step in (RED, edit(n, n + "!"))],
    "a test after each shell edit": [step for n in "abcd" for step in (RED, bash(f"sed -i s/{n}/x/ a.py"))],
    "a test after each redirect": [step for n in "abcd" for step in (RED, bash(f"echo {n} > a.py"))],
    **{
        f"a test after each {change}": [step for n in "abcd" for step in (RED, bash(change.replace("X", n)))]
        for change in (
            "sed -Ei s/X/x/ a.py",
            "command cp X a.py",
            'echo "$(./fix X)"',
            "export MODE=X",
            "jest -u X",
            "git branch X",
            "find X | xargs rm",
        )
    },
    "steps whose effect shows": [step for n in "1234" for step in (bash("./next"), bash("cat position", n))],
    "a countdown": [bash("status", f"ETA {n}0s") for n in "4321"],
    "a script that sleeps": [bash("bash <<END\nsleep 5\ncurl -s localhost\nEND", exit_code=7)] * 4,
    "commands that block": [bash("kubectl wait pod/a"), bash("gh run watch 1"), bash("gh pr checks --watch")] * 4,
    "an unknown tool between": [step for n in "abcd" for step in (grep(), use("deploy", to=n))],
    "sleeps": [bash("sleep 5")] * 4,
    "a few quick polls": [bash("sleep 0.5; curl -s localhost", exit_code=7)] * 8,
    "a dozen slow polls": [bash("sleep 2; curl -s localhost", exit_code=7)] * 12,
    "a sleep and a look": [bash("sleep 5 && curl -s localhost", exit_code=7)] * 4,
    "looks with sleeps between": [bash("cat status", "busy"), bash("sleep 5")] * 4,
    "a loop that sleeps": [bash("until test -f x; do sleep 1; done")] * 4,
    "blocking waits": [use("job_output", "[status: running]", job_id="j", wait=True)] * 4,
    "prompts between": between([grep()] * 4, prompt()),
    "parallel calls": [together(*[GREP] * 4)] * 2,
    "aborted calls": [use("bash", "Error: aborted", "ABORTED", command="make")] * 4,
    "the same plan throughout": between([grep(n) for n in "abcd"], todo()),
    "probes that fail differently": [bash(f"cat {n}", f"cat: {n}: No such file", 1) for n in "abcd"],
    "one pattern, other files": [bash(f"grep x {n}", f"grep: {n}: No such file or directory", 2) for n in "abcd"],
    "probes that fail alike": [bash(f"curl -f localhost/{n}", "curl: (22) 404", 22) for n in "abcd"],
    "other working directories": [bash("npm test", "npm error Missing script", 1, workdir=n) for n in "abcd"],
    "other directories": [bash(f"cd {n} && npm test", "npm error Missing script", 1) for n in "abcd"],
    "other repositories": [bash(f"git -C {n} status", "fatal: not a git repository", 128) for n in "abcd"],
    "other addresses": [bash(f"curl -f -X GET http://h/{n} -o a.json", "curl: (22) error 404", 22) for n in "abcd"],
    "other test files": [bash(f"python -m pytest test_{n}.py", "ImportError: no yaml", 1) for n in "abcd"],
    "records that are not there": [use("get_issue", "Error: Not Found", "FAILED", number=n) for n in range(4)],
    "a look in each directory": [step for n in "abcd" for step in (bash(f"cd ../{n}"), bash("git status", "clean"))],
    "questions to the person": [use("ask_user_question", "Yes", question="Next?")] * 4,
    "files made from one template": [
        step
        for n in "abcd"
        for step in (
            use("write", "<content>\nCreated file\n</content>", file_path="a.py", content="x"),
            edit("x", n),
            bash(f"mv a.py {n}1.py"),
        )
    ],
    "settings that are not set": [bash(f"git config --get user.{n}", exit_code=1) for n in "abcd"],
    "ports that are closed": [bash(f"nc -z localhost 808{n}", exit_code=1) for n in "0123"],
    "services that are off": [bash(f"systemctl is-active {n}", "inactive", 3) for n in "abcd"],
    "one file, other errors": [bash(f"python a.py -{n}", f"ValueError: {n}", 1) for n in "abcd"],
    "failures on many files": [missed_edit(1, f"{n}.py") for n in "abcd"],
    "a success between": [missed_edit(1), missed_edit(2), edit("a", "b"), missed_edit(3), missed_edit(4)],
    "red tests with edits": [s for n in "xvq" for s in (bash(f"pytest a.py -{n}", "1 failed", 1), edit(n, "y"))],
    "edit and test in one": [bash(f"sed -i s/{n}/x/ a.py && pytest a.py", "1 failed", 1) for n in "abcd"],
    "a script and a test in one": [
        bash(f"python - <<'END'\nfix({n})\nEND\npytest a.py", "FAILED a.py::test_total - assert 1 == 2", 1)
        for n in "abcd"
    ],
    "an install and a test in one": [bash(f"pip install {n} && python a.py", "ImportError: x", 1) for n in "abcd"],
    "searches with no hits": [bash(f"cat a.py | grep {n}", exit_code=1) for n in "abcd"],
    "one undo": [edit("a", "b"), RED, edit("b", "a"), RED],
    "two rounds": [grep("a"), grep("b")] * 2,
    "a cycle that advances": [step for n in "1234" for step in (bash("./next", n), bash("ls"))],
    "a batch over files": [step for n in "abcd" for step in (read(n), edit("x", "y", n), bash("ruff .", "ok"))],
    "one undo in each file": [step for n in "abc" for step in (edit("x", "y", n), edit("y", "x", n))],
    "paging": [read(first=n, last=n + 9) for n in range(1, 60, 10)],
    "overlapping pages": [read(first=n, last=n + 9) for n in range(1, 30, 5)],
    "reads after edits": [step for n in "abcd" for step in (read(), edit(n, n + "!"))],
    "reads after shell edits": [step for n in "abcd" for step in (read(), bash(f"sed -i s/{n}/x/ a.py"))],
    "reads after stale-file errors": [
        step
        for n, code in zip("abcd", ["FS_STALE_VERSION", "FS_NOT_OBSERVED"] * 2, strict=True)
        for step in (read(), edit(n, "x", error=code))
    ],
    "reads after compactions": [read(), *ROOM, compact] * 5,
    "reads after pruning": between([read()] * 5, prune_last),
    "pairs of reads after compactions": [read("a"), read("b"), *ROOM, compact] * 4,
}


@pytest.mark.parametrize(("name", "case"), [(name, case) for name, cases in FIRES.items() for case in cases])
def test_fires_once(name, case):
    assert names(signals(*FIRES[name][case])) == [name]


@pytest.mark.parametrize("case", QUIET)
def test_stays_quiet(case):
    assert names(signals(*QUIET[case])) == []


def test_a_call_is_evidence_for_one_signal():
    found = signals(*[missed_edit(0)] * 3, missed_edit(1), missed_edit(2), *[read()] * 5)
    assert names(found) == ["retry-storm/repeat:edit", "redundant-read/read:a.py"]
    assert not set(found[0].evidence.seqs) & set(found[1].evidence.seqs)


@pytest.mark.parametrize(
    ("steps", "before", "after", "verified"),
    [
        ([grep()] * 5, 4, 2, True),
        ([grep()] * 3, 2, 2, False),
        ([*[bash("ready", "no")] * 5, bash("ready", "yes")], 4, 2, False),
        ([bash(f"make -{n}", "error: no rule", 2) for n in "abcde"], 5, 3, True),
        ([*(missed_edit(n) for n in range(5)), edit("a", "b")], 5, 3, False),
        ([grep("a"), grep("b")] * 4, 8, 4, True),
        ([*[bash("a"), bash("b")] * 3, bash("a", "news")], 6, 4, False),
        ([edit("a", "b"), edit("b", "a")] * 3, 6, 4, True),
        ([read()] * 4, 3, 0, True),
    ],
)
def test_replay_is_verified_only_if_it_stops_nothing_new(steps, before, after, verified):
    (signal,) = signals(*steps)
    replay = signal.suggestion.replay
    assert (replay.before, replay.after, replay.verified, replay.simulated) == (before, after, verified, False)


def test_a_later_success_is_named_as_a_cost():
    (signal,) = signals(*(missed_edit(n) for n in range(4)), edit("a", "b"))
    assert "later success at event" in signal.suggestion.replay.detail


def test_thresholds_move_the_line():
    assert names(signals(grep(), grep(), repeat_calls=2)) == ["retry-storm/repeat:grep"]
    assert not signals(*[grep()] * 4, repeat_calls=5)
    assert names(signals(*[grep(n) for n in "abcdef"] * 3, cycle_length=6)) == ["oscillation/cycle:6"]
