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
from dsh_triage.analysis.store_faults import stops_listing
from dsh_triage.catalogue import KINDS
from dsh_triage.catalogue.kind import ProblemKind, Severity
from dsh_triage.catalogue.symptoms import STORE_UNLISTABLE, TURN_ERROR
from dsh_triage.errors import TriageError
from dsh_triage.problem import Problem
from dsh_triage.query.older_errors import row_behind
from dsh_triage.query.pasted import PastedError, read_pasted
from dsh_triage.store.listing import Session
from dsh_triage.store.paths import unescape
from dsh_triage.store.targets import Selection, select

_Place = str | Path | None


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


def explain(
    text: str,
    home: _Place = None,
    sessions_root: _Place = None,
    *,
    use_cache: bool = False,
    progress: Progress | None = None,
) -> Explanation:
    """Raises TriageError if the text is no id, no known error, and none that a session here ended with."""
    if rule := KINDS.get(text.strip().lower()):
        return Explanation((rule,))
    error = read_pasted(text)
    is_known = bool(error.rules or error.session_id or error.raw_log)
    try:
        selection = _where_to_look(error, home, sessions_root)
    except TriageError as missing:
        if home or sessions_root or (is_known and not error.rules):
            raise
        if not is_known:
            raise TriageError(_not_understood(text.strip())) from None
        return Explanation(error.rules, note=f"No log was searched: {missing}")
    own = _named_sessions(error, selection)
    if own and not any(rule.severity is Severity.STOPS_ALL for rule in error.rules):
        selection = replace(selection, sessions=own, listings={})
    explanation = _explanation(error, own, check_selection(selection, use_cache=use_cache, progress=progress))
    if not (is_known or explanation.sightings):
        raise TriageError(_not_understood(text.strip()))
    return explanation


def _not_understood(text: str) -> str:
    if not re.fullmatch(r"[\w-]+", text, re.ASCII):
        return (
            "that text matches no error that DSH or a provider is known to give, and no session here ended with it. "
            "Paste it whole, or run `dsh-triage check`"
        )
    near = [code for code in KINDS if text.lower() in code] or get_close_matches(text[:80], KINDS, n=5)
    hint = f"Near matches: {', '.join(near[:8])}" if near else "`dsh-triage explain` alone lists them"
    return f"there is no rule {text[:80]}. {hint}"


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
    sightings = _narrowed(error, list(_sightings(error, entries, certain=bool(own) and not faults)))
    found = [*(sighting.finding.code for sighting in sightings), *(issue.code for issue in faults)]
    note = None
    if named and not own and not found:
        note = f"The session {named} is not in this root. Name its store with --home or --sessions-root."
    elif not found:
        note = "No log in this root has that fault now."
        if not report.clean:  # One fault can hide another, as a missing folder does.
            note += " `dsh-triage check` finds other faults."
    rules = tuple(KINDS[code] for code in dict.fromkeys(found)) or error.rules
    return Explanation(rules, tuple(sightings), tuple(faults), report.root, note)


def _ended_so(error: PastedError, entries: list[Checked]) -> list[Checked]:
    """The sessions whose last turn ended with this text; failing that, with one much like it."""
    ended = [(entry, entry.analysis.ending) for entry in entries if entry.analysis.ending.words]
    exactly = [entry for entry, end in ended if error.quotes(end.error) or error.is_part_of(" ".join(end.words))]
    # A code alone, such as UNKNOWN, occurs in too many texts.
    exactly = exactly or [entry for entry, end in ended if any(error.quotes(w) for w in end.words if not w.isupper())]
    return exactly or [entry for entry, end in ended if error.resembles(end.error)]


def _sightings(error: PastedError, entries: list[Checked], certain: bool) -> Iterator[ErrorMatch]:
    """If the session is `certain`, whatever is wrong with it is the answer, even where DSH blames something else."""
    codes = {rule.id for rule in error.rules}
    ended = {entry.analysis.file for entry in _ended_so(error, entries)}
    for entry in entries:
        analysis, obstacles = entry.analysis, [ErrorMatch(entry, problem) for problem in entry.obstacles]
        warnings = [ErrorMatch(entry, finding) for finding in analysis.warnings]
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
    """Each clue in the error drops the sightings that it does not fit, unless it fits none."""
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
