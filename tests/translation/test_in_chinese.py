import json
import re
import subprocess
import sys

import pytest

from dsh_triage.demo.store import build_demo_store

pytestmark = pytest.mark.slow

CHINESE = re.compile("[\u4e00-\u9fff]")


def run(*words):
    command = [sys.executable, "-X", "utf8", "-m", "dsh_triage", *map(str, words)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300)


@pytest.fixture
def demo(root):
    build_demo_store(root)
    return root


def test_help_is_chinese_with_the_words_of_argparse():
    shown = run("repair", "--lang", "zh", "--help").stdout
    assert CHINESE.search(shown) and "usage:" not in shown and "show this help" not in shown
    assert shown.startswith("用法：dsh-triage repair [-h]")


def test_json_is_the_same_in_each_language_also_from_the_cache(demo):
    check = ("check", "--sessions-root", demo)
    assert CHINESE.search(run(*check, "--lang", "zh").stdout.splitlines()[0])
    assert run(*check, "--json", "--lang", "zh").stdout == run(*check, "--json", "--lang", "en", "--no-cache").stdout


def test_what_a_repair_stores_stays_english(demo):
    done = run("repair", "--all", "--apply", "--allow-loss", "--lang", "zh", "--sessions-root", demo)
    notes = [note for path in demo.parent.rglob("manifest.json") for note in json.loads(path.read_bytes())["notes"]]
    assert done.stderr == "" and "修复" in done.stdout
    assert any(" " in note for note in notes) and not CHINESE.search(" ".join(notes))
