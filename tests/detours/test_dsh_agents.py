"""The ways in which DSH's own agents waste a turn, each with the good work that looks like it."""

import pytest

from tests.detours.support import (
    bash,
    detours_in,
    edit,
    goal_round,
    names,
    next_turn,
    prompt,
    pwsh,
    read,
    say,
    session,
    signals,
    taking,
    use,
)

CRASH = next_turn("It went away. Do it properly.", "interrupted")
QUIT = next_turn("继续", "aborted", reason={"kind": "disposed"})
SILENT = "(no new output)\n[status: running]"
NO_TARGET = bash("just release", "error: Justfile does not contain recipe `release`", 1)
DENIAL = "EACCES\n[sandbox: file access denied under workspace-write mode]"
THINKS = [say("", reasoning="There is much to weigh."), next_turn("go on", "max-tokens")]
RECORD = "[stderr]\n{0}\n所在位置 行:1 字符: 1\n+ x\n    + CategoryInfo          : {1}: (:) [], Exception"
GO_ON = (
    *("Keep going, please.", "ok go on", "Can you continue?", "keep trying", "Finish the job"),
    *("请继续吧。", "接着做", "继续干活", "接着弄", "麻烦继续完成剩下的任务"),
)
PAUSES = (
    *("timeout /T 8 /nobreak >nul", "timeout 8", "cmd /c timeout /t 8", "ping localhost -n 9 | Out-Null"),
    *("ping.exe -n 9 127.0.0.1 > $null", "[System.Threading.Thread]::Sleep(8000)", "[Task]::Delay(8000).Wait()"),
)
LONG_THOUGHT = " ".join(f"Case {n} differs." for n in range(200))


def cut_off(command, shell="bash"):
    return use(shell, "No result.", "TOOL_OUTCOME_UNKNOWN", command=command)


def job_wait(output=SILENT, seconds=240):
    return taking(seconds, "job_output", output, job_id="bash-3", wait=True)


def poll(seconds, output="curl: (7) Failed to connect\n[exit code: 7]"):
    return taking(seconds, "bash", output, command=f"sleep {seconds} && curl -s localhost:8000")


def refused(name, said, **arguments):
    return use(name, f"Error: {said}", "PLUGIN_DENIED", **arguments)


def patch(old, new, path="a.py", error=None):
    text = f"*** Begin Patch\n*** Update File: {path}\n@@\n def total():\n-{old}\n+{new}\n*** End Patch"
    return use("apply_patch", "Error: no such lines" if error else "Done", error, input=text)


def rounds(*makers):
    return each(range(6), lambda _: goal_round, *makers)


def capped(*makers):
    return each("abc", *makers, lambda _: next_turn("go on", "max-tokens"))


def each(values, *makers):
    return [make(value) for value in values for make in makers]


