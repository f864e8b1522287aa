"""A transcript as Markdown. Replies keep their formatting. All other log text is in code blocks and code spans."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby

from dsh_triage.analysis.result import Analysis
from dsh_triage.conversation import parts
from dsh_triage.conversation.transcript import Passage, passages_of
from dsh_triage.language import tr, trn
from dsh_triage.log.findings import Verdict
from dsh_triage.log.rows import Damage, DamagedRow, Row
from dsh_triage.problem import Problem
from dsh_triage.render.phrases import joined, moment, place_words, word
from dsh_triage.render.prose import code_block, code_span, inert_markdown
from dsh_triage.render.reading import argument_blocks, content_blocks, made_safe, output_blocks
from dsh_triage.render.styles import Block, Style
from dsh_triage.render.summary import result_status
from dsh_triage.render.transcript import aside, reply_parts, why_no_result
from dsh_triage.reports.signal import signal_title
from dsh_triage.text import safe_line

_VERDICTS = {
    Verdict.OPENS: tr("DSH opens this log"),
    Verdict.VIEW_ONLY: tr("DSH opens this log but cannot resume it"),
    Verdict.REFUSED: tr("**DSH refuses this log**"),
    None: tr("not judged"),
}
_PROBLEMS_LISTED = 20

Entry = tuple[int, list[str]]
"""A line of the log, and the paragraphs that tell it."""


def _span(text: str) -> str:
    return code_span(safe_line(text, 500))


def _fenced(blocks: Iterable[Block]) -> Iterator[str]:
    safe = made_safe(blocks)
    if text := "\n".join(block.text for block in safe):
        language = "diff" if any(block.style in (Style.ADDED, Style.REMOVED) for block in safe) else "text"
        yield code_block(text, language)


def _answer(blocks: Iterable[Block]) -> Iterator[str]:
    for block in made_safe(blocks):
        yield from filter(None, [inert_markdown(block.text)]) if block.style is Style.REPLY else _fenced([block])


def _folded(label: str, blocks: Iterable[Block]) -> Iterator[str]:
    for fenced in _fenced(blocks):
        yield f"<details><summary>{label}</summary>\n\n{fenced}\n\n</details>"


def _at(row: Row) -> str:
    return place_words(row.seq, row.line)


def _result(row: Row, tool: str) -> Iterator[str]:
    data = parts.data_of(row)
    yield f"**{tr('Result')}** {_span(result_status(data, tool)[0])} · {_at(row)}"
    yield from _fenced(output_blocks(data))


def _paragraphs(entry: Passage) -> Iterator[str]:
    row = entry.row
    kind, data = parts.kind_of(row), parts.data_of(row)
    if kind == "turn/start":
        number = data.get("turn")
        yield "## " + joined(
            tr("Turn {turn}", turn=number if type(number) is int else "?"), moment(row.value.get("time"))
        )
    elif kind == "user/message":
        message = parts.message_in(row)
        said = content_blocks(message.get("content"), Style.PROMPT)
        if parts.speaker_of(message) in ("user", ""):
            yield from (f"**{tr('User')}** · {_at(row)}", *_fenced(said))
        else:
            source = Block(tr("from {speaker}", speaker=word(parts.speaker_of(message))))
            yield from _folded(tr("Injected context · {place}", place=_at(row)), [source, *said])
    elif kind in ("assistant/message", "assistant/attempt"):
        reasoning, answer = reply_parts(row)
        if body := [*_folded(tr("Reasoning"), [Block(reasoning)]), *_answer(answer)]:
            yield from (f"**{tr('Assistant')}** · {_at(row)}", *body)
        if note := aside(row).text:
            yield _span(note)
    elif kind in parts.CALL_TYPES:
        name, label = word(data.get("name")), tr("Call") if kind == "tool/call" else tr("Call from code")
        yield f"**{label}** {_span(name)} · {_at(row)}"
        yield from _fenced(argument_blocks(data, entry.result))
        yield from _result(entry.result, name) if entry.result else [f"*{why_no_result(entry)}.*"]
    elif kind in parts.RESULT_TYPES:
        yield from _result(row, entry.tool)
    else:
        yield f"{_span(aside(row).text)} · {_at(row)}"


def _problem(glyph: str, problem: Problem) -> str:
    place = joined(*(f"{name} {at}" for name, at in (("seq", problem.seq), ("line", problem.line)) if at is not None))
    return f"{glyph} **{problem.code}**{place and ' · '}{place}: {_span(problem.detail)}"


def _marks(analysis: Analysis) -> list[tuple[int, str]]:
    marks = [(problem.line or 1, _problem("✗", problem)) for problem in analysis.issues]
    marks += [(problem.line or 1, _problem("⚠", problem)) for problem in analysis.warnings]
    for signal in analysis.detours.signals:
        marks += [
            (line, tr("↻ **detour**: {title}", title=_span(signal_title(signal)))) for line in signal.evidence.lines[:1]
        ]
    return sorted(marks, key=lambda mark: mark[0])


def _front(analysis: Analysis, marks: list[tuple[int, str]]) -> Iterator[str]:
    header = analysis.header
    yield f"# {_span(analysis.facts.title) if analysis.facts.title else tr('Untitled session')}"
    named = header and {tr("Session"): header.id, tr("Workspace"): header.cwd, tr("Parent"): header.parent_session}
    facts = [f"{label}: {_span(value)}" for label, value in (named or {}).items() if value]
    events = trn("{count} event", "{count} events", analysis.event_count or 0)
    facts.append(tr("Format v{version}, {events}", version=analysis.version, events=events))
    facts += [
        tr("Verdict: {verdict}", verdict=_VERDICTS[analysis.verdict]),
        *(text for _, text in marks[:_PROBLEMS_LISTED]),
    ]
    if len(marks) > _PROBLEMS_LISTED:
        facts.append(tr("and {count:,} more, marked below", count=len(marks) - _PROBLEMS_LISTED))
    yield "\n".join(f"- {fact}" for fact in facts)


def _with_runs_joined(rows: Iterable[Row]) -> Iterator[Row]:
    """A run of unreadable lines is told once."""
    for is_bad, run in groupby(rows, key=lambda row: row.damage is Damage.BAD_LINE):
        yield from _as_one(run) if is_bad else run  # noqa: B031


def _as_one(bad_lines: Iterator[Row]) -> Iterator[Row]:
    first, more = next(bad_lines), sum(1 for _ in bad_lines)
    rest = trn("{count} more unreadable line after it", "{count} more unreadable lines after it", more)
    detail = f"{first.detail}; {rest}"
    yield DamagedRow(first.line, first.raw, Damage.BAD_LINE, detail) if more else first


def entries_of(rows: Iterable[Row]) -> Iterator[Entry]:
    for line, passages in groupby(passages_of(_with_runs_joined(rows)), key=lambda passage: passage.row.line):
        yield line, [paragraph for passage in passages for paragraph in _paragraphs(passage)]


def markdown(analysis: Analysis, entries: Iterable[Entry]) -> Iterator[str]:
    """The paragraphs, with each problem and detour after the entry where it lies."""
    marks = deque(_marks(analysis))
    yield from _front(analysis, list(marks))

    def marked(last_line: float) -> Iterator[str]:
        while marks and marks[0][0] <= last_line:
            yield f"> {marks.popleft()[1]}"

    for line, paragraphs in entries:
        yield from marked(line - 1)
        yield from paragraphs
        yield from marked(line)
    yield from marked(float("inf"))
