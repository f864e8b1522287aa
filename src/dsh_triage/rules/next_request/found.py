"""What is cached about a log's next request, and the problems that it makes together with the home."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dsh_triage.catalogue import request as kinds
from dsh_triage.language import tr, trn
from dsh_triage.problem import Problem
from dsh_triage.store.attachments import Image, Label, image_path, true_label


class SentImage(NamedTuple):
    image: Image
    line: int
    seq: int
    place: int
    """Among the images of its message."""


class NextRequest(NamedTuple):
    """`problems` are those that the log alone proves, one for each kind."""

    problems: tuple[Problem, ...] = ()
    images: tuple[SentImage, ...] = ()
    has_failed: bool = False
    error: str = ""
    """The text of the last turn's error, if that will come back."""


def attachment_problems(request: NextRequest, home: Path) -> Iterator[Problem]:
    unfit = unfit_images(request, home)
    if missing := [sent for sent, label in unfit if label is None]:
        first = missing[0]
        path = image_path(home, first.image.digest)
        detail = tr('the file of the image "{name}" is missing', name=first.image.name)
        if path.exists():
            detail = tr('the file of the image "{name}" is damaged or unreadable', name=first.image.name)
        yield Problem(kinds.ATTACHMENT_MISSING.id, and_more(detail, len(missing)), first.seq, first.line, path=path)
    if mislabelled := [(sent, label) for sent, label in unfit if label]:
        first, label = mislabelled[0]
        detail = tr(
            'the image "{name}" is recorded as {recorded}, but its file is {actual}',
            name=first.image.name,
            recorded=_described(first.image.label),
            actual=_described(label),
        )
        yield Problem(kinds.ATTACHMENT_MISLABELLED.id, and_more(detail, len(mislabelled)), first.seq, first.line)


def unfit_images(request: NextRequest, home: Path) -> list[tuple[SentImage, Label | None]]:
    """Each with what its file really is. Hashing every image is only worth its time once a turn has failed."""
    labels = {image: true_label(home, image, request.has_failed) for image in {sent.image for sent in request.images}}
    return [(sent, labels[sent.image]) for sent in request.images if labels[sent.image] != sent.image.label]


def and_more(detail: str, count: int) -> str:
    return tr("{detail} (and {more:,} more)", detail=detail, more=count - 1) if count > 1 else detail


def _described(label: Label) -> str:
    return f"{label.media_type}, {label.width}x{label.height}, {trn('{count} byte', '{count} bytes', label.size or 0)}"
