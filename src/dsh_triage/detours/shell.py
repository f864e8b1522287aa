"""What can be told about a shell command from its words. Whatever is not recognised may change anything."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

_MAX_CHARACTERS = 4000
_MAX_CHARACTERS_WITH_DOCUMENTS = 100_000
_TOKEN = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\d?>&\d|[&\d]?>>?|[;&|\n()`{}]|\#[^\n]*|[^\s;&|()`{}<>'"]+""")
_HERE_DOCUMENT = re.compile(
    r"""(?<!<)<<-? ?['"]?(\w{1,40})['"]?(.*+)\n?(?:(?!\t*\1$).*+\n?)*+(?:\t*\1)?""", re.MULTILINE
)
_PLACE = re.compile(r"[/\\]|\w\.[a-z]")
_VARIABLE = re.compile(r"\$\w+")
_ASSIGNMENT = re.compile(r"\w+=")
_PAUSE = re.compile(r"\bsleep(?:\(| [\d$])|\bsetTimeout\b")
_OTHER_PAUSE = re.compile(
    r"""(^|[;&|({"\n]|/c)\ *+(?:
        timeout(?:\.exe)?\ (?:/nobreak\ )?(?:[/-]t\ ?\d+|\d+(?=\ *+(?:[;&|>\n]|/nobreak|$)))(?:\ /nobreak)?
      | ping(?:\.exe)?\ (?:-[nc]\ ?\d+\ (?:127\.0\.0\.1|localhost)|(?:127\.0\.0\.1|localhost)\ -[nc]\ ?\d+)(?![\w.])
      | \[[\w.]{1,40}\]::(?:sleep|delay)\([^()\n]{1,40}\)(?:\.wait\(\))?
    )""",
    re.IGNORECASE | re.VERBOSE,
)
"""The ways to pause on Windows, whose `cmd` has no `sleep`."""
_BRIEF_SLEEP = re.compile(r"(?:start-)?sleep (?:(?:-s\w* )?0?\.\d+s?|-m\w* \d{1,3})", re.IGNORECASE)


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PREFIXES = _words(
    "sudo env time timeout nice nohup exec xargs do then else if elif while until ! $ npx uv poetry run"
    " cmd cmd.exe /c /C"
)
_SETTERS = _words("cd export unset set source . set-location")
_SEARCHES = _words(
    "grep egrep fgrep rg ag ack find fd locate which whereis where type command pgrep pidof lsof test [ [[ diff cmp"
    " select-string findstr test-path"
)
_LOOKS = _SEARCHES | _words(
    "cat head tail less ls tree stat file wc sort uniq cut tr nl tac od xxd jq awk sed du df ps ss netstat pwd cd echo"
    " printf date whoami id uname hostname printenv true false exit seq basename dirname realpath readlink md5sum"
    " sha1sum sha256sum for done fi pytest jest vitest mypy dsh-triage session-doctor"
    " dir tasklist write-output write-host out-string out-host out-null where-object foreach-object sort-object"
    " group-object measure-object compare-object format-list format-table format-wide format-hex resolve-path"
    " join-path split-path gc gci gi gl gps gcm sls select measure foreach fl ft % ?"
)
_POWERSHELL_LOOK = re.compile(
    r"(?:get|select|convertfrom|convertto)-[a-z]+|test-(?:net)?connection|\$_|(?:\$\w+)?(?:\.\w+)+"
)
"""A cmdlet whose verb only looks, or a property."""
_HARMLESS_METHODS = re.compile(r"\.(?:trim\w*|split|substring|to(?:string|lower|upper)|contains|(?:starts|ends)with)$")
_PROBES = _words(
    "curl wget nc ping invoke-webrequest invoke-restmethod iwr irm gh docker kubectl systemctl pg_isready try catch"
)
"""They may change things, but an agent that waits uses them to ask."""
_LOOKUPS = _words("which whereis where type command get-command gcm")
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
_PRINTERS = _words("echo printf write-host write-output out-null")
_WAITERS = _words("sleep wait start-sleep wait-process wait-job inotifywait watch")
_WAITING_WORDS = _words("wait watch --wait --watch --follow")
_WAIT_HINTS = ("sleep", "wait", "watch", "--follow", "tail", "timeout", "ping")
"""Any command that waits has one of these, in lower case."""
_ADDING_WORDS = _words("install add remove uninstall")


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
            if (
                token == "("
                and len(words) == 1
                and words[0].startswith(("$", "."))
                and not _HARMLESS_METHODS.search(words[-1].lower())
            ):
                words[0] += "()"  # a method may do anything
            if words or writes:
                commands.append(_Simple(words or [":"], writes, token == "|"))
            words, writes, redirected = [], False, False
        elif token.endswith(">"):
            redirected = True
        elif redirected:
            redirected = False
            if token not in ("/dev/null", "$null", "nul", "NUL"):
                writes = True
                words = [*(words or [":"]), token.strip("'\"")]
        elif token[0] == "#" or ">&" in token[:3]:
            continue
        elif token == "=" and len(words) == 1 and _VARIABLE.fullmatch(words[0]):
            words = []
        elif words or not (token in _PREFIXES or token[0] in "-0123456789" or _ASSIGNMENT.match(token)):
            words.append(
                token.strip("'\"") if words else token.strip("'\"").rpartition("/")[2].lower().removesuffix(".exe")
            )
    return commands


def _writes(part: _Simple) -> bool:
    if part.redirects or part.words[0] in _WRITERS:
        return True
    option = _WRITING_OPTIONS.get(part.words[0])
    return option is not None and any(map(option.match, part.words[1:]))


