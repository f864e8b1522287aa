"""The user's DSH says whether a log opens, and our rules say where and why it does not."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from dsh_triage.analysis.cache import Cache
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.catalogue.releases import DSH_REFUSES, LOOKS_NEWER, NEWER_THAN_DSH
from dsh_triage.dsh import choice
from dsh_triage.dsh.answers import Answer, Stage, told_about
from dsh_triage.dsh.asker import MOST_BYTES, Asker, NoAnswer, asking
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.findings import Verdict
from dsh_triage.log.header import HEADER_TYPE
from dsh_triage.log.source import LogFile
from dsh_triage.problem import Problem
from dsh_triage.schema.formats import DSH_RELEASE, V1, format_of
from dsh_triage.schema.releases import is_before
from dsh_triage.store.home import store_at
from dsh_triage.store.listing import is_in_database
from dsh_triage.system.stamps import stamp_of

OLD_DESCRIPTORS = frozenset({"subagent/descriptor"})
"""What a DSH that writes format v0 accepts. It could not continue a sub-agent whose descriptor a repair had raised."""

_MOST_TYPES = 50
_RELEASE_KEPT_SECONDS = 600
"""The shim of a version manager stays the same file through an upgrade."""
_STRANGE = ("unknown-event-type", LOOKS_NEWER.id)
_WORD_IN_REFUSAL = {HEADER_TYPE: "header", "subagent/catalog": "catalog"}
"""For the rows of known types that can look newer, the word by which DSH says that it minds them."""


def home_of(file: LogFile) -> Path | None:
    return store_at(Path(os.path.abspath(file.path)).parent.parent.parent).home if file.in_store else None


def judged(
    analyses: Iterable[Analysis], home: Path | None, *, use_cache: bool = False, progress: Progress | None = None
) -> list[Analysis]:
    """The same analyses in their order, with DSH's verdict wherever ours is not a plain yes. It may take seconds."""
    analyses = list(analyses)
    with asking() as askers:
        askers.has_judged |= bool(analyses)
        judge = _Judge(askers.of(home), use_cache)
        # The refused ones go first: DSH's release is then known when it comes to the others.
        for done, at in enumerate(sorted(range(len(analyses)), key=lambda at: analyses[at].passes)):
            analyses[at] = judge.judged(analyses[at])
            if progress and analyses[at].answer:
                progress(done, len(analyses))
        askers.releases.update(each.answer.release for each in analyses if each.answer)
    return analyses


def judged_as_changed(analysis: Analysis, stored: Path | bytes, home: Path | None) -> Analysis:
    """For the analysis of bytes that are yet to be put in its file. DSH is asked whatever our rules say."""
    with asking() as askers, suppress(NoAnswer):
        askers.has_judged = True
        if can_be_asked_about(analysis):
            answer = askers.of(home).ask(analysis.file, stored, analysis.decoded_size)
            askers.releases.add(answer.release)
            return _with_answer(analysis, analysis, answer)
    return analysis


def release_of_dsh(home: Path | None, *, use_cache: bool = False) -> str | None:
    """None if there is no DSH, or it fails."""
    with asking() as askers, suppress(NoAnswer):
        return _Judge(askers.of(home), use_cache).release
    return None


def can_be_asked_about(analysis: Analysis) -> bool:
    is_past_limit = any(issue.code == "limit-exceeded" and issue.line for issue in analysis.issues)
    return not (analysis.error or is_past_limit or analysis.decoded_size > MOST_BYTES)


