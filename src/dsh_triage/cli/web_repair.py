"""What the plugin's repair card shows, and its button. It is no command: plugin/host/repairing.mjs runs it.

It prints a `Triage.Examination` (plugin/host/triage.d.ts). With `--plan`, it fails unless that is still the plan.
"""

import argparse
from collections.abc import Sequence

from dsh_triage.analysis.check import check_selection
from dsh_triage.analysis.checked import Checked
from dsh_triage.catalogue import surroundings
from dsh_triage.catalogue.kind import Fix, Scope
from dsh_triage.changes.actions import Move
from dsh_triage.commands.shared import common
from dsh_triage.errors import TriageError
from dsh_triage.log.findings import Verdict
from dsh_triage.problem import Problem
from dsh_triage.schema.values import Object, dump_json
from dsh_triage.store.home import Store, find_store
from dsh_triage.store.listing import Session, list_sessions
from dsh_triage.store.targets import Selection
from dsh_triage.system.durable import digest
from dsh_triage.system.shell import command_line
from dsh_triage.text import safe_line

_CAUSES_SHOWN = 5
_REMARKS_SHOWN = 3
_DETAIL_CHARACTERS = 400
_DAMAGE = (surroundings.LOST_TURNS, surroundings.CONFLICT_COPY)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser()
    common.add_store_flags(parser)
    parser.add_argument("--session", required=True)
    parser.add_argument("--plan")
    parser.add_argument("--allow-loss", action="store_true")
    parser.add_argument("--apply", action="store_true")
    args = parser.parse_args(argv)
    return common.run_guarded(lambda: _run(args))


def _run(args: argparse.Namespace) -> int:
    store = find_store(args.home, args.sessions_root, writing=True)
    session = _session_with_id(store, args.session)
    (entry,) = check_selection(Selection(store, [session]), use_cache=True).entries
    causes = _causes(entry)
    if not (causes or args.plan or args.apply):
        common.print_json({"causes": []})
        return common.CLEAN
    # Most sessions that are opened are sound, and need not wait for these.
    from dsh_triage.repair.plan import Outcome, apply_repair
    from dsh_triage.repair.planner import plan_repair

    plan = plan_repair(store, session, allow_loss=True)
    is_ready = plan.outcome is Outcome.READY
    steps = [(each.repair.summary, *each.remarks[:_REMARKS_SHOWN]) for each in plan.repairs if is_ready]
    shown: Object = {
        "steps": [{"summary": summary, "remarks": safe_line(" ".join(remarks))} for summary, *remarks in steps],
        "loss": safe_line(f"This repair {plan.loss}.") if is_ready and plan.loss else "",
        "quotes": [{"noun": each.noun, "line": each.line, "text": each.text} for each in plan.loss.quotes if is_ready],
    }
    name = digest([dump_json([session.id, shown]).encode()]) if is_ready else None
    if args.plan or args.apply:
        if name is None or name != args.plan:
            raise TriageError("the session has changed since that plan was made, so it was left alone")
        if plan.loss and not args.allow_loss:
            raise TriageError("this repair loses something, and that was not agreed to")
    if args.apply:
        apply_repair(plan)
    needs_move = not is_ready and any(blocker.kind.fix is Fix.MOVE for blocker in entry.blockers)
    words = ["move", session.id, "--to", "FOLDER"] if needs_move else ["repair", session.id]
    if shown["loss"]:
        words.append("--allow-loss")
    # DSH keeps its registry in memory, and knows each session by its place.
    is_wide = any(isinstance(action, Move) for action in plan.actions) or (bool(plan.close_first) and not is_ready)
    common.print_json(
        {
            **shown,
            "causes": causes,
            "plan": name,
            "reason": "" if needs_move else safe_line(plan.reason),
            "needsDshStopped": needs_move or is_wide,
            "command": safe_line(command_line("dsh-triage", *words, "--apply", *_store_flags(store))),
        }
    )
    return common.CLEAN


def _session_with_id(store: Store, session_id: str) -> Session:
    """A TARGET could also be a path, or a part of an id."""
    found = [session for session in list_sessions(store.root).sessions if session.id == session_id]
    if len(found) != 1:
        raise TriageError(f"this home has {len(found) or 'no'} sessions with the id {safe_line(session_id, 80)}")
    return found[0]


def _causes(entry: Checked) -> list[Object]:
    """One of each kind. A session that no workspace lists works all the same, once it is on the screen."""
    causes: dict[str, Object] = {}
    for problem in (*entry.analysis.issues, *entry.blockers):
        kind = problem.kind
        if kind != surroundings.NOT_IN_WORKSPACE:
            remedy = safe_line(kind.remedy.replace(" ID", f" {command_line(entry.session.id)}"))
            words = {"meaning": kind.summary, "detail": safe_line(problem.detail, _DETAIL_CHARACTERS), "remedy": remedy}
            causes.setdefault(kind.id, {"code": kind.id, "trouble": _trouble_of(entry, problem), **words})
    return list(causes.values())[:_CAUSES_SHOWN]


def _trouble_of(entry: Checked, problem: Problem) -> str:
    if problem in entry.analysis.issues:
        return "damage" if entry.analysis.verdict is Verdict.OPENS else "load"
    return "damage" if problem.kind in _DAMAGE else "load" if problem.kind.scope is Scope.ROW else "send"


def _store_flags(store: Store) -> list[str]:
    elsewhere = [] if store.root == store.home / "sessions" else ["--sessions-root", str(store.root)]
    return ["--home", str(store.home), *elsewhere]


if __name__ == "__main__":
    raise SystemExit(main())
