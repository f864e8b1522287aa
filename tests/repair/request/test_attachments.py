import hashlib
import struct

import pytest

from dsh_triage.rules.next_request.found import attachment_problems
from dsh_triage.store.attachments import Image, Label, image_path, true_label
from tests.harness.judge import png
from tests.repair.request.scenes import add_image, analysis_of, fail, select, started, stored


def codes(path, home):
    return [blocker.code for blocker in attachment_problems(analysis_of(path).request, home)]


def test_one_analysis_follows_the_home_and_a_lone_file_has_none(root):
    log = started()
    file = add_image(log, root.parent, 1)
    request = analysis_of(stored(root, log)).request
    assert not list(attachment_problems(request, root.parent))

    file.unlink()

    assert [(each.code, each.path) for each in attachment_problems(request, root.parent)] == [
        ("attachment-missing", file)
    ]


def test_an_image_that_is_not_sent_needs_no_file(root):
    offloaded, summarised, unseen = logs = [started(name) for name in ("offloaded", "summarised", "unseen")]
    for log in logs:
        add_image(log, root.parent, 1).unlink()
    offloaded.add("image/offload", {"targets": [{"seq": offloaded.surface[-1], "imageIndexes": [0]}]})
    summarised.compact("Summary.", in_turn=False)
    select(unseen, "deepseek-official", "deepseek-v4-pro")

    assert [codes(stored(root, log), root.parent) for log in logs] == [[], [], []]


def test_a_file_is_hashed_once_a_turn_has_failed(root):
    log = started()
    add_image(log, root.parent, 1).write_bytes(png(1)[:-1] + b"!")
    fail(log, "DeepSeek Messages transport failed", code="TRANSPORT")

    assert codes(stored(root, log), root.parent) == ["attachment-missing"]


WEBP = b"RIFF\0\0\0\0WEBP"


@pytest.mark.parametrize(
    ("media_type", "data"),
    [
        ("image/gif", b"GIF89a" + struct.pack("<HH", 30, 20)),
        ("image/jpeg", b"\xff\xd8\xff\xe0\0\x04..\xff\xc0\0\x11\x08" + struct.pack(">HH", 20, 30)),
        ("image/webp", WEBP + b"VP8 " + bytes(10) + struct.pack("<HH", 30, 20)),
        ("image/webp", WEBP + b"VP8L" + bytes(5) + struct.pack("<I", 29 | 19 << 14)),
        ("image/webp", WEBP + b"VP8X" + bytes(8) + b"\x1d\0\0\x13\0\0"),
    ],
)
def test_the_label_comes_from_the_bytes(tmp_path, media_type, data):
    image = Image(hashlib.sha256(data).hexdigest(), "shot", Label("image/png", 1, 1, 1))
    path = image_path(tmp_path, image.digest)
    path.parent.mkdir(parents=True)
    path.write_bytes(data)

    assert true_label(tmp_path, image, thorough=False) == Label(media_type, len(data), 30, 20)
