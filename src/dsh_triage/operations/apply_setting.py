"""Plans a suggested setting as a change to the profile, merged into the row that is in force there."""

from collections.abc import Iterator
from difflib import unified_diff
from functools import partial
from typing import Any, NamedTuple

from dsh_triage.changes.change import Change
from dsh_triage.changes.file_edits import actions_for
from dsh_triage.detours.signal import SuggestedSetting, Suggestion
from dsh_triage.errors import TriageError
from dsh_triage.language import english, tr
from dsh_triage.render.report import heading, line
from dsh_triage.render.styles import Style
from dsh_triage.schema.values import Object, as_list, as_object
from dsh_triage.store.home import Store
from dsh_triage.store.home_files import FileEdit
from dsh_triage.store.layers import BASE_BUNDLE, ROUTES_ROW, BadPatch, Profile, entries_in, profiles_of
from dsh_triage.store.yaml_text import KeyPath, decoded
from dsh_triage.text import safe_line, short_path

_SPILL_ROW = "spill-policy"
_DEEPSEEK_ROWS = {"deepseek-official": "llm-deepseek", "deepseek-account": "llm-deepseek-account"}
_PACKAGES = {
    "llm-deepseek": ("@deepseek-ai/dsh-llm-deepseek-api-key", "@deepseek-ai/dsh-llm-deepseek"),
    "llm-deepseek-account": ("@deepseek-ai/dsh-llm-deepseek-account",),
    ROUTES_ROW: ("@deepseek-ai/dsh-llm-pi-ai",),
    _SPILL_ROW: ("@deepseek-ai/dsh-spill-policy",),
}


class _Target(NamedTuple):
    """Where in a row's config a setting belongs, and what is there now."""

    row: str
    path: KeyPath
    config: Object


def _live_rows(profile: Profile, shipped: str) -> Iterator[tuple[str, Object]]:
    """The user may have switched off DSH's own row, and added the same plugin under another id."""
    own = [row.id for row in profile.rows.values() if row.is_inserted and row.name in _PACKAGES[shipped]]
    for row_id in [*own, *([shipped] if BASE_BUNDLE in profile.bundles else [])]:
        row = profile.row(row_id)
        if not (row and row.get("disabled")):
            yield row_id, row.config if row else {}


def _in_route(setting: SuggestedSetting, route: Object, is_deepseek: bool) -> KeyPath | None:
    if setting.key == "maxRetries":
        return "retryPolicy", "maxRetries"
    models = [as_object(model) for model in as_list(route.get("models"))]
    at = next((at for at, model in enumerate(models) if model.get("id") == setting.model), None)
    if is_deepseek:  # a model's own limit wins over the provider's
        return ("maxTokens",) if at is None or "maxTokens" not in models[at] else ("models", at, "maxTokens")
    if at is not None:
        return "models", at, "maxTokens"
    return None if models else ("modelOverrides", setting.model, "maxTokens")


def _target(profile: Profile, setting: SuggestedSetting) -> _Target | None:
    if not setting.provider:
        return next((_Target(row, (setting.key,), config) for row, config in _live_rows(profile, _SPILL_ROW)), None)
    for row, config in _live_rows(profile, ROUTES_ROW):
        routes = profile.routes if row == ROUTES_ROW else as_object(config.get("providers"))
        if setting.provider in routes and (path := _in_route(setting, as_object(routes[setting.provider]), False)):
            return _Target(row, ("providers", setting.provider, *path), {"providers": routes})
    for row, config in _live_rows(profile, shipped) if (shipped := _DEEPSEEK_ROWS.get(setting.provider)) else ():
        if path := _in_route(setting, config, True):
            return _Target(row, path, config)
    return None


def _value_at(holder: Any, path: KeyPath) -> Any:
    for key in path:
        holder = holder[key] if isinstance(key, int) else as_object(holder).get(key)
    return holder


def _edit(profile: Profile, target: _Target, setting: SuggestedSetting) -> FileEdit | None:
    """None if the limit is as low already."""
    now = _value_at(target.config, target.path)
    if type(now) is int and now <= setting.value:
        return None
    mode = (*target.path[:-1], "mode")
    needs_mode = setting.key == "maxRetries" and _value_at(target.config, mode) != "normal"
    first = profile.with_setting(target.row, mode, "normal") if needs_mode else None
    return profile.with_setting(target.row, target.path, setting.value, before=first)


def _require_readable(profile: Profile) -> None:
    """What a broken file says of the row cannot be known."""
    for layer in filter(None, map(profile.layer_at, profile.own_patches)):
        try:
            entries_in(layer)
        except BadPatch as error:
            message = tr("cannot use {file}: {error}. Run dsh-triage check first", file=layer.path, error=error)
            raise TriageError(message) from None


def _choose(store: Store, setting: SuggestedSetting, name: str | None) -> tuple[Profile, _Target]:
    profiles = profiles_of(store.home)
    if not store.home.joinpath("profiles").is_dir():
        raise TriageError(tr("{home} has no profile of DSH to change; name the home with --home", home=store.home))
    chosen = [profile for profile in profiles if name in (None, profile.name)]
    if not chosen:
        names = ", ".join(profile.name for profile in profiles)
        raise TriageError(tr("no profile is called {name}; there are: {names}", name=name, names=names))
    for profile in chosen:
        _require_readable(profile)
        if target := _target(profile, setting):
            return profile, target
    what = " ".join(filter(None, (setting.provider, setting.model))) or _SPILL_ROW
    names = ", ".join(profile.name for profile in chosen)
    raise TriageError(tr("{what} is not in use in any of these profiles: {names}", what=what, names=names))


def _diff(edit: FileEdit) -> list[str]:
    """With no lines around the change, since those may hold a key."""
    before, after = (decoded(content or b"").splitlines() for content in (edit.before, edit.after))
    return [safe_line(text) for text in unified_diff(before, after, n=0, lineterm="")][2:]


def plan_setting(store: Store, suggestion: Suggestion, profile_name: str | None, is_current_dsh: bool) -> Change:
    """`is_current_dsh` says that the logs come from a DSH that writes today's format. Raises TriageError."""
    setting = suggestion.setting
    assert setting is not None
    profile, target = _choose(store, setting, profile_name)
    if (
        not setting.provider
        and setting.key not in target.config
        and ("maxInlineBytes" in target.config or not is_current_dsh)
    ):
        # There the new key would replace the old one, and so switch the limit off.
        raise TriageError(tr("these sessions come from an older DSH, which has no setting {key}", key=setting.key))
    edit = _edit(profile, target, setting)
    key = ".".join(map(str, target.path))
    where = {"key": key, "value": setting.value, "row": target.row, "profile": profile.name}
    plan = tr("Set {key} to {value} on {row}, in the profile {profile}", **where)
    diff = _diff(edit) if edit else []
    seen, actions = actions_for([edit] if edit else [])
    if edit:
        styles = {"+": Style.OK, "-": Style.ERROR}
        blocks = [heading(plan), line(short_path(edit.path), indent=1)]
        blocks += [line(text, styles.get(text[0], Style.DIM), 2) for text in diff]
    else:
        blocks = [line(tr("{key} is at most {value} already on {row}, in the profile {profile}.", **where))]
    return Change(
        store=store,
        action="setting",
        blocks=blocks,
        as_json=partial(dict, where, suggestion=suggestion.id, file=edit and str(edit.path), diff=diff),
        verb=tr("Change the setting"),
        done=tr("The setting is changed. It holds from the next start of DSH at the latest."),
        actions=actions,
        seen=seen,
        notes=[english(plan)],
    )
