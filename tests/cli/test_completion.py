import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness.logs import LogBuilder

_BASH = """{script}
COMP_LINE={line}; COMP_POINT=${{#COMP_LINE}}; COMP_WORDS=($COMP_LINE); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
_python_argcomplete dsh-triage; printf '%s\\n' "${{COMPREPLY[@]}}" """


@pytest.mark.parametrize(
    ("shell", "line", "offered"),
    [
        ("bash", "exp", ["explain", "export"]),
        ("bash", "export --red", ["--redact"]),
        ("bash", "export --format j", ["jsonl"]),
        ("bash", "--home somewhere grep --fix", ["--fixed-strings"]),
        ("bash", "explain turn-sc", ["turn-scope"]),
        ("bash", "check sh", ["shop"]),
        ("bash", "--home ../../other check fa", ["faraway"]),
        ("bash", "check --home ../../other fa", ["faraway"]),
        ("bash", "move shop --fr", ["--from"]),
        ("fish", "imp", ["import"]),
        ("fish", "move sh", ["shop"]),
    ],
)
@pytest.mark.slow
def test_the_shell_offers_commands_flags_choices_and_ids(shell, line, offered, cli, root):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    LogBuilder("shop").write(root)
    LogBuilder("sh$(false) op").write(root)
    LogBuilder("faraway").write(root.parent.parent / "other" / "sessions")
    program = {"bash": _BASH, "fish": "{script}\ncomplete -C {line}"}[shell]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        [shell, "-c", program.format(script=cli("completion", shell).out, line=shlex.quote(f"dsh-triage {line}"))],
        env={**os.environ, "PATH": path, "DSH_HOME": str(root.parent)},
        cwd=root,
        capture_output=True,
        text=True,
    )
    assert sorted(answer.split()[0] for answer in done.stdout.splitlines() if answer) == offered, done.stderr


@pytest.mark.parametrize(("shell", "registers"), [("zsh", "compdef"), ("powershell", "Register-ArgumentCompleter")])
def test_the_other_shells_get_a_script(cli, shell, registers):
    assert any(registers in line and "dsh-triage" in line for line in cli("completion", shell).out.splitlines())
