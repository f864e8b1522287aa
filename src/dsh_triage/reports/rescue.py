"""The plans for many sessions, grouped by what they do, and the receipt at the end."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dsh_triage.analysis.check import CheckReport
from dsh_triage.catalogue.kind import Fix, Severity
from dsh_triage.render.styles import Block, Style
from dsh_triage.repair.log.draft import Repair
from dsh_triage.repair.plan import Outcome
from dsh_triage.repair.rescue import Attempt, spare_copies
from dsh_triage.reports.causes import Cause, cause_blocks, causes_of, explain_step, remedies
from dsh_triage.reports.check_json import blocker_json
from dsh_triage.reports.check_text import answer_lines, store_lines
from dsh_triage.reports.offer import line
from dsh_triage.reports.quarantine import quarantine_command
from dsh_triage.reports.repair import NOTHING_LOST, repair_offer
from dsh_triage.schema.values import Object, known
from dsh_triage.store.targets import Selection
from dsh_triage.system.locks import lock_warning
from dsh_triage.system.shell import command_line
from dsh_triage.text import plural

BLANK = Block("")
CHANGES_SHOWN = 5
_MOST_IN_DETAIL = 5
_EXAMPLES = 3


def attempt_blocks(attempt: Attempt, limit: int | None = CHANGES_SHOWN) -> list[Block]:
    blocks = [BLANK, *repair_offer(attempt.plan, limit).blocks]
    if attempt.backup:
        blocks.append(line(f"  ✓ Done. The original is in {attempt.backup}", Style.OK))
    elif attempt.error:
        blocks.append(line(f"  ✗ Not done: {attempt.error}", Style.ERROR))
    return blocks


def attempt_json(attempt: Attempt) -> Object:
    outcome = known(backup=attempt.backup and str(attempt.backup), error=attempt.error and str(attempt.error))
    return {**repair_offer(attempt.plan, 0).as_json(), "applied": attempt.backup is not None, **outcome}


def rescue_blocks(attempts: Sequence[Attempt]) -> list[Block]:
    """A few plans in full, and many by what they do. A loss is always quoted."""
    troubled = [each for each in attempts if each.plan.outcome is not Outcome.SOUND]
    if len(troubled) <= _MOST_IN_DETAIL:
        return [block for each in troubled for block in attempt_blocks(each)]
    harmless: list[Attempt] = []
    lossy: list[Attempt] = []
    failed: dict[str, list[Attempt]] = {}
    for each in troubled:
        if each.error or each.plan.outcome is Outcome.LEFT:
            failed.setdefault(str(each.error or each.plan.reason), []).append(each)
        else:
            (lossy if each.plan.loss else harmless).append(each)
    blocks = [*_harmless_blocks(harmless), *_lossy_blocks(lossy)]
    for reason, alike in failed.items():
        blocks += [BLANK, line(f"✗ {plural(len(alike), 'session')} not repaired: {reason}", Style.ERROR)]
        blocks += [line(f"    {each.plan.session.id}", Style.DIM) for each in alike[:_EXAMPLES]]
        if len(alike) > _EXAMPLES:
            blocks.append(line(f"    … {len(alike) - _EXAMPLES:,} more", Style.DIM))
    store = troubled[0].plan.store
    if warning := store and lock_warning(store.whole_root):
        blocks += [BLANK, line(f"! {warning}", Style.WARNING)]
    return blocks


def _harmless_blocks(attempts: Sequence[Attempt]) -> Iterator[Block]:
    if not attempts:
        return
    state = "can be repaired" if attempts[0].is_pending else "repaired"
    yield from (BLANK, line(f"→ {plural(len(attempts), 'session')} {state}", Style.HEADING))
    yield from _repairs_in(attempts)
    yield line(f"  {NOTHING_LOST}", Style.OK)


def _lossy_blocks(attempts: Sequence[Attempt]) -> Iterator[Block]:
    if not attempts:
        return
    state = "repaired" if attempts[0].backup else "can be repaired only"
    yield from (BLANK, line(f"! {plural(len(attempts), 'session')} {state} with a loss", Style.WARNING))
    yield from _repairs_in(attempts)
    for plan in (each.plan for each in attempts):
        yield line(f"  {plan.session.id}: this {plan.loss}", Style.WARNING)
        yield from (line(f"    {quote}") for quote in plan.loss.quotes[:_EXAMPLES])
        if more := len(plan.loss.quotes[_EXAMPLES:]):
            yield line(f"    … {more:,} more", Style.DIM)


def _repairs_in(attempts: Sequence[Attempt]) -> Iterator[Block]:
    counts: Counter[Repair] = Counter()
    for each in attempts:
        counts.update(list(dict.fromkeys(applied.repair for applied in each.plan.repairs)))
    for repair, count in counts.most_common():
        yield line(f"  {repair.name} ({count:,}): {repair.summary}")


def is_grouped(attempts: Sequence[Attempt]) -> bool:
    return sum(each.plan.outcome is not Outcome.SOUND for each in attempts) > _MOST_IN_DETAIL


def obstacle_blocks(selection: Selection, attempts: Sequence[Attempt]) -> list[Block]:
    """What blocks the whole store, and needs a choice that only the user can make."""
    lines = []
    for listing in selection.listings.values():
        for path in listing.strays:
            lines += ["", f"✗ A stray log blocks the whole store. To set it aside: {quarantine_command(path)}"]
        lines += (f"✗ {path} cannot be read: {reason}" for path, reason in listing.unreadable)
    for copies in spare_copies(attempts):
        lines += ["", f"✗ {len(copies)} sessions have one id, which blocks the whole store. Set aside all but one:"]
        lines += (f"  {quarantine_command(path)}" for path in copies)
    return [line(text) for text in lines]


def tally(attempts: Sequence[Attempt]) -> str:
    outcomes = Counter(each.plan.outcome for each in attempts)
    in_need_of_a_move = sum(each.plan.outcome is Outcome.SOUND and bool(each.plan.blockers) for each in attempts)
    counts = {
        "repaired": sum(each.backup is not None for each in attempts),
        "can be repaired": sum(each.is_pending for each in attempts),
        "not done": sum(each.error is not None for each in attempts),
        "only with --allow-loss": outcomes[Outcome.NEEDS_LOSS],
        "cannot be repaired": outcomes[Outcome.LEFT],
        "in need of a move": in_need_of_a_move,
        "in no need of repair": outcomes[Outcome.SOUND] - in_need_of_a_move,
    }
    told = ", ".join(f"{count:,} {words}" for words, count in counts.items() if count)
    return f"{plural(len(attempts), 'session')}: {told or 'nothing to do'}."


def receipt_blocks(attempts: Sequence[Attempt], now: CheckReport, store_flags: Sequence[str] = ()) -> list[Block]:
    """What is usable now, what is still blocked and why, and how to undo. `now` is a check made afterwards."""
    blocks = [BLANK, line(tally(attempts), Style.HEADING), *map(line, answer_lines(now))]
    blocks += map(line, store_lines(now, store_flags))
    waiting = {each.plan.session.id for each in attempts if _waits_for_loss(each)}
    for cause in causes_of(now.entries):
        if not cause.is_warning:
            blocks += [BLANK, *cause_blocks(cause, _next_steps(cause, waiting, store_flags, now.is_whole))]
    if done := list(dict.fromkeys(each.plan.session.id for each in attempts if each.backup)):
        targets = done if len(done) <= _EXAMPLES or not now.is_whole else ["--all"]
        blocks += [BLANK, line("Restart DSH if it is running: it remembers sessions.")]
        blocks.append(line(f"undo:    {command_line('dsh-triage', 'undo', *store_flags, *targets)}", Style.COMMAND))
        if targets == ["--all"]:
            blocks.append(line("         That lists earlier changes too. Name sessions to take back only theirs."))
    return blocks


def _waits_for_loss(attempt: Attempt) -> bool:
    return attempt.plan.outcome is Outcome.NEEDS_LOSS or attempt.plan.more_with_loss


def _next_steps(cause: Cause, waiting: set[str], store_flags: Sequence[str], is_whole: bool) -> Iterator[str]:
    if cause.kind.fix is Fix.MOVE:
        yield from remedies(cause, store_flags, is_whole)
    elif any(entry.session.id in waiting for entry in cause.entries):
        yield from remedies(cause, [*store_flags, "--allow-loss"], is_whole)
    elif cause.kind.severity is Severity.BLOCKS and all(entry.archived for entry in cause.entries):
        yield from remedies(cause, store_flags, is_whole)
    else:
        yield explain_step(cause.kind)


def receipt_json(now: CheckReport) -> Object:
    blocked = [
        {
            "sessionId": entry.session.id,
            "issues": list(dict.fromkeys(issue.code for issue in entry.analysis.issues)),
            "blockers": [blocker_json(blocker) for blocker in entry.blockers],
        }
        for entry in now.entries
        if entry.blockers or entry.analysis.issues
    ]
    usable = [entry.session.id for entry in now.entries if entry.usable]
    return {
        "usable": usable,
        "blocked": blocked,
        "archived": [each.session.id for each in now.entries if each.archived],
    }
