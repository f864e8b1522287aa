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
from dsh_triage.commands.shared.common import CLEAN, Progress, complain, print_text, selection_from
from dsh_triage.language import tr
from dsh_triage.reports.export import Form, export_redacted_root, exported, write_new
from dsh_triage.reports.export_plan import ExportPlan, judged_otherwise, plan_export
from dsh_triage.settings import load_settings
from dsh_triage.text import plural, safe_json

if TYPE_CHECKING:
    from dsh_triage.analysis.workers import Pool

ABOUT = About(
    tr("write a session out as Markdown or JSONL, redacted if you wish"),
    Purpose.LOOK_BACK,
    6,
    synonyms=("backup", "save", "share"),
    writes=True,
)

_WORTH_A_POOL_BYTES = 2**21
_MOST_WORKERS = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", metavar="TARGET", help="a session id or part of one, or a path")
    parser.add_argument(
        "--format",
        choices=[form.value for form in Form],
        help="markdown: a transcript (the default); jsonl: the decoded lines (the default for an --out that ends so)",
    )
    parser.add_argument(
        "--redact",
        action="store_true",
        help="keep the structure and remove all content, for a public bug report; prints JSONL",
    )
    parser.add_argument(
        "-o",
        "--out",
        type=Path,
        metavar="PATH",
        help="a file or a directory to write instead of printing; with --redact, a directory becomes a session root",
    )
    parser.add_argument("--force", action="store_true", help="replace a file that exists")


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
    with _pool_for(plan, redact=True) as pool, Progress("Redacting") as progress:
        places = export_redacted_root(plan.sessions, root, force=force, progress=progress, pool=pool)
    changed = judged_otherwise(places)
    print_text("\n".join(f"wrote {path}" for path in places.values()))
    for file in changed:
        complain(f"the redacted copy of {file} gets another verdict or other rule ids than the original")
    if not changed:
        print_text(f"{root} is a session root with {plural(len(places), 'redacted log')}: same verdict, same rule ids")


def _write_files(plan: ExportPlan, redact: bool, force: bool) -> None:
    with _pool_for(plan, redact) as pool, Progress("Exporting") as progress:
        export = partial(
            exported,
            form=plan.form,
            redact=redact,
            thresholds=load_settings().thresholds if plan.form is Form.MARKDOWN else None,
            on_lost=lambda damage: complain(f"left out what cannot be decoded: {damage}"),
            progress=progress if plan.paths or not sys.stdout.isatty() else None,
            pool=pool,
        )
        contents = [export(session.current) for session in plan.sessions]
        if not plan.paths:
            _print(contents[0])
            return
        write_new(dict(zip(plan.paths, contents, strict=True)), force)
    print_text("\n".join(f"wrote {path}" for path in plan.paths))


def run(args: argparse.Namespace) -> int:
    out, form = args.out and args.out.expanduser(), args.format and Form(args.format)
    plan = plan_export(selection_from(args, args.targets), out, form, args.redact, len(args.targets) == 1)
    if left_out := plan.sub_agents_left_out:
        complain(f"leaving out {plural(left_out, 'sub-agent log')}; give --out a directory to get them all")
    if plan.root:
        _write_root(plan, plan.root, args.force)
    else:
        _write_files(plan, args.redact, args.force)
    return CLEAN
