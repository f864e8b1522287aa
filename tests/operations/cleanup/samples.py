"""A home in which sessions have attachments, schedules and relatives."""

from hashlib import sha256

from dsh_triage.store.attachments import image_path
from tests.changes.homes import read_json, write_checkpoint, write_json, write_registry
from tests.harness.judge import png
from tests.harness.logs import LogBuilder, read_rows


def attach(home, shade):
    path = image_path(home, sha256(png(shade)).hexdigest())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(png(shade))
    return path


def show_image(log, home, shade):
    """With the last prompt."""
    label = {"mediaType": "image/png", "bytes": len(png(shade)), "width": 16, "height": 16}
    image = {"type": "image", "attachment": {"attachmentId": f"sha256:{attach(home, shade).name}", **label}}
    next(each for each in reversed(log.events) if each["type"] == "user/message")["data"]["content"].append(image)


def session(home, name, cwd, shades=(), sub_agent=False):
    """All of its texts have `secret-` and its name."""
    log = LogBuilder(name, str(cwd))
    log.title(f"secret-{name}")
    with log.turn(f"secret-{name}"):
        if sub_agent:
            child = log.sub_agent(f"{name}-child", "Look around")
            child.title(f"secret-{name}")
            child.sub_agent(f"{name}-grandchild", f"secret-{name}").write(home / "sessions")
            child.write(home / "sessions")
        log.say("Done.")
    for shade in shades:
        show_image(log, home, shade)
    checkpoint = write_checkpoint(home, log)
    checkpoint.write_bytes(checkpoint.read_bytes().replace(b"The cart", f"secret-{name}".encode()))
    return log.write(home / "sessions")


def write_schedules(home, *names):
    tasks = {f"task-{name}": {"sessionId": name, "record": {"prompt": f"secret-{name}"}} for name in names}
    document = {"unit": {"name": "schedule", "version": 1}, "tables": {"tasks": tasks}}
    write_json(home / "storages" / "schedule.json", document)


def scheduled(home):
    return {task["sessionId"] for task in read_json(home / "storages" / "schedule.json")["tables"]["tasks"].values()}


def furnish(home, cwd):
    """`ann` has sub-agents, a picture of her own and one that `bob` has too."""
    logs = {"ann": session(home, "ann", cwd, (1, 2), sub_agent=True), "bob": session(home, "bob", cwd, (2,))}
    write_registry(home, {str(cwd): ["ann", "bob"]}, pinnedSessionIds=["ann"])
    write_schedules(home, "ann", "bob")
    records = {name: {"identity": {}, "rows": {"title": {"val": f"secret-{name}"}}} for name in logs}
    write_json(home / "storages" / "session_projcache.json", {"tables": {"sessions": records}})
    (home / "storages/session_projcache/sessions/ann.json.bak.2026").write_bytes(b"secret-ann")
    return logs


def traces(text, *folders):
    """The files that have it in their path or their content."""
    found = []
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        content = str(read_rows(path)).encode() if path.suffix == ".zstd" else path.read_bytes()
        if text.encode() in content or any(text in str(path.relative_to(f)) for f in folders if f in path.parents):
            found.append(path)
    return found
