"""The sessions that a search found, as a table and as JSON."""

from collections.abc import Sequence

from dsh_triage.language import tr, trn
from dsh_triage.query.search import Excerpt
from dsh_triage.query.words import Match
from dsh_triage.render.columns import Column, cut
from dsh_triage.render.phrases import minute, project_name, session_title, short_id
from dsh_triage.schema.values import Object, known

_LEAD_CELLS = 12


def lead_of(excerpt: Excerpt) -> str:
    """So little of what comes before the match that a narrow column still shows that."""
    return cut(excerpt.before[::-1], _LEAD_CELLS)[::-1]


def _said(match: Match) -> str:
    return lead_of(match.excerpt) + match.excerpt.match + match.excerpt.after


MATCH_COLUMNS: Sequence[Column[Match]] = (
    Column(tr("Id"), lambda each: short_id(each.id), least=20, tone=lambda each: "dim"),
    Column(tr("Title"), lambda each: session_title(each.title, bool(each.subagent_of)), least=18),
    Column(tr("Project"), lambda each: project_name(each.project), least=8, spare=2),
    Column(tr("When"), lambda each: minute(each.time)[:10], lambda each: -each.time, spare=1),
    Column(tr("Messages"), lambda each: f"{each.messages:,}", lambda each: -each.messages, True, spare=3),
    Column(tr("Said"), _said, least=30),
)


def matches_words(count: int, searched: int) -> str:
    if not count:
        return trn("Not said in {count} session", "Not said in any of {count} sessions", searched)
    return trn("Said in {found:,} of {count} session", "Said in {found:,} of {count} sessions", searched, found=count)


def match_json(match: Match) -> Object:
    return known(
        sessionId=match.id,
        title=match.title or None,
        project=match.project or None,
        subagentOf=match.subagent_of,
        file=str(match.file),
        count=match.messages,
        best=match.best and known(**match.best._asdict(), text=str(match.excerpt)),
    )
