"""Sessions that DSH opens, but in which every further prompt fails."""

from dsh_triage.demo.builder import LogBuilder
from dsh_triage.demo.tools import read, shell


def _refuse(log: LogBuilder, code: str, message: str) -> None:
    with log.step():
        pass
    log.end_turn("error", error={"code": code, "message": message})


def refused_result(log: LogBuilder) -> None:
    """A tool's output set off the provider's content filter, and is sent again with each prompt."""
    with log.turn("看看昨天抓取了多少篇文章。"):
        shell(log, "统计文章", "ls clips | wc -l", "37")
        log.say("一共 37 篇。")
    log.wait(30)
    log.start_turn("给第一篇写个摘要。")
    read(log, "clips/001.md", "# 论坛转帖\n\n（抓取的网页正文，含大量广告和评论）")
    _refuse(log, "INVALID_REQUEST", "Content Exists Risk")
    log.wait(20)
    log.start_turn("继续")
    _refuse(log, "INVALID_REQUEST", "Content Exists Risk")


def plugin_block(log: LogBuilder) -> None:
    """A plugin stored a block of its own type, and was then removed."""
    with log.turn("Which query fails in the nightly job?"):
        shell(log, "Read the job's log", "tail -1 nightly.log", "ERROR: column orders.total_cents does not exist")
        log.say("The one that sums `orders.total_cents`. That column was renamed to `total`.")
    log.wait(45)
    quote = log.events[log.user("About this line:", "quote-plugin")]["data"]
    quote["content"].append({"type": "quote-card", "text": "SELECT sum(total_cents) FROM orders"})
    log.start_turn("Fix that query.")
    _refuse(log, "UNSUPPORTED_CONTENT", "DeepSeek Messages cannot represent user/tool-result content quote-card")
