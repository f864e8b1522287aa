"""Retries of a model request: one chain, counted from 1, for each step and policy."""

from dsh_triage.language import tr
from dsh_triage.repair.log import placeholders
from dsh_triage.repair.log.draft import Draft, Entry, Repair
from dsh_triage.repair.log.misplaced import MISPLACED_EVENT
from dsh_triage.schema.values import Object, as_count, as_object, as_string

RETRY_CHAIN = Repair(
    "retry-chain",
    tr("Retries of one request are made one chain, with one id and counted from 1."),
    ("retry-fields", "retry-provider", "retry-numbering", "retry-id"),
)
STRAY_RETRY = Repair(
    "stray-retry", tr("The start of a retry that was never scheduled is taken out."), ("retry-started",)
)


def _provider_of(request: Object) -> object:
    return as_object(as_object(request.get("header")).get("config")).get("provider")


def repair_retries(draft: Draft) -> None:
    if not any(draft.entries({"llm/retry", "llm/retry-started"})):
        return
    provider: object = None
    headers = draft.entries({"request/header"})
    chains: dict[str, tuple[str, int]] = {}
    used: set[str] = set()
    waiting: dict[str, Object] = {}
    early: dict[str, Entry] = {}
    for entry in draft.entries({"request/header", "llm/retry", "llm/retry-started", "step/start"}):
        data = entry.data()
        said = repr((data.get("retryId"), data.get("retry")))
        if entry.type == "step/start":
            waiting.clear()
        elif entry.type == "request/header":
            provider = _provider_of(data)
        elif entry.type == "llm/retry":
            if provider is None and (header := next(headers, None)):
                draft.move(header, entry, MISPLACED_EVENT)
                provider = _provider_of(header.data())
            chain = repr((entry.place, data.get("policyKey"), provider))
            start = entry.next.data() if entry.next.type == "llm/retry-started" else {}
            own_id, count = chains.get(chain, (as_string(data.get("retryId")) or as_string(start.get("retryId")), 0))
            if not count and (not own_id or own_id in used):
                own_id = placeholders.message_id("retry", entry.seq)
            chains[chain] = own_id, count + 1
            used.add(own_id)
            fields: Object = {"retryId": own_id, "retry": count + 1}
            limit = as_count(data.get("maxRetries"))
            raised = {"maxRetries": count + 1} if limit and limit <= count and draft.format.is_closed else {}
            if "retryId" not in data and draft.format.has_early_forms:
                del fields["retryId"]  # An early form, for which DSH makes one up.
            draft.update(entry, RETRY_CHAIN, **fields, **raised, provider=provider or data.get("provider"))
            waiting[said] = {**fields, "turn": entry.turn, "step": entry.step}
            if started := early.pop(said, None):
                draft.move(started, entry.next, MISPLACED_EVENT)
                draft.update(started, RETRY_CHAIN, **waiting.pop(said))
        elif said in waiting or (len(waiting) == 1 and entry.previous.type == "llm/retry"):
            draft.update(entry, RETRY_CHAIN, **waiting.pop(said if said in waiting else next(iter(waiting))))
        elif early.setdefault(said, entry) is not entry:
            draft.drop(entry, STRAY_RETRY)
    for entry in early.values():
        if gap := draft.gap_before(entry, "llm/retry"):
            gap.unexplained -= 1
        draft.drop(entry, STRAY_RETRY)
