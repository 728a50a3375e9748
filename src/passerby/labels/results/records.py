"""One image's results to write, a file's results as read, and what a format must give for both."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.detections import Detections
from passerby.io.writers import Layout
from passerby.labels.labelled import ImageId


@dataclass(frozen=True)
class Result:
    """The people in one image, or in one frame of a video."""

    source: str
    image_id: int | str
    """For a video, the frame's number."""
    size: tuple[int, int]
    """Upright (width, height)."""
    detections: Detections
    time: float | None = None
    """Seconds into the video. None for an image."""
    clock: datetime | None = None
    category_id: int = 1

    def moment(self) -> dict[str, Any]:
        """`frame`, `time` and `clock`, as far as they apply."""
        moment: dict[str, Any] = {} if self.time is None else {"frame": self.image_id, "time": self.time}
        return moment | ({"clock": self.clock.isoformat(timespec="milliseconds")} if self.clock else {})

    def people(self) -> Iterator[tuple[Any, ...]]:
        """Left, top, right, bottom, confidence and track id."""
        found = self.detections
        tracks = [None] * len(found) if found.track_id is None else found.track_id.tolist()
        return zip(*found.xyxy.T.tolist(), found.confidence.tolist(), tracks, strict=True)


class Subject(NamedTuple):
    """The image or frame that results are for."""

    id: ImageId
    source: str = ""
    """The file or camera, if the results name it."""


@dataclass(frozen=True, eq=False)
class Results:
    subjects: list[Subject]
    subject: Integers
    """Which of `subjects` each box is in."""
    xywh: Floats
    confidence: Floats
    category: Integers | None = None
    exhaustive: bool = False
    """Whether `subjects` holds every image that was searched, even one with nobody in it."""

    @classmethod
    def of(
        cls,
        keys: Iterable[tuple[ImageId, str]],
        xywh: Floats,
        confidence: Floats,
        category: Integers | None = None,
    ) -> Results:
        index: dict[tuple[ImageId, str], int] = {}
        subject = np.fromiter((index.setdefault(key, len(index)) for key in keys), int, len(xywh))
        return cls([Subject(*key) for key in index], subject, xywh, confidence, category)


@dataclass(frozen=True)
class Format:
    """Text is formatted directly, which is several times faster than rounding numbers for `json`.

    Confidences keep every digit, since ties near 0 or 1 would flatten the ends of a curve.
    """

    name: str
    suffix: str
    layout: Layout
    read: Callable[[Path], Results]
    keyed_by_id: bool = False
    """Whether readers tell images apart by their id alone, so that two videos cannot share a file."""


def json_track(track: int | None) -> str:
    return "" if track is None else f', "track_id": {track}'
