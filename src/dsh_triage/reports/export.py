"""Writes a log out: as a Markdown transcript, as a handover, as plain JSONL, or redacted."""

import os
import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import StrEnum
from itertools import chain, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from dsh_triage.analysis.result import Analysis
from dsh_triage.analysis.scan import Progress
from dsh_triage.analysis.single_pass import Pass
from dsh_triage.api_keys import mask_keys, masks_in
from dsh_triage.errors import TriageError
from dsh_triage.language import tr, trn
from dsh_triage.log.reader import open_log
from dsh_triage.log.rows import Damage, Row
from dsh_triage.log.source import LogFile
from dsh_triage.operations.handover.text import DEFAULT_BUDGET, handover_of
from dsh_triage.redaction.files import redacted_jsonl, redacted_log
from dsh_triage.redaction.layout import redacted_places
from dsh_triage.redaction.stand_ins import StandIns
from dsh_triage.reports.markdown import Entry, entries_of, markdown
from dsh_triage.settings import Thresholds
from dsh_triage.store.home import find_store, store_at
from dsh_triage.store.listing import Session, session_in
from dsh_triage.store.paths import is_bucket_name
from dsh_triage.system.durable import open_privately

if TYPE_CHECKING:
    from dsh_triage.analysis.workers import Pool


class Form(StrEnum):
    MARKDOWN = "markdown"
    JSONL = "jsonl"
    HANDOVER = "handover"


_FORM_OF_SUFFIX = {".md": Form.MARKDOWN, ".markdown": Form.MARKDOWN, ".txt": Form.MARKDOWN, ".jsonl": Form.JSONL}
_NEVER_TEXT = (".zip", ".zst", ".zstd", ".gz", ".html", ".htm", ".pdf", ".docx", ".json")


def form_for(out: Path, asked: Form | None) -> Form | None:
    """The form that a file of this name is to have. Raises TriageError if the name promises something else."""
    suffix = out.suffix.lower()
    named = _FORM_OF_SUFFIX.get(suffix)
    if suffix in _NEVER_TEXT or (suffix and not (asked or named)):
        raise TriageError(tr("cannot write a {suffix} file; end the name in .md, .jsonl or .zip", suffix=suffix))
    if asked and named and suffix != ".txt" and (asked is Form.JSONL) != (named is Form.JSONL):
        raise TriageError(
            tr("a {suffix} file cannot hold the format {form}; choose another name", suffix=suffix, form=asked)
        )
    return asked or named


