import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.logs import LogBuilder

# Stands in for zsh's completion system, which needs a terminal.
_ZSH = """compdef() {{ :; }}; _files() {{ :; }}; compadd() {{ shift; print -l -- ${{(M)@:#$words[-1]*}}; }}
{script}
words=({words}); CURRENT=$#words; _dsh_triage"""
_BASH = """{script}
COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _dsh_triage; printf '%s\\n' "${{COMPREPLY[@]}}" """


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("exp", ["explain", "export"]),
        ("export --red", ["--redact"]),
        ("export --format j", ["jsonl"]),
        ("--home somewhere grep --fix", ["--fixed-strings"]),
        ("explain turn-sc", ["turn-scope"]),
        ("check sh", ["shop"]),
        ("imp", ["import"]),
        ("move sh", ["shop"]),
        ("move shop --fr", ["--from"]),
    ],
)
@pytest.mark.slow
def test_the_shell_offers_commands_flags_choices_and_ids(shell, line, offered, cli, root):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    LogBuilder("shop").write(root)
    LogBuilder("sh$(false) op").write(root)
    script, words = cli("completion", shell).out, f"dsh-triage {line}"
    program = {"bash": _BASH, "zsh": _ZSH, "fish": "{script}\ncomplete -C " + shlex.quote(words)}[shell]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [shell, "-c", program.format(script=script, words=words)],
        env={**os.environ, "PATH": path, "DSH_HOME": str(root.parent)},
        cwd=root,
        capture_output=True,
        text=True,
    )
    assert sorted(answer.split("\t")[0] for answer in done.stdout.split("\n") if answer) == offered, done.stderr
