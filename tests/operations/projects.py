"""A session whose file tools really change a folder, and log it as DSH does."""

import difflib
import os

from dsh_triage.demo.tools import read
from tests.harness.logs import LogBuilder


def hunks_of(before, after):
    old, new = (text.splitlines(keepends=True) for text in (before, after))

    def joined(lines):
        return "".join(lines).removesuffix("\n")

    groups = difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(3)
    return [
        {"oldText": joined(old[ops[0][1] : ops[-1][2]]) or None, "newText": joined(new[ops[0][3] : ops[-1][4]])}
        for ops in groups
    ]


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): (path.read_bytes(), os.stat(path).st_mode) for path in files}


class Agent:
    def __init__(self, folder, log=None):
        folder.mkdir(exist_ok=True)
        self.folder, self.log = folder, log or LogBuilder("story", str(folder))

    def text(self, name):
        return (self.folder / name).read_bytes().decode().replace("\r\n", "\n")

    def read(self, name):
        read(self.log, name, self.text(name))

    def edit(self, name, old, new, **more):
        before, has_crlf = self.text(name), b"\r\n" in (self.folder / name).read_bytes()
        after = before.replace(old, new)
        (self.folder / name).write_bytes((after.replace("\n", "\r\n") if has_crlf else after).encode())
        self._use("edit", name, {"old_string": old, "new_string": new, **more}, diffs=hunks_of(before, after))

    def write(self, name, content):
        path = self.folder / name
        meta = {"operation": "create", "diffs": []}
        if path.exists():
            meta = {"operation": "update", "diffs": hunks_of(self.text(name), content)}
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode())
        self._use("write", name, {"content": content}, **meta)

    def _use(self, tool, name, arguments, **meta):
        seq = self.log.use(tool, {"file_path": name, **arguments}, "Done")
        self.log.events[seq + 1]["data"]["meta"] = {"path": str(self.folder / name), **meta}
