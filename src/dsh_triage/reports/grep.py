"""The hits of a search across sessions, as text and as JSON."""

from collections.abc import Iterator

from dsh_triage.query.gathering import Found
from dsh_triage.query.grep import FileHits
from dsh_triage.query.said import Said
from dsh_triage.render.phrases import joined, minute, place_words
from dsh_triage.reports.gathered import found_json, turn_words
from dsh_triage.schema.values import Object, known
from dsh_triage.store.listing import Session
from dsh_triage.text import plural, safe_line

_BOLD, _HIT, _PLAIN = "\x1b[1m", "\x1b[1;31m", "\x1b[m"


def hit_lines(session: Session, found: FileHits, colour: bool = False) -> Iterator[str]:
    """A heading and a line for each hit. Log text is made safe here; the only escapes are those of `colour`."""
    bold, bright, plain = (_BOLD, _HIT, _PLAIN) if colour else ("", "", "")
    superseded = f"{found.file.path.name}, superseded" if found.file != session.current else ""
    facts = joined(safe_line(found.title or "", 50), superseded, plural(found.count, "hit"))
    yield f"{bold}{safe_line(session.id)}{plain}  {facts}"
    for hit in found.hits:
        place = place_words(hit.seq, hit.line)
        before, match, after = hit.excerpt
        yield f"  {place:<9} {safe_line(hit.type or '', 30):<19} {before}{bright}{match}{plain}{after}"
    if found.hits and found.count > len(found.hits):
        yield f"  … {found.count - len(found.hits):,} more (--limit 0 shows all)"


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
    facts = joined(safe_line(origin.title, 50), plural(len(hits), "hit"))
    yield f"{bold}{safe_line(origin.session.id)}{plain}  {facts}"
    for hit in shown:
        before, match, after = hit.thing.excerpt
        place = f"{minute(hit.time):<16}  {turn_words(hit):<7}  {hit.thing.role:<6}"
        yield f"  {place}  {before}{bright}{match}{plain}{after}"
    if len(hits) > len(shown):
        yield f"  … {len(hits) - len(shown):,} more (--limit 0 shows all)"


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