class _Judge:
    def __init__(self, asker: Asker, use_cache: bool) -> None:
        self._asker, self._use_cache = asker, use_cache

    def judged(self, analysis: Analysis) -> Analysis:
        if analysis.answer is not None:
            return analysis
        told = told_about(analysis.header.id or "", analysis.file.path) if analysis.header else None
        if told and not told.refuses:
            again = self._accepting(analysis, _strange_types(analysis))
            if told.stage is Stage.OPENS or again.verdict is Verdict.OPENS:
                return _with_answer(analysis, again, told)
        try:
            if told and told.refuses:
                return _with_answer(analysis, self._as_it_reads(analysis, told), told)
            if self._is_worth_asking(analysis):
                answer, accepted = self._answer(analysis)
                return _with_answer(analysis, self._accepting(analysis, accepted), answer)
        except NoAnswer as failure:
            return replace(analysis, dsh_failure=str(failure)) if str(failure) else analysis
        except OSError:
            pass  # The log has gone since it was read.
        return analysis

    def _is_worth_asking(self, analysis: Analysis) -> bool:
        """Where our rules open a log, only a DSH that is too old for it is likely to disagree."""
        if choice.is_off() or not can_be_asked_about(analysis):
            return False
        if analysis.verdict is Verdict.OPENS:
            needed = DSH_RELEASE if analysis.issues else analysis.first_release
            likely = self._asker.known_release or self._stated_release or DSH_RELEASE
            if not (is_before(likely, needed) and is_before(self.release, needed)):
                return False
        return not (analysis.file.in_store and is_in_database(analysis.file.path.parent))

    @cached_property
    def _stated_release(self) -> str:
        """Nothing is started for this, and no look is taken at what is running."""
        from dsh_triage.dsh.program import find_dsh
        from dsh_triage.dsh.release import stated_release

        with suppress(TriageError):
            return stated_release(dsh) if (dsh := find_dsh(None)) else ""
        return ""

    @cached_property
    def _cache(self) -> Cache | None:
        return Cache(None) if self._use_cache else None

    @cached_property
    def _program(self) -> tuple[LogFile, bytes]:
        """DSH's file, to cache things under, and what changes when that DSH does."""
        from dsh_triage.dsh.release import stated_release

        if (dsh := self._asker.dsh) is None:
            raise NoAnswer(self._asker.failure)
        return LogFile(dsh.path), ascii(
            [(each, stamp_of(each)) for each in dsh.command] + [stated_release(dsh)]
        ).encode()

    @cached_property
    def release(self) -> str:
        (file, proof), asker = self._program, self._asker
        if self._cache and not asker.known_release:
            release, asked_at = self._cache.load(file, "release", proof) or ("", 0)
            if not 0 <= time.time() - asked_at < _RELEASE_KEPT_SECONDS:
                release = asker.release()
                self._cache.store(file, "release", proof, (release, time.time()))
            asker.known_release = release
        return asker.release()

    def _answer(self, analysis: Analysis) -> tuple[Answer, frozenset[str]]:
        file, cache = analysis.file, self._cache
        state = cache and cache.identity(file)
        proof = state and state + self._program[1] + self.release.encode()
        known: tuple[Answer, frozenset[str]] | None = cache.load(file, "answer", proof) if cache and proof else None
        if known is None:
            answer = self._asker.ask(file, decoded_size=analysis.decoded_size)
            known = answer, self._as_it_reads(analysis, answer).file.accepted
            if cache and proof and not self._asker.failure:  # It may have failed on a question about a type.
                cache.store(file, "answer", proof, known)
        return known

    def _as_it_reads(self, analysis: Analysis, answer: Answer) -> Analysis:
        """Analysed again, without minding the rows that only this DSH knows."""
        if analysis.version == 0 and answer.release and is_before(answer.release, V1.first_release):
            is_old = any(issue.code == "old-descriptor-version" for issue in analysis.issues)
            return self._accepting(analysis, OLD_DESCRIPTORS) if is_old else analysis
        # Only so many problems of a kind are kept, so accepting some types can bring more to light.
        asked: set[str] = set()
        while (strange := sorted(_strange_types(analysis) - asked)) and len(asked) < _MOST_TYPES:
            asked.update(strange)
            known = (kind for kind in strange[:_MOST_TYPES] if self._knows(kind, analysis, answer))
            analysis = self._accepting(analysis, frozenset(known))
        return analysis

    def _knows(self, kind: str, analysis: Analysis, answer: Answer) -> bool:
        if kind in _WORD_IN_REFUSAL or not answer.refuses:
            return not answer.refuses or _WORD_IN_REFUSAL[kind] not in answer.error
        if f'"{kind}"' in answer.error or is_before(answer.release or DSH_RELEASE, DSH_RELEASE):
            return False
        with suppress(NoAnswer):
            return self._asker.knows_type(kind, bool(analysis.compressed))
        return False

    def _accepting(self, analysis: Analysis, types: frozenset[str]) -> Analysis:
        if types <= analysis.file.accepted:
            return analysis
        file = replace(analysis.file, accepted=analysis.file.accepted | types)
        (again,) = scan([file], use_cache=self._use_cache)
        return replace(again, detours=analysis.detours)


def _strange_types(analysis: Analysis) -> frozenset[str]:
    """Old formats are closed, so no later release adds to them."""
    is_native = format_of(analysis.version or 0).is_native
    return frozenset(issue.type for issue in analysis.issues if is_native and issue.code in _STRANGE and issue.type)


def _with_answer(ours: Analysis, again: Analysis, answer: Answer) -> Analysis:
    """`again` is `ours` without the problems of the rows that this DSH is known to accept."""
    if answer.refuses:
        return replace(again, verdict=Verdict.REFUSED, issues=_why_refused(again, answer), answer=answer)
    if again.verdict is Verdict.VIEW_ONLY and answer.stage is Stage.CONVERTS:
        return ours  # It could not try the very step that fails.
    drops_rows = answer.events is not None and answer.events < (again.event_count or 0)
    keeps_issues = again.verdict is Verdict.OPENS or (drops_rows and answer.stage is Stage.OPENS and again.version != 0)
    issues = again.issues if keeps_issues else ()
    overruled = tuple(issue for issue in ours.issues if issue not in issues)
    return replace(again, verdict=Verdict.OPENS, issues=issues, overruled=overruled, answer=answer)


def _why_refused(analysis: Analysis, answer: Answer) -> tuple[Problem, ...]:
    needed = format_of(analysis.version or 0).first_release if analysis.issues else analysis.first_release
    if answer.release and is_before(answer.release, needed) and not analysis.is_newer_format:
        detail = tr("your DSH is {release}, and the log holds what only later releases know", release=answer.release)
        return Problem(NEWER_THAN_DSH.id, detail), *analysis.issues
    return analysis.issues or (Problem(DSH_REFUSES.id, answer.error),)
