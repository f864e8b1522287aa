"""What can be told about a shell command from its words. Whatever is not recognised may change anything."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, compress, pairwise
from typing import NamedTuple

from dsh_triage.log.outcome import CallOutcome
from dsh_triage.schema.values import as_string

BAD_SYNTAX = ("syntax error", "unexpected EOF")
_END = 1000
_MAX_CHARACTERS = 4000
_MAX_CHARACTERS_WITH_DOCUMENTS = 100_000
_TOKEN = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\d?>&\d|[&\d]?>>?|[;&|\n()`{}]|\#[^\n]*|[^\s;&|()`{}<>'"]+""")
_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<-? ?['"]?(\w{1,40})['"]?(.*+)\n?(?:(?!\t*\1$).*+\n?)*+(?:\t*\1)?""", re.MULTILINE
)
_PLACE = re.compile(r"[/\\]|\w\.[a-z]")
_ASSIGNMENT = re.compile(r"\w+=")
_SHELL_COMPLAINT = re.compile(
    r"^(?:\S*/)?(?:ba|da|z)?sh: (?:-c: |eval: )?(?:(?:line |行 ?|第 )?\d+(?: 行)?[:：] ?)?"
    r"(?P<said>(?P<name>[^\n:]{1,80})[:：] ?(?:command not found|not found|未找到命令)"
    r"|(?:syntax error|unexpected EOF).*)"
    r"|(?P<pwsh>The term '(?P<term>[^'\n]{1,80})' is not recognized|无法将“(?P<word>[^”\n]{1,80})”项识别为)",
    re.MULTILINE,
)
_PAUSE = re.compile(r"\bsleep(?:\(| [\d$])|\bsetTimeout\b")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PREFIXES = _words("sudo env time timeout nice nohup exec xargs do then else if elif while until ! $ npx uv poetry run")
_SETTERS = _words("cd export unset set source .")
_SEARCHES = _words(
    "grep egrep fgrep rg ag ack find fd locate which whereis where type command pgrep pidof lsof test [ [[ diff cmp"
    " select-string findstr test-path"
)
_LOOKS = _SEARCHES | _words(
    "cat head tail less ls tree stat file wc sort uniq cut tr nl tac od xxd jq awk sed du df ps ss netstat pwd cd echo"
    " printf date whoami id uname hostname printenv true false exit seq basename dirname realpath readlink md5sum"
    " sha1sum sha256sum for done fi pytest jest vitest mypy dsh-triage session-doctor"
    " get-content get-childitem get-item get-location get-process select-object write-output dir"
)
_LOOKING_SUBCOMMANDS = {
    "git": _words("status diff log show grep blame ls-files rev-parse describe"),
    "docker": _words("ps logs images inspect"),
    "kubectl": _words("get describe logs"),
    **dict.fromkeys(("npm", "pnpm", "yarn", "cargo", "go", "pip"), _words("test ls list show")),
}
_WRITING_OPTIONS = {
    **dict.fromkeys(("sed", "perl", "awk"), re.compile(r"-[0Eaelnprsuwz]*i|--in-place")),
    **dict.fromkeys(("jest", "vitest", "pytest", "npm", "pnpm", "yarn"), re.compile(r"-u$|--(?:snapshot-)?update")),
    "find": re.compile("-delete|-exec"),
    "fd": re.compile("-[xX]$|--exec"),
    "sort": re.compile("-o"),
}
_LISTINGS = [["git", name, *flag] for name in ("branch", "remote") for flag in ([], ["-a"], ["-v"])]
_SCRIPT_OPTIONS = ("-c", "-e")
_TESTERS = _words("pytest unittest jest vitest mypy test")
_WRITERS = _words("tee patch cp mv rm touch set-content add-content out-file")
_WAITERS = _words("sleep wait start-sleep wait-process wait-job inotifywait watch")
_WAITING_WORDS = _words("wait watch --wait --watch --follow")
_ADDING_WORDS = _words("install add remove uninstall")


class Command(NamedTuple):
    program: str
    """The first one that does anything but change directory."""
    operands: frozenset[str]
    """The words that may name what it works on."""
    places: frozenset[str]
    """The files, directories and addresses that it names."""
    arguments: frozenset[str]
    """Every word after a program, and of an option only its value."""
    options: frozenset[str]
    """Without their dashes and values."""
    only_looks: bool
    waits: bool
    searches: bool
    edits_first: bool
    """It may change something and then runs something else, like an edit and a test in one."""
    written: frozenset[str]
    """The operands of the parts that write files."""
    check: tuple[str, ...]
    """The words after the last part that writes a file, if they run a program or tests rather than show something."""


class _Simple(NamedTuple):
    words: list[str]
    redirects: bool
    """Into a file."""
    piped: bool
    """Into the next one, or with the next as its fallback."""


