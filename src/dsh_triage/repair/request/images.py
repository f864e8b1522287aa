"""Offloads images that cannot be sent, and corrects what the log records of the others."""

from collections.abc import Callable, Mapping, Sequence

from dsh_triage.catalogue import request as kinds
from dsh_triage.language import tr
from dsh_triage.problem import Problem
from dsh_triage.repair.amendment import Amendment
from dsh_triage.repair.log import nouns, placeholders
from dsh_triage.repair.log.account import Loss, Quote
from dsh_triage.repair.log.draft import Repair
from dsh_triage.repair.request.conversation import Blocks, Conversation, image_positions
from dsh_triage.rules.next_request.found import unfit_images
from dsh_triage.rules.next_request.history import Node
from dsh_triage.rules.next_request.request import RequestFault
from dsh_triage.store.attachments import Label

OFFLOADED = Repair("offload-images", tr("The model is sent a note in the place of these images. No file is removed."))
RELABELLED = Repair("relabel-images", tr("The log is made to give the type and size that an image's file has."))


def offload_oldest(conversation: Conversation, fault: RequestFault) -> None:
    images = conversation.request.images()
    offload(conversation, images[: len(images) - fault.limit])


def offload_refused(conversation: Conversation, fault: RequestFault) -> None:
    offload(conversation, [image for image in conversation.request.images() if image[0] in fault.nodes])


def offload_missing(amendment: Amendment, _: Sequence[Problem]) -> None:
    unfit = unfit_images(amendment.analysis.request, amendment.home)
    missing = {(sent.line, sent.place) for sent, label in unfit if label is None}
    conversation = Conversation(amendment)
    offload(conversation, [(node, at) for node, at in conversation.request.images() if (node.line, at) in missing])


def offload(conversation: Conversation, images: Sequence[tuple[Node, int]]) -> None:
    """Each is a message and the image's place in it. A format from before `image/offload` gets a note there."""
    held = conversation.request.history.images
    quotes = (Quote.of(nouns.IMAGE, held[node.number][index].name, node.line) for node, index in images)
    conversation.amendment.loss += Loss.hiding(*quotes)
    places: dict[Node, list[int]] = {}
    for node, index in images:
        places.setdefault(node, []).append(index)
    if not conversation.amendment.can_append("image/offload"):
        conversation.rewrite(OFFLOADED, {node.line: _without_images(indexes) for node, indexes in places.items()})
    elif places:
        targets = [{"seq": node.seq, "imageIndexes": indexes} for node, indexes in places.items()]
        conversation.amendment.append(OFFLOADED, "image/offload", {"targets": targets})


def _without_images(indexes: Sequence[int]) -> Callable[[Blocks], Blocks]:
    def change(blocks: Blocks) -> Blocks:
        positions = image_positions(blocks)
        for index in indexes:
            blocks[positions[index]] = placeholders.text("an image was left out here.")
        return blocks

    return change


def relabel(amendment: Amendment, _: Sequence[Problem]) -> None:
    labels: dict[int, dict[int, Label]] = {}
    for sent, label in unfit_images(amendment.analysis.request, amendment.home):
        if label:
            labels.setdefault(sent.line, {})[sent.place] = label
    Conversation(amendment).rewrite(RELABELLED, {line: _labelled(each) for line, each in labels.items()})


def _labelled(labels: Mapping[int, Label]) -> Callable[[Blocks], Blocks]:
    def change(blocks: Blocks) -> Blocks:
        positions = image_positions(blocks)
        for index, label in labels.items():
            fields = {"mediaType": label.media_type, "bytes": label.size, "width": label.width, "height": label.height}
            blocks[positions[index]]["attachment"].update(fields)
        return blocks

    return change


BY_KIND = {
    kinds.TOO_MANY_IMAGES: offload_oldest,
    kinds.IMAGE_REFUSED: offload_refused,
}
