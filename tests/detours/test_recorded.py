"""Loops and look-alikes that the real DSH runs, with real tools, for a scripted model."""

import json
import sys

import pytest

from tests.detours.support import detours_at, names
from tests.harness.logs import newest_log, read_rows
from tests.harness.model import Reply, bash, call
from tests.harness.recorder import Recorder
from tests.harness.systems import needs_posix

pytestmark = [pytest.mark.dsh, pytest.mark.slow, needs_posix("the sessions run real bash commands")]

SUMMARY_REQUEST = "compaction engine"
GREP = call("grep", pattern="nowhere", path="lines.txt")
READ = call("read", file_path="lines.txt")
TODO = call("todo_write", todos=[{"content": "Look", "status": "in_progress"}])
CHINESE = "让我再检查一下配置。端口好像不对！我需要重新考虑吗？"
REFUSER = """
export const name = "refuser";
export function apply(ctx) {
  ctx.on("tools/pre-execute", (exec, next) =>
    exec.name === "bash" && exec.arguments.command.includes("precious") ? { kind: "ask" } : next());
  ctx.on("approval/request", () => "rejected");
}
"""
# Stands in for the system's sandbox, which a container may lack. It runs nothing, and DSH words the denial itself.
DENYING_RUNNER = {
    "runnerCommand": ["sh", "-c", 'for last; do :; done; echo "$last: Read-only file system" >&2; exit 1', "runner"],
    "runnerFailureSignatures": ["runner broke"],
}


def edit(path, old, new):
    return call("edit", file_path=path, old_string=old, new_string=new)


def write(path, content):
    return call("write", file_path=path, content=content)


def code(body):
    return call("run_code", description="Run", code=body)


def crowded(reply):
    return Reply(reply.text, reply.calls, prompt_tokens=950_000)


LOOKS = [bash(f"echo {word}") for word in "abcde"]
BIG = [bash("seq 10000 17000"), bash("seq 20000 27000")]