def _simple_commands(text: str) -> list[_Simple]:
    commands: list[_Simple] = []
    words: list[str] = []
    writes = redirected = False
    for token in (*_TOKEN.findall(text), ";"):
        if token in ";&|\n()`{}":
            if words or writes:
                commands.append(_Simple(words or [":"], writes, token == "|"))
            words, writes, redirected = [], False, False
        elif token.endswith(">"):
            redirected = True
        elif redirected:
            redirected = False
            if token not in ("/dev/null", "$null"):
                writes = True
                words = [*(words or [":"]), token.strip("'\"")]
        elif token[0] == "#" or ">&" in token[:3]:
            continue
        elif words or not (token in _PREFIXES or token[0] in "-0123456789" or _ASSIGNMENT.match(token)):
            words.append(token.strip("'\"") if words else token.strip("'\"").rpartition("/")[2].lower())
    return commands


def _writes(words: list[str]) -> bool:
    option = _WRITING_OPTIONS.get(words[0])
    return words[0] in _WRITERS or (option is not None and any(map(option.match, words[1:])))


def _looks(words: list[str]) -> bool:
    if words[1:3] in (["-m", "pytest"], ["-m", "unittest"], ["--version"], ["--help"]) or words in _LISTINGS:
        return True
    if words[0] == "command":
        return words[1:2] in (["-v"], ["-V"])
    if any("$(" in word for word in words):  # a command in quotes
        return False
    return words[0] in _LOOKS or (len(words) > 1 and words[1] in _LOOKING_SUBCOMMANDS.get(words[0], ()))


def _runs(words: list[str]) -> bool:
    if words[0] in _SEARCHES or words[0] in ("git", "mkdir"):
        return False
    return not _looks(words) or not _TESTERS.isdisjoint(words[:3])


def _value(word: str) -> str:
    return word.partition("=")[2] if word.startswith("-") else word.removeprefix("./")


def _prepares(part: _Simple) -> bool:
    return not (part.piped or part.words[0] == "mkdir" or _looks(part.words))


def _waits(words: list[str]) -> bool:
    if words[0] in _WAITERS or (words[0] == "tail" and "-f" in words):
        return True
    names_a_package = not _ADDING_WORDS.isdisjoint(words) and "--wait" not in words
    return not (words[0] in _LOOKS or names_a_package or _WAITING_WORDS.isdisjoint(words))


def complaint_in(output: str, command: object, outcome: CallOutcome) -> str:
    """The first thing that the shell itself said of a part that it could not run."""
    ends = output if len(output) <= 2 * _END else f"{output[:_END]}\n{output[-_END:]}"
    if not ("sh: " in ends or "' is not recognized" in ends or "项识别为" in ends):
        return ""
    match = _SHELL_COMPLAINT.search(ends)
    if match is None:
        return ""
    # A log that is shown, or a long report, may only quote one.
    name = match["name"] or match["term"] or match["word"]
    is_its_own = (outcome.failed and len(output) <= _END) or name in as_string(command).split()
    return (match["said"] or match["pwsh"]) if is_its_own else ""


def pauses(code: str) -> bool:
    """Whether a program in Python, JavaScript or the shell sleeps."""
    return _PAUSE.search(code) is not None


def _operands(words: list[str]) -> Iterator[str]:
    for at, word in enumerate(words):
        is_script = at > 0 and words[at - 1] in _SCRIPT_OPTIONS and " " in word
        if (at or "." in word) and not (is_script or word.startswith("-")) and any(map(str.isalpha, word)):
            yield word.removeprefix("./").rstrip("/*")


@lru_cache(maxsize=64)
def read_command(text: str) -> Command:
    # The lines of a here-document are no commands, and what follows a long one matters.
    bare = _HERE_DOCUMENT.sub(r"\2\n", text[:_MAX_CHARACTERS_WITH_DOCUMENTS]) if "<<" in text else text
    parts = _simple_commands(bare[:_MAX_CHARACTERS])
    work = [part for part in parts if part.words[0] not in _SETTERS]
    commands = [part.words for part in work]
    writing = [part.redirects or _writes(part.words) for part in work]
    is_whole = len(bare) <= _MAX_CHARACTERS and len(text) <= _MAX_CHARACTERS_WITH_DOCUMENTS
    # A shell may be persistent, and then a setting made by itself is meant for later calls.
    only_sets = bool(parts) and not work
    only_looks = is_whole and not (only_sets or any(writing)) and all(map(_looks, commands))
    rest = [word for words in commands for word in words[1:]]
    operands = frozenset(operand for words in commands for operand in _operands(words))
    directories = {word for part in parts for before, word in pairwise(part.words) if before in ("cd", "-C")}
    last = commands[max((at + 1 for at, writes in enumerate(writing) if writes), default=0) :]
    return Command(
        program=commands[0][0] if commands else "",
        operands=operands,
        places=frozenset(filter(_PLACE.search, operands)).union(directories),
        arguments=frozenset(filter(None, map(_value, rest))),
        options=frozenset(word.lstrip("-").partition("=")[0] for word in rest if word.startswith("-")),
        only_looks=only_looks,
        waits=any(map(_waits, commands)) or (not only_looks and pauses(text)),
        searches=any(words[0] in _SEARCHES or words[:2] == ["git", "grep"] for words in commands),
        edits_first=any(writing[:-1]) or any(map(_prepares, work[:-1])),
        written=frozenset(operand for words in compress(commands, writing) for operand in _operands(words)),
        check=tuple(chain(*last)) if any(map(_runs, last)) else (),
    )
