"""`dsh-triage export`."""

import argparse
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import scan
from dsh_triage.cli.common import CLEAN, Progress, complain, print_text, selection_from
from dsh_triage.errors import TriageError
from dsh_triage.reports.export import Form, check_destination, export_redacted_root, exported, write_new
from dsh_triage.settings import load_settings
from dsh_triage.store.listing import Session
from dsh_triage.store.targets import Selection
from dsh_triage.text import plural, safe_json

_SUFFIXES = {Form.MARKDOWN: ".md", Form.JSONL: ".jsonl"}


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


def _judgement(analysis: Analysis) -> object:
    return analysis.verdict, {finding.code for finding in analysis.issues}


def _write_root(sessions: list[Session], out: Path, force: bool) -> None:
    with Progress("Redacting") as progress:
        places = export_redacted_root(sessions, out, force=force, progress=progress)
    copies = {file: replace(file, path=path, member=None) for file, path in places.items()}
    judged = {analysis.file: _judgement(analysis) for analysis in scan([*copies, *copies.values()])}
    changed = [file for file, copy in copies.items() if judged[file] != judged[copy]]
    print_text("\n".join(f"wrote {path}" for path in places.values()))
    for file in changed:
        complain(f"the redacted copy of {file} gets another verdict or other rule ids than the original")
    if not changed:
        print_text(f"{out} is a session root with {plural(len(places), 'redacted log')}: same verdict, same rule ids")


def _asked_for(selection: Selection, session: Session) -> Session:
    """All its generations, unless some were named."""
    named = tuple(file for file in session.generations if file in selection.named_files)
    return replace(session, generations=named or session.generations)


def run(args: argparse.Namespace) -> int:
    selection = selection_from(args, args.targets)
    sessions = [_asked_for(selection, session) for session in selection.sessions]
    if not sessions:
        raise TriageError(f"there is no session in {selection.label}")
    out: Path | None = args.out and args.out.expanduser()
    names_jsonl = out is not None and out.suffix == ".jsonl"
    form = Form(args.format or (Form.JSONL if args.redact or names_jsonl else Form.MARKDOWN))
    if out is not None:
        roots = [selection.store.whole_root] if selection.store else []
        check_destination(out, (file for session in sessions for file in session.generations), roots)
        if args.redact and form is Form.JSONL and not names_jsonl:
            _write_root(sessions, out, args.force)
            return CLEAN
    into_directory = out is not None and (out.is_dir() or (len(sessions) > 1 and not out.suffix))
    if len(sessions) > 1 and not into_directory:
        if len(args.targets) > 1 or selection.listings:
            raise TriageError(f"that is {len(sessions):,} sessions: name one, or give --out a directory")
        complain(f"leaving out {plural(len(sessions) - 1, 'sub-agent log')}; give --out a directory to get them all")
        del sessions[1:]
    thresholds = load_settings().thresholds if form is Form.MARKDOWN else None
    with Progress("Exporting") as progress:

        def pieces(session: Session) -> Iterable[bytes]:
            return exported(
                session.current,
                form,
                args.redact,
                thresholds=thresholds,
                on_lost=lambda damage: complain(f"left out what cannot be decoded: {damage}"),
                progress=progress if out or not sys.stdout.isatty() else None,
            )

        if out is None:
            _print(pieces(sessions[0]))
            return CLEAN
        paths = [out / (session.name + _SUFFIXES[form]) if into_directory else out for session in sessions]
        if len(set(paths)) < len(paths):
            raise TriageError("two of these sessions have the same name; export them one at a time")
        for path in paths:
            check_destination(path, [session.current for session in sessions if not session.current.in_store])
        write_new(dict(zip(paths, map(pieces, sessions), strict=True)), args.force)
    print_text("\n".join(f"wrote {path}" for path in paths))
    return CLEAN
