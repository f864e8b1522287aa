"""Examples of the rules that the real DSH cannot show on one log alone. Each fills a root."""

import shutil

from dsh_triage.demo.downgrade import downgrade
from tests.harness.logs import LogBuilder, write_log
from tests.rules.examples import busy_log


def short_log(session_id="short", **header):
    log = LogBuilder(session_id, **header)
    with log.turn("Hello"):
        log.say("Hello.")
    return log


def flat_layout(root):
    path = busy_log().write(root)
    return shutil.copy(path, path.parents[1] / "old.jsonl.zstd")


def encoding_mismatch(root):
    busy_log().write(root)
    short_log().write(root)
    return short_log("plain").write(root, compressed=False)


def duplicate_session_id(root):
    short_log(cwd="/a").write(root)
    return short_log(cwd="/b").write(root).parent


def unreadable(root):
    path = busy_log().write(root)
    short_log().write(root)
    path.unlink()
    path.mkdir()
    return path


def stale_generation(root):
    log = short_log()
    log.write(root)
    with log.turn("More, in the older DSH"):
        log.say("Here.")
    write_log(root, downgrade(log.rows, 3))


def catalog_conflict(root):
    parent = short_log()
    child = parent.sub_agent("child", "Look around")
    child.header["createdAt"] += 1
    write_log(root, downgrade(child.rows, 3))
    write_log(root, downgrade(parent.rows, 3))


def limit_exceeded(root):
    write_log(root, [*short_log().rows, b"[" * 5000 + b"]" * 5000])


STORE_EXAMPLES = {
    "flat-layout": flat_layout,
    "encoding-mismatch": encoding_mismatch,
    "duplicate-session-id": duplicate_session_id,
    "unreadable": unreadable,
    "stale-generation": stale_generation,
    "catalog-conflict": catalog_conflict,
    "limit-exceeded": limit_exceeded,
    "looks-newer": lambda root: short_log(origin="elsewhere").write(root),
}
