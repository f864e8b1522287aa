"""`dsh-triage grep`."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator

from dsh_triage.commands.shared.about import About, Purpose
from dsh_triage.commands.shared.common import (
    ProgressLine,
    add_json_flag,
    selection_from,
)
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.log.source import LogFile
from dsh_triage.query.filters import Filter
from dsh_triage.query.gathering import Found
from dsh_triage.query.grep import DEFAULT_LIMIT, FileHits, grep
from dsh_triage.query.said import Said, by_log, search_said
from dsh_triage.query.search import Search
from dsh_triage.render.columns import padded
from dsh_triage.render.phrases import joined, minute, place_words
from dsh_triage.render.report import (
    CLEAN,
    FAILED,
    FOUND,
    Report,
    as_text,
    line,
    more,
)
from dsh_triage.reports.gathered import found_json, turn_words
from dsh_triage.schema.values import Object, known
from dsh_triage.store.listing import Session
from dsh_triage.text import safe_line

ABOUT = About(tr("search every event for a regular expression"), Purpose.LOOK_BACK, 5)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = tr("Exit status, unlike grep's: 0 nothing found, 1 something found, 2 usage or I/O error.")
    parser.add_argument("pattern", metavar="PATTERN", help=tr("a regular expression; case matters if it has a capital"))
    parser.add_argument(
        "targets", nargs="*", metavar="TARGET", help=tr("session ids or paths (default: the whole store)")
    )
    parser.add_argument("-F", "--fixed-strings", action="store_true", help=tr("take PATTERN as plain text"))
    parser.add_argument("-i", "--ignore-case", action="store_const", const=True, help=tr("never mind case"))
    parser.add_argument(
        "-s", "--case-sensitive", dest="ignore_case", action="store_const", const=False, help=tr("always mind case")
    )
    parser.add_argument(
        "-f", "--filter", metavar="TERMS", help=tr("search only such events, as in 'tool:bash is:error'")
    )
    parser.add_argument(
        "--said",
        action="store_true",
        help=tr("search only prompts and replies: a dated hit for each message"),
    )
    parser.add_argument("-l", "--list", action="store_true", help=tr("print only the ids of the sessions that match"))
    parser.add_argument(
        "--limit",
        type=int,
        metavar="N",
        help=tr("hits shown for each log; 0 for all (default: {limit}, JSON: all)", limit=DEFAULT_LIMIT),
    )
    parser.add_argument("--all-generations", action="store_true", help=tr("search superseded generations too"))
    add_json_flag(parser)


def _in_order(files: list[LogFile], answers: Iterable[FileHits], progress: ProgressLine) -> Iterator[FileHits]:
    ready: dict[LogFile, FileHits] = {}
    given = 0
    for done, answer in enumerate(answers, 1):
        ready[answer.file] = answer
        progress(done, len(files))
        while given < len(files) and files[given] in ready:
            yield ready.pop(files[given])
            given += 1


def run(args: argparse.Namespace) -> Report:
    if args.limit is not None and args.limit < 0:
        raise TriageError(tr("--limit must be 0 or more"))
    limit = (None if args.json else DEFAULT_LIMIT) if args.limit is None else args.limit or None
    search = Search(args.pattern, args.fixed_strings, args.ignore_case)
    if args.said and args.filter:
        raise TriageError(tr("--said chooses the events itself, so it takes no --filter"))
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

    with ProgressLine(tr("Searching")) as progress:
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
    hits, sessions = counts.total(), trn("{count} session", "{count} sessions", len(selection.sessions))
    summary = {"sessionsRoot": selection.label, "pattern": args.pattern, "searched": len(owners), "count": hits}
    outcome = tr("{hits} in {count:,} of {sessions}", hits=_hits(hits), count=len(counts), sessions=sessions)
    outcome = outcome if hits else tr("no hits in {sessions}", sessions=sessions)
    return Report(
        blocks=[] if args.list else [line(f"{outcome} · {selection.label}")],
        as_json=lambda: {**summary, "sessions": entries},
        is_data=args.list and not args.json,
        status=FAILED if errors else FOUND if hits else CLEAN,
        errors=[tr("not fully searched: {error}", error=error) for error in errors],
    )


_BOLD, _HIT, _PLAIN = "\x1b[1m", "\x1b[1;31m", "\x1b[m"


def _hits(count: int) -> str:
    return trn("{count} hit", "{count} hits", count)


def hit_lines(session: Session, found: FileHits, colour: bool = False) -> Iterator[str]:
    """A heading and a line for each hit. Log text is made safe here; the only escapes are those of `colour`."""
    bold, bright, plain = (_BOLD, _HIT, _PLAIN) if colour else ("", "", "")
    superseded = tr("{file}, superseded", file=found.file.path.name) if found.file != session.current else ""
    facts = joined(safe_line(found.title or "", 50), superseded, _hits(found.count))
    yield f"{bold}{safe_line(session.id)}{plain}  {facts}"
    for hit in found.hits:
        place = place_words(hit.seq, hit.line)
        before, match, after = hit.excerpt
        yield f"  {padded(place, 10)}{safe_line(hit.type or '', 30):<19} {before}{bright}{match}{plain}{after}"
    if found.hits and found.count > len(found.hits):
        yield as_text(more(found.count - len(found.hits), 1, "--limit 0"))


def hits_json(session: Session, found: FileHits) -> Object:
    hits = [known(seq=hit.seq, line=hit.line, type=hit.type, text=str(hit.excerpt)) for hit in found.hits]
    return known(
        sessionId=session.id,
        workspace=session.workspace,
        file=str(found.file),
        title=found.title,
        count=found.count,
        hits=hits,
        error=found.error,
    )


def said_lines(hits: list[Found[Said]], limit: int | None, colour: bool = False) -> Iterator[str]:
    """The same for the messages of one log."""
    bold, bright, plain = (_BOLD, _HIT, _PLAIN) if colour else ("", "", "")
    origin, shown = hits[0].origin, hits[:limit]
    facts = joined(safe_line(origin.title, 50), _hits(len(hits)))
    yield f"{bold}{safe_line(origin.session.id)}{plain}  {facts}"
    for hit in shown:
        before, match, after = hit.thing.excerpt
        place = f"{minute(hit.time):<16}  {padded(turn_words(hit), 8)} {hit.thing.role:<6}"
        yield f"  {place}  {before}{bright}{match}{plain}{after}"
    if len(hits) > len(shown):
        yield as_text(more(len(hits) - len(shown), 1, "--limit 0"))


def said_json(hits: list[Found[Said]], limit: int | None) -> Object:
    origin = hits[0].origin
    return known(
        sessionId=origin.session.id,
        workspace=origin.session.workspace,
        file=str(origin.file),
        title=origin.title or None,
        count=len(hits),
        hits=[
            found_json(hit) | {"type": hit.thing.type, "role": hit.thing.role, "text": str(hit.thing.excerpt)}
            for hit in hits[:limit]
        ],
    )
