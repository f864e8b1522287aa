"""`dsh-triage plugin`."""

import argparse
from pathlib import Path

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import CLEAN, FOUND, add_json_flag, print_json, print_text
from dsh_triage.language import tr
from dsh_triage.plugin.install import GUARDS, NAME, Installation, bundle_folder, install, overlay, uninstall
from dsh_triage.plugin.partial import partial_folder
from dsh_triage.store.home import store_at
from dsh_triage.system.places import dsh_home
from dsh_triage.system.shell import command_line

ABOUT = About(tr("put these tools inside DSH"), Purpose.SET_UP, 1, synonyms=("install",), writes=True)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("install", "uninstall", "path", "patch"),
        help="add the plugin to a profile; take it out; put a copy in the home and print its folder, "
        "for `dsh plugin add`; or print an overlay for `dsh --patch`",
    )
    parser.add_argument("--profile", metavar="P", help="the DSH profile (default: the home's only one, else web)")
    parser.add_argument(
        "--auto-resume",
        action=argparse.BooleanOptionalAction,
        help="when DSH starts, continue the sessions that were running; this spends tokens without asking",
    )
    parser.add_argument(
        "--guard", choices=GUARDS, help="when a running turn goes in circles, tell the model, or pause and ask you"
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> int:
    home = _home(args)
    if args.action == "patch":
        print(overlay(auto_resume=bool(args.auto_resume), guard=args.guard, as_json=args.json), end="")
        return CLEAN
    if args.action == "path":
        folder = str(bundle_folder(home))
        if args.json:
            print_json({"path": folder})
        else:
            print_text(folder)
        return CLEAN
    if args.action == "install":
        done = install(home, args.profile, auto_resume=args.auto_resume, guard=args.guard)
        lines, status = _installed_lines(done), CLEAN
    else:
        done = uninstall(home, args.profile)
        lines, status = _removed_lines(done, home), FOUND if done.is_bundle else CLEAN
    if args.json:
        print_json({"profile": done.profile, "file": str(done.patch), "changed": done.changed, "rivals": done.rivals})
    else:
        print_text("\n".join(lines))
    return status


def _home(args: argparse.Namespace) -> Path:
    """It need have no sessions yet."""
    if args.home is None and args.sessions_root is not None:
        return store_at(args.sessions_root.expanduser()).home
    return Path(args.home).expanduser() if args.home else dsh_home()


def _installed_lines(done: Installation) -> list[str]:
    lines = [f"{'Installed in' if done.changed else 'Already installed in'} the {done.profile} profile: {done.patch}"]
    if done.changed:
        lines.append("If DSH is running, reload its page. After an upgrade of dsh-triage, restart DSH.")
    return lines + [f"This profile also mentions {name}. Remove it: the two would clash." for name in done.rivals]


def _removed_lines(done: Installation, home: Path) -> list[str]:
    if done.is_bundle:
        remove = command_line("dsh", "plugin", "--profile", done.profile, "remove", NAME)
        return [f"DSH's package manager added it to the {done.profile} profile. Run `{remove}`, then this again."]
    lines = [f"{'Removed from' if done.changed else 'Not installed in'} the {done.profile} profile: {done.patch}"]
    if any(partial_folder(home).glob("*")):
        lines.append(f"{partial_folder(home)} stays: it holds replies that no log has yet. `resume` folds them in.")
    return lines
