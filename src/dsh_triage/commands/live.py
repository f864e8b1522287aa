"""`dsh-triage live`."""

import argparse
import time
from functools import partial

from dsh_triage.commands.shared import common, history
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.times import time_given
from dsh_triage.language import tr
from dsh_triage.query.live import JUST_NOW_MILLISECONDS, look_now
from dsh_triage.render.report import CLEAN, FOUND, Report, Table
from dsh_triage.reports.sessions import ALL_QUIET, LIVE_COLUMNS, live_json
from dsh_triage.settings import load_settings
from dsh_triage.text import short_path

ABOUT = About(
    tr("show which sessions run, wait for you, loop or have just failed"),
    Purpose.LOOK_BACK,
    2,
    synonyms=("top", "ps", "watch", "running"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr("The exit status is 1 if a session needs you. The explorer keeps this view up to date.")
    history.add_arguments(parser, tr("the failures to show (default: 1h)"))


def run(args: argparse.Namespace) -> Report:
    thresholds, since = load_settings().thresholds, time_given("--since", args.since)
    now = round(time.time() * 1000)
    since = now - JUST_NOW_MILLISECONDS if since is None else since
    selection = common.selection_from(args, args.targets)
    with common.ProgressLine(tr("Reading")) as progress:
        active = look_now(selection, thresholds, now, since, use_cache=args.use_cache, progress=progress)
    report = Report(
        blocks=[Table(LIVE_COLUMNS, active, notes=[*([] if active else [ALL_QUIET]), short_path(selection.label)])],
        as_json=partial(live_json, selection.label, active, since),
        status=FOUND if any(each.needs_user for each in active) else CLEAN,
    )
    return history.with_unread(report, selection)
