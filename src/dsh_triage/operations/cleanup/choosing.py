"""Which sessions a delete is about."""

from collections import Counter
from collections.abc import Collection, Sequence

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress, scan
from dsh_triage.changes.shared_files import scheduled_sessions
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.store.home import Store
from dsh_triage.store.lineage import Families
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.workspaces import read_registry

_MATCHES_SHOWN = 8


def ids_named(
    targets: Sequence[str | Session], live: Sequence[Session], former: Collection[str], store: Store, for_good: bool
) -> list[str]:
    """Each may be an id or part of one. For good, it may be of a session that has already left the store."""
    copies = Counter(each.id for each in live)
    known, ids = {*copies, *former}, []
    for word in (target if isinstance(target, str) else target.id for target in targets):
        matches = [word] if word in known else sorted(each for each in known if word and word.lower() in each.lower())
        if not for_good:
            matches = [each for each in matches if each in copies] or matches
        if not matches:
            raise TriageError(
                tr("no session in {folder} matches {word}. `dsh-triage ls` lists them", folder=store.root, word=word)
            )
        if len(matches) > 1:
            shown = ", ".join(matches[:_MATCHES_SHOWN])
            raise TriageError(tr("{word} is ambiguous: it matches {names}", word=word, names=shown))
        if copies[matches[0]] > 1:
            raise TriageError(
                tr(
                    "{session} is in several places: {places}. Set one aside first, with `dsh-triage quarantine PATH`",
                    session=matches[0],
                    places=", ".join(str(each.directory) for each in live if each.id == matches[0]),
                )
            )
        if matches[0] not in copies and not for_good:
            raise TriageError(
                tr("{session} has left the store already. --for-good removes what is kept of it", session=matches[0])
            )
        ids += matches
    return list(dict.fromkeys(ids))


def last_used_before(store: Store, time: int, progress: Progress | None = None) -> tuple[list[Session], int]:
    """The sessions in which nothing has happened since `time`, in their sub-agents neither; and how many it spares.

    It spares those that are pinned or have a schedule, and those whose age cannot be told.
    """
    families, registry = Families.in_root(store.whole_root), read_registry(store.home)
    copies = Counter(each.id for each in families.headers)
    kept = {*scheduled_sessions(store.home), *(registry.state.get("pinnedSessionIds", ()) if registry else ())}
    analyses = {each.file: each for each in scan([each.current for each in families.headers], progress=progress)}
    below = {child for session in families.headers for child in families.sub_agents_of(session)}
    asked = {(each.workspace, each.name) for each in list_sessions(store.root).sessions}
    old, spared = [], 0
    for session in (each for each in families.headers if each not in below and (each.workspace, each.name) in asked):
        family = [session, *families.sub_agents_of(session)]
        if all(_last_use(analyses[each.current]) < time for each in family):
            if any(each.id in kept or copies[each.id] > 1 or each.is_in_database for each in family):
                spared += 1
            else:
                old.append(session)
    return old, spared


def _last_use(analysis: Analysis) -> float:
    """A damaged log may go on beyond what can be read of it."""
    if analysis.passes and analysis.facts.last_time:
        return analysis.facts.last_time
    return max(analysis.facts.last_time or 0, analysis.file.path.stat().st_mtime * 1000)
