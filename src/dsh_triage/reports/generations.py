"""A comparison of two generations, in words."""

from collections import Counter
from collections.abc import Iterator

from dsh_triage.language import tr, trn
from dsh_triage.query.generations import Comparison, Extent, TurnComparison
from dsh_triage.render.phrases import joined
from dsh_triage.render.styles import Block, Style
from dsh_triage.text import safe_line

_TYPES_SHOWN = 8


def _types(counts: Counter[str]) -> str:
    commonest = counts.most_common(_TYPES_SHOWN)
    names = [safe_line(kind, 50) + (f" ×{count:,}" if count > 1 else "") for kind, count in commonest]
    return ", ".join([*names, "…"] if len(counts) > _TYPES_SHOWN else names)


def _extent(name: str, extent: Extent | None, with_seqs: bool) -> str:
    if extent is None:
        return ""
    counted = trn("{name}: {count} event", "{name}: {count} events", extent.events, name=name)
    if not with_seqs or extent.first_seq is None:
        return counted
    return tr("{events}, seq {first}..{last}", events=counted, first=extent.first_seq, last=extent.last_seq)


def _turn(turn: TurnComparison, older: str, newer: str) -> Iterator[Block]:
    where, style = tr("in both"), Style.HEADING
    if not (turn.older and turn.newer):
        where, style = (
            tr("in {log} only", log=older if turn.older else newer),
            Style.REMOVED if turn.older else Style.ADDED,
        )
    name = tr("Turn {turn}", turn=turn.turn) if turn.turn else tr("Outside turns")
    yield Block(joined(name, where, safe_line(turn.prompt, 60)), style)
    extents = _extent(older, turn.older, turn.turn > 0), _extent(newer, turn.newer, turn.turn > 0)
    yield Block(joined(*extents, by=" → "), Style.DIM, 1)
    if turn.older and turn.newer:
        shared = tr(
            "{shared:,} in both, {count} renumbered",
            shared=turn.shared,
            count=f"{turn.renumbered:,}" if turn.renumbered else tr("none"),
        )
        yield Block(shared, indent=1, mark="=")
        if count := turn.chunks_folded:
            yield Block(
                trn("{count} chunk folded into replies", "{count} chunks folded into replies", count),
                indent=1,
                mark="~",
            )
        if turn.added:
            yield Block(tr("added in {log}: {types}", log=newer, types=_types(turn.added)), Style.ADDED, 1, "+")
        if turn.left_out:
            yield Block(tr("left out of {log}: {types}", log=newer, types=_types(turn.left_out)), Style.REMOVED, 1, "-")


def comparison_blocks(comparison: Comparison) -> list[Block]:
    older, newer = f"v{comparison.older_version}", f"v{comparison.newer_version}"
    if older == newer:
        older, newer = tr("the older"), tr("the newer")
    sides = Counter((bool(turn.older), bool(turn.newer)) for turn in comparison.turns if turn.turn)
    headline = tr(
        "{older} → {newer}: {turns} in both, {lost:,} in {older} only, {added:,} in {newer} only",
        older=older,
        newer=newer,
        turns=trn("{count} turn", "{count} turns", sides[True, True]),
        lost=sides[True, False],
        added=sides[False, True],
    )
    turns = (block for turn in comparison.turns for block in _turn(turn, older, newer))
    return [Block(headline, Style.HEADING), *turns]
