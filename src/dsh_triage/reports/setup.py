"""The repair of a home's setup, and a rehearsal, as text and as JSON."""

from collections.abc import Iterator
from functools import partial

from dsh_triage.catalogue.startup import REHEARSAL_FAILED
from dsh_triage.changes.change import Change
from dsh_triage.language import tr, trn
from dsh_triage.rehearsal.search import Rehearsal
from dsh_triage.rehearsal.trial import Trial
from dsh_triage.render.report import BLANK, failure, heading, line, typed, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.repair.setup_attempt import SetupAttempt
from dsh_triage.repair.setup_plan import apply_setup
from dsh_triage.reports.check_json import problem_json
from dsh_triage.schema.values import Object, known
from dsh_triage.setup.found import place
from dsh_triage.store.paths import unescape
from dsh_triage.text import safe_line, short_path


def attempt_blocks(attempt: SetupAttempt, has_session_repairs: bool = False) -> Iterator[Block]:
    is_of_a_repair = has_session_repairs or bool(attempt.plan.steps)
    if attempt.rehearsal:
        yield from (BLANK, *rehearsal_blocks(attempt.rehearsal, is_of_a_repair=is_of_a_repair))
        if attempt.has_failed_rehearsal and is_of_a_repair and not (attempt.backup or attempt.is_pending):
            hint = tr("So nothing is changed. Without --rehearse, the repairs can be made all the same.")
            yield typed(hint, indent=1, otherwise=tr("So nothing is changed."))
    yield from _plan_blocks(attempt)


def _plan_blocks(attempt: SetupAttempt) -> Iterator[Block]:
    plan = attempt.plan
    if not plan.steps:
        return
    if attempt.waits_for_loss:
        hint = tr("DSH's own files can be repaired only with --allow-loss")
        title = typed(hint, Style.WARNING, mark="!", otherwise=tr("DSH's own files can be repaired only with a loss"))
    else:
        title = heading(tr("DSH's own files can be repaired"))
    yield from (BLANK, title)
    for problem, correction in plan.steps:
        is_there = problem.is_shared and problem.path == correction.edit.path
        yield line(place(correction.edit.path, problem.line if is_there else None), Style.DIM, 1)
        yield line(f"{problem.detail} ({problem.code})", indent=2)
        yield line(correction.text, indent=2, mark="→")
        if correction.loss:
            yield warning(correction.loss, 2)
    if not plan.loss:
        yield line(tr("Every plugin, key, setting and comment is kept."), Style.OK, 1)
    if attempt.error:
        yield failure(tr("Not done: {error}", error=attempt.error), 1)
    elif attempt.backup:
        yield line(tr("Done. The original is in {folder}", folder=short_path(attempt.backup)), Style.OK, 1, "✓")


def setup_change(attempt: SetupAttempt) -> Change:
    """With its rehearsal, if it had one."""
    return Change(
        store=attempt.plan.store,
        action="repair",
        blocks=list(attempt_blocks(attempt))[1:],
        as_json=partial(setup_json, attempt),
        verb=tr("repair, with this loss") if attempt.plan.loss else tr("repair"),
        done=tr("DSH's own files are repaired. Start DSH again."),
        sessions=tuple(unescape(folder.name) for folder in attempt.plan.sessions),
        loss=safe_line(attempt.plan.loss),
        perform=partial(apply_setup, attempt.plan) if attempt.is_pending else None,
    )


def setup_json(attempt: SetupAttempt) -> Object:
    repairs = [
        known(problem=problem_json(problem), file=str(each.edit.path), summary=each.text, loss=each.loss or None)
        for problem, each in attempt.plan.steps
    ]
    return known(
        repairs=repairs,
        needsAllowLoss=attempt.waits_for_loss,
        applied=attempt.backup is not None,
        backup=attempt.backup and str(attempt.backup),
        error=attempt.error and str(attempt.error),
    )


def rehearsal_blocks(rehearsal: Rehearsal, *, is_of_a_repair: bool = False) -> Iterator[Block]:
    last = rehearsal.last
    how = trn(
        "Rehearsal on a copy, with {dsh} and the profile {profile}: {count} start",
        "Rehearsal on a copy, with {dsh} and the profile {profile}: {count} starts",
        rehearsal.starts,
        dsh=short_path(rehearsal.dsh),
        profile=rehearsal.profile,
    )
    yield line(how, Style.HEADING)
    for culprit in rehearsal.culprits:
        yield failure(culprit.trial.account, 1)
        yield line(tr("The cause is {part}.", part=culprit.label), indent=2)
    if last.error:
        yield from (failure(last.account, 1), line(_advice(rehearsal), indent=2))
    elif is_of_a_repair:
        yield line(tr("With the repair, DSH started and answered."), Style.OK, 1, "✓")
    elif rehearsal.culprits:
        yield line(tr("Without that, DSH started and answered."), indent=1)
    else:
        yield line(tr("DSH started and answered."), Style.OK, 1, "✓")
    for name, reason in last.not_loaded:
        yield warning(tr("DSH goes on without {name}, which did not load: {reason}", name=name, reason=reason))
    yield from (line(text, Style.DIM, 1) for text in _limits(rehearsal))


def _advice(rehearsal: Rehearsal) -> str:
    if rehearsal.suspect:
        return tr(
            "That leads to {part}. It tried to reach the network, which a rehearsal does not have, so it stays on. "
            "If DSH fails with the same error, switch it off.",
            part=rehearsal.suspect,
        )
    if rehearsal.last.proves_nothing:
        return tr("That proves nothing: a rehearsal has no real keys, and your running DSH may hold a port.")
    if rehearsal.is_searched:
        return f"{REHEARSAL_FAILED.summary} {REHEARSAL_FAILED.remedy}"
    return tr("First put right what is wrong in DSH's own files, then rehearse again.")


def _limits(rehearsal: Rehearsal) -> Iterator[str]:
    if rehearsal.session:
        yield tr("The session was {session}.", session=rehearsal.session)
    elif rehearsal.last.is_new_session:
        yield tr("A new session was used, so this says nothing of yours.")
    if rehearsal.last.is_stand_in:
        yield tr("The session's own provider cannot be rehearsed, so DeepSeek's route stood in for it.")
    if not rehearsal.last.error:
        yield tr("The model was a scripted one: no provider was asked, and nothing was spent.")
    for path in rehearsal.left_out:
        yield tr("{path} was too large to copy.", path=short_path(path))


def rehearsal_json(rehearsal: Rehearsal) -> Object:
    culprits = [
        known(name=each.name, path=str(each.path), line=each.line, **_trial_json(each.trial))
        for each in rehearsal.culprits
    ]
    return known(
        dsh=str(rehearsal.dsh),
        profile=rehearsal.profile,
        sessionId=rehearsal.session,
        starts=rehearsal.starts,
        culprits=culprits,
        answered=not rehearsal.last.error,
        **_trial_json(rehearsal.last),
        provesNothing=rehearsal.last.proves_nothing or None,
        standIn=rehearsal.last.is_stand_in or None,
        notLoaded=[{"name": name, "reason": reason} for name, reason in rehearsal.last.not_loaded],
    )


def _trial_json(trial: Trial) -> Object:
    return {"failedAt": trial.stage.value, "error": trial.error} if trial.error else {}
