"""Which calls failed, what they said, and which of them failed the same way."""

import re
from collections.abc import Hashable
from itertools import chain

from dsh_triage.detours import tools
from dsh_triage.detours.call import ToolCall
from dsh_triage.detours.shell_errors import BAD_SYNTAX, MISSING_PROGRAM, powershell_error
from dsh_triage.schema.values import as_string

CANNOT_RUN = (126, 127)
_TERSE_CHARACTERS = 12
_SHORT_CHARACTERS = 400
_TAIL_CHARACTERS = 600
_MAX_USAGE_CHARACTERS = 2000
_TELLING_CODES = ("FS_", "SEARCH_INVALID_", "INVALID_ARGS", "UNKNOWN_TOOL")
"""Each names one way to fail, however the message is worded."""
_ABOUT_OPTION = re.compile("option|flag|switch|argument|选项|参数", re.IGNORECASE)
_WORD = re.compile(r"-{0,2}(\w[\w-]*)")
_NOT_FOUND = re.compile(r"not found|\b404\b", re.IGNORECASE)
_NO_HITS = re.compile(r"(?:\(no output\)|0)?\s*\[exit code: (?:1|123)\]\s*")
_EXCEPTION = re.compile(r"^[\w.]+(?:Error|Exception): .+(?=\n\[exit code: \d+\]$)", re.MULTILINE)
_FILE_ERROR = re.compile(r"No such file or directory|Permission denied|Operation not permitted|Read-only file system")
_LINE_END = re.compile(r"(?<!:)\n")
_NOISE = re.compile(
    r"^\[(?:exit code|timed out|killed by|Command |stderr\]).*$|^\(no output\)$|^\S*sh: line \d+: |\x1b\[[\d;]*m"
    r"| in [\d.]+s\b",
    re.MULTILINE,
)
_REFUSAL = re.compile(
    r"block|denie|deny|refus|reject|forbid|prohibit|veto|not (?:allow|permit|approv)|disallow|polic|approv|\bgate|guard"
    r"|拒绝|禁止|拦截|阻止|不允许|未获|审批|审核|策略",
    re.IGNORECASE,
)
_QUOTED_PART = re.compile(r"""(?<!\w)["'`“].*|\S*[/\\\d]\S*""", re.DOTALL)
_AGENT_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4,12}){0,4}\b|\b(?:sub)?(?:agent|session|run|job)[-_ #]\d+")
_SILENCED = re.compile(r"silentlycontinue|-e(?:a|rroraction) +(?:0|ignore)|2> *(?:\$null|/dev/null|nul)", re.IGNORECASE)
_NAMED_ERROR = re.compile(r"(?:Error|Exception):|^FAILED \w")
_COMPLAINT = re.compile(
    r"error|exception|fail|fatal|panic|abort|cannot|can't|could ?n|unable|\bnot\b|\bno\b|invalid|unknown|unrecogni"
    r"|illegal|missing|denied|refused|usage|\berr|\be:|错误|失败|无法|不存在|找不到|拒绝"
)


def is_failure(call: ToolCall) -> bool:
    """A search with no hits has not failed. A command that the shell could not run has, whatever came after it."""
    if not (call.failed or call.shell_complaint) or call.unfinished or call.waits:
        return False
    if not (_NO_HITS.fullmatch(call.text) and call.command):
        return True
    return not (call.command.searches or (call.command.only_looks and _SILENCED.search(call.arguments["command"])))


def is_missing_program(call: ToolCall) -> bool:
    return MISSING_PROGRAM.search(call.shell_complaint) is not None


def stopped_by(call: ToolCall) -> str:
    """The words with which a command or an edit was kept from running, without what they quote of it."""
    outcome = call.outcome
    if not outcome.is_error or call.unfinished or outcome.timed_out or outcome.denied:
        return ""
    if outcome.error_code.startswith(_TELLING_CODES):
        return ""
    if call.name in tools.SHELLS or (call.name in tools.FILE_CHANGERS and _REFUSAL.search(message_of(call))):
        message = message_of(call).replace(as_string(call.arguments.get("command")), "")
        return " ".join(_QUOTED_PART.sub("", message).split())
    return ""


def is_refusal(call: ToolCall) -> bool:
    """By the user, a plugin or a hook."""
    return call.outcome.rejected or _REFUSAL.search(stopped_by(call)) is not None


def complain_alike(first: ToolCall, later: ToolCall) -> bool:
    """Whether the shell, or whatever stopped them, had the same to say of both, whichever commands they were."""
    if first.outcome.is_error and later.outcome.is_error and not first.outcome.rejected:
        return stopped_by(first) == stopped_by(later) != ""
    if not (first.shell_complaint and later.shell_complaint):
        return False
    if is_bad_syntax(first) and is_bad_syntax(later):
        return True
    is_same = first.shell_complaint == later.shell_complaint
    return is_same and (is_missing_program(first) or not _each_has_its_own(_names(first), _names(later)))


def _names(call: ToolCall) -> frozenset[str]:
    """The addresses that a command names, and the files without their folders."""
    places = _places(call) if call.command else ()
    return frozenset(place if "://" in place else re.split(r"[/\\]", place)[-1] for place in places)


def is_bad_syntax(call: ToolCall) -> bool:
    return call.shell_complaint.startswith(BAD_SYNTAX)


def code_of(call: ToolCall) -> str:
    return call.outcome.code or "shell-error"


def message_of(call: ToolCall) -> str:
    """The one line of the output that says best what went wrong. It may be empty."""
    if call.shell_complaint:
        return call.shell_complaint
    if call.outcome.is_error:
        return _LINE_END.split(call.text[:_TAIL_CHARACTERS].removeprefix("Error: ").strip())[0]
    if call.name == "pwsh" and (message := powershell_error(call.text)):
        return message
    lines = [line.strip(" =-") for line in reversed(_NOISE.sub("", call.text[-_TAIL_CHARACTERS:]).splitlines())]
    return next(chain(filter(_NAMED_ERROR.search, lines), filter(is_complaint, lines), filter(None, lines)), "")


def mistake_of(call: ToolCall) -> Hashable:
    """Equal for failures that say the same, however far apart. A long report says too much to go by, and there it
    is only the call.
    """
    if call.mistake is None:
        call.mistake = _mistake(call)
    return call.mistake


def _mistake(call: ToolCall) -> Hashable:
    outcome = call.outcome
    if call.shell_complaint:
        if is_bad_syntax(call):
            return call.name, "syntax"
        return call.name, call.shell_complaint, None if is_missing_program(call) else _names(call)
    if call.command and (outcome.timed_out or outcome.denied or outcome.rejected):
        return call.name, outcome.code, call.command.program
    if outcome.is_error:
        asked = (call.target or call.key) if _NOT_FOUND.search(call.text[:200]) else None
        said = call.text[:_SHORT_CHARACTERS]
        return call.name, outcome.code, _AGENT_ID.sub("", said) if call.name in tools.DELEGATORS else said, asked
    if call.command and len(call.text) <= _SHORT_CHARACTERS and _complains(call) and not _NO_HITS.fullmatch(call.text):
        return call.name, call.masked_text, call.command.program, _places(call)
    return call.key


def say_the_same(call: ToolCall, earlier: ToolCall) -> bool:
    mistake = mistake_of(call)
    return (mistake != call.key and mistake == mistake_of(earlier)) or call.ended_like(earlier)


def _complains(call: ToolCall) -> bool:
    """Many programs give an answer, such as a linter's report, with a non-zero exit code."""
    return is_complaint(call.text[-_SHORT_CHARACTERS:])


def is_complaint(text: str) -> bool:
    return _COMPLAINT.search(text.lower()) is not None  # several times quicker than re.IGNORECASE


def fail_alike(first: ToolCall, later: ToolCall) -> bool:
    outcome = later.outcome
    if complain_alike(first, later):
        return True
    if (first.name, first.outcome.code) != (later.name, outcome.code):
        return False
    if outcome.denied or outcome.rejected or outcome.timed_out or outcome.error_code.startswith(_TELLING_CODES):
        return True
    if _are_probes(first, later):
        return False
    if later.ended_like(first, _AGENT_ID if later.name in tools.DELEGATORS else None):
        return True
    if first.command and later.command and _without_options(first) == _without_options(later):
        return True
    raised, again = (_EXCEPTION.search(call.text[-500:]) for call in (first, later))
    if raised and again:
        return raised[0] == again[0]
    return not _file_errors(first).isdisjoint(_file_errors(later))


def _are_probes(first: ToolCall, later: ToolCall) -> bool:
    """Whether each asked about something of its own, so that the same answer was news both times."""
    if first.command is None or later.command is None:
        return not (later.target or "code" in later.arguments) and _NOT_FOUND.search(later.text[:200]) is not None
    if later.outcome.exit_code in CANNOT_RUN:
        return False
    is_bare_no = len(later.text.rpartition("[")[0].strip()) <= _TERSE_CHARACTERS
    if (is_bare_no or not _complains(later)) and _each_has_its_own(first.command.arguments, later.command.arguments):
        return True
    one, other = _places(first), _places(later)
    return _each_has_its_own(one, other) and not any(place in later.text[-500:] for place in one & other)


def _places(call: ToolCall) -> frozenset[str]:
    assert call.command is not None
    return call.command.places | {call.directory} if call.directory else call.command.places


def _each_has_its_own(one: frozenset[str], other: frozenset[str]) -> bool:
    return not (one <= other or other <= one)


def _without_options(call: ToolCall) -> str:
    """An error often quotes the option that it is about."""
    options = call.command.options if call.command else frozenset()
    if not options or len(call.text) > _MAX_USAGE_CHARACTERS or not _ABOUT_OPTION.search(call.text):
        return call.masked_text
    # Only the first, since a usage text lists the good options too.
    for word in _WORD.finditer(text := call.masked_text):
        if word[1] in options:
            return text[: word.start()] + text[word.end() :]
    return text


def _file_errors(call: ToolCall) -> set[tuple[str, str]]:
    """The operands that the system had a complaint about. Each program words the rest of the line its own way."""
    last_line = call.text[-500:].rpartition("\n[exit code")[0].rpartition("\n")[2]
    error = _FILE_ERROR.search(last_line)
    if error is None or call.command is None:
        return set()
    named = {word.strip("'\"‘’`:").removeprefix("./") for word in last_line[: error.start()].split()[1:]}
    return {(operand, error[0]) for operand in call.command.operands & named}
