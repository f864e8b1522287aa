"""`dsh-triage search`."""

import argparse

from dsh_triage.commands.shared import common, history
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.language import tr
from dsh_triage.query.words import Words, find_sessions
from dsh_triage.render.report import Report, Table
from dsh_triage.reports.gathered import damage_words
from dsh_triage.reports.matches import MATCH_COLUMNS, match_json, matches_words
from dsh_triage.schema.values import Object
from dsh_triage.text import short_path

ABOUT = About(tr("find the sessions in which some words were said"), Purpose.LOOK_BACK, 3, synonyms=("find",))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr("It looks in titles, prompts and replies. `grep` looks in tool calls and all else too.")
    parser.add_argument(
        "words", nargs="+", metavar="WORD", help=tr("all must occur, in any order and case, also within longer words")
    )
    common.add_json_flag(parser)
    common.add_cache_flag(parser)


def run(args: argparse.Namespace) -> Report:
    words, selection = Words(" ".join(args.words)), common.selection_from(args)
    files = {session.current: session for session in selection.sessions}
    with common.ProgressLine(tr("Reading")) as progress:
        found, errors, damaged = find_sessions(files, words, args.use_cache, progress)

    def as_json() -> Object:
        return {
            "sessionsRoot": selection.label,
            "words": words.typed.split(),
            "searched": len(files),
            "sessions": [*map(match_json, found)],
            "incomplete": sorted(map(str, damaged)),
        }

    notes = [f"{matches_words(len(found), len(files))} · {short_path(selection.label)}"]
    notes += [damage_words(len(damaged))] if damaged else []
    report = Report(blocks=[Table(MATCH_COLUMNS, found, notes=notes)], as_json=as_json)
    return history.with_unread(report, selection, errors)
