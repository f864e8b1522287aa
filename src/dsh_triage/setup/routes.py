"""What a provider refuses in every request, where one setting of its route makes DSH send it no more."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from dsh_triage.conversation.route import Route
from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.schema.values import as_list, as_object
from dsh_triage.setup.found import Correction, SetupProblem
from dsh_triage.store.layers import ROUTES_ROW, Profile
from dsh_triage.store.yaml_text import KeyPath, inline

_CHAT, _RESPONSES, _MESSAGES = "openai-completions", "openai-responses", "anthropic-messages"


class _Switch(NamedTuple):
    """A key of `compat`, for an error of this kind that has this word. DSH refuses it on a route of another API."""

    code: str
    word: str
    key: str
    value: Any = False
    apis: tuple[str, ...] = (_CHAT,)


_SWITCHES = (
    _Switch("developer-role", "", "supportsDeveloperRole", apis=(_CHAT, _RESPONSES)),
    _Switch("effort-unsupported", r"\breasoning_effort\b", "supportsReasoningEffort"),
    _Switch("route-setting", r"\bstore\b", "supportsStore"),
    _Switch("route-setting", r"stream_options|include_usage", "supportsUsageInStreaming"),
    _Switch("route-setting", r"use .?max_completion_tokens", "maxTokensField", "max_completion_tokens"),
    _Switch("route-setting", r"max_completion_tokens(?!.{0,4}is too large)", "maxTokensField", "max_tokens"),
    _Switch("route-setting", r"max_output_tokens", "supportsMaxOutputTokens", apis=(_RESPONSES,)),
    _Switch("route-setting", r"temperature", "supportsTemperature", apis=(_MESSAGES,)),
    _Switch("route-setting", r"eager_input_streaming", "supportsEagerToolInputStreaming", apis=(_MESSAGES,)),
    _Switch("tool-schema", r"\.strict\b|['\"]strict\b", "supportsStrictMode", apis=(_CHAT, _RESPONSES)),
)
_MOST_OUTPUT = re.compile(
    r"max_?(?:completion_|output_)?tokens.{0,120}?(?:\[\s*1\s*,|at most|<=|less than or equal to|maximum(?: value)?"
    r"(?: of| is)?|范围.{0,6}1\s*[,，~-])[\s`:]*(\d{3,7})",
    re.IGNORECASE | re.DOTALL,
)


def of_route(profile: Profile, route: Route, problem: Problem, error: str) -> list[SetupProblem] | None:
    """Empty if the route has that setting by now. None if no setting is known to help."""
    config = profile.routes.get(route.provider)
    setting = None if config is None else _setting(config, route.model, problem.code, error)
    if setting is None:
        return None
    path, value = setting
    held: Any = config
    for key in path:
        held = held[key] if isinstance(key, int) else as_object(held).get(key)
    if held == value or (path[-1] == "maxTokens" and type(held) is int and held < value):
        return []
    try:
        edit = profile.with_setting(ROUTES_ROW, ("providers", route.provider, *path), value)
    except TriageError:
        return None
    text = tr("Set `{key}: {value}` for the provider {name}.", key=path[-1], value=inline(value), name=route.provider)
    return [SetupProblem(replace(problem, path=edit.path), Correction(text, edit))]


def _setting(config: dict[str, Any], model: str, code: str, error: str) -> tuple[KeyPath, Any] | None:
    models = [as_object(each) for each in as_list(config.get("models"))]
    at = next((at for at, each in enumerate(models) if each.get("id") == model), None)
    if code == "route-setting" and at is not None and (limit := _MOST_OUTPUT.search(error)):
        return ("models", at, "maxTokens"), int(limit[1])
    for switch in _SWITCHES:
        if switch.code == code and config.get("api") in switch.apis and re.search(switch.word, error, re.IGNORECASE):
            # The route's own choice of a field may be what its other models need.
            is_contested = switch.value and as_object(config.get("compat")).get(switch.key) not in (None, switch.value)
            is_per_model = at is not None and (is_contested or switch.key in as_object(models[at].get("compat")))
            return (*(("models", at) if is_per_model and at is not None else ()), "compat", switch.key), switch.value
    return None