SCRIPTS = {
    "timestamps": (
        [bash("date; date +%s%N; date -Ins; echo pid $$; time true; echo down; exit 7")] * 4,
        "retry-storm/repeat:bash",
    ),
    "calls-between": ([GREP, bash("ls"), GREP, TODO, READ, GREP], "retry-storm/repeat:grep"),
    "spilled": ([bash("seq 100000; exit 1")] * 3, "retry-storm/repeat:bash"),
    "never-ends": (
        [call("bash", description="Serve", command="sleep 600", timeoutMs=ms) for ms in (20, 30, 40)],
        "retry-storm/repeat:bash",
    ),
    "progress": ([bash("echo . >> ticks; date; echo $(wc -l < ticks)0% done")] * 4, None),
    "sleeping": ([bash("sleep 0.01; cat absent")] * 4, None),
    "parallel": ([Reply(calls=GREP.calls * 4)], None),
    "edit-test": (
        [write("t.txt", "0"), *(r for n in range(3) for r in (bash("grep -q done t.txt"), write("t.txt", f"v{n}")))],
        None,
    ),
    "no-hits": ([bash(f"grep {flag} nowhere lines.txt") for flag in ("-i", "-n", "-w", "-c")], None),
    "guessed-edits": (
        [READ, *(edit("lines.txt", f"absent {n}", "x") for n in range(3))],
        "error-streak/edit:FS_EDIT_NOT_FOUND",
    ),
    "guessed-flags": ([bash(f"ls {flag} absent") for flag in ("-l", "-a", "-la")], "error-streak/bash:exit-2"),
    "guessed-patterns": (
        [call("grep", pattern=f"line({n}", path="lines.txt") for n in range(3)],
        "error-streak/grep:SEARCH_INVALID_PATTERN",
    ),
    "steps-that-show": ([bash("echo . >> steps"), bash("wc -l steps")] * 4, None),
    "missing-files": ([call("read", file_path=f"absent{n}") for n in range(4)], None),
    "cycle": ([GREP, bash("ls absent"), call("glob", pattern="*.nothing")] * 3, "oscillation/cycle:3"),
    "rewrites": ([write("w.txt", text) for text in "abab"], "oscillation/revert:w.txt"),
    "one-undo": ([write("u.txt", "a"), edit("u.txt", "a", "b"), edit("u.txt", "b", "a")], None),
    "rereads": (
        [READ, *(call("read", file_path="./lines.txt", offset=n, limit=5) for n in (3, 20, 40))],
        "redundant-read/read:lines.txt",
    ),
    "paging": ([call("read", file_path="lines.txt", offset=n, limit=10) for n in range(1, 50, 10)], None),
    "chinese": ([Reply(CHINESE * 40, ending="max-tokens")], "output-loop/text"),
    "dropped-loop": ([Reply(reasoning="Wait, let me think. " * 60, ending="drop")], "output-loop/reasoning"),
    "outage": ([Reply(status=429)] * 3, "provider-retry/RATE_LIMIT"),
    "hiccup": ([Reply(status=503)], None),
    "bloat": ([*BIG, *LOOKS], "context-bloat/bash"),
    "pruned": ([BIG[0], crowded(BIG[1]), *LOOKS], None),
}
GUARDED_SCRIPTS = {
    "refusals": ([bash(f"{word} precious") for word in ("ls", "cat", "wc")], "error-streak/bash:rejected"),
    "shell-denials": (
        [bash(f"{way} new.txt") for way in ("touch", "echo a >", "cp lines.txt")],
        "error-streak/bash:sandbox-denied",
    ),
    "denials-elsewhere": ([bash(f"touch {name}.txt") for name in "abc"], None),
    "denials": ([write("new.txt", text) for text in "abc"], "error-streak/write:FS_SANDBOX_DENIED"),
}
CODE_SCRIPTS = {
    "code-repeats": (
        [code("for (let i = 0; i < 4; i++) await tools.grep({pattern: 'nowhere', path: 'lines.txt'})")],
        "retry-storm/repeat:grep",
    ),
    "code-again": ([code("return await tools.glob({pattern: '*.nothing'})")] * 3, "retry-storm/repeat:glob"),
    "code-batch": ([code("for (const n of [1, 2, 3, 4]) await tools.grep({pattern: 'x' + n})")], None),
}


def _play(dsh, scripts):
    for session_id, (replies, _) in scripts.items():
        dsh.run(session_id, "Go.", *replies)


def _job_id(dsh, session_id):
    dsh.run(session_id, "Start it.", call("bash", description="Serve", command="sleep 600", run_in_background=True))
    dsh.wait_for_event(session_id, "job/registered")
    rows = read_rows(newest_log(dsh.folder(session_id)))
    return next(row["data"]["jobId"] for row in rows if row["type"] == "job/registered")


def _record_turns(dsh):
    for session_id, arguments in (("job-polls", {}), ("job-waits", {"wait": True, "timeout_ms": 20})):
        job = _job_id(dsh, session_id)
        polls = [call("job_output", job_id=job, **arguments)] * 4
        dsh.run(session_id, "Watch it.", *polls, call("job_kill", job_id=job))
    for _ in range(3):
        dsh.run("asked-again", "Look again.", GREP)
        dsh.run("failed-turns", "Hello?", Reply("No such model", status=400))
    for session_id, summary in (("refills", "Listed."), ("rejections", Reply("No", status=400))):
        dsh.model.queue(*[summary] * 4, when=SUMMARY_REQUEST)
        dsh.run(session_id, "List numbers.", *(crowded(bash(f"seq {n} 900")) for n in range(4)))
    dsh.model.queue(GREP, "Sixty.", when="Count the lines.")
    dsh.run("parent", "Find it.", *[GREP] * 3)
    dsh.begin("parent", "Ask another.", call("subagent_fork", description="Lines", prompt="Count the lines."))
    dsh.wait_for_event("parent", "subagent/catalog")
    dsh.wait_for_event("parent", "turn/end", 2)


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    base = tmp_path_factory.mktemp("detours")
    workspace = base / "work"
    workspace.mkdir()
    (workspace / "lines.txt").write_text("".join(f"line {n}\n" for n in range(60)))
    (base / "refuser.mjs").write_text(REFUSER)
    patch = [{"id": "compaction-basic", "config": {"retainTokens": 50}}]
    with Recorder(base / "home", workspace, patch=patch) as dsh:
        _play(dsh, SCRIPTS)
        dsh.run("self", "Find it.", *[GREP] * 4, bash(f"{sys.executable} -m dsh_triage diagnose --json"))
        _record_turns(dsh)
    with Recorder(base / "home", workspace, patch=[{"id": "tools", "config": {"mode": "ptc"}}]) as dsh:
        _play(dsh, CODE_SCRIPTS)
    patch = [{"insert": [{"id": "refuser", "name": str(base / "refuser.mjs")}]}]
    patch.append({"id": "sandbox", "config": DENYING_RUNNER})
    with Recorder(base / "home", workspace, patch=patch, env={"DSH_PERMISSION_MODE": "read-only"}) as dsh:
        _play(dsh, GUARDED_SCRIPTS)
    return {folder.name: newest_log(folder) for folder in dsh.root.glob("*/*")}


