"""What the user's DSH, or the lack of one, has to say in a repair."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import analyse
from dsh_triage.analysis.upgrade import stops_every_release
from dsh_triage.analysis.verdicts import OLD_DESCRIPTORS, judged_as_changed
from dsh_triage.catalogue.releases import DSH_REFUSES, LOOKS_NEWER, NEWER_THAN_DSH
from dsh_triage.language import tr
from dsh_triage.log.header import HEADER_TYPE
from dsh_triage.repair.plan import CannotRepair
from dsh_triage.repair.revision import Revision
from dsh_triage.schema.event_types import KNOWN_TYPES
from dsh_triage.schema.formats import format_of


def to_be_repaired(judged: Analysis, is_named: bool, allow_loss: bool, has_upgraded: Callable[[], bool]) -> Analysis:
    """The analysis without the problems that are not ours to repair. Raises CannotRepair if the log is to be left."""
    codes = {issue.code for issue in judged.issues}
    if NEWER_THAN_DSH.id in codes:
        raise CannotRepair(tr("a newer DSH than yours wrote it. Upgrade DSH"))
    if judged.answer and DSH_REFUSES.id in codes:
        raise CannotRepair(tr("no repair is known for what your DSH says: {error}", error=judged.answer.error))
    if LOOKS_NEWER.id in codes:
        return _with_newer_rows(judged, is_named, allow_loss)
    if codes and not (is_named or judged.answer) and format_of(judged.version or 0).is_converted and not has_upgraded():
        if not stops_every_release(judged):
            raise CannotRepair(
                tr(
                    "only DSH 0.2 is known to refuse it, and nothing shows that you have upgraded. If you have, start "
                    "DSH and try again, give --dsh-bin, or name the session"
                )
            )
        return _accepting(judged, OLD_DESCRIPTORS) if "old-descriptor-version" in codes else judged
    return judged


def _with_newer_rows(judged: Analysis, is_named: bool, allow_loss: bool) -> Analysis:
    """Only an event can be a plugin's, and so be marked as one that DSH may ignore."""
    newer = frozenset(issue.type or "" for issue in judged.issues if issue.code == LOOKS_NEWER.id)
    if is_named and not judged.answer and any(issue.code != LOOKS_NEWER.id for issue in judged.issues):
        return _accepting(judged, newer)
    may_be_a_plugins = is_named and newer.isdisjoint({HEADER_TYPE, *KNOWN_TYPES})
    if may_be_a_plugins and (judged.answer or allow_loss):
        return judged
    if may_be_a_plugins:
        raise CannotRepair(
            tr("a newer DSH may have written it, and may open it as it is. If a plugin did, add --allow-loss")
        )
    raise CannotRepair(tr("a newer DSH seems to have written it. Open it with that DSH, or upgrade yours"))


def _accepting(judged: Analysis, types: frozenset[str]) -> Analysis:
    return analyse(replace(judged.file, accepted=judged.file.accepted | types))


def confirmed(log: Revision, home: Path) -> Revision:
    """With DSH's verdict on the result. Raises CannotRepair if that is a refusal."""
    if log.analysis.answer is not None:
        return log
    analysis = judged_as_changed(log.analysis, log.source, home)
    if (answer := analysis.answer) and answer.refuses:
        reason = tr("your DSH {release} would refuse the result: {error}", release=answer.release, error=answer.error)
        raise CannotRepair(reason)
    return replace(log, analysis=analysis)