FIRES = {
    "error-streak/bash:self-kill": {
        "by its port": [cut_off("lsof -ti:3080 | xargs kill -9"), CRASH, cut_off("fuser -k 3080/tcp"), CRASH],
        "asked to quit": [cut_off("pkill -f node"), QUIT, cut_off("systemctl --user restart dsh"), QUIT],
        **{
            command: [cut_off(command), CRASH] * 2
            for command in ("./restart_all.sh", "npm run stop", "docker compose down", "sh 重启.sh", "./free-port 3080")
        },
        "the result got through": [bash("kill 812"), CRASH, edit("a", "b"), bash("kill 977"), CRASH],
    },
    "error-streak/pwsh:self-kill": {
        "by its name": [cut_off("Get-Process node | Stop-Process -Force", "pwsh"), CRASH] * 2,
    },
    "self-kill/bash": {"once": [cut_off("killall node"), CRASH, say()]},
    "error-streak/bash:PLUGIN_DENIED": {
        "reworded": [refused("bash", "策略禁止写入该目录", command=c) for c in ("cp a x/", "tee x/a", "python w.py")],
        "the refusal quotes the command": [
            refused("bash", f"hook denied '{c}'", command=c) for c in ("git push", "gh pr merge", "./ship")
        ],
        "and does so without quotes": [
            refused("bash", f"{c} is blocked by policy", command=c) for c in ("git push", "gh pr merge", "make ship")
        ],
        "with another tool": [
            refused("bash", "not allowed here", command="cp a b"),
            refused("write", "not allowed here", file_path="b", content="x"),
            refused("edit", "not allowed here", file_path="b", old_string="y", new_string="x"),
        ],
    },
    "stall/wait:job_output": {
        "a hung job": [job_wait()] * 4,
        "then killed": [job_wait("starting\n[status: running]"), *[job_wait()] * 3, use("job_kill", job_id="bash-3")],
        "across goal rounds": [goal_round, job_wait()] * 4,
        "sleeps between polls": [taking(200, "bash", "", command="sleep 200"), job_wait(seconds=0)] * 5,
    },
    "stall/wait:bash": {
        "short sleeps, many times": [poll(5)] * 20,
        "with a program of its own": [bash("sleep 5"), bash("redis-cli ping", "Could not connect", 1)] * 20,
        "only the age grows": [
            poll(30, f"web  0/1  Pending  {n}m" if n else "web  0/1  Pending 40s") for n in range(20)
        ],
        "it numbers its tries": [bash(f"sleep 5; echo try {n}; cat up", f"try {n}\nno") for n in range(20)],
        "longer and longer": [poll(n) for n in (60, 120, 240, 480)],
        "the sleep is a call of its own": [taking(9, "bash", "", command="sleep 9"), bash("curl -s a.test", "no")] * 20,
    },
    "stall/wait:pwsh": {
        **{pause: [pwsh(f"{pause}; irm localhost:81", "refused", 1)] * 20 for pause in PAUSES},
        **{f"{pause} by itself": [pwsh(pause), pwsh("irm localhost:81", "refused", 1)] * 20 for pause in PAUSES},
    },
    "error-streak/pwsh:exit-1": {
        "quoting, in PowerShell 7": [
            pwsh(f"{n} | Out-File a", f"[stderr]\nParserError: \nLine |\n   1 |  {n}\n     |  ~\n     | Bad {n}", 1)
            for n in "abc"
        ],
        "quoting, in Chinese": [pwsh(f"写 {n}", RECORD.format(f"缺少{n}", "ParserError"), 1) for n in "甲乙丙"],
    },
    "error-streak/bash:exit-2": {
        "quoting, in bash": [
            bash(f"echo {n} > a", f"bash: -c: line 1: {said}", 2)
            for n, said in enumerate(["syntax error near `('", "unexpected EOF while", "syntax error: end of file"])
        ],
        "in dash": [bash(f"echo {n} > a", f"sh: 1: Syntax error: {n} unexpected", 2) for n in "abc"],
        "in zsh": [bash(f"echo {n} > a", f"zsh:1: unmatched {n}", 2) for n in "'`\""],
        "in quoted Python": [
            bash(f"python -c '{n}('", f'[stderr]\n  File "<string>", line 1\n    {n}(\n     ^\nSyntaxError: bad {n}', 2)
            for n in "abc"
        ],
    },
    "error-streak/subagent:FAILED": {
        "each error names its agent": [
            use("subagent", f"Error: agent {n * 8}-{n * 4} ran out of steps", "FAILED", prompt=f"Do it, {n}.")
            for n in "abcde"
        ]
    },
    "error-streak/pwsh:shell-error": {
        "a later statement works": [
            pwsh(f"{way} .\\装.ps1; echo ok", "ok\n" + RECORD.format("无法覆盖变量 PID", "WriteError"))
            for way in ("&", "pwsh -File", "iex")
        ]
    },
    "error-streak/bash:shell-error": {
        "a later command works": [
            bash(f"{way} init.sh; echo ok", "ok\n[stderr]\ninit.sh: line 4: UID: readonly variable")
            for way in ("sh", "bash", "bash -e")
        ],
        "git": [
            bash(f"git {n}; echo ok", "ok\n[stderr]\nfatal: not a git repository") for n in ("log", "diff", "show")
        ],
    },
    "retry-storm/repeat:pwsh": {
        "through cmd": each("abcd", lambda _: pwsh("cmd /c type a.ini", "x"), lambda n: pwsh(f"cmd.exe /C dir {n}", n)),
        "one file between listings": each(
            "abcd",
            lambda _: pwsh("$text = (gc 配置.ini).Trim(); $text | sls port | ft", "port=1"),
            lambda n: pwsh(f"gci {n} | ? {{ $_.Length }} | % {{ $_.FullName }}", n),
        ),
    },
    "retry-storm/repeat:bash": {
        "one echo in each goal round": rounds(lambda _: bash("echo idle", "idle"), lambda _: say("OK")),
        **{c: [bash(c, "no", 2)] * 3 for c in ("timeout 60 make", "make --timeout 60", "ping -c 3 db.test")},
        **{said: [NO_TARGET, prompt(said)] * 3 for said in GO_ON},
        "across goal rounds": [goal_round, NO_TARGET] * 3,
        "behind a sleep too brief to be a wait": [bash("sleep 0.1; make release", "no rule", 2)] * 12,
        "across a crash": [NO_TARGET, NO_TARGET, cut_off("just release"), next_turn("", "interrupted"), NO_TARGET],
    },
    "stall/goal": {
        "numbered": rounds(lambda n: say(f"Check #{n}: CI has the ball.")),
        "numbered in Chinese": rounds(lambda n: say(f"第{'一二三四五六'[n]}次：构建进行中。")),
        "in other words each time": rounds(lambda n: say(f"Awaiting the review, after {n} hours.")),
        "a glance at a silent job": rounds(lambda _: use("job_output", SILENT, job_id="j"), lambda _: say("Not yet.")),
        "an echo": rounds(lambda n: bash(f"echo idle {n}", f"idle {n}"), lambda _: say("OK")),
        "in words": each(range(6), lambda _: goal_round, lambda n: say(f"第 {n} 轮：仍在等待审核。")),
        "in bookkeeping": each(range(6), lambda _: goal_round, lambda n: use("get_goal", str(n)), lambda _: say("OK")),
    },
    "stall/reasoning": {
        "up to the limit": THINKS * 3,
        "but for a few words": capped(lambda _: say("First, the", LONG_THOUGHT)),
        "after a look": capped(read, lambda _: say("", LONG_THOUGHT)),
    },
    "output-loop/text": {
        "in many wordings": [
            say("".join(f"{a}{b}。" for a in "我先再就" for b in ("读文件", "看一下", "打开它", "去查")) * 5)
        ]
    },
    "oscillation/revert:a.py": {"by patch": [patch("a", "b"), patch("b", "a"), patch("a", "b")]},
    "stall/check:bash": {
        "by patch": each("abcde", lambda n: patch(n, n + "!"), lambda _: bash("pytest", "1 failed", 1))
    },
    "error-streak/apply_patch:NO_MATCH": {"guesses": [patch(n, "x", error="NO_MATCH") for n in "abc"]},
}

