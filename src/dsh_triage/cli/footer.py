"""The last lines of every command's report: who judged, and what could not be seen."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from dsh_triage.commands.shared.common import show
from dsh_triage.dsh.asker import Askers
from dsh_triage.errors import TriageError
from dsh_triage.render.report import Report, line
from dsh_triage.render.styles import Style
from dsh_triage.reports.judge import database_sentences, judge_sentence
from dsh_triage.schema.values import Object, known
from dsh_triage.store.home import find_store


def finish(report: Report, args: argparse.Namespace, askers: Askers) -> int:
    """Shows the report, and gives the exit status. After output that may be data, the lines go to standard error."""
    roots, as_json = _roots_read(args), getattr(args, "json", False)
    unseen, failure = list(database_sentences(roots)), " ".join(askers.failures)
    if report.is_data:
        return show(replace(report, errors=[*report.errors, *filter(None, [*unseen, failure])]), as_json)
    has_judged = askers.has_judged or askers.releases or failure
    sentences = [*unseen, judge_sentence(askers.releases, failure)] if has_judged else unseen
    keys = known(dshRelease=max(askers.releases, default=None), dshFailure=failure or None, notSeen=unseen or None)
    blocks = chain(report.blocks, (line(sentence, Style.DIM) for sentence in sentences))
    return show(
        replace(report, blocks=blocks, as_json=report.as_json and partial(_with, report.as_json, keys)), as_json
    )


def _roots_read(args: argparse.Namespace) -> list[Path]:
    """Those of the command's selection, or else of the store that its flags name."""
    try:
        return args.roots_read if "roots_read" in args else [find_store(args.home, args.sessions_root).whole_root]
    except TriageError:
        return []


def _with(as_json: Callable[[], Any], keys: Object) -> Any:
    document = as_json()
    return {**document, **keys} if isinstance(document, dict) else document
