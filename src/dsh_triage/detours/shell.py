"""What can be told about a shell command from its words. Whatever is not recognised may change anything."""

import re
from typing import NamedTuple

_MAX_CHARACTERS = 4000
_TOKEN = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\d?>&\d|[&\d]?>>?|[;&|\n()`{}]|\#[^\n]*|[^\s;&|()`{}<>'"]+""")
_ASSIGNMENT = re.compile(r"\w+=")
_PAUSE = re.compile(r"\bsleep\(|\bsetTimeout\b")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PREFIXES = _words("sudo env time timeout nice nohup exec do then else if elif while until ! $ npx uv poetry run")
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
    "sed": ("-i", "--in-place"),
    "perl": ("-i", "-pi"),
    "awk": ("-i",),
    "find": ("-delete", "-exec"),
    "sort": ("-o",),
}
_WRITERS = _words("tee patch cp mv rm touch set-content add-content out-file")
_WAITERS = _words("sleep wait start-sleep wait-process wait-job inotifywait watch")
_WAITING_WORDS = _words("wait watch --wait --watch --follow")


class Command(NamedTuple):
    program: str
    """The first one that does anything but change directory."""
    operands: frozenset[str]
    only_looks: bool
    waits: bool
    searches: bool
    edits_first: bool
    """It writes a file and then runs something else, like an edit and a test in one."""


def _simple_commands(text: str) -> list[tuple[list[str], bool]]:
    """The words of each command in a list or pipeline, and whether it redirects into a file."""
    commands: list[tuple[list[str], bool]] = []
    words: list[str] = []
    writes = redirected = False
    for token in (*_TOKEN.findall(text), ";"):
        if token in ";&|\n()`{}":
            if words or writes:
                commands.append((words or [":"], writes))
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
        elif words or not (token in _PREFIXES or token[0].isdigit() or _ASSIGNMENT.match(token)):
            words.append(token.strip("'\"") if words else token.strip("'\"").rpartition("/")[2].lower())
    return commands


def _writes(words: list[str]) -> bool:
    options = _WRITING_OPTIONS.get(words[0], ())
    return words[0] in _WRITERS or any(word.startswith(options) for word in words[1:])


def _looks(words: list[str]) -> bool:
    if words[1:3] in (["-m", "pytest"], ["-m", "unittest"], ["--version"], ["--help"]):
        return True
    return words[0] in _LOOKS or (len(words) > 1 and words[1] in _LOOKING_SUBCOMMANDS.get(words[0], ()))


def _waits(words: list[str]) -> bool:
    if words[0] in _WAITERS or (words[0] == "tail" and "-f" in words):
        return True
    if words[0] in ("bash", "sh"):
        return any("sleep " in word for word in words)
    return words[0] not in _LOOKS and not _WAITING_WORDS.isdisjoint(words)


def pauses(code: str) -> bool:
    """Whether a program in Python or JavaScript sleeps."""
    return _PAUSE.search(code) is not None


def read_command(text: str) -> Command:
    parts = [part for part in _simple_commands(text[:_MAX_CHARACTERS]) if part[0][0] not in ("cd", "export")]
    commands = [words for words, _ in parts]
    writing = [redirects or _writes(words) for words, redirects in parts]
    operands = {
        word.removeprefix("./").rstrip("/*")
        for words in commands
        for at, word in enumerate(words)
        if (at or "." in word) and not word.startswith("-") and any(map(str.isalpha, word))
    }
    return Command(
        program=commands[0][0] if commands else "",
        operands=frozenset(operands),
        only_looks=len(text) <= _MAX_CHARACTERS and not any(writing) and all(map(_looks, commands)),
        waits=any(map(_waits, commands)) or pauses(text),
        searches=any(words[0] in _SEARCHES or words[:2] == ["git", "grep"] for words in commands),
        edits_first=any(writing[:-1]),
    )
