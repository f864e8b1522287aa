"""The plugin's repair card and its buttons. It is no command: plugin/host/repairing.mjs runs it.

With `--plan`, it fails unless that is still the plan. Without `--apply` it only says whether a change could be made.
"""

import argparse
from collections.abc import Sequence
from contextlib import nullcontext

from dsh_triage.analysis.check import check_selection
from dsh_triage.analysis.checked import Checked
from dsh_triage.catalogue import surroundings
from dsh_triage.catalogue.kind import Scope
from dsh_triage.commands.shared import common
from dsh_triage.dsh.answers import Answer, Stage, told
from dsh_triage.dsh.asker import asking
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.log.findings import Verdict
from dsh_triage.problem import Problem
from dsh_triage.render.styles import Style
from dsh_triage.schema.values import Object
from dsh_triage.store.home import Store, find_store
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.targets import Selection
from dsh_triage.text import safe_line, safe_text

_CAUSES_SHOWN = 5
_DAMAGE = (surroundings.LOST_TURNS, surroundings.CONFLICT_COPY)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser()
    common.add_store_flags(parser)
    parser.add_argument("--session", required=True)
    parser.add_argument("--dsh-says", type=Stage, help="what the running DSH made of the log")
    parser.add_argument("--dsh-error", default="")
    parser.add_argument("--works", action="store_true", help="the page shows the session, and nothing has failed")
    parser.add_argument("--disproved", action="append", default=[], help="a problem that the running DSH has not")
    parser.add_argument("--plan")
    parser.add_argument("--quote", type=int, help="give the whole of this text that the plan loses")
    parser.add_argument("--allow-loss", action="store_true")
    parser.add_argument("--undo", help="take back the change of this name")
    parser.add_argument("--handover", action="store_true")
    parser.add_argument("--apply", action="store_true")
    args = parser.parse_args(argv)
    return common.run_guarded(lambda: _run(args))


def _run(args: argparse.Namespace) -> int:
    store = find_store(args.home, args.sessions_root)
    session = _session_with_id(store, args.session)
    work = _undo if args.undo else _hand_over if args.handover else _examine
    with asking(), told(session.id, Answer(args.dsh_says, args.dsh_error)) if args.dsh_says else nullcontext():
        common.print_json(work(args, store, session))
    return common.CLEAN


def _session_with_id(store: Store, session_id: str) -> Session:
    """A TARGET could also be a path, or a part of an id."""
    found = [session for session in list_sessions(store.root).sessions if session.id == session_id]
    if len(found) != 1:
        name = safe_line(session_id, 80)
        raise TriageError(tr("this home has {count} sessions with the id {id}", count=len(found), id=name))
    return found[0]


def _examine(args: argparse.Namespace, store: Store, session: Session) -> Object:
    (entry,) = check_selection(Selection(store, [session]), use_cache=True).entries
    causes = _causes(entry, args.disproved, args.works)
    if not (causes or args.plan or args.apply):
        return {"causes": []}
    # Most sessions that are opened are fine, and need not wait for these.
    from dsh_triage.changes.change import make
    from dsh_triage.commands.shared.handing_over import is_worth_handing_over
    from dsh_triage.repair.planner import plan_repair
    from dsh_triage.reports.card import card
    from dsh_triage.reports.repair import repair_change

    plan = plan_repair(store, session, allow_loss=True, disproved=args.disproved)
    shown = card(store, entry, causes, plan) | {"offersHandover": is_worth_handing_over(plan)}
    if not (args.plan or args.apply):
        return shown
    if shown["plan"] is None or shown["plan"] != args.plan:
        raise TriageError(tr("the session has changed since that plan was made, so it was left alone"))
    if args.quote is not None:
        return {"text": "".join(safe_text(quote.whole) for quote in plan.loss.quotes[args.quote :][:1])}
    if shown["loss"] and not args.allow_loss:
        raise TriageError(tr("this repair loses something, and that was not agreed to"))
    if not args.apply:
        return {}
    made = make(repair_change(plan))
    if made.error:
        raise made.error
    return {"undo": made.folder and made.folder.name}


def _undo(args: argparse.Namespace, store: Store, session: Session) -> Object:
    from dsh_triage.changes.undo import apply_undo, plan_undo

    undo, *_ = plan_undo(store, [session.id])
    if undo.record.folder.name != args.undo:
        raise TriageError(tr("that repair is no longer the last change to this session, so it was left alone"))
    if reason := undo.refusal or undo.obstacle:
        raise TriageError(reason)
    if args.apply:
        apply_undo(undo)
    return {}


def _hand_over(args: argparse.Namespace, store: Store, session: Session) -> Object:
    """The running DSH enters the new session in its workspace."""
    from dsh_triage.changes.change import make
    from dsh_triage.operations.handover.plan import plan_handover

    change = plan_handover(store, session, enters_workspace=False)
    if args.apply and (error := make(change).error):
        raise error
    remarks = " ".join(block.text for block in change.blocks if block.style is Style.WARNING)
    assert change.as_json is not None
    return {"newSession": change.sessions[0], "cwd": change.as_json()["cwd"], "remarks": remarks}


def _causes(entry: Checked, disproved: Sequence[str], works: bool) -> list[tuple[Problem, str]]:
    """One of each kind, with its trouble. A session that no workspace lists works, once it is on the screen."""
    causes: dict[str, tuple[Problem, str]] = {}
    for problem in (*entry.analysis.issues, *entry.blockers):
        trouble = _trouble_of(entry, problem)
        is_disproved = problem.code in disproved or (works and (trouble == "load" or problem.is_shared))
        if problem.kind != surroundings.NOT_IN_WORKSPACE and not is_disproved:
            causes.setdefault(problem.code, (problem, trouble))
    return list(causes.values())[:_CAUSES_SHOWN]


def _trouble_of(entry: Checked, problem: Problem) -> str:
    if problem in entry.analysis.issues:
        return "damage" if entry.analysis.verdict is Verdict.OPENS else "load"
    return "damage" if problem.kind in _DAMAGE else "load" if problem.kind.scope is Scope.ROW else "send"


if __name__ == "__main__":
    raise SystemExit(main())
