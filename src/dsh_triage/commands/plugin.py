"""`dsh-triage plugin`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import add_json_flag
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.operations.resume.settling import settle_partial_replies
from dsh_triage.plugin.install import GUARDS, NAME, Installation, bundle_folder, install, overlay, uninstall
from dsh_triage.render.report import CLEAN, FOUND, Report, line, warning
from dsh_triage.render.styles import Block
from dsh_triage.store.home import Store, store_at
from dsh_triage.system.places import dsh_home
from dsh_triage.system.shell import command_line
from dsh_triage.text import safe_text

ABOUT = About(tr("put these tools inside DSH"), Purpose.SET_UP, 1, synonyms=("install",), writes=True)
_IN_A_HOME = ("profiles", "sessions", "storages", "triage", "cordis.patch.yml", "settings.yaml")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("install", "uninstall", "path", "patch"),
        help=tr(
            "add the plugin to a profile; take it out; put a copy in the home and print its folder, "
            "for `dsh plugin add`; or print an overlay for `dsh --patch`"
        ),
    )
    parser.add_argument(
        "--profile", metavar="P", help=tr("the DSH profile, such as web or desktop (default: the one in use)")
    )
    parser.add_argument(
        "--auto-resume",
        action=argparse.BooleanOptionalAction,
        help=tr("when DSH starts, continue the sessions that were running; this spends tokens without asking"),
    )
    parser.add_argument(
        "--guard", choices=GUARDS, help=tr("when a running turn goes in circles, tell the model, or pause and ask you")
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> Report:
    if args.action == "patch":
        print(overlay(auto_resume=bool(args.auto_resume), guard=args.guard, as_json=args.json), end="")
        return Report(is_data=True)
    store = _store(args)
    if args.action == "path":
        folder = str(bundle_folder(store.home))
        return Report(blocks=[Block(safe_text(folder))], as_json=lambda: {"path": folder}, is_data=True)
    if args.action == "install":
        done = install(store.home, args.profile, auto_resume=args.auto_resume, guard=args.guard)
        blocks, is_left = list(_installed_blocks(done)), done.switched_off_in is not None
        options = {"autoResume": done.auto_resume, "guard": done.guard, "switchedOff": is_left}
    else:
        done = uninstall(store.home, args.profile)
        blocks, is_left, options = [_removed_block(done)], done.is_bundle, {}
        blocks += map(line, settle_partial_replies(store) if done.was_last else ())
    document = {"profile": done.profile, "file": str(done.patch), "changed": done.changed, "rivals": done.rivals}
    return Report(blocks=blocks, as_json=lambda: document | options, status=FOUND if is_left else CLEAN)


def _store(args: argparse.Namespace) -> Store:
    """Its home need have no sessions yet."""
    if args.sessions_root is not None:
        store = store_at(args.sessions_root.expanduser(), args.home)
    else:
        home = Path(args.home).expanduser() if args.home else dsh_home()
        store = Store(home, home / "sessions")
    names = {path.name for path in store.home.glob("[!.]*")}
    if not store.home.is_dir() or (names and names.isdisjoint(_IN_A_HOME)):
        raise TriageError(tr("{home} is no DSH home. Start DSH once, or name its home with --home", home=store.home))
    return store


def _installed_blocks(done: Installation) -> Iterator[Block]:
    where = {"profile": done.profile, "file": done.patch}
    if done.switched_off_in:
        yield warning(tr("It is in the {profile} profile, but switched off, so it does nothing.", **where), 0)
        how = tr("Switch it on in DSH's Plugins page, or take `disabled` out of {file}", file=done.switched_off_in)
        yield line(how, indent=1)
    elif done.changed:
        yield line(tr("Installed in the {profile} profile: {file}", **where))
    else:
        yield line(tr("Already installed in the {profile} profile: {file}", **where))
    restores = tr("Auto-resume is on: when DSH starts, it continues what was running. That spends tokens.")
    yield line(restores if done.auto_resume else tr("Auto-resume is off."), indent=1)
    yield line(tr("The loop guard is set to {mode}.", mode=done.guard), indent=1)
    if done.changed:
        yield line(tr("If DSH is running, reload its page. After an upgrade of dsh-triage, restart DSH."))
    for name in done.rivals:
        yield warning(tr("This profile also mentions {name}. Remove it: the two would clash.", name=name), 0)


def _removed_block(done: Installation) -> Block:
    where = {"profile": done.profile, "file": done.patch}
    if done.is_bundle:
        where["command"] = command_line("dsh", "plugin", "--profile", done.profile, "remove", NAME)
        return line(
            tr("DSH's package manager added it to the {profile} profile. Run `{command}`, then this again.", **where)
        )
    if done.changed:
        return line(tr("Removed from the {profile} profile: {file}", **where))
    return line(tr("Not installed in the {profile} profile: {file}", **where))
