"""`dsh-triage export`."""

import argparse
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_triage.analysis.scan import stored_size
from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.budget import add_budget_flag, budget_given
from dsh_triage.commands.shared.common import ProgressLine, complain, print_text, selection_from
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.render.report import Report
from dsh_triage.reports.export import Form, KeyCount, export_redacted_root, exported, write_new
from dsh_triage.reports.export_plan import ExportPlan, judged_otherwise, plan_export
from dsh_triage.reports.zip_export import export_zip, is_zip_name
from dsh_triage.settings import load_settings
from dsh_triage.text import safe_json

if TYPE_CHECKING:
    from dsh_triage.analysis.workers import Pool

ABOUT = About(
    tr("write sessions out: to read, as a safe copy, or redacted"),
    Purpose.LOOK_BACK,
    6,
    synonyms=("backup", "save", "share"),
    writes=True,
)

_WORTH_A_POOL_BYTES = 2**21
_MOST_WORKERS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=tr("a session id or part of one, or a path"))
    parser.add_argument("--all", action="store_true", help=tr("every session of the store"))
    parser.add_argument(
        "--format",
        choices=[form.value for form in Form],
        help=tr(
            "markdown: a transcript, with keys masked (the default); jsonl: the log's lines, byte for byte; "
            "handover: what a fresh session needs to know, to paste into one"
        ),
    )
    add_budget_flag(parser)
    parser.add_argument(
        "--redact",
        action="store_true",
        help=tr("keep the structure and remove all content, for a public bug report; prints JSONL"),
    )
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        metavar="PATH",
        help=tr("write a .md or .jsonl file or a directory, instead of printing; a .zip is a safe copy for import"),
    )
    parser.add_argument("--force", action="store_true", help=tr("replace a file that exists"))


def _print(pieces: Iterable[bytes]) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(pieces)
        return
    for piece in pieces:
        sys.stdout.write(safe_json(piece.decode(errors="replace")))


def _pool_for(plan: ExportPlan, redact: bool) -> "AbstractContextManager[Pool | None]":
    """Workers, if a log is large enough to gain by them."""
    is_large = any(stored_size(session.current) >= _WORTH_A_POOL_BYTES for session in plan.sessions)
    if is_large and (redact or plan.form is Form.MARKDOWN):
        from dsh_triage.analysis.workers import core_count, pool_of

        if core_count() > 1:
            return pool_of(_MOST_WORKERS if redact else 1) or nullcontext()
    return nullcontext()


def _write_root(plan: ExportPlan, root: Path, force: bool) -> None:
    with _pool_for(plan, redact=True) as pool, ProgressLine(tr("Redacting")) as progress:
        places = export_redacted_root(plan.sessions, root, force=force, progress=progress, pool=pool)
    changed = judged_otherwise(places)
    print_text("\n".join(tr("wrote {path}", path=path) for path in places.values()))
    for file in changed:
        complain(tr("the redacted copy of {file} does not have the same problems as the original", file=file))
    if not changed:
        print_text(
            trn(
                "{path} holds {count} redacted log, with the same problems as the original",
                "{path} holds {count} redacted logs, with the same problems as the originals",
                len(places),
                path=root,
            )
        )


def _write_files(plan: ExportPlan, redact: bool, force: bool, budget: int) -> None:
    keys = KeyCount(is_masked=plan.form is not Form.JSONL)
    with _pool_for(plan, redact) as pool, ProgressLine(tr("Exporting")) as progress:
        export = partial(
            exported,
            form=plan.form,
            redact=redact,
            thresholds=load_settings().thresholds if plan.form is Form.MARKDOWN else None,
            on_lost=lambda damage: complain(tr("left out what cannot be decoded: {damage}", damage=damage)),
            progress=progress if plan.paths or not sys.stdout.isatty() else None,
            pool=pool,
            budget=budget,
        )
        contents = [export(session.current) for session in plan.sessions]
        contents = contents if redact else [keys.over(pieces) for pieces in contents]
        if plan.paths:
            write_new(dict(zip(plan.paths, contents, strict=True)), force)
        else:
            _print(contents[0])
    for path in plan.paths:
        print_text(tr("wrote {path}", path=path))
    if remark := keys.remark():
        complain(remark)


def _write_zip(args: argparse.Namespace, out: Path) -> Report:
    if args.format:
        raise TriageError(tr("a ZIP holds the logs as they are, so it takes no --format"))
    with ProgressLine(tr("Exporting")) as progress:
        return export_zip(
            selection_from(args, args.targets), out, redact=args.redact, force=args.force, progress=progress
        )


def run(args: argparse.Namespace) -> Report:
    if bool(args.targets) == args.all:
        raise TriageError(tr("name the sessions to export, or give --all, but not both"))
    out, form = args.out and args.out.expanduser(), args.format and Form(args.format)
    budget = budget_given(args, is_handover=form is Form.HANDOVER)
    if out and is_zip_name(out):
        return _write_zip(args, out)
    plan = plan_export(selection_from(args, args.targets), out, form, args.redact, len(args.targets) == 1)
    if left_out := plan.sub_agents_left_out:
        complain(
            trn(
                "leaving out {count} sub-agent log; give --out a directory to get them all",
                "leaving out {count} sub-agent logs; give --out a directory to get them all",
                left_out,
            )
        )
    if plan.root:
        _write_root(plan, plan.root, args.force)
    else:
        _write_files(plan, args.redact, args.force, budget)
    return Report(is_data=True)