def _looks(words: list[str]) -> bool:
    if words[1:3] in (["-m", "pytest"], ["-m", "unittest"], ["--version"], ["--help"]) or words in _LISTINGS:
        return True
    if words[0] == "command":
        return words[1:2] in (["-v"], ["-V"])
    if "$(" in " ".join(words):  # a command in quotes
        return False
    if words[0] in ("foreach-object", "%") and len(words) > 1:  # it calls a method by its name
        return False
    if words[0] in _LOOKS or (len(words) > 1 and words[1] in _LOOKING_SUBCOMMANDS.get(words[0], ())):
        return True
    return _POWERSHELL_LOOK.fullmatch(words[0]) is not None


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


def pauses(code: str) -> bool:
    """Whether a program in Python, JavaScript or the shell sleeps."""
    return ("sleep" in code or "setTimeout" in code) and _PAUSE.search(code) is not None


def _operands(words: list[str]) -> Iterator[str]:
    for at, word in enumerate(words):
        is_script = at > 0 and words[at - 1] in _SCRIPT_OPTIONS and " " in word
        if (at or "." in word) and not (is_script or word.startswith("-")) and any(map(str.isalpha, word)):
            yield word.removeprefix("./").rstrip("/*")


class ShellCommand:
    """Most commands are asked one or two things, so each answer is worked out when it is wanted."""

    def __init__(self, text: str) -> None:
        self._text = text = _OTHER_PAUSE.sub(r"\1 sleep 1", text[:_MAX_CHARACTERS]) + text[_MAX_CHARACTERS:]
        # The lines of a here-document are no commands, and what follows a long one matters.
        self._bare = _HERE_DOCUMENT.sub(r"\2\n", text[:_MAX_CHARACTERS_WITH_DOCUMENTS]) if "<<" in text else text
        self._parts = _simple_commands(self._bare[:_MAX_CHARACTERS])
        self._work = [part for part in self._parts if part.words[0] not in _SETTERS]
        self._commands = [part.words for part in self._work]

    @property
    def program(self) -> str:
        """The first one that does anything but change directory."""
        return self._commands[0][0] if self._commands else ""

    @property
    def programs(self) -> list[str]:
        return [words[0] for words in self._commands]

    @cached_property
    def operands(self) -> frozenset[str]:
        """The words that may name what it works on."""
        return frozenset(operand for words in self._commands for operand in _operands(words))

    @cached_property
    def places(self) -> frozenset[str]:
        """The files, directories and addresses that it names."""
        directories = {word for part in self._parts for before, word in pairwise(part.words) if before in ("cd", "-C")}
        return frozenset(filter(_PLACE.search, self.operands)).union(directories)

    @cached_property
    def arguments(self) -> frozenset[str]:
        """Every word after a program, and of an option only its value."""
        return frozenset(_value(word) for words in self._commands for word in words[1:]) - {""}

    @cached_property
    def options(self) -> frozenset[str]:
        """Without their dashes and values."""
        options = (word for words in self._commands for word in words[1:] if word.startswith("-"))
        return frozenset(option.lstrip("-").partition("=")[0] for option in options)

    @cached_property
    def only_looks(self) -> bool:
        is_whole = len(self._bare) <= _MAX_CHARACTERS and len(self._text) <= _MAX_CHARACTERS_WITH_DOCUMENTS
        # A shell may be persistent, and then a setting made by itself is meant for later calls.
        only_sets = bool(self._parts) and not self._work
        return is_whole and not only_sets and all(map(_looks, self._commands)) and not any(map(_writes, self._work))

    @cached_property
    def waits(self) -> bool:
        return any(map(_waits, self._commands)) or (pauses(self._text) and not self.only_looks)

    @property
    def barely_waits(self) -> bool:
        """It sleeps for less than a second, and not in a loop."""
        waits = [" ".join(words) for words in self._commands if _waits(words)]
        return len(waits) == 1 and _BRIEF_SLEEP.fullmatch(waits[0]) is not None and "done" not in self.programs

    @property
    def only_sleeps(self) -> bool:
        return all(program in ("sleep", "start-sleep") or program in _PRINTERS for program in self.programs)

    @property
    def only_prints(self) -> bool:
        """Words of its own, and no variable."""
        return _PRINTERS.issuperset(self.programs) and "$" not in self._text and self.only_looks

    @cached_property
    def only_probes(self) -> bool:
        """It only looks, or asks a server."""
        return not self.written and all(words[0] in _PROBES or _looks(words) for words in self._commands)

    @property
    def looks_up_a_program(self) -> bool:
        return self.program in _LOOKUPS

    @cached_property
    def searches(self) -> bool:
        return any(words[0] in _SEARCHES or words[:2] == ["git", "grep"] for words in self._commands)

    @cached_property
    def edits_first(self) -> bool:
        """It may change something and then runs something else, like an edit and a test in one."""
        return any(_writes(part) or _prepares(part) for part in self._work[:-1])

    @cached_property
    def written(self) -> frozenset[str]:
        """The operands of the parts that write files."""
        return frozenset(operand for part in filter(_writes, self._work) for operand in _operands(part.words))

    @cached_property
    def check(self) -> tuple[str, ...]:
        """The words after the last part that writes a file, if they run a program or tests and do not just show."""
        last: list[list[str]] = []
        for part in self._work:
            if _writes(part):
                last.clear()
            else:
                last.append(part.words)
        return tuple(chain(*last)) if any(map(_runs, last)) else ()


def may_wait(text: str) -> bool:
    """The quick test, which spares reading the command."""
    return any(map(text.lower().__contains__, _WAIT_HINTS))


@lru_cache(maxsize=64)
def read_command(text: str) -> ShellCommand:
    return ShellCommand(text)
