from datetime import datetime

from dsh_triage.demo.builder import LogBuilder
from dsh_triage.demo.downgrade import downgrade
from dsh_triage.demo.files import write_log

USAGE = {"inputTokens": 1000, "cacheReadTokens": 20_000, "cacheWriteTokens": 300, "outputTokens": 40}
TOKENS = 21_340
PRICES = '[prices."deepseek-v4-flash"]\ninput = 10\ncache_read = 1\noutput = 100\n'
COST = 0.037


def begun(name, cwd="/srv/shop", day=1, title=None):
    log = LogBuilder(name, str(cwd), round(datetime(2026, 5, day, 12).timestamp() * 1000))
    log.title(title or name.title())
    return log


def talk(log, prompt="Hello.", reply="Hello to you.", model=None):
    """A turn that spends USAGE."""
    with log.turn(prompt):
        data = log.events[log.say(reply)]["data"]
    data["usage"] = dict(USAGE)
    next(each["chunk"] for each in data["stream"] if "usage" in each.get("chunk", {}))["usage"] = dict(USAGE)
    if model:
        data["message"]["source"]["model"] = model
    return log


def save(root, log, version=4):
    return write_log(root, log.rows if version == 4 else downgrade(log.rows, version))
