"""Hides what changes between two runs of a command that say the same. Other numbers may be progress, and stay."""

import re
from string import digits

_DAY_SECONDS = 86_400
_NUMBER = r"\d{1,12}(?:[.,]\d{1,9})?"
_UNIT = r"(?:[nuµμm]?s(?:ecs?)?|(?:milli)?seconds?|min(?:ute)?s?|hours?)\b|毫秒|秒|分钟"
_TIME_OF_DAY = r"[0-2]?\d:[0-5]\d(?::[0-6]\d(?:[.,:]\d{1,9})?)?"
_VOLATILE = re.compile(
    rf"""(?=\d)(?:
        (?<!\d)20\d\d-?[01]\d-?[0-3]\d[T_-][0-2]\d[_-]?[0-5]\d[_-]?[0-6]\d(?:[_.-]\d{{3,9}}Z)?(?!\d)
      | (?<![0-9A-Za-z_.])(?:
            \d{{4}}[-/]\d\d[-/]\d\d[T\ _:]{_TIME_OF_DAY}
          | (?:\d\d?[时点])?\d\d?分\d\d?秒
          | (?:\d{{1,4}}h\ ?)?(?:\d{{1,4}}m\ ?)?{_NUMBER}\ ?(?:{_UNIT})
          | (?P<epoch>\d{{10}})(?:\d{{3}}){{0,3}}(?:\.\d{{1,9}})?(?!\d)
          | \d{{1,2}}:[0-5]\d:[0-6]\d(?:[.,]\d{{1,9}})?(?!\d)
          | (?<![\w]:){_TIME_OF_DAY}(?![\d:])
          | (?<=\bat\ )0x[0-9a-f]{{6,16}}
        )
    )""",
    re.VERBOSE | re.ASCII,
)
_LABELLED = re.compile(
    r"""( \b(?:p?pid|process\ id|process(?=\ \d{3,}\b(?!/))|node(?=:))["']?[\ :=\#(]{0,4}
        | 进程号[\ :：]{0,2} | ^\[\d\]\ (?=\d+$) | kill:\ \( | [a-z]\[(?=\d{3,}\]:)
        | 进程\ ?(?=\d{3,}\b(?!/)) | ==(?=\d{3,}==) | '\ \((?=\d+\)\ panicked) | /pytest-(?=\d+/)
        )\d{1,10}
      | (\b(?:duration|elapsed|took|latency|uptime)(?:_?(?:ms|s|time))?["']?[\ :=]{1,3})[\d.]{1,24}
      | (^(?:real|user|sys)\ )\d+\.\d+$
      | (\bline\ \d+:)\ +\d+(?=\ (?:Killed|Segmentation|Aborted|Terminated))
      | (moved\ to\ background\ job\ |result\ stored\ at:\ |full\ output:\ )\S+
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE | re.MULTILINE,
)
# Every match of _LABELLED holds one of these. Looking for them is ten times as fast as trying it at each character.
_CUES = (
    *("pid", "process", "node:", "进程", "] ", "kill: (", "]:", "==", ") panicked", "/pytest-"),
    *("duration", "elapsed", "took", "latency", "uptime", "real ", "user ", "sys ", "line "),
    *("moved to background job ", "result stored at: ", "full output: "),
)
COUNTER = re.compile(
    r"\b(?:round|attempt|try|retry|poll|check|turn) #?\d{1,6}|第 ?[\d一二三四五六七八九十]{1,6} ?[轮次]", re.IGNORECASE
)
"""How an agent numbers its own tries. In a program's output the same words may be progress, so `masked` keeps them."""
_BEFORE_COUNTDOWN = re.compile(r"(?:\b(?:eta|remaining|left)|剩余|还剩|还需)(?:时间)?[ :：=~约]{0,3}$", re.IGNORECASE)
_AFTER_COUNTDOWN = re.compile(r" ?(?:remaining|left|ETA)\b")


def _counts_down(match: re.Match[str]) -> bool:
    """The time that is left is progress."""
    text, (start, end) = match.string, match.span()
    return bool(_BEFORE_COUNTDOWN.search(text, max(start - 12, 0), start) or _AFTER_COUNTDOWN.match(text, end))


def masked(text: str, now: int | None = None) -> str:
    """The text without clock times, durations and pids. A long number is a time if it lies within a day of `now`."""

    def stand_in(match: re.Match[str]) -> str:
        if _counts_down(match):
            return match[0]
        epoch = match["epoch"]
        return match[0] if epoch and (now is None or abs(int(epoch) - now // 1000) > _DAY_SECONDS) else "#"

    if any(map(text.__contains__, digits)):
        text = _VOLATILE.sub(stand_in, text)
    if any(map(text.lower().__contains__, _CUES)):
        text = _LABELLED.sub(lambda match: f"{match[match.lastindex or 0]}#", text)
    return text
