"""`dsh-triage grep`."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import (
    CLEAN,
    FAILED,
    FOUND,
    Progress,
    add_json_flag,
    complain,
    print_json,
    selection_from,
)
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.source import LogFile
from dsh_triage.query.filters import Filter
from dsh_triage.query.grep import DEFAULT_LIMIT, FileHits, grep
from dsh_triage.query.said import by_log, search_said
from dsh_triage.query.search import Search
from dsh_triage.reports.grep import hit_lines, hits_json, said_json, said_lines
from dsh_triage.schema.values import Object
from dsh_triage.store.listing import Session
from dsh_triage.text import plural, safe_line

ABOUT = About(tr("search every session, or only what was said"), Purpose.LOOK_BACK, 5, synonyms=("search", "find"))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Exit status, unlike grep's: 0 nothing found, 1 something found, 2 usage or I/O error."
    parser.add_argument("pattern", metavar="PATTERN", help="a regular expression; case matters if it has a capital")
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="session ids or paths (default: the whole store)")
    parser.add_argument("-F", "--fixed-strings", action="store_true", help="take PATTERN as plain text")
    parser.add_argument("-i", "--ignore-case", action="store_const", const=True, help="never mind case")
    parser.add_argument(
        "-s", "--case-sensitive", dest="ignore_case", action="store_const", const=False, help="always mind case"
    )
    parser.add_argument("-f", "--filter", metavar="TERMS", help="search only such events, as in 'tool:bash is:error'")
    parser.add_argument(
        "--said",
        action="store_true",
        help="search only prompts and replies: a dated hit for each message",
    )
    parser.add_argument("-l", "--list", action="store_true", help="print only the ids of the sessions that match")
    parser.add_argument(
        "--limit",
        type=int,
        metavar="N",
        help=f"hits shown for each log; 0 for all (default: {DEFAULT_LIMIT}, JSON: all)",
    )
    parser.add_argument("--all-generations", action="store_true", help="search superseded generations too")
    add_json_flag(parser)


def _in_order(files: list[LogFile], answers: Iterable[FileHits], progress: Progress) -> Iterator[FileHits]:
    ready: dict[LogFile, FileHits] = {}
    given = 0
    for done, answer in enumerate(answers, 1):
        ready[answer.file] = answer
        progress(done, len(files))
        while given < len(files) and files[given] in ready:
            yield ready.pop(files[given])
            given += 1


def run(args: argparse.Namespace) -> int:
    if args.limit is not None and args.limit < 0:
        raise TriageError("--limit must be 0 or more")
    limit = (None if args.json else DEFAULT_LIMIT) if args.limit is None else args.limit or None
    search = Search(args.pattern, args.fixed_strings, args.ignore_case)
    if args.said and args.filter:
        raise TriageError("--said chooses the events itself, so it takes no --filter")
    only = Filter(args.filter) if args.filter else None
    selection = selection_from(args, args.targets)
    owners = {
        file: session for session in selection.sessions for file in selection.files(session, args.all_generations)
    }
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    errors = [f"{path}: {why}" for listing in selection.listings.values() for path, why in listing.unreadable]
    entries: list[Object] = []
    counts: Counter[Session] = Counter()

    def report(session: Session, count: int, lines: Iterable[str]) -> None:
        if not args.json and not (args.list and session in counts):
            progress.clear()
            print(safe_line(session.id) if args.list else "\n".join(lines) + "\n")
        counts[session] += count

    with Progress("Searching") as progress:
        if args.said:
            said = search_said(owners, search, progress)
            errors += said.errors
            for messages in by_log(said.found):
                entries += [said_json(messages, 0 if args.list else limit)] if args.json else []
                report(messages[0].origin.session, len(messages), said_lines(messages, limit, colour))
        else:
            for found in _in_order(list(owners), grep(owners, search, 0 if args.list else limit, only), progress):
                session = owners[found.file]
                if found.error:
                    errors.append(f"{found.file}: {found.error}")
                if args.json and (found.count or found.error):
                    entries.append(hits_json(session, found))
                if found.count:
                    report(session, found.count, hit_lines(session, found, colour))
    hits = counts.total()
    if args.json:
        summary = {"sessionsRoot": selection.label, "pattern": args.pattern, "searched": len(owners), "count": hits}
        print_json({**summary, "sessions": entries})
    elif not args.list:
        searched = plural(len(selection.sessions), "session")
        outcome = f"{plural(hits, 'hit')} in {len(counts):,} of {searched}" if hits else f"no hits in {searched}"
        print(safe_line(f"{outcome} · {selection.label}"))
    for error in errors:
        complain(f"not fully searched: {error}")
    return FAILED if errors else FOUND if hits else CLEAN
