"""Running a detector over labelled images."""

from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from passerby.arrays import Pixels
from passerby.detections import Detections
from passerby.errors import PasserbyError
from passerby.labels.labelled import ImageId, LabelledImage, Labels
from passerby.workers import in_order

LEAD_IN = 250  # frames that a fixed camera watches before the first labelled one, to learn the scenery

Found = Iterator[tuple[ImageId, Detections]]


@runtime_checkable
class Detects(Protocol):
    def detect(self, image: Any) -> Detections: ...


def detected(labels: Labels, detector: Detects, *, workers: int = 1, fixed_camera: bool = False) -> Found:
    """Each labelled image's id and detections, with `workers` images in hand at a time."""
    labels.check_images()
    if not fixed_camera:
        return _one_by_one(labels, detector, workers)
    if loose := [image for image in labels.images if image.frame is None]:
        raise PasserbyError(
            f"a fixed camera needs a video or numbered frames, and {loose[0].name} is a picture on its own"
        )
    ordered = sorted(labels.images, key=lambda image: (image.sequence or "", image.frame))
    sequences = (list(images) for _, images in groupby(ordered, lambda image: image.sequence))
    return (each for images in sequences for each in _in_turn(labels, images, detector))


def _one_by_one(labels: Labels, detector: Detects, workers: int) -> Found:
    inputs: Iterator[Path | Pixels | None]
    if any(image.in_video or image.is_embedded for image in labels.images):
        inputs = labels.pixels()
    else:  # given a path, the detector decodes in the worker, and no more of a JPEG than it needs
        inputs = (image.path for image in labels.images)
    ids = (image.id for image in labels.images)
    yield from zip(ids, in_order(detector.detect, inputs, workers), strict=True)


def _in_turn(labels: Labels, images: list[LabelledImage], detector: Any) -> Found:
    """One sequence through a fixed camera, which also sees a video's unlabelled frames."""
    camera, first = detector.camera(fixed=True), images[0]
    if not first.in_video:
        yield from zip((image.id for image in images), map(camera.detect, labels.pixels(images)), strict=True)
        return
    from passerby.io.video import read_frames

    waiting, start = {image.frame: image.id for image in images}, (first.frame or 0) - LEAD_IN
    with closing(read_frames(str(first.path))) as frames:
        for frame in (frame for frame in frames if frame.number >= start):
            found = camera.detect(frame.image)
            if frame.number in waiting:
                yield waiting.pop(frame.number), found
            if not waiting:
                return
    raise PasserbyError(f"{first.path} has no frame {next(iter(waiting))}, which is labelled")
