"""`dsh-triage interrupted`."""

import argparse

from dsh_triage.analysis.state import survey
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import ProgressLine, add_cache_flag, add_json_flag, selection_from
from dsh_triage.language import tr, trn
from dsh_triage.operations.resume.kept import with_kept_replies
from dsh_triage.operations.resume.obstacles import find_interrupted
from dsh_triage.render.report import BLANK, CLEAN, FAILED, FOUND, Report, line, root_line, typed
from dsh_triage.reports.interrupted import blocked_blocks, status_blocks, status_json
from dsh_triage.system.shell import command_line

ABOUT = About(tr("list the sessions that were cut off"), Purpose.FIND_OUT, 4)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=tr("an id or a path (default: the whole store)"))
    add_json_flag(parser)
    add_cache_flag(parser)


def run(args: argparse.Namespace) -> Report:
    selection = selection_from(args, args.targets)
    with ProgressLine(tr("Reading")) as progress:
        statuses = with_kept_replies(selection.store, survey(selection, use_cache=args.use_cache, progress=progress))
    cut_off, blocked = find_interrupted(selection, statuses)
    unreadable = [analysis for session in selection.sessions if (analysis := statuses[session].analysis).error]
    blocks = [
        root_line(selection.label),
        line(trn("{count} session cut off", "{count} sessions cut off", len(cut_off))),
    ]
    for status in cut_off:
        blocks += [BLANK, *status_blocks(status, "‖")]
        blocks += blocked_blocks(blocked[status.session]) if status.session in blocked else []
    if any(status.analysis.ending.unknown_calls for status in cut_off):
        blocks += [BLANK, line(tr("A call whose outcome is unknown may have had effects."))]
    if len(blocked) < len(cut_off):
        command = command_line("dsh-triage", "resume", *selection.flags, "SESSION")
        blocks += [BLANK, typed(tr("To see the plan for continuing: {command}, or --all", command=command))]
    sessions = [status_json(status, blocked.get(status.session)) for status in cut_off]
    return Report(
        blocks=blocks,
        as_json=lambda: {"sessionsRoot": selection.label, "sessions": sessions},
        status=FAILED if unreadable else FOUND if cut_off else CLEAN,
        errors=[tr("cannot read {file}: {error}", file=each.file, error=each.error) for each in unreadable],
    )
