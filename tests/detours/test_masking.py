import pytest

from dsh_triage.detours.masking import masked

NOW = 1_780_000_000_000


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("2026-05-01T09:59:59.120Z down", "2026-05-02T10:00:01.007Z down"),
        ("Fri May  1 09:59:59 UTC 2026", "Fri May  1 10:00:01 UTC 2026"),
        ("time:09:59:59.123456789", "time:10:00:00.000000001"),
        ("-rw-r--r-- 1 me 0 May 1 09:59 a", "-rw-r--r-- 1 me 0 May 1 10:00 a"),
        ("1 failed in 0.31s", "1 failed in 12.07s"),
        ("real\t0m0.003s", "real\t1m2.250s"),
        ("took 950ms", "took 1.2 seconds"),
        ("duration_ms: 41.5", "duration_ms: 39.25"),
        ("耗时3.2秒，失败", "耗时4秒，失败"),
        ("9时59分59秒 进程 412 退出", "10时00分01秒 进程 977 退出"),
        ("_logs/2026-05-01T09_59_59_120Z-debug-0.log", "_logs/2026-05-01T10_00_01_007Z-debug-0.log"),
        ("build_20260501_095959.log 20260501T095959Z", "build_20260501_100001.log 20260501T100001Z"),
        ("bash: line 1:   412 Killed  x", "bash: line 1: 10977 Killed  x"),
        ("==412==ERROR thread 'main' (412) panicked", "==977==ERROR thread 'main' (977) panicked"),
        ("real 0.31\nuser 0.10", "real 0.35\nuser 0.12"),
        ("/tmp/pytest-of-me/pytest-4/a", "/tmp/pytest-of-me/pytest-5/a"),
        ("pid=412 PID: 9 (node:412) sshd[4120]: x", "pid=77 PID: 10 (node:5) sshd[999]: x"),
        ("at 1780000001 or 1780000001123", "at 1780000007 or 1780000007456"),
        ("<Cart object at 0x7f3a2c1d0e80>", "<Cart object at 0x7f99aa1d0e10>"),
        *(
            (form.format(412), form.format(977))
            for form in (
                *(
                    "PPID {}",
                    "Process ID {}",
                    "(node:{})",
                    "进程号：{}",
                    "[1] {}",
                    "kill: ({})",
                    "sshd[{}]: x",
                    "=={}==",
                ),
                *("'main' ({}) panicked", "Elapsed={}", "took {}", "latency: {}", "uptime {}", "user 0.{}", "sys 0.{}"),
                *("moved to background job {}", "result stored at: {}", "Full output: {}"),
            )
        ),
    ],
)
def test_the_same_but_for_noise(one, other):
    assert masked(one, NOW) == masked(other, NOW)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("20% done", "40% done"),
        ("3 seen, 2 skipped", "4 seen, 2 skipped"),
        ("a.py:12:34: error", "a.py:13:34: error"),
        ("1200000000 bytes", "1300000000 bytes"),
        ("ETA: 00:50", "ETA: 00:40"),
        ("50 seconds remaining", "40 seconds remaining"),
        ("剩余 50 秒", "剩余 40 秒"),
        ("进程 3/10", "进程 4/10"),
        ("processed 10", "processed 20"),
        ("process 3/10", "process 4/10"),
        ("[1] 3 files", "[1] 4 files"),
        ("5 秒后 完成 3 个", "5 秒后 完成 4 个"),
    ],
)
def test_progress_is_kept(one, other):
    assert masked(one, NOW) != masked(other, NOW)
