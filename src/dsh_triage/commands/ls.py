"""`dsh-triage ls`."""

import argparse
from functools import partial

from dsh_triage.commands.shared import common, history
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.times import period_given
from dsh_triage.language import tr, trn
from dsh_triage.query.sessions import SORT_KEYS, STATES, priced_rows
from dsh_triage.render.report import Report, Table
from dsh_triage.reports.pricing import price_notes
from dsh_triage.reports.sessions import session_columns, sessions_json
from dsh_triage.settings import load_settings
from dsh_triage.text import short_path

ABOUT = About(
    tr("list the sessions, with their tokens, cost and state"),
    Purpose.LOOK_BACK,
    1,
    synonyms=("list", "sessions", "history"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    history.add_arguments(parser, tr("only those active from then on"))
    history.add_until_flag(parser, tr("only those last active up to then; a day counts to its end"))
    history.add_project_flag(parser)
    parser.add_argument(
        "--state",
        action="append",
        default=[],
        choices=STATES,
        metavar="STATE",
        help=tr("only those in this state; may be repeated: {states}", states=", ".join(STATES)),
    )
    parser.add_argument(
        "--sort",
        default="active",
        choices=list(SORT_KEYS),
        metavar="COLUMN",
        help=tr("{columns} (default: active; total is tokens with sub-agents)", columns=", ".join(SORT_KEYS)),
    )
    parser.add_argument("--reverse", action="store_true", help=tr("the oldest, the smallest or Z first"))


def run(args: argparse.Namespace) -> Report:
    settings, (since, until) = load_settings(), period_given(args.since, args.until)
    selection = common.selection_from(args, args.targets)
    with common.ProgressLine(tr("Reading")) as progress:
        wanted = {"sort": args.sort, "project": args.project, "states": args.state, "since": since, "until": until}
        rows, pricing = priced_rows(selection, settings, **wanted, use_cache=args.use_cache, progress=progress)
    if args.reverse:
        rows.reverse()
    columns, count = session_columns(pricing.currency), trn("{count} session", "{count} sessions", len(rows))
    unpriced = frozenset().union(*(row.own.unpriced for row in rows))
    notes = [f"{count} · {short_path(selection.label)}", *price_notes(pricing, unpriced)]
    table = Table(list(columns.values()), rows, list(columns).index(args.sort), notes)
    report = Report(blocks=[table], as_json=partial(sessions_json, selection.label, rows, pricing))
    return history.with_unread(report, selection)
