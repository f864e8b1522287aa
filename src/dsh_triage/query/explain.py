"""From an id, or an error pasted from DSH or a provider, to the cause, the sessions and the row."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath

from dsh_triage.analysis.check import CheckReport, check_selection
from dsh_triage.analysis.checked import Checked
from dsh_triage.analysis.scan import Progress
from dsh_triage.analysis.store_problems import stops_listing
from dsh_triage.catalogue import KINDS
from dsh_triage.catalogue.kind import ProblemKind, Severity
from dsh_triage.catalogue.symptoms import STORE_UNLISTABLE, TURN_ERROR
from dsh_triage.catalogue.wordings import Sort, read_error, sort_of
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.query.older_errors import row_behind
from dsh_triage.query.pasted import PastedError, read_pasted
from dsh_triage.store.listing import Session
from dsh_triage.store.paths import unescape
from dsh_triage.store.targets import Selection, select

_Place = str | Path | None

_LONGEST_BARE_STATUS = 40


@dataclass(frozen=True, slots=True)
class ErrorMatch:
    """A problem of a session that fits the error."""

    entry: Checked
    finding: Problem

    @property
    def path(self) -> Path | None:
        return self.finding.path


@dataclass(frozen=True, slots=True)
class Explanation:
    """`root` is where the error was looked for, and `note` says why nothing was found there."""

    rules: tuple[ProblemKind, ...]
    sightings: tuple[ErrorMatch, ...] = ()
    store_issues: tuple[Problem, ...] = ()
    root: str | None = None
    note: str | None = None


class UnknownError(TriageError):
    """The text means nothing to us. `report` is what a check of the home finds, if there is a home."""

    def __init__(self, report: CheckReport | None = None) -> None:
        super().__init__(tr("dsh-triage does not know this error, and no session here ended with it"))
        self.report = report


def explain(
    text: str,
    home: _Place = None,
    sessions_root: _Place = None,
    *,
    use_cache: bool = False,
    progress: Progress | None = None,
) -> Explanation:
    """Raises TriageError if the text is no id, no known error, and none that a session here ended with."""
    if kind := KINDS.get(text.strip().lower()):
        return Explanation((kind,))
    error = read_pasted(text)
    is_known = bool(error.rules or error.session_id or error.raw_log)
    try:
        selection = _where_to_look(error, home, sessions_root)
    except TriageError as missing:
        if home or sessions_root or (is_known and not error.rules):
            raise
        if not is_known:
            raise _not_understood(text.strip(), None) from None
        return Explanation(error.rules, note=tr("No session was searched: {reason}", reason=missing))
    own = _named_sessions(error, selection)
    if own and not any(kind.severity is Severity.STOPS_ALL for kind in error.rules):
        selection = replace(selection, sessions=own, listings={})
    report = check_selection(selection, use_cache=use_cache, progress=progress)
    explanation = _explanation(error, own, report)
    if not (is_known or explanation.sightings):
        raise _not_understood(text.strip(), report)
    return explanation


def _not_understood(text: str, report: CheckReport | None) -> TriageError:
    if not re.fullmatch(r"[\w-]+", text, re.ASCII):
        return UnknownError(report)
    if near := [code for code in KINDS if text.lower() in code] or get_close_matches(text[:80], KINDS, n=5):
        return TriageError(tr("no problem has the id {id}. Near matches: {ids}", id=text[:80], ids=", ".join(near[:8])))
    return UnknownError(report)


def _where_to_look(error: PastedError, home: _Place, sessions_root: _Place) -> Selection:
    if error.raw_log and not (home or sessions_root) and os.path.isfile(error.raw_log):
        store = select([Path(error.raw_log)]).store
        sessions_root = store.root if store else None
    return select((), home, sessions_root)


def _named_id(error: PastedError) -> str | None:
    # A Windows path splits at either slash.
    return unescape(PureWindowsPath(error.raw_log).parent.name) if error.raw_log else error.session_id


def _named_sessions(error: PastedError, selection: Selection) -> list[Session]:
    """A long id counts wherever it stands: in a URL, in JSON, or broken over two lines."""
    named = _named_id(error)
    own = [session for session in selection.sessions if session.id == named]
    return own or [session for session in selection.sessions if len(session.id) > 30 and error.quotes(session.id)]


def _explanation(error: PastedError, own: list[Session], report: CheckReport) -> Explanation:
    codes, named = {rule.id for rule in error.rules}, _named_id(error)
    lists_nothing = STORE_UNLISTABLE.id in codes
    faults = [issue for issue in report.store_issues if issue.code in codes]
    faults = faults or [issue for issue in report.store_issues if lists_nothing and stops_listing(issue)]
    entries = [entry for entry in report.entries if entry.session in own or not (own or named)]
    sightings = _narrowed(error, list(_matches(error, entries, certain=bool(own) and not faults)))
    found = [*(sighting.finding.code for sighting in sightings), *(issue.code for issue in faults)]
    kinds = [KINDS[code] for code in found]
    if error.rules and sort_of(error.rules[0]) is Sort.PASSING:  # It says more than that a turn failed.
        kinds = [error.rules[0] if kind == TURN_ERROR else kind for kind in kinds]
    note = None if found else _what_was_looked_at(named, own, report)
    return Explanation(tuple(dict.fromkeys(kinds)) or error.rules, tuple(sightings), tuple(faults), report.root, note)


def _what_was_looked_at(named: str | None, own: list[Session], report: CheckReport) -> str:
    if own:
        return tr(
            "The session {id} was checked: its log, its next request and its home's files show no problem now. "
            "No other session was searched, and no plugin was run.",
            id=own[0].id,
        )
    if named:
        return tr("The session {id} is not here. Name its home with --home.", id=named)
    if report.clean:
        return tr("Neither a session here nor a file of this home shows that problem now. No plugin was run.")
    # One problem can hide another, as a missing folder does.
    return tr("Nothing here shows that problem now, but `dsh-triage check` finds others.")


def _ended_so(error: PastedError, entries: list[Checked]) -> list[Checked]:
    """The sessions whose last turn ended with this text; failing that, with one much like it or of its status."""
    ended = [(entry, entry.analysis.ending) for entry in entries if entry.analysis.ending.words]
    exactly = [entry for entry, end in ended if error.quotes(end.error) or error.is_part_of(" ".join(end.words))]
    # A code alone, such as UNKNOWN, occurs in too many texts.
    exactly = exactly or [entry for entry, end in ended if any(error.quotes(w) for w in end.words if not w.isupper())]
    alike = exactly or [entry for entry, end in ended if error.resembles(end.error)]
    if alike or not error.status or len(error.text) > _LONGEST_BARE_STATUS:
        return alike
    readings = ((entry, read_error(" ".join(end.words))) for entry, end in ended)
    return [entry for entry, reading in readings if reading and reading.status == error.status]


def _matches(error: PastedError, entries: list[Checked], certain: bool) -> Iterator[ErrorMatch]:
    """If the session is `certain`, whatever is wrong with it is the answer, even where DSH blames something else."""
    codes = {rule.id for rule in error.rules}
    ended = {entry.analysis.file for entry in _ended_so(error, entries)}
    for entry in entries:
        analysis, obstacles = entry.analysis, [ErrorMatch(entry, problem) for problem in entry.obstacles]
        warnings = [ErrorMatch(entry, finding) for finding in entry.problems if finding.is_warning]
        fitting = [seen for seen in (*obstacles, *warnings) if seen.finding.code in codes]
        if analysis.judged and not fitting and (finding := row_behind(error, analysis.file)):
            fitting = [ErrorMatch(entry, finding)]
        if fitting and not certain:
            yield from fitting
        elif certain or analysis.file in ended:
            yield from obstacles
            yield from (seen for seen in fitting if seen not in obstacles)
            if analysis.file in ended and not (obstacles or fitting):
                end = analysis.ending
                yield ErrorMatch(entry, Problem(TURN_ERROR.id, ": ".join(end.words), end.seq, end.line, "turn/end"))


def _narrowed(error: PastedError, found: list[ErrorMatch]) -> list[ErrorMatch]:
    """Each clue in the error drops the matches that it does not fit, unless it fits none."""
    codes = {rule.id for rule in error.rules}
    clues: list[tuple[object, Callable[[ErrorMatch], bool]]] = [
        (error.version, lambda seen: seen.entry.analysis.version == error.version),
        (error.line, lambda seen: seen.finding.line == error.line),
        (error.offset, lambda seen: seen.finding.offset == error.offset),
        (error.seq, lambda seen: seen.finding.seq == error.seq),
        (error.text, lambda seen: error.quotes(seen.entry.analysis.ending.error)),
        (codes, lambda seen: seen.finding.code in codes or seen.finding.code == TURN_ERROR.id),
        (error.event_type, lambda seen: seen.finding.type == error.event_type),
        (error.quoted_id, lambda seen: f'"{error.quoted_id}"' in seen.finding.detail),
    ]
    for clue, fits in clues:
        if clue is not None:
            found = [seen for seen in found if fits(seen)] or found
    return found
