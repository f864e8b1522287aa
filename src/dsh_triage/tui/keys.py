"""The keys that the settings assign, checked against those that Textual knows."""

from collections.abc import Mapping

from textual.keys import Keys, key_to_character

from dsh_triage.errors import TriageError
from dsh_triage.language import tr
from dsh_triage.text import safe_line
from dsh_triage.tui.actions import SHOWN_AS, Action, Keymap

_WRITTEN_AS = {shown: key for key, shown in SHOWN_AS.items()}
_MODIFIERS = {"ctrl", "shift", "alt", "meta", "super", "hyper"}


def read_keymap(remapped: Mapping[str, str]) -> Keymap:
    """The default keys, with the user's in their place. A key that the user assigns leaves its default action."""
    actions = {action.id: action for action in Action}
    chosen: dict[str, Action] = {}
    for name, keys in remapped.items():
        if name not in actions:
            raise TriageError(
                tr(
                    "[keys] in the settings has no action {name}. The actions: {actions}",
                    name=name,
                    actions=", ".join(actions),
                )
            )
        for written in filter(None, [keys] if keys == "," else map(str.strip, keys.split(","))):
            key = _WRITTEN_AS.get(written, written)
            if not _is_key(key):
                raise TriageError(
                    tr(
                        "[keys] in the settings gives {name} the key {key}, which does not exist. "
                        "Keys are written like n, N, ctrl+n, f2, escape and pagedown",
                        name=name,
                        key=safe_line(key, 40),
                    )
                )
            if chosen.setdefault(key, actions[name]).id != name:
                raise TriageError(
                    tr(
                        "[keys] in the settings gives {key} to both {one} and {other}",
                        key=key,
                        one=chosen[key].id,
                        other=name,
                    )
                )
    taken = {key_to_character(key) for key in chosen if "+" not in key}
    defaults = ((key, action) for action in Action if action.id not in remapped for key in action.keys)
    return Keymap({key: action for key, action in defaults if key not in taken} | chosen)


def _is_key(key: str) -> bool:
    *modifiers, name = key.split("+")
    is_named = name in {each.value for each in Keys} or key_to_character(name) is not None
    return len(key) == 1 or (is_named and _MODIFIERS.issuperset(modifiers))
