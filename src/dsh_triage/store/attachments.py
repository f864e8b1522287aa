"""The images of a home, which are stored under their hash and shared by all its sessions."""

import re
import struct
from pathlib import Path
from typing import NamedTuple

from dsh_triage.schema.values import Object, as_count, as_object, as_string

_ID = re.compile(r"sha256:([0-9a-f]{64})")
_SIGNATURES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8",
    "image/webp": rb"RIFF....WEBP",
}
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_HEAD_BYTES = 32


class Label(NamedTuple):
    """What DSH records of an image, and compares with the file before each request."""

    media_type: str
    size: int | None
    width: int | None
    height: int | None


class Image(NamedTuple):
    digest: str
    name: str
    label: Label


def image_of(block: Object) -> Image | None:
    """None if the block names no attachment."""
    reference = as_object(block.get("attachment"))
    found = _ID.fullmatch(as_string(reference.get("attachmentId")))
    if not found:
        return None
    counts = (as_count(reference.get(key)) for key in ("bytes", "width", "height"))
    label = Label(as_string(reference.get("mediaType"))[:100], *counts)
    return Image(found[1], as_string(reference.get("name"))[:100] or found[1][:8], label)


def image_path(home: Path, digest: str) -> Path:
    return home / "attachments" / "v1" / "objects" / digest[:2] / digest


def file_folder(home: Path, digest: str) -> Path:
    """It has an attached file under each name that it was given."""
    return home / "attachments" / "v1" / "files" / digest[:2] / digest


def digest_in(attachment: Path) -> str:
    """It is the name of an image's file, and of the folder of any other."""
    return attachment.parent.name if len(attachment.parent.name) == 64 else attachment.name


def true_label(home: Path, image: Image, thorough: bool) -> Label | None:
    """None if the file is missing or damaged. Unless `thorough`, a file whose start and size fit is read no further."""
    import hashlib  # slow to load, and few logs have images

    path = image_path(home, image.digest)
    try:
        with path.open("rb") as file:
            data = file.read(_HEAD_BYTES)
            if not thorough and _label(data, image.label)._replace(size=path.stat().st_size) == image.label:
                return image.label
            data += file.read()
    except OSError:
        return None
    label = _label(data, image.label)
    return label if label.media_type and hashlib.sha256(data).hexdigest() == image.digest else None


def _label(data: bytes, recorded: Label) -> Label:
    media_type = next((name for name, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), "")
    try:
        width, height = _dimensions(media_type, data)
    except (struct.error, IndexError):
        width, height = 0, 0
    # DSH records the sides of a rotated photograph as they are shown.
    if not width or ((height, width) == (recorded.width, recorded.height) and media_type == "image/jpeg"):
        return recorded._replace(media_type=media_type, size=len(data))
    return Label(media_type, len(data), width, height)


def _dimensions(media_type: str, data: bytes) -> tuple[int, ...]:
    if media_type == "image/png":
        return struct.unpack_from(">II", data, 16)
    if media_type == "image/gif":
        return struct.unpack_from("<HH", data, 6)
    if media_type == "image/jpeg":
        at = 2
        while data[at + 1] not in _JPEG_FRAMES:
            at += 2 + struct.unpack_from(">H", data, at + 2)[0]
        return struct.unpack_from(">HH", data, at + 5)[::-1]
    if data[12:16] == b"VP8 ":
        return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))
    if data[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", data, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    if data[12:16] == b"VP8X":
        return int.from_bytes(data[24:27], "little") + 1, int.from_bytes(data[27:30], "little") + 1
    return 0, 0
