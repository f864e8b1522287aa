"""The one table of actions. Keys, hints, help and the command palette are all made from it."""

from collections.abc import Callable, Mapping
from enum import Enum

_FIND = "Find the trouble"
_SEARCH = "Search"
_HISTORY = "Look back"
_MEND = "Mend and share"
_TIDY = "Go back and clean up"
_VIEW = "Views"
_MOVE = "Move"
_PROGRAM = "Program"

SHOWN_AS = {"escape": "esc", "up": "↑", "down": "↓", "left": "←", "right": "→", "pagedown": "pgdn", "pageup": "pgup"}


class Action(Enum):
    """Settings files use the names, in lower case, so none may change."""

    NEXT_PROBLEM = _FIND, "e", "next problem", "Next problem; after the last, the next sick session"
    PREVIOUS_PROBLEM = _FIND, "E", "previous problem", "Previous problem"
    NEXT_DETOUR = _FIND, "d", "next detour", "Next detour; after the last, the next session with one"
    PREVIOUS_DETOUR = _FIND, "D", "previous detour", "Previous detour"
    ATTENTION = _FIND, "p", "problems only", "Show only the sessions that need attention, or all"
    OVERVIEW = _FIND, "o", "overview", "Overview of the store"

    SEARCH = _SEARCH, "/", "search", "Search this log; in the tree, narrow it by title, id or workspace"
    NEXT_HIT = _SEARCH, "n", "next hit", "Next search hit"
    PREVIOUS_HIT = _SEARCH, "N", "previous hit", "Previous search hit"
    FILTER = _SEARCH, "f", "filter", "Filter the events, as in type:tool/* is:error turn:3..5"
    GREP = _SEARCH, "s", "search all", "Search every session"
    GO_TO = _SEARCH, ":", "go to", "Go to a seq, a line or a turn"

    SESSIONS = _HISTORY, "L", "list", "The table of sessions"
    LIVE = _HISTORY, "w", "live", "Which sessions run, wait for you, loop or have just failed"
    USAGE = _HISTORY, "$", "usage", "Tokens and cost by day; again, by project, model or session"
    FILES = _HISTORY, "c", "files", "The changes to files, with their diffs"
    SAID = _HISTORY, "S", "search said", "Search the prompts and replies of every session"

    REPAIR = _MEND, "R", "repair", "Repair or quarantine: shows the plan and asks"
    REPAIR_ALL = _MEND, "A", "repair all", "Repair every session: shows the plans by cause and asks"
    MOVE = _MEND, "M", "move", "Move a session, or its whole project, to another folder"
    RESUME = _MEND, "C", "continue", "Continue an interrupted session: shows the plan and asks"
    UNDO = _MEND, "U", "undo", "Undo a change to the store"
    EXPORT = _MEND, "x", "export", "Export: a transcript, JSONL, or a redacted log for a bug report"
    COPY = _MEND, "y", "copy", "Copy what is in front of you: the finding, the event, or in the tree the path"
    COPY_PATH = _MEND, "Y", "copy path", "Copy the path of the log"

    FORK = _TIDY, "b", "fork", "Fork: a new session, up to the turn under the cursor"
    REWIND = _TIDY, "B", "rewind", "Rewind: take turns, or this message, out of the model's view"
    DELETE = _TIDY, "X", "delete", "Delete the session, undoably or for good", "delete"
    DISK_USE = _TIDY, "u", "disk use", "Disk use, and cleaning up", "du"

    TRANSCRIPT = _VIEW, "t", "read", "Read the conversation, or go back to the table"
    FOLD = _VIEW, "space", "fold", "Fold or unfold a branch, a run of chunks, a tool call or reasoning; reverse a sort"
    FOLLOW = _VIEW, "F", "follow", "Follow the log as DSH writes it, or stop"
    RELOAD = _VIEW, "r", "reload", "Read the log again"
    GENERATIONS = _VIEW, "a", "all generations", "Show all generations in the tree, or hide them"
    COMPARE = _VIEW, "v", "compare", "Compare two generations turn by turn"
    TAB_DETAILS = _VIEW, "1", "details", "Details tab"
    TAB_FINDINGS = _VIEW, "2", "findings", "Findings tab"
    TAB_JSON = _VIEW, "3", "JSON", "JSON tab"
    TAB_SESSION = _VIEW, "4", "session", "Session tab: turns, tokens, tools, context size"
    ZOOM = _VIEW, "z", "zoom", "Zoom the pane, or put it back"
    TREE_WIDER = _VIEW, ">", "wider tree", "Widen the tree"
    TREE_NARROWER = _VIEW, "<", "narrower tree", "Narrow the tree"
    DETAILS_TALLER = _VIEW, "+", "taller details", "Make the details taller"
    DETAILS_SHORTER = _VIEW, "-", "shorter details", "Make the details shorter"
    THEME = _VIEW, "T", "theme", "Light or dark theme"

    OPEN = _MOVE, "enter", "open", "Open, or follow a link: call to result, parent to sub-agent"
    BACK = _MOVE, "escape", "back", "Back: cancel, return from a link, lift a search or a filter"
    NEXT_PANE = _MOVE, "tab", "pane", "Next pane"
    PREVIOUS_PANE = _MOVE, "shift+tab", "previous pane", "Previous pane"
    DOWN = _MOVE, "down,j", "down", "Down"
    UP = _MOVE, "up,k", "up", "Up"
    LEFT = _MOVE, "left,h", "left", "Close a branch; previous tab; scroll the table left; sort by the previous column"
    RIGHT = _MOVE, "right,l", "right", "Open a branch; next tab; scroll the table right; sort by the next column"
    PAGE_DOWN = _MOVE, "pagedown,ctrl+d", "page down", "A page down"
    PAGE_UP = _MOVE, "pageup,ctrl+u", "page up", "A page up"
    TOP = _MOVE, "g,home", "top", "To the top"
    BOTTOM = _MOVE, "G,end", "end", "To the end"
    NEXT_TURN = _MOVE, "]", "next turn", "Next turn"
    PREVIOUS_TURN = _MOVE, "[", "previous turn", "Previous turn"

    HELP = _PROGRAM, "?,f1", "help", "This help"
    PALETTE = _PROGRAM, "ctrl+p", "commands", "Command palette"
    QUIT = _PROGRAM, "q,ctrl+c", "quit", "Quit"

    def __init__(self, group: str, keys: str, hint: str, help: str, command: str = "") -> None:
        """A key with a `command` needs no controller: it shows that module's `for_session` or `for_store`."""
        self.id, self.command = self.name.lower(), command
        self.group, self.keys, self.hint, self.help = group, keys.split(","), hint, help


Handlers = Mapping[Action, Callable[[], None]]


class Keymap:
    def __init__(self, actions: Mapping[str, Action]) -> None:
        self._actions = actions
        self._keys = {
            action: [SHOWN_AS.get(key, key) for key, bound in actions.items() if bound is action] for action in Action
        }

    def action_for(self, key: str, character: str | None) -> Action | None:
        """A key may be written as its character or by its name: `?` or `question_mark`."""
        return self._actions.get(key) or (self._actions.get(character) if character and "+" not in key else None)

    def keys_of(self, action: Action) -> list[str]:
        return self._keys[action]

    def __getitem__(self, action: Action) -> str:
        """The key to name when telling someone how to do this."""
        return next(iter(self.keys_of(action)), "(no key)")
