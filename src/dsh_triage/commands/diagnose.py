"""`dsh-triage diagnose`."""

import argparse
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from dsh_triage.analysis.diagnosis import Diagnosis, Ranking, diagnose, rank
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import (
    CLEAN,
    FAILED,
    FOUND,
    ProgressLine,
    add_cache_flag,
    add_json_flag,
    selection_from,
)
from dsh_triage.commands.shared.times import time_given
from dsh_triage.detours.signal import Suggestion
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.render.report import Report
from dsh_triage.render.styles import Block
from dsh_triage.reports.diagnosis import (
    by_id,
    diagnosis_details,
    diagnosis_json,
    diagnosis_text,
)
from dsh_triage.reports.ranking import ranking_json, ranking_text
from dsh_triage.schema.formats import CURRENT_VERSION
from dsh_triage.settings import THRESHOLDS, LogScope, Thresholds, load_settings
from dsh_triage.store.targets import Selection

ABOUT = About(tr("find where the agent went in circles"), Purpose.FIND_OUT, 3, synonyms=("loops",))

_TURNS = re.compile(r"(\d{1,9})?(\.\.|-)?(\d{1,9})?")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help=tr("a session id, part of one, or a path (default: $DSH_SESSION_ID)"),
    )
    parser.add_argument(
        "--all", action="store_true", help=tr("what recurs in all sessions, and which of them waste most")
    )
    parser.add_argument("--turns", metavar="A..B", help=tr("only these turns: 3..7, 3.., ..7 or 3"))
    parser.add_argument(
        "--since", metavar="TIME", help=tr("only from then on: 2026-05-01, 2026-05-01T14:30, or 2h (ago)")
    )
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
    parser.add_argument("--preview", metavar="SUGGESTION_ID", help=tr("show the change that a suggested setting makes"))
    parser.add_argument(
        "--apply",
        dest="applied",
        nargs="?",
        const="",
        metavar="SUGGESTION_ID",
        help=tr("make that change, which can be undone; with --preview, the id may be left out"),
    )
    parser.add_argument("--profile", metavar="P", help=tr("the profile to change (default: the one used last)"))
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
    scope = LogScope(*_turns(args.turns), time_given("--since", args.since), time_given("--until", args.until))
    if scope.since is not None and scope.until is not None and scope.since > scope.until:
        raise TriageError(tr("--since is later than --until"))
    return replace(defaults.changed(dict(map(_assignment, args.threshold))), scope=scope)


def _suggestion_id(args: argparse.Namespace) -> str | None:
    named = {args.preview, args.applied} - {None, ""}
    if len(named) != 1 and (named or args.applied is not None or args.profile):
        raise TriageError(tr("name one suggestion: --preview SUGGESTION_ID, or --apply SUGGESTION_ID"))
    return next(iter(named), None)


def _targets(args: argparse.Namespace) -> list[str]:
    if args.target is not None:
        return [args.target]
    if args.all or _suggestion_id(args):
        return []
    if own := os.environ.get("DSH_SESSION_ID", "").strip():
        return [own]
    raise TriageError(tr("name a session, or give --all: $DSH_SESSION_ID is set only in the shell of a DSH agent"))


def _suggested_setting(ranking: Ranking, wanted: str) -> Suggestion:
    """By its own id, by the name in a session's text, or by the id in its JSON."""
    signals = [each for members in ranking.families for one in members for each in by_id(one.detours.signals).items()]
    known = [(name, signal.suggestion) for name, signal in signals if signal.suggestion.is_remedy]
    named = [each for name, each in known if wanted in (name, each.id, each.fix_pattern_id)]
    settings = {each.id: each for each in named if each.setting}
    if len(settings) == 1:
        return settings.popitem()[1]
    if settings:
        raise TriageError(tr("{id} may be any of these: {ids}", id=wanted, ids=", ".join(settings)))
    if named or any(remedy.suggestion.id == wanted for remedy in ranking.remedies):
        raise TriageError(tr("{id} is advice for you to follow, not a setting that can be applied", id=wanted))
    if ids := ", ".join(sorted({each.id for _, each in known if each.setting})):
        raise TriageError(tr("no suggestion is called {id}; the suggested settings are: {ids}", id=wanted, ids=ids))
    raise TriageError(tr("no suggestion is called {id}, and no setting is suggested", id=wanted))


def _change(args: argparse.Namespace, selection: Selection, ranking: Ranking, wanted: str) -> Report:
    # A plain diagnosis starts sooner without these.
    from dsh_triage.commands.shared.changes import offered, settle
    from dsh_triage.operations.apply_setting import plan_setting

    suggestion = _suggested_setting(ranking, wanted)
    if selection.store is None:
        raise TriageError(tr("this log is not in a home of DSH, so there is no profile to change"))
    args.apply = args.applied is not None
    settle(args, is_undo=False)
    is_current = any(one.analysis.version == CURRENT_VERSION for members in ranking.families for one in members)
    return offered(args, plan_setting(selection.store, suggestion, args.profile, is_current))


def _blocks(text: Callable[[], str]) -> Iterator[Block]:
    yield from map(Block, text().split("\n"))


def _one_session(diagnosis: Diagnosis, details: bool) -> Report:
    errors = []
    if diagnosis.analysis.issues or not diagnosis.analysis.judged:
        errors = [tr("this log has problems and was diagnosed as far as it can be read; dsh-triage check lists them")]
    text = partial(diagnosis_details if details else diagnosis_text, diagnosis)
    return Report(blocks=_blocks(text), as_json=partial(diagnosis_json, diagnosis), errors=errors)


def run(args: argparse.Namespace) -> Report:
    settings = load_settings()
    thresholds, wanted = _thresholds(args, settings.thresholds), _suggestion_id(args)
    selection = selection_from(args, _targets(args))
    is_ranking = args.all or bool(selection.listings) or len(selection.sessions) != 1
    # One session is often a live one, asked about from inside a sandbox: the cache would not help.
    use_cache = args.use_cache and is_ranking
    with ProgressLine(tr("diagnosing")) as progress:
        diagnoses = diagnose(selection, thresholds, prices=settings.prices, use_cache=use_cache, progress=progress)
    ranking = rank(diagnoses, thresholds, settings.prices if is_ranking else None, use_cache)
    if wanted:
        return _change(args, selection, ranking, wanted)
    errors = [
        tr("cannot read {file}: {error}", file=each.analysis.file, error=each.error) for each in ranking.unreadable
    ]
    status = FOUND if ranking.remedies else FAILED if errors else CLEAN
    if is_ranking:
        text = partial(ranking_text, selection.label, ranking, everything=args.details)
        as_json = partial(ranking_json, selection.label, ranking)
        return Report(blocks=_blocks(text), as_json=as_json, status=status, errors=errors)
    if errors:
        raise TriageError(errors[0])
    return replace(_one_session(diagnoses[0], args.details), status=status)
