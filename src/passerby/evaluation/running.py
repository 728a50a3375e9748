"""Running a detector over labelled images."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from passerby.arrays import Pixels
from passerby.detections import Detections
from passerby.io.labels.labelled import ImageId, Labels
from passerby.workers import in_order


@runtime_checkable
class Detects(Protocol):
    def detect(self, image: Any) -> Detections: ...


def detected(labels: Labels, detector: Detects, *, workers: int = 1) -> Iterator[tuple[ImageId, Detections]]:
    """Each labelled image's id and detections, in order, with `workers` images in hand at a time."""
    labels.check_images()
    return _detected(labels, detector, workers)


def _detected(labels: Labels, detector: Detects, workers: int) -> Iterator[tuple[ImageId, Detections]]:
    inputs: Iterator[Path | Pixels | None]
    if any(image.in_video or image.is_embedded for image in labels.images):
        inputs = labels.pixels()
    else:  # given a path, the detector decodes in the worker, and no more of a JPEG than it needs
        inputs = (image.path for image in labels.images)
    ids = (image.id for image in labels.images)
    yield from zip(ids, in_order(detector.detect, inputs, workers), strict=True)