QUIET = {
    "it restarts its own app": each("123", lambda n: edit(n, "x"), lambda n: bash(f"kill {n}0"), lambda _: say()),
    "crashes in other work": [cut_off("make"), CRASH, cut_off("grep kill a.py"), CRASH],
    "crashes in work with such a word": [cut_off("./skills.sh"), CRASH, cut_off("jest --stop-early"), CRASH],
    "a server that comes up between sleeps": [
        *[bash("sleep 5"), bash("redis-cli ping", "Could not connect", 1)] * 8,
        bash("redis-cli ping", "PONG"),
    ],
    "a program that numbers its rounds": [poll(30, f"round {n} done") for n in range(20)],
    "which files are there": [bash(f"ls {n}.md; echo ok", f"[stderr]\nls: cannot access '{n}.md'") for n in "abcdefg"],
    "a file that grows": [poll(30, f"{n}M a.iso") for n in range(20)],
    "a kill that was long over": [bash("kill 12"), say(), CRASH] * 2,
    "the user stops a kill": [cut_off("kill 1"), next_turn("No.", "aborted", reason={"kind": "user"})] * 2,
    "each denial is followed by asking": each(
        "abcdef",
        lambda n: bash(f"pip install {n}", DENIAL, 1),
        lambda n: bash(f"pip install {n}", "ok", sandbox_permissions="danger-full-access"),
    ),
    "a job that advances": [job_wait(f"{n} of 9\n[status: running]") for n in range(8)],
    "a silent job that ends": [*[job_wait()] * 5, job_wait("built\n[status: completed, exit code: 0]")],
    "quick polls of a running job": [use("job_output", SILENT, job_id="j")] * 30,
    "a server that comes up": [*[poll(20)] * 16, poll(20, "ready")],
    "a log that grows beside a silent job": each(range(6), lambda _: job_wait(), lambda n: bash("tail a.log", str(n))),
    "a restart before each poll": each(range(20), lambda n: edit(str(n), "x"), lambda _: poll(5, "ok")),
    "other addresses, with exit code 0": [
        pwsh(f"iwr http://localhost:{n}/; echo ok", RECORD.format("无法连接", "InvalidOperation")) for n in range(6)
    ],
    "a program that talks on stderr": [
        pwsh(f"git fetch {n}", RECORD.format("git : From a", "NotSpecified") + " NativeCommandError") for n in "abcde"
    ],
    "deletions between looks": each(
        "abcd", lambda _: pwsh("gc a.ini", "x"), lambda n: pwsh(f"gci {n} | % {{ $_.Delete() }}")
    ),
    "silenced looks": [pwsh(f"Get-Service {n} -EA 0", exit_code=1) for n in "abcdefghij"],
    "which programs are installed": [bash(f"command -v {n}", exit_code=1) for n in "abcdefghij"],
    "unset settings": [bash(f"git config --get a.{n}", exit_code=1) for n in "abcdef"],
    **{
        f"after {said}": [NO_TARGET, prompt(said)] * 4
        for said in ("我改好了，继续", "Done, continue", "I fixed it, continue", "重试")
    },
    "the plan is read in each round": each(
        "abcde", lambda _: prompt("continue"), lambda _: read(), lambda n: edit(n, "x", n)
    ),
    "a goal that works": each("abcdefg", lambda _: goal_round, lambda n: edit(n, "x"), lambda _: say("Waiting.")),
    "a goal that writes": each("abcdefg", lambda _: goal_round, lambda n: say(f"A poem on {n}.")),
    "a few idle rounds": [goal_round, say("Waiting.")] * 4,
    "a long answer in parts": [say("Part.", reasoning="Hm."), next_turn("go on", "max-tokens")] * 4,
    "it thinks twice, then answers": [*THINKS * 2, say(), prompt(), *THINKS],
    **{f"a few polls after {pause}": [pwsh(f"{pause}; gc up.txt", "not there", 1)] * 4 for pause in PAUSES},
    "deletions through cmd": each("abcd", lambda _: pwsh("cmd /c dir", "x"), lambda n: pwsh(f"cmd /c del {n}")),
    **{
        f"a goal that writes {text}": rounds(lambda n, text=text: say(text.format("abcdef"[n])))
        for text in (
            "Call {}() with await.",
            "A still life of {}.",
            "{} 支持排序、筛选等功能。",
            "{} 没有副作用，仍可用。",
        )
    },
    "a goal that counts": rounds(lambda n: say(f"{n} squared is {n * n}.")),
    "a goal whose job advances": rounds(
        lambda n: use("job_output", f"{n} of 9\n[status: running]", job_id="j"), lambda _: say("Waiting.")
    ),
    "a goal that blocks on its job": rounds(lambda _: job_wait(seconds=30), lambda _: say("Waiting.")),
    "a goal that echoes into a file": rounds(lambda n: bash(f"echo idle {n} >> a"), lambda _: say("OK")),
    "it edits, then thinks to the limit": capped(lambda n: edit(n, "x"), lambda _: say("", LONG_THOUGHT)),
    "it reads much, then thinks to the limit": capped(
        *(lambda n, m=m: read(n + m) for m in "1234"), lambda _: say("", LONG_THOUGHT)
    ),
    "reads after patches": each("abcde", lambda _: read(), lambda n: patch(n, n + "!")),
    "patches that miss in other files": [patch("a", "b", f"{n}.py", "NO_MATCH") for n in "abc"],
}


@pytest.mark.parametrize(("name", "case"), [(name, case) for name, cases in FIRES.items() for case in cases])
def test_fires_once(name, case):
    assert names(signals(*FIRES[name][case])) == [name]


@pytest.mark.parametrize("case", QUIET)
def test_stays_quiet(case):
    assert names(signals(*QUIET[case])) == []


def test_a_break_between_turns_is_no_waiting():
    assert not signals(*[job_wait(seconds=30), lambda log: log.wait(3600), prompt("continue")] * 4)


def test_one_self_kill_has_a_remedy_but_is_no_loop():
    found = detours_in(session(*FIRES["self-kill/bash"]["once"]).rows)
    assert found.avoidable and not found.looping
