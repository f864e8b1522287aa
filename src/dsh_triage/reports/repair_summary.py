"""The plans for many sessions, grouped by what they do, and the receipt at the end."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dsh_triage.analysis.check import CheckReport
from dsh_triage.catalogue.kind import Fix, Severity
from dsh_triage.language import listed, tr, trn
from dsh_triage.render.phrases import named, sessions_counted
from dsh_triage.render.report import BLANK, failure, heading, line, more, typed, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.repair.attempts import Attempt, spare_copies
from dsh_triage.repair.log.draft import Repair
from dsh_triage.repair.plan import Outcome
from dsh_triage.reports.causes import Cause, cause_blocks, causes_of, explain_step, remedies
from dsh_triage.reports.check_json import blocker_json
from dsh_triage.reports.check_text import answer_lines, store_blocks
from dsh_triage.reports.quarantine import quarantine_command
from dsh_triage.reports.repair import NOTHING_LOST, plan_blocks, plan_json, quote_blocks
from dsh_triage.schema.values import Object, known
from dsh_triage.store.targets import Selection
from dsh_triage.system.locks import lock_warning
from dsh_triage.text import short_path

_MOST_IN_DETAIL = 5
_EXAMPLES = 3


def attempt_json(attempt: Attempt) -> Object:
    outcome = known(backup=attempt.backup and str(attempt.backup), error=attempt.error and str(attempt.error))
    return {**plan_json(attempt.plan), "applied": attempt.is_done, **outcome, **known(lockWarning=_blind(attempt))}


def attempts_blocks(attempts: Sequence[Attempt], verbose: bool = False) -> list[Block]:
    """A few plans in full, and many by what they do. A loss is always quoted."""
    troubled = [each for each in attempts if each.plan.outcome is not Outcome.SOUND]
    if verbose or len(troubled) <= _MOST_IN_DETAIL:
        blocks = [block for each in troubled for block in _attempt_blocks(each, verbose)]
    else:
        blocks = list(_grouped_blocks(troubled))
    blind = troubled and _blind(troubled[0])
    return [*blocks, BLANK, warning(blind, 0)] if blind else blocks


def _blind(attempt: Attempt) -> str | None:
    return lock_warning(attempt.plan.store.whole_root) if attempt.plan.store else None


def _attempt_blocks(attempt: Attempt, verbose: bool) -> Iterator[Block]:
    yield from (BLANK, *plan_blocks(attempt.plan, verbose))
    if attempt.error:
        yield failure(tr("Not done: {error}", error=attempt.error), 1)
    elif attempt.backup:
        yield line(tr("Done. The original is in {folder}", folder=short_path(attempt.backup)), Style.OK, 1, "✓")


def _counted(attempts: Sequence[Attempt]) -> str:
    return sessions_counted([each.plan.is_subagent for each in attempts])


def _grouped_blocks(attempts: Sequence[Attempt]) -> Iterator[Block]:
    harmless: list[Attempt] = []
    lossy: list[Attempt] = []
    failed: dict[str, list[Attempt]] = {}
    for each in attempts:
        if each.error or each.plan.outcome is Outcome.LEFT:
            failed.setdefault(str(each.error or each.plan.reason), []).append(each)
        else:
            (lossy if each.plan.loss else harmless).append(each)
    if harmless:
        count = _counted(harmless)
        done, due = tr("{sessions} repaired", sessions=count), tr("{sessions} can be repaired", sessions=count)
        yield from (BLANK, heading(done if harmless[0].backup else due), *_repairs_in(harmless))
        yield line(NOTHING_LOST, Style.OK, 1)
    if lossy:
        done = tr("{sessions} repaired with a loss", sessions=_counted(lossy))
        due = tr("{sessions} can be repaired only with a loss", sessions=_counted(lossy))
        yield from (BLANK, warning(done if lossy[0].backup else due, 0), *_repairs_in(lossy))
    for plan in (each.plan for each in lossy):
        name = named(plan.title, plan.session.id)
        yield line(tr("{session}: this {loses}", session=name, loses=plan.loss), Style.WARNING, 1)
        yield from quote_blocks(plan, _EXAMPLES)
    for reason, alike in failed.items():
        yield from (BLANK, failure(tr("{sessions} not repaired: {reason}", sessions=_counted(alike), reason=reason)))
        yield from (line(named(each.plan.title, each.plan.session.id), Style.DIM, 2) for each in alike[:_EXAMPLES])
        yield from more(len(alike) - _EXAMPLES, flag="--verbose")


def _repairs_in(attempts: Sequence[Attempt]) -> Iterator[Block]:
    counts: Counter[Repair] = Counter()
    for each in attempts:
        counts.update(list(dict.fromkeys(applied.repair for applied in each.plan.repairs)))
    for repair, count in counts.most_common():
        yield line(f"{count:,} × {repair.summary} ({repair.name})", indent=1)


def obstacle_blocks(selection: Selection, attempts: Sequence[Attempt]) -> list[Block]:
    """What blocks the whole store, and needs a choice that only the user can make."""
    blocks = []
    for listing in selection.listings.values():
        for path in listing.strays:
            blocks += [BLANK, failure(tr("A stray log keeps DSH from listing any session. Set it aside:"))]
            blocks.append(typed(quarantine_command(path), Style.COMMAND, 1, otherwise=short_path(path)))
        for path, reason in listing.unreadable:
            blocks.append(failure(tr("{path} cannot be read: {reason}", path=path, reason=reason)))
    for copies in spare_copies(attempts):
        words = tr("{count} sessions have one id, so DSH lists none. Set aside all but one:", count=len(copies))
        blocks += [BLANK, failure(words)]
        blocks += (typed(quarantine_command(path), Style.COMMAND, 1, otherwise=short_path(path)) for path in copies)
    return blocks


def tally(attempts: Sequence[Attempt]) -> str:
    """Each session counts once. Those that need a move may have been repaired too, so they have their own sentence."""
    outcomes = Counter(each.plan.outcome for each in attempts)
    counts = [
        (done := sum(each.is_done for each in attempts), tr("{count:,} repaired", count=done)),
        (due := sum(each.is_pending for each in attempts), tr("{count:,} can be repaired", count=due)),
        (failed := sum(each.error is not None for each in attempts), tr("{count:,} not done", count=failed)),
        (lossy := outcomes[Outcome.NEEDS_LOSS], tr("{count:,} only with a loss", count=lossy)),
        (left := outcomes[Outcome.LEFT], tr("{count:,} cannot be repaired", count=left)),
        (sound := outcomes[Outcome.SOUND], tr("{count:,} with nothing to repair", count=sound)),
    ]
    told = listed([words for count, words in counts if count], tr(", ")) or tr("nothing to do")
    summary = tr("{sessions}: {counts}.", sessions=_counted(attempts), counts=told)
    if moves := sum(each.plan.needs_move for each in attempts):
        return trn(
            "{summary} {count} of them needs a move to another folder.",
            "{summary} {count} of them need a move to another folder.",
            moves,
            summary=summary,
        )
    return summary


def receipt_blocks(attempts: Sequence[Attempt], now: CheckReport, store_flags: Sequence[str] = ()) -> list[Block]:
    """What is usable now, and what is still blocked and why. `now` is a check made afterwards."""
    blocks = [line(tally(attempts), Style.HEADING), *map(line, answer_lines(now))]
    blocks += store_blocks(now, store_flags)
    waiting = {each.plan.session.id for each in attempts if each.waits_for_loss}
    for cause in causes_of(now.entries):
        if not cause.is_warning:
            blocks += [BLANK, *cause_blocks(cause, _next_steps(cause, waiting, store_flags, now.is_whole))]
    if any(each.backup for each in attempts):
        blocks += [BLANK, line(tr("Restart DSH if it is running: it remembers sessions."))]
    return blocks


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
