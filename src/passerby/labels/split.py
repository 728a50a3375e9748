"""Holding out part of a labelled set, so that the held-out images show nothing that training saw."""

from collections import defaultdict
from hashlib import blake2b

import numpy as np

from passerby.errors import PasserbyError
from passerby.labels.labelled import LabelledImage, Labels

GAP_FRAMES = 30  # about a second of video lies unused on each side of a held-out block
GAP_SHARE = 0.1  # but no more of a sequence than this, since it may be a numbered series of photographs

Images = list[LabelledImage]


def held_out(labels: Labels, share: float = 0.2) -> tuple[Labels, Labels]:
    """Labels to train on, and about `share` of them to test on, with people on both sides.

    Sequences go to one side whole. If there are too few for that, each long one gives up a contiguous block,
    and the frames next to the block go to neither side. Copies of one frame, such as mirrored pairs, stay
    together. The result depends on the labels alone.
    """
    if not 0 < share < 1:
        raise PasserbyError(f"the held-out share must lie between 0 and 1, not {share}")
    grouped = defaultdict(list)
    for image in labels.images:
        grouped[image.name if image.sequence is None else image.sequence].append(image)
    # A hash spreads the held-out sequences over the whole set, whatever its order.
    sequences = [
        grouped[name] for name in sorted(grouped, key=lambda name: blake2b(ascii(name).encode()).digest())
    ]

    train: Images = []
    held: Images = []
    # Scenes with people and scenes without are shared out separately, so that each side gets both kinds.
    for peopled in (True, False):
        kind = [sequence for sequence in sequences if bool(_people(sequence)) == peopled]
        for part, images in zip((train, held), _share_out(kind, share), strict=True):
            part += images
    if not (_people(train) and _people(held)):
        raise PasserbyError(
            f"{labels.source}: too few separate images have people in them to hold some out; label more"
        )
    return _in_order(labels, train), _in_order(labels, held)


def _people(images: Images) -> int:
    return sum(len(image.people) for image in images)


def _in_order(labels: Labels, images: Images) -> Labels:
    chosen = set(images)
    return labels.subset(image for image in labels.images if image in chosen)


def _share_out(sequences: list[Images], share: float) -> tuple[Images, Images]:
    amounts = np.array([(len(sequence), _people(sequence)) for sequence in sequences], float).reshape(-1, 2)
    totals = amounts.sum(axis=0)
    weights = (amounts / totals.clip(1))[:, totals > 0].mean(axis=1) if sequences else np.empty(0)

    # A whole sequence is the cleaner test, so none is cut while there are short ones to spare.
    cutting = weights[weights <= share].sum() < 2 * share
    train: Images = []
    held: Images = []
    whole = []
    for sequence, weight in zip(sequences, weights, strict=True):
        if cutting and weight > share and (parts := _cut(sequence, share)):
            train += parts[0]
            held += parts[1]
        else:
            whole.append((sequence, weight))

    wanted = share * sum(weight for _, weight in whole)
    chosen = set()
    for index, (_, weight) in enumerate(whole):
        if weight < 2 * wanted and weight <= share:  # taking it brings the share nearer
            chosen.add(index)
            wanted -= weight
    if not held and not chosen and len(whole) > 1:
        chosen = {int(np.argmin([weight for _, weight in whole]))}
    for index, (sequence, _) in enumerate(whole):
        (held if index in chosen else train).extend(sequence)
    return train, held


def _cut(sequence: Images, share: float) -> tuple[Images, Images] | None:
    """What remains of a sequence, and its held-out block; None if no cut leaves people on both sides."""
    frames, position = np.unique([image.frame or 0 for image in sequence], return_inverse=True)
    count = len(frames)
    before = np.r_[0, np.bincount(position, [len(image.people) for image in sequence]).cumsum()]
    total, widest_gap = before[-1], int(np.ceil(GAP_SHARE * count))

    # Every placing of the block, as start:end, with its gaps, as low:high.
    start = np.arange(count - max(1, round(share * count)), -1, -1)
    end = start + count - start[0]
    low = np.maximum(np.searchsorted(frames, frames[start] - GAP_FRAMES), start - widest_gap)
    high = np.minimum(np.searchsorted(frames, frames[end - 1] + GAP_FRAMES, "right"), end + widest_gap)
    inside, outside = before[end] - before[start], total - before[high] + before[low]
    possible = (high - low < count) & ((total == 0) | ((inside > 0) & (outside > 0)))
    if not possible.any():
        return None
    # A block at either end has one border with the training frames instead of two.
    cost = np.abs(inside / max(total, 1) - share) + share / 2 * ((start > 0) & (end < count))
    best = np.where(possible, cost, np.inf).argmin()
    placed = list(zip(sequence, position, strict=True))
    return (
        [image for image, at in placed if not low[best] <= at < high[best]],
        [image for image, at in placed if start[best] <= at < end[best]],
    )
