"""`dsh-triage completion`: scripts made from the parsers themselves, so that they cannot fall behind."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from dsh_triage.cli.common import CLEAN, selection_from
from dsh_triage.cli.main import COMMANDS, EXPLORER, parser_for
from dsh_triage.errors import TriageError

_SESSION_IDS = "dsh-triage completion --session-ids 2>/dev/null"
_PLAIN_ID = re.compile(r"\w[\w.-]*", re.ASCII)


class _Value(NamedTuple):
    """What can be offered for an option's value or for a command's operands."""

    words: tuple[str, ...] = ()
    paths: bool = False
    sessions: bool = False


class _Option(NamedTuple):
    flags: list[str]
    help: str
    value: _Value | None


class _Command(NamedTuple):
    name: str
    options: list[_Option]
    operands: _Value


def _value(action: argparse.Action) -> _Value:
    name = str(action.metavar)
    words = tuple(map(str, action.choices or ()))
    if name.startswith("RULE"):
        from dsh_triage.catalogue.topics import TOPICS

        words = tuple(TOPICS)
    return _Value(
        words, action.type is Path or name in ("TARGET", "PATH", "FILE", "DIR", "FOLDER", "OLD"), name == "TARGET"
    )


def _command(name: str) -> _Command:
    actions = [action for action in parser_for(name)._actions if action.help != argparse.SUPPRESS]
    options = [
        _Option(
            list(action.option_strings),
            " ".join((action.help or "").split()),
            _value(action) if action.nargs != 0 else None,
        )
        for action in actions
        if action.option_strings
    ]
    operands = [_value(action) for action in actions if not action.option_strings]
    words = tuple(word for value in operands for word in value.words)
    return _Command(name, options, _Value(words, any(it.paths for it in operands), any(it.sessions for it in operands)))


def _cases(commands: list[_Command], offer: str) -> Iterator[str]:
    """The arms of a `case "$command $previous"`, in the syntax that bash and zsh share."""

    def reply(value: _Value, extra: list[str]) -> str:
        words = quote(" ".join([*value.words, *extra]))
        return f"{offer} {words} {'paths' if value.paths else '-'} {'sessions' if value.sessions else '-'}"

    for command in commands:
        for option in command.options:
            if option.value is not None:
                arms = "|".join(quote(f"{command.name} {flag}") for flag in option.flags)
                yield f"    {arms}) {reply(option.value, [])} ;;"
        flags = _Value(tuple(flag for option in command.options for flag in option.flags))
        operands = command.operands._replace(sessions=False) if command.name == EXPLORER else command.operands
        yield f"    {quote(command.name + ' ')}*)"
        yield f"      if [[ $current == -* ]]; then {reply(flags, [])}"
        yield f"      else {reply(operands, list(COMMANDS) if command.name == EXPLORER else [])}; fi ;;"


def _function(commands: list[_Command], earlier_words: str, current: str) -> str:
    arms = "\n".join(_cases(commands, "_dsh_triage_offer"))
    return f"""_dsh_triage() {{
  local command={EXPLORER} current={current} previous= word
  local -a store
  store=()
  for word in {earlier_words}; do
    [[ $word == = ]] && continue
    case $previous in
      --home|--sessions-root) store+=("$previous" "$word") ;;
      *) [[ $command == {EXPLORER} ]] && case $word in {"|".join(COMMANDS)}) command=$word ;; esac ;;
    esac
    previous=$word
  done
  case "$command $previous" in
{arms}
  esac
}}"""


def _bash(commands: list[_Command]) -> str:
    return f"""_dsh_triage_offer() {{
  local words=$1 line
  [[ $current == = ]] && current=
  [[ $3 == sessions ]] && words+=" $({_SESSION_IDS} "${{store[@]}}")"
  COMPREPLY=($(compgen -W "$words" -- "$current"))
  if [[ $2 == paths ]]; then
    compopt -o filenames 2>/dev/null
    while IFS= read -r line; do COMPREPLY+=("$line"); done < <(compgen -f -- "$current")
  fi
}}
{_function(commands, '"${COMP_WORDS[@]:1:COMP_CWORD-1}"', "${COMP_WORDS[COMP_CWORD]}")}
complete -F _dsh_triage dsh-triage"""


def _zsh(commands: list[_Command]) -> str:
    function = _function(commands, '"${(@Q)words[2,CURRENT-1]}"', "$words[CURRENT]").replace("== = ]]", "== '=' ]]")
    return f"""#compdef dsh-triage
_dsh_triage_offer() {{
  compadd -- ${{=1}}
  [[ $3 == sessions ]] && compadd -- $({_SESSION_IDS} "${{store[@]}}")
  [[ $2 == paths ]] && _files
  return 0
}}
{function}
if [[ $funcstack[1] == _dsh-triage ]]; then _dsh_triage; else compdef _dsh_triage dsh-triage; fi"""


def _fish_quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _fish_value(value: _Value) -> str:
    words = " ".join([*value.words, f"({_SESSION_IDS})"] if value.sessions else value.words)
    return (" -F" if value.paths else "") + (f" -a {_fish_quote(words)}" if words else "")


def _fish(commands: list[_Command]) -> str:
    no_command = f"-n 'not __fish_seen_subcommand_from {' '.join(COMMANDS)}'"
    lines = ["-f", *(f"{no_command} -a {name} -d {_fish_quote(job)}" for name, job in COMMANDS.items())]
    for name, options, operands in commands:
        when = no_command if name == EXPLORER else f"-n '__fish_seen_subcommand_from {name}'"
        if offered := _fish_value(operands._replace(sessions=False) if name == EXPLORER else operands):
            lines.append(when + offered)
        for option in options:
            flags = " ".join(f"-l {flag[2:]}" if flag[1] == "-" else f"-s {flag[1:]}" for flag in option.flags)
            value = "" if option.value is None else (" -r" if option.value.paths else " -x") + _fish_value(option.value)
            lines.append(f"{when} {flags}{value} -d {_fish_quote(option.help)}")
    return "\n".join(f"complete -c dsh-triage {line}" for line in lines)


_SHELLS = {"bash": _bash, "zsh": _zsh, "fish": _fish}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        'For bash or zsh, add to its start-up file: eval "$(dsh-triage completion bash)". '
        "For fish: dsh-triage completion fish | source"
    )
    parser.add_argument("shell", nargs="?", choices=list(_SHELLS))
    parser.add_argument("--session-ids", action="store_true", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    if args.session_ids:
        # A shell expands what it is given, so only ids that need no quoting are offered.
        print("\n".join(filter(_PLAIN_ID.fullmatch, (session.id for session in selection_from(args).sessions))))
    elif args.shell is None:
        raise TriageError(f"name a shell: {', '.join(_SHELLS)}")
    else:
        print(_SHELLS[args.shell]([_command(name) for name in (EXPLORER, *COMMANDS)]))
    return CLEAN
