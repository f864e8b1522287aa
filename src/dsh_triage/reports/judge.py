"""Says who judged, and what lies beyond our sight."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_triage.language import tr, trn
from dsh_triage.schema.formats import DSH_RELEASE
from dsh_triage.store.database import count_in_database, has_database

if TYPE_CHECKING:  # Every command ends with these sentences, and not all of them analyse logs.
    from dsh_triage.analysis.result import Analysis


def judge_sentence(releases: Collection[str], failure: str = "") -> str:
    """`releases` are those of the DSHs that answered."""
    if failure:
        return failure
    if not releases:
        return tr("Only our rules judged, which follow DSH {release}.", release=DSH_RELEASE)
    named = ", ".join(sorted(filter(None, releases))) or tr("the running one")
    return tr("Your DSH ({release}) judged wherever our rules had a doubt.", release=named)


def judge_of(analysis: "Analysis") -> str:
    """A few words for one log."""
    if analysis.answer:
        return tr("by your DSH {release}", release=analysis.answer.release)
    return tr("by our rules only, which follow DSH {release}", release=DSH_RELEASE)


def judge_of_all(analyses: Iterable["Analysis"]) -> Iterator[str]:
    analyses = list(analyses)
    failure = next((each.dsh_failure for each in analyses if each.dsh_failure), "")
    yield judge_sentence({each.answer.release for each in analyses if each.answer}, failure)
    yield from upgrade_sentences(analyses)


def upgrade_sentences(analyses: Iterable["Analysis"]) -> Iterator[str]:
    if count := sum(bool(each.after_upgrade) for each in analyses):
        yield trn(
            "{count} session will need a repair after you upgrade DSH. Leave it for now, and right after the upgrade "
            "run: dsh-triage repair --all",
            "{count} sessions will need a repair after you upgrade DSH. Leave them for now, and right after the "
            "upgrade run: dsh-triage repair --all",
            count,
        )


def database_sentences(roots: Iterable[Path]) -> Iterator[str]:
    for root in filter(has_database, dict.fromkeys(roots)):
        yield trn(
            "DSH keeps {count} session in its SQLite database, which dsh-triage cannot read. It is missing here, or "
            "shown as it was before DSH took it over, and is never changed.",
            "DSH keeps {count} sessions in its SQLite database, which dsh-triage cannot read. They are missing here, "
            "or shown as they were before DSH took them over, and are never changed.",
            count_in_database(root),
        )
