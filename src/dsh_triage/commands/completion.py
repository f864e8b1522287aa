"""`dsh-triage completion`. The script calls the program back for each Tab, which `cli/completing.py` answers."""

import argparse

from argcomplete.shell_integration import shellcode

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.language import tr
from dsh_triage.render.report import Report

ABOUT = About(tr("print a shell completion script"), Purpose.SET_UP, 2)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr(
        "Add a line to your shell's start-up file. For bash or zsh: {bash}. For fish: {fish}. "
        "For PowerShell: {powershell}",
        bash='eval "$(dsh-triage completion bash)"',
        fish="dsh-triage completion fish | source",
        powershell="dsh-triage completion powershell | Out-String | Invoke-Expression",
    )
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))


def run(args: argparse.Namespace) -> Report:
    print(shellcode(["dsh-triage"], shell=args.shell))
    return Report(is_data=True)
