"""Small homes with a registry and checkpoints, and ways to compare them."""

import errno
import json
from pathlib import Path

from dsh_triage.store.checkpoints import checkpoint_path
from dsh_triage.store.workspaces import new_record, registry_path
from dsh_triage.system import durable
from tests.harness.logs import LogBuilder, read_rows, snapshot, stored_pieces, write_log
from tests.repair.scenes import in_format

OLD = "/home/dev/shop"


def write_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json.dumps(document).encode())
    return path


def read_json(path):
    return json.loads(path.read_bytes())


def write_registry(home, workspaces, **state):
    """`workspaces` gives the ids in each folder."""
    records = {f"w{at}": new_record(path) | {"sessionIds": ids} for at, (path, ids) in enumerate(workspaces.items())}
    state = {"initialized": True, "workspaceIds": list(records), **state}
    document = {"unit": {"name": "workspace", "version": 2}, "tables": {"workspaces": records}, "global": state}
    return write_json(registry_path(home), document)


def workspaces_of(home):
    return {
        each["path"]: each["sessionIds"] for each in read_json(registry_path(home))["tables"]["workspaces"].values()
    }


def checkpoint_record(log):
    identity = {"formatVersion": 4, "createdAt": log.header["createdAt"], "cwd": log.header["cwd"], "isSeeded": False}
    values = {"title": "The cart", "workingDirectory": log.header["cwd"], "turnOutline": {"turns": []}}
    return {"identity": identity, "rows": {key: {"ver": 1, "seq": 9, "val": value} for key, value in values.items()}}


def write_checkpoint(home, log):
    return write_json(checkpoint_path(home, log.header["id"]), {"version": 7, "record": checkpoint_record(log)})


def chat(name, cwd):
    log = LogBuilder(name, cwd)
    with log.turn("Hello"):
        log.say("Hi.")
    return log


def family(home, cwd=OLD, name="parent"):
    """A session with an older generation and a checkpoint, and its sub-agent. Gives the session's current log."""
    parent, root = chat(name, cwd), home / "sessions"
    write_log(root, in_format(parent, 3))
    with parent.turn("Delegate"):
        parent.sub_agent(f"{name}-child", "Look around").write(root)
        parent.say("Done.")
    write_checkpoint(home, parent)
    return parent.write(root)


def contents(home):
    """Every file and directory that DSH can see."""
    return {path: content for path, content in snapshot(home).items() if path.parts[0] != "triage"}


def files_in(home):
    return {path: content for path, content in contents(home).items() if content}


def on_another_disk(root, patch):
    replace = durable.native.replace

    def within_one(source, destination):
        if Path(source).is_relative_to(root) != Path(destination).is_relative_to(root):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        replace(source, destination)

    patch.setattr(durable.native, "replace", within_one)


def continued(path):
    """A builder that goes on from a log. `append` writes what it gets."""
    header, *events = read_rows(path)
    log = LogBuilder(f"{header['id']}/{len(events)}")  # The name only makes the ids of its messages.
    log.header, log.events, log.surface, log.time = header, events, [0], max(each["time"] for each in events)
    log.turn_number = sum(each["type"] == "turn/start" for each in events)
    return log


def append(path, log):
    new = log.rows[len(read_rows(path)) :]
    with path.open("ab") as stream:
        stream.writelines(stored_pieces(new, compressed=path.suffix == ".zstd"))


def go_on(path, prompt="More"):
    log = continued(path)
    with log.turn(prompt):
        log.say("Fine.")
    append(path, log)


def merely_open(path):
    log = continued(path)
    log.add("session/end-seed", {})
    append(path, log)
