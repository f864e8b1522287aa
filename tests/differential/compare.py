"""Holds our account of one log against DSH's."""

import re
import traceback
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.analysis.single_pass import analyse
from dsh_triage.log.source import generation_at
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.schema.releases import is_before
from dsh_triage.settings import Thresholds
from tests.harness.oracle import Verdict

_NAMED_LINE = re.compile(r"at line (\d+)|row (\d+) is not valid JSON")
_NAMED_SEQ = re.compile(r"(?:at (?:session )?seq|\(seq|at index) (\d+)\b(?!\.)")
_PARTICULARS = re.compile(r'"[^"]*"|\(raw log: .*\)|call_\w+|\d+')


@dataclass(frozen=True)
class Comparison:
    theirs: Verdict
    codes: tuple[str, ...] = ()
    """The rule ids of our issues."""
    problem: str | None = None
    detail: str = ""

    @property
    def kind(self):
        """The same for disagreements that probably have one cause."""
        said = _PARTICULARS.sub("_", self.theirs.error or self.theirs.replay_error or "")
        return f"{self.problem}; we found [{', '.join(sorted(set(self.codes)))}]; DSH said [{said[:200]}]"


def compare(log: Path, theirs: Verdict) -> Comparison:
    try:
        ours = analyse(generation_at(log), Thresholds())
    except Exception as error:
        return Comparison(theirs, problem=f"we raise {type(error).__name__}", detail=traceback.format_exc())
    detail = "\n".join(f"line {issue.line}: {issue.code}: {issue.detail}" for issue in ours.issues)
    return Comparison(theirs, tuple(issue.code for issue in ours.issues), _problem(ours, theirs), detail)


def _problem(ours, theirs):
    if is_before(DSH_RELEASE, ours.first_release) or any(issue.code == "looks-newer" for issue in ours.issues):
        return "DSH opens what we take for a later release's" if theirs.opens and ours.verdict is None else None
    if ours.verdict != theirs.verdict:
        return f"we say {ours.verdict}, DSH {theirs.verdict}"
    if theirs.opens:
        is_whole = ours.version < 4 or ours.event_count == len(theirs.events)
        return None if is_whole or ours.issues else "DSH drops events, and we report nothing"
    if named := _NAMED_LINE.search(theirs.error):
        line = int(named[1] or named[2]) + 1
        if all(issue.line != line for issue in ours.issues):
            return "we have no finding at the line that DSH names"
    elif ours.version == 4 and (named := _NAMED_SEQ.search(theirs.error)):
        seq = int(named[1])
        if all(issue.seq != seq and issue.line != seq + 2 for issue in ours.issues):
            return "we have no finding at the seq that DSH names"
    return None if ours.issues else "we refuse the log without saying why"
