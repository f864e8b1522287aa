"""A session's figures, in words and a small chart."""

from collections.abc import Iterator, Sequence
from functools import reduce

from rich.cells import set_cell_size

from dsh_triage.analysis.ending import OPEN
from dsh_triage.language import listed, tr, trn
from dsh_triage.query.overview import ContextPoint, Overview, merge_points
from dsh_triage.render.phrases import compact, duration, ending, joined, moment
from dsh_triage.render.report import more
from dsh_triage.render.styles import Block, Style
from dsh_triage.text import safe_line

_BARS = " ▁▂▃▄▅▆▇█"
_CHART_ROWS = 3
LABEL_CELLS = 9
_TOOLS_SHOWN = 15


def _fact(label: str, text: str, style: Style = Style.PLAIN) -> Block:
    return Block(set_cell_size(label, LABEL_CELLS) + safe_line(text, 300), style)


def _columns(points: Sequence[ContextPoint], width: int) -> list[ContextPoint]:
    if len(points) <= width:
        repeats = min(width // len(points), 3)
        return [point._replace(compacted=point.compacted and not at) for point in points for at in range(repeats)]
    edges = [len(points) * column // width for column in range(width + 1)]
    return [reduce(merge_points, points[edges[at] : edges[at + 1]]) for at in range(width)]


def context_chart(points: Sequence[ContextPoint], width: int) -> Iterator[Block]:
    """Prompt size by request, with ▲ under the first request after each compaction."""
    columns = _columns(points, max(width - LABEL_CELLS, 8))
    peak = max(point.tokens for point in columns)
    heights = [max(round(point.tokens / peak * _CHART_ROWS * 8), 1) for point in columns]
    for level in reversed(range(_CHART_ROWS)):
        label = {_CHART_ROWS - 1: compact(peak), 0: "0"}.get(level, "")
        bars = "".join(_BARS[min(max(height - level * 8, 0), 8)] for height in heights)
        yield Block(f"{label:>{LABEL_CELLS - 2}} │{bars}".rstrip(), Style.COMMAND)
    if any(point.compacted for point in columns):
        marks = "".join("▲" if point.compacted else " " for point in columns)
        yield Block(" " * LABEL_CELLS + marks.rstrip(), Style.WARNING)


def _ending_words(kind: str) -> str:
    return tr("not ended") if kind == OPEN else tr("failed") if kind == "error" else ending({"kind": kind})[0]


def _blocks(overview: Overview, width: int) -> Iterator[Block]:
    usage = overview.usage
    endings = listed([f"{count:,} {_ending_words(kind)}" for kind, count in overview.endings], tr(", "))
    inherited = tr("{count:,} inherited", count=overview.inherited_turns) if overview.inherited_turns else ""
    yield _fact(tr("Turns"), joined(f"{overview.turn_count:,}", endings, inherited))
    if overview.turn_count:
        started = moment(overview.started)
        yield _fact(
            tr("Time"),
            joined(
                tr("{time} in turns", time=duration(overview.working_milliseconds)),
                started and tr("from {moment}", moment=started),
            ),
        )
    if overview.requests:
        retries = tr("{count:,} retried", count=overview.retries) if overview.retries else ""
        yield _fact(
            tr("Model"),
            joined(", ".join(overview.models), trn("{count} request", "{count} requests", overview.requests), retries),
        )
    if usage.total or overview.inherited_usage.total:
        hits = tr("{share}% from cache", share=100 * usage.cache_read // usage.prompt) if usage.prompt else ""
        before = tr("{count} more inherited", count=compact(total)) if (total := overview.inherited_usage.total) else ""
        yield _fact(
            tr("Tokens"),
            joined(
                tr("{count} in", count=compact(usage.prompt)),
                hits,
                tr("{count} out", count=compact(usage.output)),
                before,
            ),
        )
    if overview.context:
        size = compact(overview.last_context)
        if overview.context_window:
            size = tr("{used} of {window}", used=size, window=compact(overview.context_window))
        compactions = (
            trn("▲ {count} compaction", "▲ {count} compactions", overview.compactions) if overview.compactions else ""
        )
        yield _fact(tr("Context"), joined(tr("{size} at the last request", size=size), compactions))
        yield from context_chart(overview.context, width)
    if overview.tools:
        calls, failures = sum(tool.calls for tool in overview.tools), sum(tool.failures for tool in overview.tools)
        yield _fact(
            tr("Tools"), joined(trn("{count} call", "{count} calls", calls), tr("{count:,} failed", count=failures))
        )
    for tool in overview.tools[:_TOOLS_SHOWN]:
        failed = tr("{count:,} failed", count=tool.failures) if tool.failures else ""
        facts = joined(safe_line(tool.name, 40), failed, duration(tool.milliseconds))
        yield Block(f"{tool.calls:>{LABEL_CELLS - 2},}  {facts}", Style.WARNING if tool.failures else Style.PLAIN)
    yield from (_fact("", rest.text, rest.style) for rest in more(len(overview.tools) - _TOOLS_SHOWN))


def overview_blocks(overview: Overview, width: int = 80) -> list[Block]:
    """One line to a block. The chart fits `width`."""
    return list(_blocks(overview, width))
