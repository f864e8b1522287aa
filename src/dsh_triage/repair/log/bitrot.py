"""Finds the one flipped bit in a zstd frame, by trying each until the frame's own checksum agrees."""

import io

import zstandard

from dsh_triage.language import tr
from dsh_triage.log.frames import MAGIC, Flaw, Frames
from dsh_triage.repair.log.draft import Repair

FLIPPED_BIT = Repair(
    "flipped-bit",
    tr("One bit of a frame is set back; the frame's checksum proves the result."),
    ("zstd-structure", "zstd-frame-invalid"),
)

# The search is quadratic in the size of a frame. This allows one of 24 KiB, or many small ones.
_WORK = (24 * 2**10) ** 2
_MAX_OUTPUT = 2**22
_HAS_CHECKSUM = 0x04


def restore_flipped_bits(stored: bytes) -> tuple[bytes, list[int]]:
    """The file with each frame restored that can be, and the offsets of the bytes that were changed."""
    restored, offsets, work = bytearray(stored), [], _WORK
    for span in Frames(io.BytesIO(stored)).spans():
        size = span.end - span.start
        if span.flaw and size**2 <= work and size > len(MAGIC) + 4:
            work -= size**2
            frame = bytearray(stored[span.start : span.end])
            in_magic = span.flaw is Flaw.MAGIC
            if (at := _search(frame, range(len(MAGIC)) if in_magic else range(len(MAGIC), size))) is not None:
                restored[span.start + at] = frame[at]
                offsets.append(span.start + at)
    return bytes(restored), offsets


def _search(frame: bytearray, places: range) -> int | None:
    decompressor = zstandard.ZstdDecompressor()
    for at in places:
        for bit in range(8):
            frame[at] ^= 1 << bit
            if frame[len(MAGIC)] & _HAS_CHECKSUM and _is_whole(decompressor, frame):
                return at
            frame[at] ^= 1 << bit
    return None


def _is_whole(decompressor: zstandard.ZstdDecompressor, frame: bytearray) -> bool:
    try:
        if zstandard.frame_content_size(frame) > _MAX_OUTPUT:
            return False
        decoder = decompressor.decompressobj()
        return decoder.decompress(frame).endswith(b"\n") and decoder.eof and not decoder.unused_data
    except zstandard.ZstdError:
        return False
