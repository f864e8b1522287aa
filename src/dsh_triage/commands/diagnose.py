"""`dsh-triage diagnose`."""

import argparse
import os
import re
from contextlib import suppress
from dataclasses import replace

from dsh_triage.analysis.diagnosis import Diagnosis, diagnose, rank
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import (
    CLEAN,
    FAILED,
    FOUND,
    Progress,
    add_cache_flag,
    add_json_flag,
    complain,
    print_json,
    print_text,
    selection_from,
)
from dsh_triage.commands.shared.times import time_given
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.reports.diagnosis import (
    diagnosis_details,
    diagnosis_json,
    diagnosis_text,
)
from dsh_triage.reports.ranking import ranking_json, ranking_text
from dsh_triage.settings import THRESHOLDS, Scope, Thresholds, load_settings

ABOUT = About(tr("find where the agent went in circles"), Purpose.FIND_OUT, 3, synonyms=("loops",))

_TURNS = re.compile(r"(\d{1,9})?(\.\.|-)?(\d{1,9})?")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target", nargs="?", metavar="TARGET", help=tr("a session id, part of one, or a path (default: $DSH_SESSION_ID)")
    )
    parser.add_argument("--all", action="store_true", help=tr("what recurs in all sessions, and which of them waste most"))
    parser.add_argument("--turns", metavar="A..B", help=tr("only these turns: 3..7, 3.., ..7 or 3"))
    parser.add_argument("--since", metavar="TIME", help=tr("only from then on: 2026-05-01, 2026-05-01T14:30, or 2h (ago)"))
    parser.add_argument("--until", metavar="TIME", help=tr("only up to then"))
    defaults = ", ".join(f"{name}={known.default}" for name, known in THRESHOLDS.items())
    parser.add_argument(
        "--threshold",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=tr("wins over the settings file, and may be repeated (defaults: {defaults})", defaults=defaults),
    )
    parser.add_argument("--details", action="store_true", help=tr("show each detour in full, with its cost and replay"))
    add_json_flag(parser)
    add_cache_flag(parser)


def _turns(text: str | None) -> tuple[int | None, int | None]:
    if text is None:
        return None, None
    match = _TURNS.fullmatch(text.strip())
    if match is None or not (match[1] or match[3]) or (match[3] and not match[2]):
        raise TriageError(tr("--turns must be like 3..7, 3.., ..7 or 3, not {text}", text=repr(text)))
    first, last = (int(end) if end else None for end in (match[1], match[3] if match[2] else match[1]))
    if first is not None and last is not None and first > last:
        raise TriageError(tr("--turns {text} ends before it starts", text=text))
    return first, last


def _assignment(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise TriageError(tr("--threshold must be NAME=VALUE, not {text}", text=repr(text)))
    for number in (int, float):
        with suppress(ValueError):
            return name.strip(), number(value)
    return name.strip(), value


def _thresholds(args: argparse.Namespace, defaults: Thresholds) -> Thresholds:
    scope = Scope(*_turns(args.turns), time_given("--since", args.since), time_given("--until", args.until))
    if scope.since is not None and scope.until is not None and scope.since > scope.until:
        raise TriageError(tr("--since is later than --until"))
    return replace(defaults.changed(dict(map(_assignment, args.threshold))), scope=scope)


def _targets(args: argparse.Namespace) -> list[str]:
    if args.target is not None:
        return [args.target]
    if args.all:
        return []
    if own := os.environ.get("DSH_SESSION_ID", "").strip():
        return [own]
    raise TriageError(tr("name a session, or give --all: $DSH_SESSION_ID is set only in the shell of a DSH agent"))


def _report_one(diagnosis: Diagnosis, args: argparse.Namespace) -> None:
    if args.json:
        print_json(diagnosis_json(diagnosis))
    else:
        print_text(diagnosis_details(diagnosis) if args.details else diagnosis_text(diagnosis))
    if diagnosis.analysis.issues or not diagnosis.analysis.judged:
        complain(tr("this log has problems and was diagnosed as far as it can be read; dsh-triage check lists them"))


def run(args: argparse.Namespace) -> int:
    settings = load_settings()
    thresholds = _thresholds(args, settings.thresholds)
    selection = selection_from(args, _targets(args))
    is_ranking = args.all or bool(selection.listings) or len(selection.sessions) != 1
    with Progress(tr("diagnosing")) as progress:
        # One session is often a live one, asked about from inside a sandbox: the cache would not help.
        diagnoses = diagnose(selection, thresholds, use_cache=args.use_cache and is_ranking, progress=progress)
    ranking = rank(diagnoses, thresholds, settings.prices)
    for diagnosis in ranking.unreadable:
        complain(tr("cannot read {file}: {error}", file=diagnosis.analysis.file, error=diagnosis.error))
    if not is_ranking:
        if not ranking.unreadable:
            _report_one(diagnoses[0], args)
    elif args.json:
        print_json(ranking_json(selection.label, ranking))
    else:
        print_text(ranking_text(selection.label, ranking, everything=args.details))
        for members in ranking.families if args.details else ():
            for diagnosis in members:
                if diagnosis.detours:
                    print_text(f"\n{diagnosis_details(diagnosis)}")
    if ranking.remedies:
        return FOUND
    return FAILED if ranking.unreadable else CLEAN
