"""What the plugin's repair card shows: a `Triage.Examination` (plugin/host/triage.d.ts).

Copies of the plugin outlive an upgrade, so a key is never taken away.
"""

import re
from bisect import bisect
from collections.abc import Sequence
from dataclasses import replace

from dsh_triage.analysis.checked import Checked
from dsh_triage.catalogue.kind import Scope
from dsh_triage.changes.actions import Move
from dsh_triage.language import tr, trn
from dsh_triage.log.reader import open_log
from dsh_triage.problem import Problem
from dsh_triage.repair.log import nouns
from dsh_triage.repair.log.account import Loss, Quote
from dsh_triage.repair.log.nouns import RESULT
from dsh_triage.repair.plan import Outcome, Plan
from dsh_triage.reports.repair import repair_change
from dsh_triage.schema.values import Object, as_count, as_object, dump_json
from dsh_triage.store.home import Store
from dsh_triage.system.durable import digest
from dsh_triage.system.shell import command_line
from dsh_triage.text import safe_line

_QUOTES_SHOWN = 50
_REMARKS_SHOWN = 3
_PREVIEW_CHARACTERS = 240
_DETAIL_CHARACTERS = 400
_TAG = re.compile(r"</?[a-z_-]+>")


def card(store: Store, entry: Checked, causes: Sequence[tuple[Problem, str]], plan: Plan) -> Object:
    """Each cause comes with its `trouble`. `plan` in the result names all that the user is shown of the plan."""
    is_ready = plan.outcome is Outcome.READY
    shown = _plan_json(entry, plan if is_ready else replace(plan, repairs=(), loss=Loss()))
    needs_move = not is_ready and plan.needs_move
    # DSH keeps its registry in memory, and knows each session by its place.
    is_wide = any(isinstance(action, Move) for action in plan.actions) or (bool(plan.close_first) and not is_ready)
    # A repair of the home's own files is no part of the session's plan.
    is_wide |= not is_ready and any(each.kind.scope is Scope.HOME and each.kind.fix.is_repair for each, _ in causes)
    if needs_move:
        folder = tr("NEW_FOLDER")
        words = ["move", entry.session.id, "--to", folder]
        advice = tr(
            "Close DSH, run this command with the project's present folder in place of {word}, and start DSH again:",
            word=folder,
        )
    else:
        words = ["repair", entry.session.id, *(["--allow-loss"] if is_ready and plan.loss else [])]
        advice = tr("This needs DSH stopped. Close DSH, run this command, and start DSH again:")
    return {
        **shown,
        "causes": [_cause_json(problem, trouble) for problem, trouble in causes],
        "plan": digest([dump_json([entry.session.id, shown]).encode()]) if is_ready else None,
        "reason": "" if needs_move else safe_line(plan.reason),
        "needsDshStopped": needs_move or is_wide,
        "advice": advice,
        "command": safe_line(command_line("dsh-triage", *words, "--apply", *store.flags(for_another_shell=True))),
    }


def _cause_json(problem: Problem, trouble: str) -> Object:
    return {
        "code": problem.code,
        "trouble": trouble,
        "meaning": problem.kind.summary,
        "exactly": problem.kind.meaning,
        "detail": safe_line(problem.detail, _DETAIL_CHARACTERS),
        "remedy": safe_line(problem.remedy),
    }


def _plan_json(entry: Checked, plan: Plan) -> Object:
    quotes, left_out = plan.loss.quotes[:_QUOTES_SHOWN], len(plan.loss.quotes[_QUOTES_SHOWN:])
    # What is hidden is placed in the repaired log, whose lines may have moved.
    starts = _turn_starts(entry) if quotes and not (entry.analysis.issues and plan.loss.hidden) else []
    more = trn("… and {count} more text.", "… and {count} more texts.", left_out)
    missing = tr("A part of this session was lost before. The repair cannot bring all of it back.")
    return {
        "steps": [
            {"summary": each.repair.summary, "remarks": safe_line(" ".join(each.remarks[:_REMARKS_SHOWN]))}
            for each in plan.repairs
        ],
        "loss": repair_change(replace(plan, loss=replace(plan.loss, missing={}))).loss,
        "missing": missing if plan.loss.missing else "",
        "quotes": [_quote_json(quote, starts) for quote in quotes],
        "moreQuotes": more if left_out else "",
    }


def _turn_starts(entry: Checked) -> list[tuple[int, int]]:
    """Their lines and numbers."""
    with open_log(entry.session.current) as log:
        rows = (row for row in log.rows() if row.type == "turn/start")
        return [(row.line, as_count(as_object(row.value.get("data")).get("turn")) or 0) for row in rows]


def _quote_json(quote: Quote, starts: list[tuple[int, int]]) -> Object:
    start = quote.whole[: 4 * _PREVIEW_CHARACTERS]
    # DSH's tools wrap what they found in tags.
    text = safe_line(_TAG.sub(" ", start) if quote.noun == RESULT else start, _PREVIEW_CHARACTERS)
    size = trn("{count} character", "{count} characters", len(quote.whole))
    before = starts[: bisect(starts, (quote.line or 0, 0))]
    turn = tr("turn {turn}", turn=before[-1][1]) if before else ""
    about = " · ".join(filter(None, (nouns.counted(quote.noun), turn, size)))
    return {"noun": quote.noun, "about": about, "text": text, "isWhole": text == quote.whole.strip()}
