"""The session of a rehearsal: its log, made to work in a scratch folder, and what that log shows of the tools."""

import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from dsh_triage.analysis.result import Analysis
from dsh_triage.catalogue.errors import TOOL_SCHEMA
from dsh_triage.catalogue.wordings import read_error
from dsh_triage.log.reader import open_log
from dsh_triage.log.source import LogFile, generation_name
from dsh_triage.log.writer import encode_log, encode_row
from dsh_triage.rehearsal.model import KnownTools
from dsh_triage.schema.event_types import DIRECTORY_CHANGES
from dsh_triage.schema.values import Object, as_list, as_object, as_string
from dsh_triage.setup.look import tool_named_in
from dsh_triage.store.listing import Session
from dsh_triage.store.paths import session_dir

_ATTACHMENT = re.compile(rb"sha256:([0-9a-f]{64})")


@dataclass(frozen=True, slots=True)
class Subject:
    """A session that DSH's reader accepts. With `content`, it is as a repair would leave it."""

    id: str
    file: LogFile
    analysis: Analysis
    content: bytes | None = field(default=None, repr=False)

    @classmethod
    def of(cls, file: LogFile, analysis: Analysis, content: bytes | None = None) -> "Subject | None":
        """None if DSH would refuse it, or would not let the user write to it."""
        header = analysis.header
        if not (analysis.passes and header and header.id) or header.is_subagent:
            return None
        return cls(header.id, file, analysis, content)


def likeliest(analyses: Mapping[Session, Analysis]) -> Session | None:
    """The one that the user has in mind: that which was used last."""
    own = [session for session, each in analyses.items() if not (each.header and each.header.is_subagent)]
    return max(own, key=lambda session: analyses[session].facts.last_time or 0, default=None)


def likeliest_subject(analyses: Mapping[Session, Analysis]) -> Subject | None:
    session = likeliest(analyses)
    return Subject.of(session.current, analyses[session]) if session else None


class SessionCopy:
    """`root` holds it alone, in zstd. It is copied from there for each start."""

    def __init__(self, subject: Subject, root: Path, cwd: Path) -> None:
        self._cwd = str(cwd)
        self._attachments: set[str] = set()
        self._sent: Object = {}
        self.tools = KnownTools()
        source = subject.file
        target = session_dir(root, self._cwd, subject.id) / generation_name(subject.analysis.version or 0, True)
        target.parent.mkdir(parents=True)
        if subject.content is not None:
            source = replace(subject.analysis.file, path=root.with_name("repaired"))
            source.path.write_bytes(subject.content)
        with target.open("wb") as stream:
            stream.writelines(encode_log(self._lines(source), True))

    def _lines(self, source: LogFile) -> Iterator[bytes]:
        with open_log(source) as log:
            yield encode_row({**log.header_row.value, "cwd": self._cwd})
            for row in (row for row in log.rows() if row.damage is None):
                self._attachments.update(digest.decode() for digest in _ATTACHMENT.findall(row.raw))
                data = as_object(row.value.get("data"))
                self._note_tools(row.type, data)
                is_move = row.type in DIRECTORY_CHANGES
                yield encode_row({**row.value, "data": {**data, "cwd": self._cwd}}) if is_move else row.raw

    def _note_tools(self, kind: str | None, data: Object) -> None:
        if kind == "request/header":
            tools = map(as_object, as_list(as_object(data.get("header")).get("tools")))
            self._sent = {as_string(tool.get("name")): tool.get("parameters") for tool in tools}
        elif kind == "assistant/message":
            self.tools = KnownTools(self._sent)
        elif kind == "turn/end":
            error = as_string(as_object(as_object(data.get("reason")).get("error")).get("message"))
            if error and (reading := read_error(error)) and reading.kind.id == TOOL_SCHEMA.id:
                index = re.search(r"(?:tools|declarations)[\[.](\d{1,4})(?!.*declarations)", error)
                names = [tool_named_in(error)] if not index else list(self._sent)[int(index[1]) :][:1]
                # What it took before may have been another provider's doing.
                self.tools = KnownTools(refused={name: self._sent[name] for name in names if name in self._sent})

    def copy_attachments(self, home: Path, to: Path) -> None:
        places = (home.glob(f"attachments/v1/*/{digest[:2]}/{digest}") for digest in self._attachments)
        for place in chain.from_iterable(places):
            target = to / place.relative_to(home)
            target.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if place.is_dir() else shutil.copyfile)(place, target)