EXPECTED = {session_id: signal for session_id, (_, signal) in (SCRIPTS | GUARDED_SCRIPTS | CODE_SCRIPTS).items()} | {
    "job-polls": None,
    "job-waits": None,
    "asked-again": None,
    "failed-turns": "provider-retry/INVALID_REQUEST",
    "refills": "compaction-thrash/refill",
    "rejections": "compaction-thrash/rejected",
    "parent": "retry-storm/repeat:grep",
}


@pytest.mark.parametrize("session_id", EXPECTED)
@pytest.mark.slow
def test_recorded_session(logs, session_id):
    expected = EXPECTED[session_id]
    assert names(detours_at(logs[session_id]).signals) == ([expected] if expected else [])


def test_the_pruned_session_was_pruned(logs):
    assert [row["type"] for row in read_rows(logs["pruned"])].count("compaction/prune") == 2


def test_the_batch_ran_its_calls(logs):
    assert [row["type"] for row in read_rows(logs["code-batch"])].count("tool/ptc-dispatch") == 4


def test_a_fork_does_not_answer_for_its_parent(logs):
    (fork,) = (path for path in logs.values() if read_rows(path)[0]["isSeeded"])
    assert [row["type"] for row in read_rows(fork)].count("tool/call") >= 3
    assert not detours_at(fork)


def test_an_agent_diagnoses_itself_from_its_shell(logs):
    result = [row for row in read_rows(logs["self"]) if row["type"] == "tool/result"][-1]
    output, _, marker = result["data"]["message"]["content"][0]["text"].rpartition("\n")
    report = json.loads(output)
    assert marker == "[exit code: 1]"
    assert (report["sessionId"], [signal["sub"] for signal in report["signals"]]) == ("self", ["repeat:grep"])


def test_suggested_settings_take_effect_in_dsh(tmp_path):
    retry_policy = {"mode": "normal", "maxRetries": 2, "backoff": {"initialDelayMs": 2}}
    patch = [
        {"id": "repeat-tool-reminder", "config": {"thresholds": [2, 3, 5]}},
        {"id": "llm-deepseek", "config": {"maxTokens": 32768, "retryPolicy": retry_policy}},
        {"id": "spill-policy", "config": {"maxInlineTokens": 7500}},
    ]
    workspace = tmp_path / "work"
    workspace.mkdir()
    (workspace / "lines.txt").write_text("x\n" * 600)
    with Recorder(tmp_path / "home", workspace, patch=patch) as dsh:
        dsh.run("s", "Go.", READ, READ, BIG[0], *[Reply(status=503)] * 3)
    rows = read_rows(newest_log(dsh.folder("s")))
    outputs = [row["data"]["message"]["content"][0]["text"] for row in rows if row["type"] == "tool/result"]
    assert len(outputs[2]) <= 30_000
    assert "read × 2" in [row["data"]["source"].get("summary") for row in rows if row["type"] == "user/message"]
    assert [row["type"] for row in rows].count("llm/retry") == 2
    assert dsh.model.requests[0]["max_tokens"] == 32768
