"""Edits to stored lines, and to the frames that hold them."""

import zstandard

_JUNK = [b"", b" ", b"\r", b"null", b"[]", b"7", b'"turn/end"', b"{", b"{}", b"\0\0\0", b"\xff\xfe", b"NaN"]
_JUNK += [b'{"type":"turn/end"}', b'{"type":"tool/result"}', b'{"type":"tool/code-dispatch"}', b'{"type":"session"}']
_JUNK += [b'{"type":"system/message","data":{}}', b'{"type":"request/header"}', b'{"type":"text-chunks"}']
_SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\x01\0\0\0x"


def _pick_line(rng, lines):
    """Often one near the end, where DSH may drop a fault instead of refusing it."""
    return rng.randrange(max(0, len(lines) - 4) if rng.random() < 0.4 else 0, len(lines))


def junk_line(rng, lines):
    lines.insert(_pick_line(rng, lines) + rng.randint(0, 1), rng.choice(_JUNK))


def spoil_line(rng, lines):
    place = _pick_line(rng, lines)
    line = lines[place]
    at = rng.randint(0, len(line))
    spoilt = [line[:at], line[at:], line + line, line[:at] + b"\n" + line[at:], line.replace(b":1", b":NaN", 1)]
    spoilt += [line[:at] + rng.choice([b"\xff", b"\xed\xa0\x80", b"\t", b"\r", b"\\", "\u2028".encode()]) + line[at:]]
    lines[place] = rng.choice(spoilt)


def respell_line(rng, lines):
    place = _pick_line(rng, lines)
    line = lines[place]
    respelt = [b"\xef\xbb\xbf" + line, b" \t" + line + b"\r", line + b"\x0c", line.replace(b'"type"', b'"\\u0074ype"')]
    respelt += [line.replace(b"{", b'{"seq":-1,', 1), line[:-1] + b',"time":null}', line.replace(b"/", b"\\/")]
    lines[place] = rng.choice(respelt)


def lose_tail(rng, lines):
    """A soft fault with no turn/end after it, so that what follows is dropped and yet scanned."""
    place = rng.randint(1, len(lines))
    fault = rng.choice([b"{", b"null", b'{"type":"plan/mode"}', lines[place - 1]])
    lines[place:] = [fault, *(line for line in lines[place:] if b'"turn/end"' not in line)]


def windows_line_ends(rng, lines):
    lines[:] = [line + b"\r" for line in lines]


LINE_EDITS = [*(junk_line, spoil_line) * 2, respell_line, windows_line_ends, lose_tail]


def store(rng, lines, compressed):
    """The pieces of a healthy file: the header, then batches of lines, which may even end in mid-line."""
    header, body = lines[0] + b"\n", b"".join(line + b"\n" for line in lines[1:])
    if not compressed:
        return [header, body]
    cuts = sorted(rng.randint(0, len(body)) for _ in range(rng.choice([0, 2, 6])))
    if rng.random() < 0.8:
        cuts = [body.rfind(b"\n", 0, cut) + 1 for cut in cuts]
    batches = [body[start:end] for start, end in zip([0, *cuts], [*cuts, len(body)], strict=True) if end > start]
    return [_frame(rng, batch) for batch in (header, *batches)]


def _frame(rng, data):
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=rng.random() < 0.8)
    if rng.random() < 0.7:
        return compressor.compress(data)
    stream, middle = compressor.compressobj(), len(data) // 2  # Two blocks, so that a torn frame can keep one.
    first = stream.compress(data[:middle]) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    return first + stream.compress(data[middle:]) + stream.flush()


def tear(rng, pieces):
    data = b"".join(pieces)
    lost = rng.choice([1, 2, 4, 5, rng.randint(0, len(pieces[-1])), rng.randint(0, len(data))])
    pieces[:] = [data[: max(0, len(data) - lost)]]


def flip_bit(rng, pieces):
    place = rng.randrange(len(pieces))
    if piece := bytearray(pieces[place]):
        piece[rng.randrange(min(len(piece), rng.choice([12, len(piece)])))] ^= 1 << rng.randrange(8)
        pieces[place] = bytes(piece)


def stray_bytes(rng, pieces):
    empty_frame = zstandard.compress(b"")
    stray = [b"\0", b"\0" * 3, b"\0" * 4, b"\n", b"\x28\xb5\x2f\xfd", _SKIPPABLE_FRAME, empty_frame, empty_frame[:-1]]
    stray += [zstandard.compress(b'{"type":'), b'{"type":"turn/end"}\n']
    pieces.insert(rng.choice([len(pieces), rng.randint(0, len(pieces))]), rng.choice(stray))


def shuffle_pieces(rng, pieces):
    place = rng.randrange(len(pieces))
    piece = pieces[place]
    pieces[place : place + 1] = rng.choice([[b""], [piece, piece], [piece[: len(piece) // 2]]])


def recompress(rng, pieces):
    """As with the `zstd` command: one frame for everything, or no compression left under the same name."""
    try:
        text = b"".join(zstandard.decompress(piece, 2**26) for piece in pieces)
    except zstandard.ZstdError:
        text = b"".join(pieces)
    pieces[:] = [rng.choice([text, zstandard.compress(text)])]


FILE_EDITS = [tear, tear, tear, flip_bit, flip_bit, flip_bit, stray_bytes, stray_bytes, shuffle_pieces, recompress]
