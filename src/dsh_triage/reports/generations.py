"""A comparison of two generations, in words."""

from collections import Counter
from collections.abc import Iterator

from dsh_triage.query.generations import Comparison, Extent, TurnComparison
from dsh_triage.render.phrases import joined
from dsh_triage.render.styles import Block, Style
from dsh_triage.text import plural, safe_line

_TYPES_SHOWN = 8


def _types(counts: Counter[str]) -> str:
    commonest = counts.most_common(_TYPES_SHOWN)
    names = [safe_line(kind, 50) + (f" ×{count:,}" if count > 1 else "") for kind, count in commonest]
    return ", ".join([*names, "…"] if len(counts) > _TYPES_SHOWN else names)


def _extent(name: str, extent: Extent | None, with_seqs: bool) -> str:
    if extent is None:
        return ""
    has_seqs = with_seqs and extent.first_seq is not None
    seqs = f", seq {extent.first_seq}..{extent.last_seq}" if has_seqs else ""
    return f"{name}: {plural(extent.events, 'event')}{seqs}"


def _turn(turn: TurnComparison, older: str, newer: str) -> Iterator[Block]:
    if turn.older and turn.newer:
        where, style = "in both", Style.HEADING
    else:
        where, style = (f"in {older} only", Style.REMOVED) if turn.older else (f"in {newer} only", Style.ADDED)
    yield Block(joined(f"Turn {turn.turn}" if turn.turn else "Outside turns", where, safe_line(turn.prompt, 60)), style)
    extents = _extent(older, turn.older, turn.turn > 0), _extent(newer, turn.newer, turn.turn > 0)
    yield Block("  " + joined(*extents, by=" → "), Style.DIM)
    if turn.older and turn.newer:
        yield Block(f"  = {turn.shared:,} in both, {f'{turn.renumbered:,}' if turn.renumbered else 'none'} renumbered")
        if turn.chunks_folded:
            yield Block(f"  ~ {plural(turn.chunks_folded, 'chunk')} folded into replies")
        if turn.added:
            yield Block(f"  + added in {newer}: {_types(turn.added)}", Style.ADDED)
        if turn.left_out:
            yield Block(f"  - left out of {newer}: {_types(turn.left_out)}", Style.REMOVED)


def comparison_blocks(comparison: Comparison) -> list[Block]:
    older, newer = f"v{comparison.older_version}", f"v{comparison.newer_version}"
    if older == newer:
        older, newer = "the older", "the newer"
    sides = Counter((bool(turn.older), bool(turn.newer)) for turn in comparison.turns if turn.turn)
    headline = (
        f"{older} → {newer}: {plural(sides[True, True], 'turn')} in both, "
        f"{sides[True, False]:,} in {older} only, {sides[False, True]:,} in {newer} only"
    )
    return [
        Block(headline, Style.HEADING),
        *(block for turn in comparison.turns for block in _turn(turn, older, newer)),
    ]
