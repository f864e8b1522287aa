"""The one table of actions. Keys, hints, the menu, help and the command palette are all made from it."""

import unicodedata
from collections.abc import Callable, Mapping
from enum import Enum, unique

from dsh_triage.language import tr

ON_SESSION = tr("This session")
ON_STORE = tr("All sessions")
_FIND = tr("Find")
_VIEW = tr("Views")
_MOVE = tr("Getting around")

SHOWN_AS = {"escape": "esc", "up": "↑", "down": "↓", "left": "←", "right": "→", "pagedown": "pgdn", "pageup": "pgup"}
_CHINESE_PUNCTUATION = str.maketrans("、【】《》¥", "/[]<>$")


@unique
class Action(Enum):
    """Settings files use the names, in lower case, so none may change.

    The first two groups are the menu. Keys written `m e` are a letter in the menu, and no key of their own.
    """

    REPAIR = ON_SESSION, "r", tr("repair"), tr("Repair it")
    RESUME = ON_SESSION, "m c", tr("continue"), tr("Continue the work that was cut off")
    APPLY_SETTING = (
        ON_SESSION,
        "m a",
        tr("apply setting"),
        tr("Apply the setting that is suggested against its detours"),
    )
    MOVE = ON_SESSION, "m v", tr("move"), tr("Move it, or its whole project, to another folder")
    TURNS = ON_SESSION, "m t", tr("turns"), tr("See where its time, cost and context went")
    FOLLOW = ON_SESSION, "m o", tr("follow"), tr("Follow it as DSH writes, or stop following")
    COMPARE = ON_SESSION, "m b", tr("compare"), tr("Compare its log with the one from before an upgrade")
    FORK = ON_SESSION, "m f", tr("fork"), tr("Fork it: a new session, up to the turn under the cursor")
    HAND_OVER = ON_SESSION, "m h", tr("hand over"), tr("Hand it over: a small, fresh session that knows this one")
    REWIND = ON_SESSION, "m w", tr("rewind"), tr("Rewind it: take back turns, with or without their changes to files")
    EXPORT = ON_SESSION, "m e", tr("export"), tr("Export it: to read, as a safe copy (ZIP), or for a bug report")
    DELETE = ON_SESSION, "m d", tr("delete"), tr("Delete it")

    REPAIR_ALL = ON_STORE, "R", tr("repair all"), tr("Repair all that can be repaired")
    REHEARSE = ON_STORE, "s", tr("rehearse"), tr("Test whether DSH starts and answers: a rehearsal on a copy")
    UNDO = ON_STORE, "u", tr("undo"), tr("Undo a change")
    SAID = ON_STORE, "m /", tr("search all"), tr("Search what was said")
    SESSIONS = ON_STORE, "m l", tr("list"), tr("List the sessions in a table")
    LIVE = ON_STORE, "m n", tr("live"), tr("See what runs or waits for you now")
    USAGE = ON_STORE, "$", tr("cost"), tr("See tokens and cost")
    FILES = ON_STORE, "m i", tr("files"), tr("See the changes to files")
    DISK_USE = ON_STORE, "m z", tr("disk use"), tr("See disk use, and clean up"), "du"

    SEARCH = _FIND, "/", tr("search"), tr("Search: all sessions from the list, or else the open one")
    NEXT_HIT = _FIND, "n", tr("next hit"), tr("Next search hit")
    PREVIOUS_HIT = _FIND, "N", tr("previous hit"), tr("Previous search hit")
    NEXT_PROBLEM = _FIND, "e", tr("next problem"), tr("Next problem, here or in the next session")
    PREVIOUS_PROBLEM = _FIND, "E", tr("previous problem"), tr("Previous problem")
    NEXT_DETOUR = _FIND, "d", tr("next detour"), tr("Next detour: a place where the agent went in circles")
    PREVIOUS_DETOUR = _FIND, "D", tr("previous detour"), tr("Previous detour")
    FILTER = _FIND, "f", tr("filter"), tr("Filter the events, as in type:tool/* is:error turn:3..5")
    GO_TO = _FIND, ":", tr("go to"), tr("Go to an event, a line or a turn, by its number")
    GREP = _FIND, "", tr("search events"), tr("Search every event of every session for a regular expression")
    ATTENTION = _FIND, "", tr("problems only"), tr("Show only the sessions that need attention, or all")

    OVERVIEW = _VIEW, "o", tr("overview"), tr("The overview")
    TRANSCRIPT = _VIEW, "t", tr("conversation"), tr("Switch between the conversation and the table of events")
    FOLD = _VIEW, "space", tr("fold"), tr("Fold or unfold; in a table, reverse the order")
    MARK = _VIEW, "x", tr("mark"), tr("Mark sessions, to delete or export them together")
    GENERATIONS = _VIEW, "a", tr("all generations"), tr("Show or hide the older logs (generations) of each session")
    TAB_DETAILS = _VIEW, "1", tr("details"), tr("Details tab")
    TAB_FINDINGS = _VIEW, "2", tr("problems"), tr("Problems tab")
    TAB_JSON = _VIEW, "3", "JSON", tr("JSON tab")
    TAB_SESSION = _VIEW, "4", tr("session"), tr("Session tab: its state, folder, turns and tools")
    COPY = _VIEW, "y", tr("copy"), tr("Copy the problem or the event; in the list, the path")
    COPY_PATH = _VIEW, "", tr("copy path"), tr("Copy the path of the log")
    ZOOM = _VIEW, "z", tr("zoom"), tr("Zoom the pane, or put it back")
    RELOAD = _VIEW, "", tr("reload"), tr("Read the log again")
    TREE_WIDER = _VIEW, "", tr("wider list"), tr("Widen the list")
    TREE_NARROWER = _VIEW, "", tr("narrower list"), tr("Narrow the list")
    DETAILS_TALLER = _VIEW, "", tr("taller details"), tr("Make the details taller")
    DETAILS_SHORTER = _VIEW, "", tr("shorter details"), tr("Make the details shorter")
    THEME = _VIEW, "", tr("theme"), tr("Light or dark theme")

    OPEN = _MOVE, "enter", tr("open"), tr("Open it, or follow a link")
    BACK = _MOVE, "escape", tr("back"), tr("Go back, or cancel")
    MENU = _MOVE, "m", tr("menu"), tr("The menu: all that you can do with a session")
    NEXT_PANE = _MOVE, "tab", tr("pane"), tr("Next pane")
    PREVIOUS_PANE = _MOVE, "shift+tab", tr("previous pane"), tr("Previous pane")
    DOWN = _MOVE, "down,j", tr("down"), tr("Down")
    UP = _MOVE, "up,k", tr("up"), tr("Up")
    LEFT = _MOVE, "left,h", tr("left"), tr("Close a branch; previous tab; scroll left; sort by the previous column")
    RIGHT = _MOVE, "right,l", tr("right"), tr("Open a branch; next tab; scroll right; sort by the next column")
    PAGE_DOWN = _MOVE, "pagedown,ctrl+d", tr("page down"), tr("A page down")
    PAGE_UP = _MOVE, "pageup,ctrl+u", tr("page up"), tr("A page up")
    TOP = _MOVE, "g,home", tr("top"), tr("To the top")
    BOTTOM = _MOVE, "G,end", tr("end"), tr("To the end")
    NEXT_TURN = _MOVE, "]", tr("next turn"), tr("Next turn")
    PREVIOUS_TURN = _MOVE, "[", tr("previous turn"), tr("Previous turn")
    HELP = _MOVE, "?,f1", tr("help"), tr("Help")
    PALETTE = _MOVE, "ctrl+p", tr("commands"), tr("Find any action by its name")
    QUIT = _MOVE, "q,ctrl+c", tr("quit"), tr("Quit")

    def __init__(self, group: str, keys: str, hint: str, help: str, command: str = "") -> None:
        """A key with a `command` needs no controller: it shows that module's `for_session` or `for_store`."""
        self.id, self.command = self.name.lower(), command
        self.group, self.hint, self.help = group, hint, help
        self.keys = keys.split(",") if keys and " " not in keys else []
        self.letter = keys[-1] if group in (ON_SESSION, ON_STORE) else ""


Handlers = Mapping[Action, Callable[[], None]]


def half_width(character: str | None) -> str | None:
    """The key that was pressed, when a Chinese input method has sent its full-width form."""
    return character and unicodedata.normalize("NFKC", character).translate(_CHINESE_PUNCTUATION)


class Keymap:
    def __init__(self, actions: Mapping[str, Action]) -> None:
        self._actions = actions
        self._keys = {
            action: [SHOWN_AS.get(key, key) for key, bound in actions.items() if bound is action] for action in Action
        }

    def action_for(self, key: str, character: str | None) -> Action | None:
        """A key may be written as its character or by its name: `?` or `question_mark`."""
        names = (key, character, half_width(character)) if "+" not in key else (key,)
        return next((self._actions[name] for name in names if name and name in self._actions), None)

    def keys_of(self, action: Action) -> list[str]:
        """Its own keys; else the way through the menu, if it is there."""
        menu = self._keys[Action.MENU][:1] if action.letter else []
        return self._keys[action] or [f"{key} {action.letter}" for key in menu]

    def __getitem__(self, action: Action) -> str:
        """The key to name when telling someone how to do this. The palette has what has no key."""
        return next(iter(self.keys_of(action) or self._keys[Action.PALETTE]), tr("(no key)"))
