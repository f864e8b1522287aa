"""Random changes, undos, cleans, kills and outside writes: whatever was said stays, unless a plan named it as lost."""

import json
import random
import re
import shutil
from collections import defaultdict
from contextlib import suppress
from functools import cache
from itertools import count

import pytest
import zstandard

from dsh_triage.changes import aftermath, census, content
from dsh_triage.operations.cleanup import clean, redundancy
from dsh_triage.store.attachments import image_path
from tests.changes.homes import append, continued, merely_open, write_checkpoint, write_registry
from tests.changes.test_interruptions import _no_waiting, stopped  # noqa: F401
from tests.harness.logs import LogBuilder, stored_pieces, write_log
from tests.operations.cleanup.samples import show_image
from tests.repair.scenes import in_format

pytestmark = pytest.mark.slow

SEEDS, STEPS = range(12), 45
_TEXT, _IMAGE, _ID = re.compile(rb"said-\d+\."), re.compile(rb"sha256:([0-9a-f]{64})"), re.compile(rb'"id":"([^"]+)"')
_CURRENT = "session.v4.jsonl.zstd"


class Lost(AssertionError):
    pass


@cache
def decoded(stored):
    """As far as it goes, without the product's reader."""
    text = b""
    with suppress(zstandard.ZstdError):
        while stored:
            frame = zstandard.ZstdDecompressor().decompressobj()
            text, stored = text + frame.decompress(stored), frame.unused_data
    return text


def logs_under(*folders):
    return {path: decoded(path.read_bytes()) for folder in folders for path in sorted(folder.rglob("*.zstd"))}


def holders_in(logs):
    holders = defaultdict(list)
    for path, text in logs.items():
        for said in set(_TEXT.findall(text)):
            holders[said].append(path)
    return holders


