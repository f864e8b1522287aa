"""Small whole homes without DSH, and the harm that users' homes have come to."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from dsh_triage.store.paths import session_dir
from dsh_triage.store.workspaces import new_record, registry_path
from tests.harness.logs import LogBuilder, newest_log, read_rows, write_log


@dataclass(frozen=True)
class ScratchHome:
    path: Path
    project: Path

    @property
    def root(self):
        return self.path / "sessions"

    def folder(self, session_id):
        [found] = self.root.glob(f"*/{session_id}")
        return found

    def rows(self, session_id):
        return read_rows(self.folder(session_id))

    def rewrite(self, session_id, rows):
        """In the directory where it lies, whatever the header says."""
        log = newest_log(self.folder(session_id))
        log.write_bytes(write_log(self.path.parent / "staging", rows).read_bytes())
        return log

    def set_header(self, session_id, **fields):
        header, *events = self.rows(session_id)
        self.rewrite(session_id, [{**header, **fields}, *events])

    def move_directory(self, session_id, cwd):
        target = session_dir(self.root, str(cwd), session_id)
        target.parent.mkdir(exist_ok=True)
        self.folder(session_id).rename(target)

    def set_folder(self, session_id, cwd):
        self.set_header(session_id, cwd=str(cwd))
        self.move_directory(session_id, cwd)

    def keep_turns(self, session_id, count):
        """Gives the log as it was."""
        rows, whole = self.rows(session_id), newest_log(self.folder(session_id)).read_bytes()
        ends = [at for at, row in enumerate(rows) if row["type"] == "turn/end"]
        self.rewrite(session_id, rows[: ends[count - 1] + 1])
        return whole

    def registry(self):
        return json.loads(registry_path(self.path).read_bytes())

    def edit_registry(self, edit):
        """`edit` is given the global state and the records."""
        document = self.registry()
        edit(document["global"], document["tables"]["workspaces"])
        registry_path(self.path).write_text(json.dumps(document, indent=2), encoding="utf-8")

    def unlist(self, session_id):
        def edit(_, records):
            for record in records.values():
                record["sessionIds"] = [each for each in record["sessionIds"] if each != session_id]

        self.edit_registry(edit)

    def add_workspace(self, folder, *session_ids, key=None):
        def edit(state, records):
            records[key or folder.name] = {**new_record(os.path.realpath(folder)), "sessionIds": list(session_ids)}
            state["workspaceIds"].append(key or folder.name)

        folder.mkdir(exist_ok=True)
        self.edit_registry(edit)

    def archive(self, session_id):
        self.edit_registry(lambda state, _: state["archivedSessionIds"].append(session_id))

    def add_session(self, session_id, turns=2, cwd=None):
        log = LogBuilder(session_id, str(cwd or self.project), 1_790_000_000_000)
        for turn in range(1, turns + 1):
            with log.turn(f"Question {turn}?"):
                log.say(f"Answer {turn}.")
        log.write(self.root)
        return log

    def select_model(self, session_id, provider, model):
        rows = self.rows(session_id)
        data = {"provider": provider, "model": model}
        self.rewrite(session_id, [*rows, {"type": "model/selection", "seq": len(rows) - 1, "time": 1, "data": data}])

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")


def small_home(base: Path):
    """The sessions `one` and `two`, each in a workspace of its own."""
    base = base.resolve()
    home = ScratchHome(base / "dsh", base / "shop")
    state = {"initialized": True, "workspaceIds": [], "archivedSessionIds": [], "pinnedSessionIds": ["two"]}
    document = {"unit": {"name": "workspace", "version": 2}, "global": state, "tables": {"workspaces": {}}}
    home.write("storages/workspace.json", document)
    for session_id, folder in (("one", home.project), ("two", base / "blog")):
        home.add_workspace(folder, session_id)
        home.add_session(session_id, cwd=folder)
    return home


REGISTRY_FAULTS = {
    "in two workspaces": lambda state, records: records["blog"]["sessionIds"].insert(0, "one"),
    "twice in one": lambda state, records: records["shop"]["sessionIds"].append("one"),
    "no time": lambda state, records: records["shop"].pop("updatedAt"),
    "a number for a time": lambda state, records: records["shop"].update(createdAt=1790000000000),
    "no title": lambda state, records: records["shop"].update(title=None),
    "no path": lambda state, records: records["shop"].pop("path"),
    "no list": lambda state, records: records["shop"].update(sessionIds=None),
    "no record": lambda state, records: records.update(shop=None),
    "one path twice": lambda state, records: (
        records.update(twin={**records["shop"], "sessionIds": ["absent"]}),
        state["workspaceIds"].insert(0, "twin"),
    ),
    "not in the order": lambda state, records: state["workspaceIds"].remove("shop"),
    "twice in the order": lambda state, records: state["workspaceIds"].append("shop"),
    "only in the order": lambda state, records: state["workspaceIds"].append("ghost"),
    "no order": lambda state, records: state.pop("workspaceIds"),
    "a word for a flag": lambda state, records: state.update(initialized="yes"),
    "no archive": lambda state, records: state.update(archivedSessionIds=None),
    "deleted and in the order": lambda state, records: state.update(
        pendingMutation={"operation": "delete", "workspaceId": "shop"}
    ),
}
REGISTRY_ODDITIES = {
    "an unknown id": lambda state, records: records["shop"]["sessionIds"].append("absent"),
    "an unknown key": lambda state, records: records["shop"].update(colour="red"),
    "no marks": lambda state, records: (state.pop("archivedSessionIds"), state.pop("pinnedSessionIds")),
    "half created": lambda state, records: (
        records.update(new={**records["shop"], "sessionIds": []}),
        state.update(pendingMutation={"operation": "create", "workspaceId": "new"}),
    ),
    "not yet grouped": lambda state, records: (records.clear(), state.update(initialized=False, workspaceIds=[])),
}
"""What looks wrong, and DSH takes."""


def outside_triage(snapshot):
    return {path: content for path, content in snapshot.items() if path.parts[0] != "triage"}


def blockers_by_id(result):
    return {each["sessionId"]: [blocker["code"] for blocker in each["blockers"]] for each in result.json["sessions"]}
