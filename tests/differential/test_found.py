"""Disagreements that a long run found, and that a few hundred cases would seldom meet again."""

import zstandard

from dsh_triage.log.writer import encode_row, pack_frame
from tests.differential.compare import compare
from tests.harness.logs import LogBuilder, stored_pieces


def agreed_verdict(path, oracle):
    comparison = compare(path, oracle.judge(path))
    assert comparison.problem is None
    return comparison.theirs.verdict


def test_a_header_frame_that_overruns_the_file_is_refused(root, oracle):
    log = LogBuilder()
    with log.turn("Hello"):
        log.say("Hello.")
    path = log.write(root)
    header, *rest = stored_pieces(log.rows)
    block_size = zstandard.frame_header_size(header) + 2
    path.write_bytes(b"".join([header[:block_size], b"\x08", header[block_size + 1 :], *rest]))
    assert agreed_verdict(path, oracle) == "refused"


def test_all_whole_blocks_of_a_long_torn_frame_count(root, oracle):
    log = LogBuilder()
    log.add("feedback/record", {"text": "x" * 300_000})
    log.end_turn()
    path = log.write(root)
    header, *body = (encode_row(row) + b"\n" for row in log.rows)
    stream = zstandard.ZstdCompressor().compressobj()
    first = stream.compress(body[0][:1000]) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    second = stream.compress(body[0][1000:200_000]) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    third = stream.compress(body[0][200_000:] + body[1]) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
    path.write_bytes(pack_frame(header) + first + second + third)
    assert agreed_verdict(path, oracle) == "refused"