class World:
    """A home with a second root on a disk that comes and goes, a user, DSH and a sync tool."""

    def __init__(self, seed, base, cli):
        self.random, self.base, self.cli, self.numbers = random.Random(seed), base, cli, count(1)
        self.home, self.disk, self.story, self.imported = base / "home", base / "disk", [], set()
        self.root, self.folders = self.home / "sessions", [base / "one", base / "two"]
        for folder in (*self.folders, self.root, self.disk):
            folder.mkdir(parents=True)
        write_registry(self.home, {})
        if seed % 4 == 0:
            self._session(self.home, self.disk)
            patch = [{"id": "session-persistence-jsonl", "config": {"root": str(self.disk)}}]
            (self.home / "cordis.patch.yml").write_text(json.dumps(patch), encoding="utf-8")
        self.start_session()

    def step(self):
        weights = {
            **dict.fromkeys((self.start_session, self.open_session, self.unplug, self.upgrade_badly), 1),
            **dict.fromkeys((self.quarantine, self.delete, self.delete_for_good, self.rewind, self.repair), 1),
            **dict.fromkeys((self.go_on, self.conflict_copy, self.cut_a_backup, self.fork, self.import_), 2),
            self.move: 3,
            self.clean: 5,
            self.undo: 6,
        }
        (action,) = self.random.choices(list(weights), list(weights.values()))
        self.story.append(action.__name__)
        # What acts on a session has favourites, so that things happen to the same one.
        logs = sorted(self.root.glob(f"--*--/*/{_CURRENT}"), key=lambda path: self._birth(path))[-2:]
        action(self.random.choice(logs)) if logs else self.start_session()
        self._check_images()

    @staticmethod
    def _birth(path):
        return max(map(int, re.findall(rb"said-(\d+)", decoded(path.read_bytes()))), default=0), "session-" in str(path)

    # What DSH, a sync tool or the disk does

    def start_session(self, _=None):
        self._session(self.home, self.root)

    def go_on(self, path):
        append(path, self._with_turn(continued(path), self.home))

    def open_session(self, path):
        merely_open(path)

    def conflict_copy(self, path):
        copy = path.with_name(f"session.v4.sync-conflict-{next(self.numbers)}.jsonl.zstd")
        copy.write_bytes(b"".join(stored_pieces(self._with_turn(continued(path), self.home).rows)))

    def upgrade_badly(self, _):
        log = self._session(self.home, self.root)
        write_log(self.root, in_format(log, 3))
        reply = next(each for each in log.events if each["type"] == "assistant/message")
        reply["data"] |= {"message": reply["data"]["message"] | {"content": []}, "stream": []}
        log.write(self.root)

    def cut_a_backup(self, _):
        if saved := sorted(self.home.glob("triage/backups/*/original/**/*.zstd")):
            saved[-1].write_bytes(saved[-1].read_bytes()[:300])

    def unplug(self, _):
        away = self.base / "away"
        self.disk.rename(away) if self.disk.exists() else away.rename(self.disk)

    # What the user asks for

    def move(self, path):
        self._run("move", path.parent.name, "--to", self.random.choice(self.folders))

    def fork(self, path):
        self._run("fork", path.parent.name)

    def rewind(self, path):
        self._run("rewind", path.parent.name, "--turn", 0)

    def repair(self, path):
        log = continued(path)
        log.add("cost-meter/sample", {"cents": 3})
        append(path, log)
        self._run("repair", path.parent.name)

    def quarantine(self, path):
        self._run("quarantine", path.parent.name)

    def delete(self, path):
        self._run("delete", path.parent.name)

    def import_(self, _):
        source = self.base / "laptop"
        self._session(source, source / "sessions")
        self.imported |= set(holders_in(logs_under(source)))
        self._run("import", source)
        shutil.rmtree(source)

    def undo(self, path):
        records = sorted(self.home.glob("triage/[bq]*/0*"), key=lambda folder: folder.name)[-3:]
        target, force = self.random.choice([*records, path.parent.name]), self.random.random() < 0.25
        before = set(holders_in(logs_under(self.root)))
        self._run("undo", target, *["--force"] * force)
        left = before - set(holders_in(logs_under(self.root))) - self.imported
        # The undo of a fork takes away what it inherited, and that of a repair puts a longer copy back beside the log.
        if not force and left - set(holders_in(logs_under(*self.home.glob("triage/[bq]*")))) - self._inherited():
            raise Lost(f"undo took {left} out of the store unasked, after {self.story}")

    def clean(self, _):
        flags = self.random.choice([[], [], ["--generations"], ["--generations", "--backups", 0]])
        plan = self.cli("clean", *flags, "--json", "--home", self.home).json
        folders = [path for each in plan["frees"] if each["kind"] == "backups" for path in each["paths"]]
        assert len(folders) == len(plan["noLongerUndoable"]) + len(plan["newerTurnsLost"])
        self._run("clean", *flags, is_named=lambda path, _: str(path).startswith(tuple(folders)))

    def delete_for_good(self, path):
        name = self.random.choice(
            [path.parent.name, *(each.stem for each in self.home.glob("storages/*/sessions/*"))][:3]
        )
        if not list(self.base.glob(f"[da][iw]*/*/{name}")):
            self._run("delete", name, "--for-good", is_named=lambda _, text: _ID.findall(text)[:1] == [name.encode()])

    def _run(self, *words, is_named=lambda path, text: False):
        before = logs_under(self.home)
        command = (*words, "--apply", "--home", self.home)
        if words[0] in ("clean", "delete") and self.random.random() < 0.2:
            self.story.append("(killed)")
            stopped(self.random.randrange(25), "killed", lambda: self.cli(*command))
            self.cli("quarantine", "nothing", "--apply", "--home", self.home)  # Any command settles what was killed.
        else:
            self.cli(*command)
        after = holders_in(logs_under(self.home))
        for said, paths in holders_in(before).items():
            if said not in after and not any(is_named(path, before[path]) for path in paths):
                raise Lost(f"{words[0]} lost {said}, which was in {paths}, after {self.story}")

    def _inherited(self):
        forks = {
            path: text for path, text in logs_under(self.home / "triage/undone").items() if b"parentSession" in text
        }
        return {said for text in forks.values() for said in _TEXT.findall(text.rpartition(b'"inherited":true')[0])}

    def _check_images(self):
        """A log needs its images at their place. That of an undone change may have them beside it."""
        undone = self.home / "triage" / "undone"
        for path, text in logs_under(self.home, self.disk, self.base / "away").items():
            for digest in {each.decode() for each in _IMAGE.findall(text)}:
                is_beside = undone in path.parents and any(undone.rglob(digest))
                if not (image_path(self.home, digest).exists() or is_beside or self._was_killed_removing(path)):
                    raise Lost(f"the image of {path} is gone, after {self.story}")

    def _was_killed_removing(self, path):
        return "(killed)" in self.story and path.is_relative_to(self.home / "triage") and "quarantine" not in path.parts

    def _session(self, home, root):
        log = self._with_turn(LogBuilder(f"s{next(self.numbers):03}", str(self.folders[0])), home)
        write_checkpoint(home, log)
        log.write(root)
        return log

    def _with_turn(self, log, home):
        with log.turn(f"said-{next(self.numbers)}."):
            log.say(f"said-{next(self.numbers)}.")
        if self.random.random() < 0.7:
            show_image(log, home, next(self.numbers) % 256 if self.random.random() < 0.8 else 0)
        return log


def play(seed, base, cli):
    world = World(seed, base.resolve() / str(seed), cli)
    for _ in range(STEPS):
        world.step()


@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_was_said_can_still_be_reached(seed, tmp_path, cli):
    play(seed, tmp_path, cli)


def _named_in_the_store(self, progress=None):
    return census.attachments_named_in([path for path in self.logs if "triage" not in path.parts])[0]


MISTAKES = {
    "an undone record is taken for waste": (redundancy.Staying, "has_all_of", lambda *_: True),
    "undo does not look for newer work": (aftermath.Aftermath, "new_work_in", lambda *_: None),
    "undo trusts its backups": (aftermath.Aftermath, "is_saved_whole", lambda *_: True),
    "an older log is taken for superseded": (clean, "content_of", lambda _: content.LogContent()),
    "a backup is taken to need no images": (census.Census, "attachments", _named_in_the_store),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_walk_finds_a_mistake(mistake, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(*MISTAKES[mistake])
    with pytest.raises(Lost):
        any(play(seed, tmp_path, cli) for seed in SEEDS)
