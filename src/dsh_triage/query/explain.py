"""From a rule id, or an error pasted from DSH, to the rule, the session and the row."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path, PureWindowsPath

from dsh_triage.analysis.check import Checked, check_selection
from dsh_triage.analysis.scan import Progress
from dsh_triage.analysis.store_faults import StoreIssue
from dsh_triage.errors import TriageError
from dsh_triage.log.findings import Finding
from dsh_triage.rules.catalogue import RULES
from dsh_triage.rules.catalogue.rule import Rule, Severity
from dsh_triage.rules.pasted import PastedError, read_pasted
from dsh_triage.store.paths import unescape
from dsh_triage.store.targets import Selection, select


@dataclass(frozen=True, slots=True)
class Sighting:
    entry: Checked
    finding: Finding


@dataclass(frozen=True, slots=True)
class Explanation:
    """`root` is where the error was looked for, and `note` says why nothing was found there."""

    rules: tuple[Rule, ...]
    sightings: tuple[Sighting, ...] = ()
    store_issues: tuple[StoreIssue, ...] = ()
    root: str | None = None
    note: str | None = None


def explain(
    text: str,
    home: Path | None = None,
    sessions_root: Path | None = None,
    *,
    use_cache: bool = False,
    progress: Progress | None = None,
) -> Explanation:
    """Raises TriageError if the text is neither a rule id nor an error of DSH's."""
    if rule := RULES.get(text.strip().lower()):
        return Explanation((rule,))
    error = read_pasted(text)
    if not (error.rules or error.session_id or error.raw_log):
        raise TriageError(_not_understood(text.strip()))
    try:
        selection = _where_to_look(error, home, sessions_root)
    except TriageError as missing:
        if home or sessions_root or not error.rules:
            raise
        return Explanation(error.rules, note=f"No log was searched: {missing}")
    named = _named_id(error)
    own = [session for session in selection.sessions if session.id == named]
    if own and not any(rule.severity is Severity.STORE for rule in error.rules):
        selection = replace(selection, sessions=own, listings={})
    report = check_selection(selection, use_cache=use_cache, progress=progress)
    codes = {rule.id for rule in error.rules}
    faults = tuple(issue for issue in report.store_issues if issue.code in codes)
    entries = [entry for entry in report.entries if entry.session in own or named is None]
    sightings = _sightings(error, entries, certain=bool(own) and not faults)
    found = [*(sighting.finding.code for sighting in sightings), *(issue.code for issue in faults)]
    note = None
    if named and not own and not found:
        note = f"The session {named} is not in this root. Name its store with --home or --sessions-root."
    elif not found:
        note = "No log in this root has that fault now."
    rules = tuple(RULES[code] for code in dict.fromkeys(found)) or error.rules
    return Explanation(rules, tuple(sightings), faults, report.root, note)


def _not_understood(text: str) -> str:
    if not re.fullmatch(r"[\w-]+", text):
        return "that text matches no error that DSH gives for a log. Paste it whole, or run `dsh-triage check`"
    near = [code for code in RULES if text.lower() in code] or get_close_matches(text, RULES, n=5)
    hint = f"Near matches: {', '.join(near[:8])}" if near else "`dsh-triage explain` alone lists them"
    return f"there is no rule {text[:80]}. {hint}"


def _named_id(error: PastedError) -> str | None:
    # A Windows path splits at either slash.
    return unescape(PureWindowsPath(error.raw_log).parent.name) if error.raw_log else error.session_id


def _where_to_look(error: PastedError, home: Path | None, sessions_root: Path | None) -> Selection:
    if error.raw_log and not (home or sessions_root) and Path(error.raw_log).is_file():
        store = select([Path(error.raw_log)]).store
        sessions_root = store.root if store else None
    return select((), home, sessions_root)


def _sightings(error: PastedError, entries: list[Checked], certain: bool) -> list[Sighting]:
    """If the session is `certain`, whatever is wrong with it is the answer, even where DSH blames something else."""
    codes = {rule.id for rule in error.rules}
    found = [
        Sighting(entry, finding)
        for entry in entries
        for finding in (*entry.analysis.issues, *entry.analysis.warnings)
        if finding.code in codes or (certain and finding in entry.analysis.issues)
    ]
    clues: list[tuple[object, Callable[[Sighting], bool]]] = [
        (error.version, lambda seen: seen.entry.analysis.version == error.version),
        (error.line, lambda seen: seen.finding.line == error.line),
        (error.offset, lambda seen: seen.finding.offset == error.offset),
        (error.seq, lambda seen: seen.finding.seq == error.seq),
        (codes, lambda seen: seen.finding.code in codes),
        (error.event_type, lambda seen: seen.finding.type == error.event_type),
        (error.quoted_id, lambda seen: f'"{error.quoted_id}"' in seen.finding.detail),
    ]
    for clue, fits in clues:
        if clue is not None:
            found = [seen for seen in found if fits(seen)] or found
    return found
