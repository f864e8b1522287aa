"""`dsh-triage plugin`."""

import argparse
import os
from pathlib import Path

from dsh_triage.cli.common import CLEAN, add_json_flag, print_json, print_text
from dsh_triage.plugin.install import Installation, install, overlay, uninstall
from dsh_triage.store.home import store_at


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("install", "uninstall", "patch"),
        help="add the plugin to a profile, take it out, or print an overlay for `dsh --patch`",
    )
    parser.add_argument("--profile", metavar="P", help="the DSH profile (default: the home's only one, else web)")
    parser.add_argument(
        "--auto-resume",
        action=argparse.BooleanOptionalAction,
        help="when DSH starts, continue the sessions that were running; this spends tokens without asking",
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    if args.action == "patch":
        print(overlay(auto_resume=bool(args.auto_resume), as_json=args.json), end="")
        return CLEAN
    installing = args.action == "install"
    home = _home(args)
    done = install(home, args.profile, auto_resume=args.auto_resume) if installing else uninstall(home, args.profile)
    if args.json:
        print_json({"profile": done.profile, "file": str(done.patch), "changed": done.changed, "rivals": done.rivals})
    else:
        print_text(_text(done, installing))
    return CLEAN


def _home(args: argparse.Namespace) -> Path:
    """It need have no sessions yet."""
    if args.home is None and args.sessions_root is not None:
        return store_at(args.sessions_root.expanduser()).home
    return Path(args.home or os.environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser()


def _text(done: Installation, installing: bool) -> str:
    if installing:
        news = "Installed in" if done.changed else "Already installed in"
    else:
        news = "Removed from" if done.changed else "Not installed in"
    lines = [f"{news} the {done.profile} profile: {done.patch}"]
    if done.changed:
        lines.append(f"It takes effect when `dsh --profile {done.profile}` next starts.")
    lines += [f"This profile also mentions {name}. Remove it: the two would clash." for name in done.rivals]
    return "\n".join(lines)
