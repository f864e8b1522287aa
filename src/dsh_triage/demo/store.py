"""The demonstration store: a few weeks of one person's sessions, healthy and not."""

import os
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from dsh_triage.demo import blocked, damage, stories
from dsh_triage.demo.builder import ROUTE, LogBuilder
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.demo.files import write_log
from dsh_triage.demo.leftovers import add_leftovers
from dsh_triage.settings import Price, Prices
from dsh_triage.store.home_files import PATCH_FILE

DEMO_PRICES = Prices({ROUTE["model"]: Price(3, 0.3, 3, 12), "deepseek-v4-pro": Price(13, 1.3, 13, 40)})
"""Made up. One of the models that the sessions use has none."""

_SHOP, _API, _NOTES = "shop", "orders-api", "笔记 app"
_RENAMED = "old-blog"
_HOUR_MS = 3_600_000


def demo_id(title: str) -> str:
    """The id of the demonstration session with this title."""
    return f"session-{uuid.uuid5(uuid.NAMESPACE_OID, title)}"


def build_demo_store(root: Path, *, now: float | None = None, projects: Path | None = None) -> None:
    """Fills a session root. The sessions are dated back from `now`, in epoch seconds.

    A session is blocked unless its folder exists, so the folders are made too: in `projects`, or else beside the root.
    The root's parent is the home, and gets an empty file of settings and a few leftovers.
    """
    folders = (projects or root.parent / "projects").resolve()
    for name in (_SHOP, _API, _NOTES, "blog"):
        (folders / name).mkdir(parents=True, exist_ok=True)
    add_leftovers(root.parent, demo_id("Total the orders"))
    (root.parent / PATCH_FILE).write_text("[]\n", encoding="utf-8")
    now_ms = round((time.time() if now is None else now) * 1000)

    def session(title: str, cwd: str, hours_ago: float, story: Callable[[LogBuilder], object] | None) -> LogBuilder:
        log = LogBuilder(demo_id(title), str(folders / cwd), now_ms - round(hours_ago * _HOUR_MS))
        log.add("permission/preset", {"preset": "workspace-write"})
        log.add("sandbox/mode", {"mode": "workspace-write"})
        log.add("approval/policy", {"policy": "ask"})
        log.title(title)
        if story:
            story(log)
        return log

    def save(log: LogBuilder, version: int = 4) -> Path:
        path = write_log(root, log.rows if version == 4 else downgrade(log.rows, version))
        os.utime(path, (log.time / 1000, log.time / 1000))
        return path

    for title, cwd, hours_ago, story in (
        ("Resize the product photos", _SHOP, 0.6, damage.late_dispatch),
        ("Where is the tax rate set?", _SHOP, 5, stories.search_again_and_again),
        ("Release notes for 2.4", _SHOP, 27, stories.shut_down_in_reply),
        ("Start the dev server", _SHOP, 24 * 2 + 9, stories.end_own_dsh),
        ("Run the staging migration", _API, 1.5, stories.crash_in_migration),
        ("Make the pool tests pass", _API, 8, stories.flip_timeout),
        ("Upgrade SQLAlchemy", _API, 30, damage.two_writers),
        ("Reconnect after a drop", _API, 52, stories.miss_the_edit),
        ("修复导出文件名乱码", _NOTES, 3, stories.export_notes),
        ("本周改动总结", _NOTES, 26, stories.repeat_itself),
        ("同步冲突会丢内容", _NOTES, 75, damage.plugin_event),
        ("整理抓取的文章", _NOTES, 49, blocked.refused_result),
        ("Compare the payment providers", _SHOP, 21, stories.compare_providers),
        ("Quote the failing query", _API, 24 * 3 + 2, blocked.plugin_block),
        ("Add an RSS feed", _RENAMED, 24 * 12, stories.add_feed),
    ):
        save(session(title, cwd, hours_ago, story))

    original = session("Fix the discount", _SHOP, 2.4, stories.fix_discount)
    save(original)
    original.wait(900)
    fork = original.fork(demo_id("Fixed-amount coupons"))
    fork.title("Fixed-amount coupons")
    stories.add_coupons(fork)
    save(fork)

    parent = session("Why is the orders page slow?", _API, 4, None)
    save(stories.review_queries(parent, demo_id("Find queries in loops").removeprefix("session-")))
    save(parent)

    upgraded = session("Rate-limit the login", _SHOP, 24 * 9, stories.rate_limit)
    save(upgraded, 3)
    upgraded.wait(6 * 24 * 3600)
    upgraded.add("session/end-seed", {})
    with upgraded.turn("What limit did we choose?"):
        upgraded.say("Five logins a minute for each address.")
    save(upgraded)

    save(session("First look at the cart", _SHOP, 24 * 40, stories.fix_discount), 0)
    save(session("Is staging up?", _API, 24 * 16, damage.lost_result), 3)

    spoilt = session("Limit login attempts", _API, 24 * 5, stories.rate_limit)
    path = save(spoilt)
    damage.flip_a_bit(spoilt, path)
    os.utime(path, (spoilt.time / 1000, spoilt.time / 1000))
