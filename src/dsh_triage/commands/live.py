"""`dsh-triage live`."""

import argparse
import time

from dsh_triage.commands.shared import common, history
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.times import time_given
from dsh_triage.language import tr
from dsh_triage.query.badges import RUNNING
from dsh_triage.query.live import JUST_NOW_MILLISECONDS, look_now
from dsh_triage.reports.sessions import live_json, live_text
from dsh_triage.settings import load_settings

ABOUT = About(
    tr("show which sessions run, wait for you, loop or have just failed"),
    Purpose.LOOK_BACK,
    2,
    synonyms=("top", "ps", "watch", "running"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The exit status is 1 if a session needs you. The explorer keeps this view up to date: press w."
    history.add_arguments(parser, "the failures to show (default: 1h)")


def run(args: argparse.Namespace) -> int:
    thresholds, since = load_settings().thresholds, time_given("--since", args.since)
    if since is None:
        since = round(time.time() * 1000) - JUST_NOW_MILLISECONDS
    selection = common.selection_from(args, args.targets)
    with common.Progress("Reading") as progress:
        active = look_now(selection, thresholds, since, use_cache=args.use_cache, progress=progress)
    if args.json:
        common.print_json(live_json(selection.label, active, since))
    else:
        common.print_text(live_text(selection.label, active, common.table_width()))
    needs_user = any(each.badge is not RUNNING for each in active)
    return history.exit_status(selection, []) or (common.FOUND if needs_user else common.CLEAN)
