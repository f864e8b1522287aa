"""What is cached about a log's next request, and the problems that it makes together with the home."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dsh_triage.catalogue import request as kinds
from dsh_triage.problem import Problem
from dsh_triage.rules import needs
from dsh_triage.rules.next_request.faults import faults
from dsh_triage.rules.next_request.history import History
from dsh_triage.rules.next_request.request import Fault, Request
from dsh_triage.store.attachments import Image, Label, image_path, true_label
from dsh_triage.text import plural

_QUOTED_CHARACTERS = 300
# DSH sends these a note in place of each image, and does not open its file.
_TEXT_ONLY_MODELS = ("deepseek-v4-pro", "deepseek-v4-flash")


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


def next_request(history: History, route: needs.Route | None) -> NextRequest:
    request = Request(history, route)
    is_blind = request.route.is_deepseek and request.route.model in _TEXT_ONLY_MODELS
    images = (
        SentImage(history.images[node.number][index], node.line, node.seq, index)
        for node, index in ([] if is_blind else request.images())
    )
    problems = (_problem(fault, request) for fault in faults(request))
    return NextRequest(tuple(problems), tuple(images), history.has_failed)


def attachment_problems(request: NextRequest, home: Path) -> Iterator[Problem]:
    unfit = unfit_images(request, home)
    if missing := [sent for sent, label in unfit if label is None]:
        first = missing[0]
        path = image_path(home, first.image.digest)
        state = "damaged or unreadable" if path.exists() else "missing"
        message = f'the file of the image "{first.image.name}" is {state}{_and_more(len(missing))}'
        yield Problem(kinds.ATTACHMENT_MISSING.id, message, first.seq, first.line, path=path)
    if mislabelled := [(sent, label) for sent, label in unfit if label]:
        first, label = mislabelled[0]
        message = (
            f'the image "{first.image.name}" is recorded as {_described(first.image.label)}, '
            f"but its file is {_described(label)}{_and_more(len(mislabelled))}"
        )
        yield Problem(kinds.ATTACHMENT_MISLABELLED.id, message, first.seq, first.line)


def unfit_images(request: NextRequest, home: Path) -> list[tuple[SentImage, Label | None]]:
    """Each with what its file really is. Hashing every image is only worth its time once a turn has failed."""
    labels = {image: true_label(home, image, request.has_failed) for image in {sent.image for sent in request.images}}
    return [(sent, labels[sent.image]) for sent in request.images if labels[sent.image] != sent.image.label]


def _problem(fault: Fault, request: Request) -> Problem:
    message, failure = fault.problem + _and_more(len(fault.nodes)), request.failure
    if failure and (fault.is_guess or not fault.nodes):
        message += f". The error: {failure.refusal.text[:_QUOTED_CHARACTERS]}"
    place = fault.nodes[0] if fault.nodes else failure
    assert place is not None
    return Problem(fault.kind.id, message, place.seq, place.line)


def _and_more(count: int) -> str:
    return f" (and {count - 1:,} more)" if count > 1 else ""


def _described(label: Label) -> str:
    return f"{label.media_type}, {label.width}x{label.height}, {plural(label.size or 0, 'byte')}"
