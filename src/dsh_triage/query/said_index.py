"""What was said in each log, kept in the user's cache so that a search need not read the logs again.

An entry is a line with the log's path, and then a zstd frame with a checksum. In that is a line of JSON, and then the
texts with a zero byte between them. The cache names entries after their session, which is how `forget` finds them.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import zstandard

from dsh_triage.analysis.cache import Cache, cache_directory
from dsh_triage.api_keys import mask_keys
from dsh_triage.log.source import LogFile
from dsh_triage.schema.values import parse_json
from dsh_triage.store.listing import Session
from dsh_triage.system.durable import open_privately

if TYPE_CHECKING:
    from dsh_triage.analysis.scan import Progress

VERSION = 1
"""Raise it when the layout changes, or what counts as said, or which keys are masked."""
SEPARATOR = b"\0"
_SUFFIX = ".said"


class Message(NamedTuple):
    time: int | None
    turn: int | None
    seq: int
    line: int
    role: str


class Talk(NamedTuple):
    """What was said in one log. Its keys are masked, but it is not yet safe to show."""

    id: str
    title: str
    project: str
    parent: str | None
    is_subagent: bool
    has_gaps: bool
    error: str | None
    inherited: int
    """How many of the messages a fork has from its parent."""
    messages: list[Message]
    """Plain sequences of the same fields, if they come from the cache."""
    texts: bytes


def _talk_in(owned: tuple[LogFile, Session]) -> tuple[LogFile, Talk]:
    from dsh_triage.query.gathering import read_notes
    from dsh_triage.query.said import Listener, role_of

    notes = read_notes(partial(Listener, lambda kind, text: (role_of(kind), mask_keys(text))), owned)
    origin, found, header = notes.origin, notes.found.values(), notes.header
    talk = Talk(
        origin.id,
        origin.title,
        origin.project,
        header.parent_session if header else None,
        bool(header and header.is_subagent),
        notes.has_gaps,
        notes.error,
        notes.inherited,
        [Message(each.time, each.turn, each.seq, each.line, each.thing[0]) for each in found],
        SEPARATOR.join(each.thing[1].encode(errors="replace").replace(SEPARATOR, b" ") for each in found),
    )
    return origin.file, talk


def _load(entry: Path, identity: bytes) -> Talk | None:
    with suppress(OSError, ValueError, zstandard.ZstdError):
        frame = zstandard.ZstdDecompressor().decompressobj()
        about, _, texts = frame.decompress(entry.read_bytes().partition(b"\n")[2]).partition(b"\n")
        version, state, *facts = parse_json(about)
        if frame.eof and (version, state) == (VERSION, identity.decode()):
            return Talk._make([*facts, texts])
    return None


def _store(entry: Path, file: LogFile, identity: bytes, talk: Talk) -> None:
    """In place, so that no temporary copy can be left. The checksum makes a half-written entry a miss."""
    about = json.dumps([VERSION, identity.decode(), *talk[:-1]]).encode()
    frame = zstandard.ZstdCompressor(write_checksum=True).compress(about + b"\n" + talk.texts)
    with suppress(OSError), open(entry, "wb", opener=open_privately) as stream:
        stream.write(json.dumps(os.path.abspath(file.path)).encode() + b"\n" + frame)


def _forget_what_is_gone(in_use: set[str]) -> None:
    """For logs that were deleted or moved by other means than ours."""
    for entry in cache_directory().glob(f"*{_SUFFIX}"):
        if entry.name not in in_use:
            with suppress(OSError):
                if not _has_its_log(entry):
                    entry.unlink()


def _has_its_log(entry: Path) -> bool:
    with open(entry, "rb") as stream, suppress(ValueError):
        return os.path.exists(str(json.loads(stream.readline())))
    return False


def talks_in(
    files: Mapping[LogFile, Session], use_cache: bool = False, progress: "Progress | None" = None
) -> Iterator[tuple[LogFile, Talk]]:
    """In any order. Only the logs that have changed since the last time are read."""
    cache = Cache(None) if use_cache else None
    entries = {file: entry for file in files if cache and (entry := cache.path_for(file, _SUFFIX))}
    unread: dict[LogFile, bytes | None] = {}
    for file in files:
        identity = cache.identity(file) if cache and file in entries else None
        if identity and (talk := _load(entries[file], identity)):
            yield file, talk
        else:
            unread[file] = identity
    if unread:
        from dsh_triage.query.gathering import ask_each  # A search that reads no log starts sooner without it.

        for done, (file, talk) in enumerate(ask_each(_talk_in, [(file, files[file]) for file in unread]), 1):
            if (identity := unread[file]) and not talk.error:
                _store(entries[file], file, identity, talk)
            if progress:
                progress(done, len(unread))
            yield file, talk
    if cache and unread:
        cache.trim()
    if cache:
        _forget_what_is_gone({entry.name for entry in entries.values()})
