"""The public pictures that the bundled model learns from. docs/model.md says where each set comes from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from passerby import boxes
from passerby.arrays import Boxes, Flags, Floats, Pixels
from passerby.errors import PasserbyError
from passerby.io.images import image_size, list_images
from passerby.labels import read_labels
from passerby.labels.labelled import LabelledImage, Labels, no_boxes
from passerby.resample import frozen
from passerby.training.data.sources import Data, Source
from passerby.workers import available_cores, in_parallel

HELD_OUT_ONE_IN, EMPTY_HELD_OUT_ONE_IN = 16, 8
NEAR_COPY = 0.85  # the correlation of two thumbnails
SQUEEZED, WIDE = (0.85, 1.75), (1.5, 1.9)  # what squares most likely were before
# A box at the window's very centre cuts the top of the head, so it is a little higher.
INRIA_PERSON = boxes.around(np.array([[48.0, 78.7]]), np.array([96.0]), 0.38)


@dataclass(frozen=True)
class Set:
    folder: str
    weight: float
    background: float
    widening: tuple[float, float] = (1.0, 1.0)
    least_zoom: float = 0.0
    photographs: bool = False  # rather than frames of a few recordings, which all resemble one another


SETS = (
    Set("corpus/coco", 21, 20, photographs=True),
    Set("corpus/open-images", 7, 5, SQUEEZED, photographs=True),
    Set("corpus/mixed", 47, 30, SQUEEZED, photographs=True),
    Set("corpus/drone", 3, 4, WIDE),
    Set("corpus/football", 2.5, 0),  # its spectators are unlabelled
    Set("corpus/handheld", 8, 4, (1.0, 1.8)),
    Set("corpus/indoor", 2, 1),
    Set("hit-uav/train", 4, 3, least_zoom=0.7),
)


def _without_groups(image: LabelledImage) -> LabelledImage:
    """Some sets draw one box around a group. It is wide, and holds several others nearly as tall."""
    others = np.vstack([image.people, image.ignored])
    within = boxes.intersections(image.people, others) > 0.8 * boxes.areas(others)
    members = within & (boxes.heights(others) > 0.5 * boxes.heights(image.people)[:, None])
    wide = boxes.widths(image.people) > 0.8 * boxes.heights(image.people)
    group = (wide & (members.sum(axis=1) > 2)) | (
        boxes.widths(image.people) > 3.5 * boxes.heights(image.people)
    )
    return replace(
        image, people=image.people[~group], ignored=np.vstack([image.ignored, image.people[group]])
    )


def _thumbnail(path: Path) -> Floats:
    with Image.open(path) as image:
        image.draft("L", (32, 32))
        grey = np.asarray(image.convert("L").resize((16, 16), Image.Resampling.BOX), np.float32)
    grey = grey - grey.mean()
    return grey / (np.linalg.norm(grey) + 1e-6)


def _unique(paths: Sequence[Path], chosen: Flags) -> Flags:
    """The chosen pictures that have no near-copy, mirrored or not. The sets borrow from one another."""
    thumbnails = np.array(in_parallel(_thumbnail, paths, available_cores()))
    own, flat = thumbnails[chosen], thumbnails.reshape(len(paths), -1)
    alike = np.maximum(*(each.reshape(len(own), -1) @ flat.T for each in (own, own[:, :, ::-1]))) > NEAR_COPY
    unique = chosen.copy()
    unique[chosen] = alike.sum(axis=1) <= 1
    return unique


def _folder(path: Path) -> Path:
    if not path.is_dir():
        raise PasserbyError(f"{path}: no such folder; docs/model.md lists what the data folder must hold")
    return path


def _cut_out(path: Path) -> Pixels:
    with Image.open(path) as image:
        image.thumbnail((160, 160))
        return frozen(np.pad(np.asarray(image.convert("RGBa")), [(3, 3), (3, 3), (0, 0)]))


def _alike(folder: Path, people: Boxes) -> Labels:
    """A folder of pictures that all have these people."""
    paths = list_images(_folder(folder))
    images = [LabelledImage(path.name, path.name, path, people, size=image_size(path)) for path in paths]
    return Labels(images, folder, cropped=len(people) > 0)


def read_corpus(data: Path) -> Data:
    sources, periods = [], []
    for each in SETS:
        labels = read_labels(_folder(data / each.folder) / "truth.json")
        labels = labels.subset(map(_without_groups, labels.images)) if each.widening == SQUEEZED else labels
        sources.append(
            Source(labels, each.weight, each.background, each.widening, each.least_zoom, thorough=False)
        )
        periods.append(HELD_OUT_ONE_IN * each.photographs)
    sources.append(Source(_alike(data / "INRIAPerson/Train/neg", no_boxes()), 0, 35, thorough=False))
    periods.append(EMPTY_HELD_OUT_ONE_IN)

    counts = [len(source.images) for source in sources]
    chosen = [
        np.arange(count) % max(period, 1) < bool(period)
        for count, period in zip(counts, periods, strict=True)
    ]
    paths = [Path(image.path or image.name) for source in sources for image in source.images]
    held = np.split(_unique(paths, np.concatenate(chosen)), np.cumsum(counts)[:-1])
    training, held_out = (
        [
            source.subset(np.flatnonzero(own == side).tolist())
            for source, own in zip(sources, held, strict=True)
            if (own == side).any()
        ]
        for side in (False, True)
    )
    training.append(Source(_alike(data / "INRIAPerson/96X160H96/Train/pos", INRIA_PERSON), 4, 0))
    return Data(
        training, held_out, [_cut_out(path) for path in list_images(_folder(data / "corpus/cut-outs"))]
    )
