"""A few rows of a log that has been read before, found by their lines."""

import io
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import IO

from dsh_triage.log.frames import Frames, Span
from dsh_triage.log.lines import parse_row
from dsh_triage.log.rows import Row


def rows_at(
    lines: Iterable[int], stream: IO[bytes], size: int, compressed: bool, landmarks: Sequence[tuple[int, int]]
) -> dict[int, Row]:
    """`landmarks` are those of `Lines`. Raises ValueError if one is no row."""

    def landmark_before(line: int) -> tuple[int, int]:
        return landmarks[bisect_left(landmarks, (line, 0)) - 1]

    rows = {}
    for (passed, start), near in groupby(sorted(lines), landmark_before):
        stream.seek(start)
        raws: Iterator[bytes] = io.BufferedReader(Frames(stream).reader(Span(start, size))) if compressed else stream
        for line in near:
            rows[line] = parse_row(line, next(islice(raws, line - passed - 1, None), b"")[:-1])
            passed = line
    return rows
