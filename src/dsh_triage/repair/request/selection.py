"""Gets a session going by choosing its model again, as the user would in the web UI. No message changes."""

from collections.abc import Sequence

from dsh_triage.catalogue.errors import EFFORT_UNSUPPORTED
from dsh_triage.catalogue.request import CONTEXT_OVERFLOW
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.repair.amendment import Amendment
from dsh_triage.repair.log.draft import Repair
from dsh_triage.repair.request.conversation import Conversation
from dsh_triage.rules.next_request.history import CHARACTERS_PER_TOKEN
from dsh_triage.schema.values import Object, as_count, as_object, as_string
from dsh_triage.store.profiles import Configuration

DROP_EFFORT = Repair(
    "default-effort", tr("The session goes on with its model's usual reasoning level."), (EFFORT_UNSUPPORTED.id,)
)
LARGER_MODEL = Repair(
    "larger-model", tr("The session goes on with the larger model that it had before."), (CONTEXT_OVERFLOW.id,)
)
_ROUTE_KEYS = ("provider", "model", "reasoningEffort")


def drop_effort(amendment: Amendment, _: Sequence[Problem]) -> None:
    """A level that the session has not chosen comes from the route's settings, which a choice does not change."""
    route = Conversation(amendment).request.route
    if route.provider and route.effort and amendment.can_append("model/selection"):
        amendment.append(DROP_EFFORT, "model/selection", {"provider": route.provider, "model": route.model})
        amendment.remark(DROP_EFFORT, tr("It was set to {effort}. You can choose another in DSH.", effort=route.effort))


def return_to_larger_model(amendment: Amendment, has: Configuration, *, may_change_provider: bool) -> None:
    """The last one that has answered in this session, is still set up, and has room for the whole history."""
    if not amendment.can_append("model/selection"):
        return
    request = Conversation(amendment).request
    if not request.failure or not request.is_refused_for(CONTEXT_OVERFLOW) or request.failure.refusal.is_about_bytes:
        return
    refusal, size = request.failure.refusal, sum(node.size for node in request.nodes)
    needed = max(refusal.prompt_tokens or 0, size // CHARACTERS_PER_TOKEN, refusal.limit or request.window)
    for config, window in reversed(_answered(amendment)):
        provider, model = as_string(config.get("provider")), as_string(config.get("model"))
        is_allowed = model != request.route.model if provider == request.route.provider else may_change_provider
        if is_allowed and window > needed and not (has.lacks_provider(provider) or has.lacks_model(provider, model)):
            amendment.append(LARGER_MODEL, "model/selection", config)
            remark = tr(
                "Your next prompt sends the history to {provider}/{model}, which takes {window:,} tokens. "
                "To use {small} again, first run /compact.",
                provider=provider,
                model=model,
                window=window,
                small=request.route.model,
            )
            amendment.remark(LARGER_MODEL, remark)
            return


def _answered(amendment: Amendment) -> list[tuple[Object, int]]:
    """Each route in the order of its replies, with its context in tokens."""
    answered: list[tuple[Object, int]] = []
    config: Object = {}
    window = 0
    for event in amendment.events():
        if event.type == "request/header":
            sent = as_object(as_object(event.data.get("header")).get("config"))
            config = {key: sent[key] for key in _ROUTE_KEYS if key in sent}
        elif event.type == "request/context":
            window = as_count(event.data.get("contextWindow")) or 0
        elif event.type == "assistant/message" and answered[-1:] != [(config, window)]:
            answered.append((config, window))
    return answered
