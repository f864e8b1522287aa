"""The .env files, in which DSH refuses the names that decide how it starts. No text made here holds a value."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dsh_triage.catalogue.startup import ENV_REFUSED, FOLDER_ENV
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.setup.found import Correction, SetupProblem
from dsh_triage.setup.slips import as_comment
from dsh_triage.store.home_files import ENV_FILE, FileEdit, HomeFiles
from dsh_triage.store.yaml_text import decoded, encoded

_REFUSED = re.compile(
    r"(?:DSH|XDG|DYLD|BASH_FUNC)_.*|PATH|HOME|USERPROFILE|SHELL|ENV|BASH_ENV|SHELLOPTS|BASHOPTS"
    r"|NODE_(?:OPTIONS|PATH|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED)|LD_(?:PRELOAD|LIBRARY_PATH|AUDIT)"
    r"|(?:PERL5|RUBY)(?:OPT|LIB)|PYTHON(?:STARTUP|PATH|HOME)|(?:JAVA_TOOL|_JAVA|JDK_JAVA)_OPTIONS"
    r"|GIT_(?:SSH|SSH_COMMAND|EXTERNAL_DIFF|PAGER|EDITOR|ASKPASS|CONFIG_(?:GLOBAL|SYSTEM|COUNT))|SSH_ASKPASS"
    r"|EDITOR|VISUAL|PAGER|BROWSER|DEEPSEEK_(?:SEARCH_)?BASE_URL|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE",
    re.IGNORECASE,
)
_ONLY_IN_THE_HOME = re.compile(r"(?:HTTPS?|ALL|NO)_PROXY", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    r"""(?m)^[ \t]*(?:export +)?(?P<name>[^#=\s]+)[ \t]*=[ \t]*(?P<value>"[^"]*"|'[^']*'|`[^`]*`|[^\r\n]*)"""
)


def is_for_the_launcher(name: str) -> bool:
    return _REFUSED.fullmatch(name) is not None


def assignments_in(text: str) -> Iterator[re.Match[str]]:
    """With the groups `name` and `value`. As for Node, a byte order mark is a part of the first name."""
    return _ASSIGNMENT.finditer(text)


def of_env(files: HomeFiles) -> SetupProblem | None:
    path, stored = files.home / ENV_FILE, None
    with suppress(OSError):  # DSH only warns.
        stored = files.read(path)
    text = edited = decoded(stored or b"")
    refused = [found for found in assignments_in(text) if is_for_the_launcher(found["name"])]
    if not refused:
        return None
    for found in refused:
        edited = as_comment(edited, *_lines(found))
    names = _names(refused)
    correction = Correction(
        tr("Comment out {names}.", names=names),
        FileEdit(path, stored, encoded(edited)),
        tr("DSH starts without {names}, unless you set that in the environment that starts it.", names=names),
    )
    return SetupProblem(_problem(ENV_REFUSED.id, path, refused), correction)


def of_folder_env(home: Path) -> SetupProblem | None:
    """Someone whose DSH has just failed is likely to be in the folder where they started it. That file is not ours."""
    try:
        path = Path.cwd() / ENV_FILE
        text = decoded(path.read_bytes()) if path.is_file() and not path.parent.samefile(home) else ""
    except OSError:
        return None
    refused = [
        found
        for found in assignments_in(text)
        if is_for_the_launcher(found["name"]) or _ONLY_IN_THE_HOME.fullmatch(found["name"])
    ]
    return SetupProblem(_problem(FOLDER_ENV.id, path, refused)) if refused else None


def _lines(assignment: re.Match[str]) -> tuple[int, int]:
    first, last = (assignment.string.count("\n", 0, at) + 1 for at in assignment.span())
    return first, last


def _names(refused: list[re.Match[str]]) -> str:
    return ", ".join(dict.fromkeys(found["name"] for found in refused))


def _problem(code: str, path: Path, refused: list[re.Match[str]]) -> Problem:
    detail = tr(
        "It sets {names}, which DSH takes only from the environment that it is started in.", names=_names(refused)
    )
    return Problem(code, detail, line=_lines(refused[0])[0], path=path)
