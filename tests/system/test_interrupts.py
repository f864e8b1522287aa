import re
import time

from dsh_triage.system.interrupts import within_cpu_time


def test_a_pattern_that_never_ends_is_given_up():
    assert within_cpu_time(0.02, lambda: [re.search("(a+)+$", "a" * 60 + "b")]) is None
    assert within_cpu_time(5, lambda: re.findall("a+", "baab")) == ["aa"]


def test_waiting_is_not_counted():
    assert within_cpu_time(0.05, lambda: time.sleep(0.2) or "done") == "done"
