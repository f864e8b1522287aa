"""The one table of actions. Keys, hints, help and the command palette are all made from it."""

from collections.abc import Mapping
from typing import NamedTuple

from textual.keys import Keys, key_to_character

from dsh_triage.errors import TriageError
from dsh_triage.text import safe_line


class Action(NamedTuple):
    id: str
    keys: str
    hint: str
    help: str


GROUPS = {
    "Find the trouble": (
        Action("next_problem", "e", "next problem", "Next problem; after the last, the next sick session"),
        Action("previous_problem", "E", "previous problem", "Previous problem"),
        Action("next_detour", "d", "next detour", "Next detour; after the last, the next session with one"),
        Action("previous_detour", "D", "previous detour", "Previous detour"),
        Action("attention", "p", "problems only", "Show only the sessions that need attention, or all"),
        Action("overview", "o", "overview", "Overview of the store"),
    ),
    "Search": (
        Action("search", "/", "search", "Search this log; in the tree, narrow it by title, id or workspace"),
        Action("next_hit", "n", "next hit", "Next search hit"),
        Action("previous_hit", "N", "previous hit", "Previous search hit"),
        Action("filter", "f", "filter", "Filter the events, as in type:tool/* is:error turn:3..5"),
        Action("grep", "s", "search all", "Search every session"),
        Action("go_to", ":", "go to", "Go to a seq, a line or a turn"),
    ),
    "Mend and share": (
        Action("repair", "R", "repair", "Repair or quarantine: shows the plan and asks"),
        Action("resume", "C", "continue", "Continue an interrupted session: shows the plan and asks"),
        Action("undo", "U", "undo", "Undo a repair or a quarantine"),
        Action("export", "x", "export", "Export: a transcript, JSONL, or a redacted log for a bug report"),
        Action("copy", "y", "copy", "Copy what is in front of you: the finding, the event, or in the tree the path"),
        Action("copy_path", "Y", "copy path", "Copy the path of the log"),
    ),
    "Views": (
        Action("transcript", "t", "transcript", "Transcript, or back to the table"),
        Action("fold", "space", "fold", "Fold or unfold a branch, a run of chunks or a transcript entry"),
        Action("follow", "F", "follow", "Follow the log as DSH writes it, or stop"),
        Action("reload", "r", "reload", "Read the log again"),
        Action("generations", "a", "all generations", "Show all generations in the tree, or hide them"),
        Action("compare", "v", "compare", "Compare two generations turn by turn"),
        Action("tab_details", "1", "details", "Details tab"),
        Action("tab_findings", "2", "findings", "Findings tab"),
        Action("tab_json", "3", "JSON", "JSON tab"),
        Action("tab_session", "4", "session", "Session tab: turns, tokens, tools, context size"),
        Action("zoom", "z", "zoom", "Zoom the pane, or put it back"),
        Action("theme", "T", "theme", "Light or dark theme"),
    ),
    "Move": (
        Action("open", "enter", "open", "Open, or follow a link: call to result, parent to sub-agent"),
        Action("back", "escape", "back", "Back: cancel, return from a link, lift a search or a filter"),
        Action("next_pane", "tab", "pane", "Next pane"),
        Action("previous_pane", "shift+tab", "previous pane", "Previous pane"),
        Action("down", "down,j", "down", "Down"),
        Action("up", "up,k", "up", "Up"),
        Action("left", "left,h", "left", "Close a branch; previous tab"),
        Action("right", "right,l", "right", "Open a branch; next tab"),
        Action("page_down", "pagedown,ctrl+d", "page down", "A page down"),
        Action("page_up", "pageup,ctrl+u", "page up", "A page up"),
        Action("top", "g,home", "top", "To the top"),
        Action("bottom", "G,end", "end", "To the end"),
        Action("next_turn", "]", "next turn", "Next turn"),
        Action("previous_turn", "[", "previous turn", "Previous turn"),
    ),
    "Program": (
        Action("help", "?,f1", "help", "This help"),
        Action("palette", "ctrl+p", "commands", "Command palette"),
        Action("quit", "q,ctrl+c", "quit", "Quit"),
    ),
}
ACTIONS = {action.id: action for actions in GROUPS.values() for action in actions}
_SHOWN_AS = {"escape": "esc", "up": "↑", "down": "↓", "left": "←", "right": "→", "pagedown": "pgdn", "pageup": "pgup"}
_WRITTEN_AS = {shown: key for key, shown in _SHOWN_AS.items()}
_MODIFIERS = {"ctrl", "shift", "alt", "meta", "super", "hyper"}


def _is_key(key: str) -> bool:
    *modifiers, name = key.split("+")
    is_named = name in {each.value for each in Keys} or key_to_character(name) is not None
    return len(key) == 1 or (is_named and _MODIFIERS.issuperset(modifiers))


class Keymap:
    """The default keys, with the user's in their place. A key that the user assigns leaves its default action."""

    def __init__(self, remapped: Mapping[str, str]) -> None:
        for name in remapped:
            if name not in ACTIONS:
                raise TriageError(f"[keys] in the settings has no action {name}. The actions: {', '.join(ACTIONS)}")
        self._actions = {
            key: name for name, action in ACTIONS.items() if name not in remapped for key in action.keys.split(",")
        }
        chosen: dict[str, str] = {}
        for name, keys in remapped.items():
            for written in filter(None, [keys] if keys == "," else map(str.strip, keys.split(","))):
                key = _WRITTEN_AS.get(written, written)
                if not _is_key(key):
                    raise TriageError(
                        f"[keys] in the settings gives {name} the key {safe_line(key, 40)}, which does not exist. "
                        "Keys are written like n, N, ctrl+n, f2, escape and pagedown"
                    )
                if chosen.setdefault(key, name) != name:
                    raise TriageError(f"[keys] in the settings gives {key} to both {chosen[key]} and {name}")
        self._actions.update(chosen)

    def action_for(self, key: str, character: str | None) -> str | None:
        """A key may be written as its character or by its name: `?` or `question_mark`."""
        return self._actions.get(key) or (self._actions.get(character) if character and "+" not in key else None)

    def keys_of(self, action: str) -> list[str]:
        return [_SHOWN_AS.get(key, key) for key, name in self._actions.items() if name == action]

    def __getitem__(self, action: str) -> str:
        """The key to name when telling someone how to do this."""
        return next(iter(self.keys_of(action)), "(no key)")
