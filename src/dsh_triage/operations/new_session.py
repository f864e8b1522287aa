"""What a fork and a handover share: a new session, its place in DSH's list, and whether it can go on."""

import re
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from tempfile import SpooledTemporaryFile
from uuid import uuid4

from dsh_triage.analysis.check import report_on
from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.analysis.verdicts import judged_as_changed
from dsh_triage.catalogue.kind import Fix
from dsh_triage.catalogue.surroundings import NOT_IN_WORKSPACE
from dsh_triage.changes.actions import Action, Create, Seen, Write
from dsh_triage.changes.change import Change
from dsh_triage.changes.checkpoints import checkpoint_for_list
from dsh_triage.changes.transfer import registry_to_edit, registry_write
from dsh_triage.errors import TriageError
from dsh_triage.language import english, tr
from dsh_triage.log.appendix import NewEvent
from dsh_triage.log.reader import Log
from dsh_triage.log.source import LogFile, generation_name
from dsh_triage.problem import Problem
from dsh_triage.render.report import CLEAN, FOUND, heading, line, warning
from dsh_triage.render.styles import Block, Style
from dsh_triage.schema.values import Object
from dsh_triage.store.checkpoints import single_file_counts
from dsh_triage.store.home import Store
from dsh_triage.store.listing import Session
from dsh_triage.store.paths import session_dir
from dsh_triage.store.targets import Selection
from dsh_triage.system.places import is_folder_here
from dsh_triage.text import safe_line

_COPY_NUMBER = re.compile(r"(?<=\()[0-9]+(?=\)$)|(?<=（)[0-9]+(?=）$)")
_TITLE_CHARACTERS = 120
_BYTES_IN_MEMORY = 2**25


@dataclass(frozen=True, slots=True)
class NewSession:
    store: Store
    id: str
    title: str
    cwd: str | None
    file: LogFile
    created_at: int

    @classmethod
    def named(cls, store: Store, title: str, cwd: str | None, version: int, compressed: bool) -> "NewSession":
        if not title.strip():
            raise TriageError(tr("the title is empty"))
        new_id = f"session-{uuid4()}"
        path = session_dir(store.whole_root, cwd, new_id) / generation_name(version, compressed)
        file, now = LogFile(path, version, compressed), time.time_ns() // 1_000_000
        return cls(store, new_id, safe_line(title, _TITLE_CHARACTERS), cwd, file, now)

    @property
    def title_event(self) -> NewEvent:
        return NewEvent("session/title", {"title": self.title, "messageSeqs": [], "source": {"kind": "user"}})

    def drafted(self, content: bytes | Callable[[], Iterable[bytes]], like: LogFile) -> "SessionToWrite":
        """With this log, which gets the mode of `like`. Raises TriageError if DSH would refuse it."""
        with SpooledTemporaryFile(_BYTES_IN_MEMORY) as stream:
            size = sum(map(stream.write, [content] if isinstance(content, bytes) else content()))
            analysis = Pass(Log(self.file, stream, size)).run()
            if analysis.issues:
                stream.seek(0)
                analysis = judged_as_changed(analysis, stream.read(), self.store.home)
        if issue := next((each for each in analysis.issues if each.kind.fix is not Fix.MOVE), None):
            raise TriageError(tr("DSH would refuse the new session: {why}", why=issue.detail))
        directory = self.file.path.parent
        selection = Selection(self.store, [Session(directory.name, directory.parent.name, (self.file,), directory)])
        (checked,) = report_on(selection, {self.file: analysis}, asks_dsh=False).entries
        obstacles = tuple(each for each in checked.obstacles if each.code != NOT_IN_WORKSPACE.id)
        return SessionToWrite(self, Write(self.file.path, content, like.path), analysis, obstacles)


@dataclass(frozen=True, slots=True)
class SessionToWrite:
    """`obstacles` are what would keep the user from going on with it."""

    session: NewSession
    write: Write
    analysis: Analysis
    obstacles: tuple[Problem, ...]

    def is_stopped_by(self, code: str) -> bool:
        return any(each.code == code for each in self.obstacles)

    def as_change(
        self,
        *,
        headline: str,
        body: Sequence[Block],
        remarks: Sequence[str],
        fields: Object,
        note: str,
        seen: Sequence[Seen],
        enters_workspace: bool = True,
    ) -> Change:
        new, home = self.session, self.session.store.home
        actions: list[Action] = [Create(new.file.path.parent, (self.write,))]
        # A first checkpoint would keep DSH from taking over those in the single file of earlier releases.
        if not single_file_counts(home):
            listed = replace(self.analysis, facts=replace(self.analysis.facts, last_time=new.created_at))
            actions += checkpoint_for_list(home, listed, new.cwd)
        # DSH never adopts a session later, so one that is not entered now would stay outside its workspace.
        registry, registry_seen = registry_to_edit(new.store) if enters_workspace else (None, None)
        if registry and new.cwd and is_folder_here(new.cwd):
            registry.list_in(new.cwd, new.id)
        entry = registry_write(registry)
        remarks = [*remarks, *map(_obstacle_words, self.obstacles)]
        stays = tr("The old session stays as it is, with its sub-agents. Your project's files are not touched.")
        document = {
            "sessionId": new.id,
            "title": new.title,
            "cwd": new.cwd,
            "directory": str(new.file.path.parent),
            **fields,
            "usable": not self.obstacles,
            "remarks": [*map(english, remarks), english(stays)],
        }
        return Change(
            store=new.store,
            action="fork",
            blocks=[
                heading(headline),
                line(tr("as “{title}” ({id})", title=new.title, id=new.id), indent=1),
                line(tr("in {folder}", folder=new.cwd) if new.cwd else tr("in no folder"), indent=1),
                *body,
                *map(warning, remarks),
                line(stays, Style.DIM, 1),
            ],
            as_json=partial(dict, document),
            status=FOUND if any(each.kind.fix is not Fix.MOVE for each in self.obstacles) else CLEAN,
            verb=tr("make the new session"),
            done=tr("The new session is “{title}” ({id}).", title=new.title, id=new.id),
            sessions=(new.id,),
            needs_dsh_closed=bool(entry),
            actions=(*actions, *entry),
            seen=[*seen, registry_seen] if registry_seen else seen,
            notes=[note],
        )


def next_title(title: str) -> str:
    """As DSH's web UI numbers it."""
    title = safe_line(title, _TITLE_CHARACTERS - len(" (1)"))
    numbered, count = _COPY_NUMBER.subn(lambda match: str(int(match[0]) + 1), title)
    return numbered if count else f"{title} (1)"


def _obstacle_words(problem: Problem) -> str:
    return tr("You cannot go on with it yet: {why}. {remedy}", why=problem.detail, remedy=problem.remedy)
