"""Errors in a command's output that its exit code may not show, since that tells only of the last part."""

import re

from dsh_triage.log.outcome import CallOutcome
from dsh_triage.schema.values import as_string

BAD_SYNTAX = (
    *("syntax error", "Syntax error", "unexpected EOF", "ParserError", "parse error", "unmatched ", "SyntaxError"),
    *("未预期的", "寻找匹配的", "语法错误"),
)
MISSING_PROGRAM = re.compile(r"(?:not found|未找到命令|' is not recognized|”项识别为)$|^command not found: ")
_END = 1000
_STDERR = "[stderr]\n"
_CANNOT_RUN = re.compile(
    r"^(?:\S*/)?(?:ba|da|z)?sh: ?(?:-c: |eval: )?(?:(?:line |行 ?|第 )?\d+(?: 行)?[:：] ?)?"
    r"(?P<said>(?P<name>[^\n:]{1,80})[:：] ?(?:command not found|not found|未找到命令)|command not found: (?P<zsh>\S+)"
    rf"|(?:{'|'.join(BAD_SYNTAX)}).*)"
    r"|(?P<pwsh>The term '(?P<term>[^'\n]{1,80})' is not recognized|无法将“(?P<word>[^”\n]{1,80})”项识别为)",
    re.MULTILINE,
)
_PARSER_ERROR = re.compile(r"^(?:\s*\+ CategoryInfo +: )?ParserError:", re.MULTILINE)
_INLINE_SYNTAX_ERROR = re.compile(
    r'^(?: *File "<string>", line \d+|\[eval\]:\d+)\n(?:.*\n){0,6}(SyntaxError: .+)', re.M
)
"""Of code that is quoted in the command itself."""
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_POSITION = re.compile(r"^(?:At |所在位置 |\s*\+ )", re.MULTILINE)
_POWERSHELL_7 = re.compile(r"^ +\| +~+ *\n +\| (.+)|^([A-Z][A-Za-z]+-[A-Z]\w+ ?: (?![A-Z]:\\|/)\S.+)", re.MULTILINE)
_SCRIPT_ERROR = re.compile(
    r"^\S*sh: (?:line |行 ?|第 )?\d+(?: 行)?[:：] ?(?!warning|警告)(.+)"
    r"|^((?:[\w.]*(?:Error|Exception)|InvalidOperation|InvalidArgument|fatal|[a-z]+(?=: cannot )): .+)",
    re.MULTILINE,
)


def _stderr_of(output: str) -> str:
    start = output.rfind(_STDERR)
    return _COLOUR.sub("", output[start + len(_STDERR) :][: 2 * _END]) if start >= 0 else ""


def powershell_error(output: str) -> str:
    """The message of the first error record. Windows PowerShell makes one of anything that a program says on stderr."""
    stderr = _stderr_of(output)
    if "+ CategoryInfo" in stderr and "NativeCommandError" not in stderr:
        return " ".join(_POSITION.split(stderr)[0].split())
    match = _POWERSHELL_7.search(stderr)
    return (match[1] or match[2]).strip() if match else ""


def _cannot_run(output: str, command: object, outcome: CallOutcome) -> str:
    ends = output if len(output) <= 2 * _END else f"{output[:_END]}\n{output[-_END:]}"
    if not ("sh:" in ends or "' is not recognized" in ends or "项识别为" in ends):
        return ""
    match = _CANNOT_RUN.search(ends)
    if match is None:
        return ""
    # A log that is shown, or a long report, may only quote one.
    name = match["name"] or match["zsh"] or match["term"] or match["word"]
    is_its_own = (outcome.failed and len(output) <= _END) or name in as_string(command).split()
    return (match["said"] or match["pwsh"]) if is_its_own else ""


def complaint_in(output: str, command: object, outcome: CallOutcome) -> str:
    """What the shell said of a part that it could not run; else the error of a part, if the whole seems to pass."""
    has_stderr = _STDERR in output
    if (has_stderr or outcome.exit_code) and _PARSER_ERROR.search(_stderr_of(output) or output[: 2 * _END]):
        return "ParserError"
    if outcome.failed and "SyntaxError" in output and (match := _INLINE_SYNTAX_ERROR.search(output[-2 * _END :])):
        return match[1]
    complaint = _cannot_run(output, command, outcome)
    if complaint or not has_stderr or outcome.failed:
        return complaint
    if complaint := powershell_error(output):
        return complaint
    match = _SCRIPT_ERROR.search(_stderr_of(output))
    return (match[1] or match[2]).strip() if match else ""