class KeyCount:
    """Counts the different keys in an export, as it is written."""

    def __init__(self, is_masked: bool) -> None:
        self._is_masked = is_masked
        self._masks: set[str] = set()

    def over(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        for piece in pieces:
            text = piece.decode(errors="replace")
            self._masks |= masks_in(text) if self._is_masked else masks_in(mask_keys(text)) - masks_in(text)
            yield piece

    def remark(self) -> str:
        """Empty if there are none."""
        if not (count := len(self._masks)):
            return ""
        if self._is_masked:
            return trn("{count} key or password is masked.", "{count} keys or passwords are masked.", count)
        return trn(
            "This holds {count} key or password, unmasked. Look before you share it.",
            "This holds {count} keys or passwords, unmasked. Look before you share it.",
            count,
        )


def _jsonl(rows: Iterable[Row], on_lost: Callable[[str], None]) -> Iterator[bytes]:
    for row in rows:
        if row.damage is Damage.OVER_LIMIT and not row.raw:
            raise TriageError(tr("the export is incomplete: {why}", why=row.detail))
        if row.offset is not None:
            on_lost(row.detail)
        if row.raw or row.damage is Damage.BAD_LINE:
            yield row.raw if row.damage is Damage.TORN_TAIL else row.raw + b"\n"


def _judged(file: LogFile, thresholds: Thresholds) -> tuple[Analysis, int | None]:
    """Also the line at which a limit stopped the reading."""
    with open_log(file) as log:
        analysis = Pass(log, thresholds).run()
        return analysis, log.lines.stop.line if log.lines.stop else None


def _entries(file: LogFile, stop: int | None, progress: Progress | None) -> Iterator[Entry]:
    with open_log(file) as log:
        yield from entries_of(takewhile(lambda row: stop is None or row.line < stop, log.rows(progress)))


def _markdown(file: LogFile, thresholds: Thresholds, progress: Progress | None) -> Iterator[bytes]:
    analysis, stop = _judged(file, thresholds)
    paragraphs = markdown(analysis, _entries(file, stop, progress))
    yield f"{next(paragraphs)}\n".encode()
    yield from (f"\n{paragraph}\n".encode() for paragraph in paragraphs)


def _handover(file: LogFile, budget: int) -> str:
    session = session_in(file.path.parent) if file.in_store else None
    if session and session.current == file:
        return handover_of(session, budget, store_at(Path(os.path.abspath(file.path)).parents[2]).home).text
    return handover_of(Session(file.path.name, "", (file,)), budget).text


def exported(
    file: LogFile,
    form: Form = Form.MARKDOWN,
    redact: bool = False,
    *,
    thresholds: Thresholds | None = None,
    on_lost: Callable[[str], None] = lambda _: None,
    progress: Progress | None = None,
    pool: "Pool | None" = None,
    budget: int = DEFAULT_BUDGET,
) -> Iterator[bytes]:
    """The bytes of an export. `on_lost` hears of each frame that JSONL has to leave out."""
    if redact:
        if form is not Form.JSONL:
            raise TriageError(tr("a redacted log has no text left to read, so it can only be exported as JSONL"))
        yield from redacted_jsonl(file, StandIns(), on_lost, progress, pool)
    elif form is Form.JSONL:
        with open_log(file) as log:
            yield from _jsonl(chain([log.header_row], log.rows(progress)), on_lost)
    elif form is Form.HANDOVER:
        yield f"{_handover(file, budget)}\n".encode()
    else:
        yield from _markdown(file, thresholds or Thresholds(), progress)


def check_destination(out: Path, sources: Iterable[LogFile], roots: Iterable[Path] = ()) -> None:
    """Raises TriageError if `out` is a source, or lies in a bucket or in a session root that is known to be in use."""
    real = out.resolve()
    stores = list(roots)
    for home in (None, Path.home() / ".dsh"):
        with suppress(TriageError):
            stores.append(find_store(home).root)
    for file in sources:
        if real == file.path.resolve():
            raise TriageError(tr("{path} is the log being exported; choose another name", path=out))
        if file.in_store:
            stores += Path(os.path.abspath(file.path)).parents[2:3]
    if any(real.is_relative_to(root.resolve()) for root in stores) or any(map(is_bucket_name, real.parts)):
        raise TriageError(
            tr("{path} is inside a session store, where a stray file can break DSH; choose another place", path=out)
        )


def write_new(contents: Mapping[Path, Iterable[bytes]], force: bool = False) -> None:
    """The files are private."""
    with new_files(contents, force) as drafts:
        for path, pieces in contents.items():
            with open(drafts[path], "xb", opener=open_privately) as draft:
                draft.writelines(pieces)


@contextmanager
def new_files(paths: Collection[Path], force: bool) -> Iterator[dict[Path, Path]]:
    """Gives where to write each. None gets its name until all are whole, and only `force` replaces a file."""
    for path in paths:
        if path.is_dir():
            raise TriageError(tr("{path} is a directory", path=path))
        if path.is_file() and not force:
            raise TriageError(
                tr("{path} already exists; choose another name, or pass --force to replace it", path=path)
            )
        if os.path.lexists(path) and not path.is_file():
            raise TriageError(tr("{path} already exists", path=path))
    drafts = {path: path.with_name(f".export-{secrets.token_hex(6)}.tmp") for path in paths}
    try:
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield drafts
        for path, draft_path in drafts.items():
            if not force:
                path.touch(exist_ok=False)
            draft_path.replace(path)
    finally:
        for draft_path in drafts.values():
            with suppress(OSError):
                draft_path.unlink()


def export_file(file: LogFile, out: str | Path, form: Form | None = None, redact: bool = False) -> str:
    """Write one new file, and give a remark on the keys in it, if any. Raises TriageError or OSError."""
    out = Path(out)
    check_destination(out, [file])
    form = form_for(out, form and Form(form)) or Form.MARKDOWN
    keys, pieces = KeyCount(form is not Form.JSONL), exported(file, form, redact)
    write_new({out: pieces if redact else keys.over(pieces)})
    return keys.remark()


def export_redacted_root(
    sessions: Iterable[Session],
    out: str | Path,
    *,
    force: bool = False,
    progress: Progress | None = None,
    pool: "Pool | None" = None,
) -> dict[LogFile, Path]:
    """Write a session root with every generation of these sessions, and say where each went."""
    out, stand_ins = Path(out), StandIns()
    places: dict[LogFile, Path] = {}
    for session in sessions:
        places |= {file: out / path for file, path in redacted_places(session, stand_ins).items()}
    check_destination(out, places)
    if os.path.lexists(out) and not out.is_dir():
        raise TriageError(tr("{path} already exists and is not a directory", path=out))
    if len(set(places.values())) < len(places):
        raise TriageError(tr("two of these logs are the same session in the same format; export them one at a time"))
    write_new({path: redacted_log(file, stand_ins, progress, pool) for file, path in places.items()}, force)
    return places
