"""What every label format is read into."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Pixels
from passerby.errors import PasserbyError
from passerby.io.images import as_rgb, image_size, is_turned
from passerby.labels.classes import listing
from passerby.labels.pixels import VideoCursor, embedded_image

ImageId = int | str
Numbering = Literal["ids", "frames", "none"]
Size = tuple[int, int]  # width, height


def exact_xywh(xyxy: Boxes) -> Floats:
    """Left, top, width and height, with the sizes as a file states them.

    (top + 50) - top may be 49.999999999999986, which would drop a person from a range that starts at 50.
    """
    xywh = boxes.to_xywh(np.asarray(xyxy, np.float64).reshape(-1, 4))
    xywh[:, 2:] = xywh[:, 2:].round(10)
    return xywh


def no_boxes() -> Boxes:
    return np.empty((0, 4))


@dataclass(frozen=True, eq=False, slots=True)
class LabelledImage:
    """One image, or one frame of a video, and what is marked in it."""

    id: ImageId
    """What results call it: COCO's id, or a video's frame number."""
    name: str
    """What the labels call it."""
    path: Path | None = None
    """The image file or the video; None if it was not found."""
    people: Boxes = field(default_factory=no_boxes)
    """(n, 4) left, top, right, bottom. A box may reach past the edge of the image."""
    ignored: Boxes = field(default_factory=no_boxes)
    """(m, 4) regions that are neither a person to find nor background."""
    size: Size | None = None
    """Width and height, if the labels or the image give them."""
    sequence: str | None = None
    """The video or numbered series that it belongs to."""
    frame: int | None = None
    """Its place in the sequence; from 1 in a video."""
    in_video: bool = False
    """Whether `path` is a video, of which this is frame `frame`."""

    @property
    def is_embedded(self) -> bool:
        """Whether `path` is a LabelMe file that holds the image itself."""
        return self.path is not None and self.path.suffix.lower() == ".json"

    @property
    def file(self) -> Path | None:
        """`path`, if that is an image file."""
        return None if self.in_video or self.is_embedded else self.path


@dataclass(frozen=True, eq=False)
class Labels:
    """A set of labelled images."""

    images: list[LabelledImage] = field(repr=False)
    source: Path = Path()
    """The file or folder that was read."""
    format: str = ""
    skipped: Mapping[str, int] = field(default_factory=dict)
    """How many boxes could not be used, by reason."""
    cropped: bool = False
    """Whether each image is a cut-out of one person, or a background, rather than a scene."""
    other_classes: tuple[str, ...] = ()
    """The classes that were taken for background."""
    categories: Mapping[int, bool] = field(default_factory=dict, repr=False)
    """For COCO, whether each category id means people. The commonest comes first."""
    stated_xywh: Mapping[LabelledImage, Floats] = field(default_factory=dict, repr=False)
    """An image's people and then its regions, to the last bit as a file gave them, so that an overlap which
    is exactly at a threshold falls as it does in other evaluators."""
    why_missing: str = field(default="", repr=False)
    """Why images were not found, where the reader knows more than that they are absent."""
    numbering: Numbering = field(default="ids", repr=False)
    """What the format knows its images by: ids, frames of a video, or neither."""

    @property
    def people(self) -> int:
        return sum(len(image.people) for image in self.images)

    @property
    def all_people(self) -> Boxes:
        return np.vstack([no_boxes(), *(image.people for image in self.images)])

    @cached_property
    def turned(self) -> int:
        """How many of the images are turned or mirrored by their EXIF data, which some tools overlook."""
        count = 0
        for file in filter(None, (image.file for image in self.images)):
            with suppress(PasserbyError):  # reported when its pixels are needed, which may be never
                count += is_turned(file)
        return count

    def subset(self, images: Iterable[LabelledImage]) -> Labels:
        return replace(self, images=list(images))

    def within_frames(self, first: int, last: float) -> Labels:
        """Those from frame `first` to frame `last`, both included."""
        numbers = [image.frame for image in self.images]
        known = [number for number in numbers if number is not None]
        if len(known) < len(numbers):
            raise PasserbyError(
                f"{self.source}: a range of frames needs a video, or images with numbers in their names"
            )
        kept = [image for image, number in zip(self.images, known, strict=True) if first <= number <= last]
        if not kept:
            raise PasserbyError(
                f"{self.source} has no frame in that range: it has {min(known):,} to {max(known):,}"
            )
        return self.subset(kept)

    def summary(self) -> str:
        """One line on what was read and what was skipped."""
        ignored = sum(len(image.ignored) for image in self.images)
        line = (
            f"{self.format}: {len(self.images):,} images, {self.people:,} people, {ignored:,} ignore regions"
        )
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.items())
        line += f"; boxes skipped: {reasons}" if reasons else ""
        line += f"; images turned upright by EXIF: {self.turned:,}" if self.turned else ""
        return line + (f"; not people: {listing(self.other_classes, 8)}" if self.other_classes else "")

    def check_images(self) -> None:
        """Refuse, before any long work, an image that is missing or not of the size that the labels state."""
        self._require_files(self.images)
        for image in self.images:
            if image.file:
                _require_size(image, image_size(image.file))

    def pixels(self, images: Iterable[LabelledImage] | None = None) -> Iterator[Pixels]:
        """The RGB pixels of `images` (default: all), in order. Ascending frames cost one decoding."""
        chosen = self.images if images is None else list(images)
        self._require_files(chosen)
        return _decoded(chosen)

    def _require_files(self, images: list[LabelledImage]) -> None:
        if missing := [image.name for image in images if image.path is None]:
            others = f" and {len(missing) - 1:,} more" if len(missing) > 1 else ""
            cause = self.why_missing or f"cannot find the image {missing[0]}{others}"
            raise PasserbyError(
                f"{self.source}: {cause}; give the folder of images, or the video, with --images"
            )


def _require_size(image: LabelledImage, actual: Size) -> None:
    if image.size is None or tuple(image.size) == tuple(actual):
        return
    turned = tuple(image.size) == tuple(actual[::-1])
    cause = "they were drawn without its EXIF rotation" if turned else "it was resized, or is another picture"
    raise PasserbyError(
        f"{image.path} is {actual[0]}x{actual[1]} but its labels are for "
        f"{image.size[0]}x{image.size[1]}: {cause}"
    )


def _decoded(images: list[LabelledImage]) -> Iterator[Pixels]:
    with closing(VideoCursor()) as video:
        for image in images:
            assert image.path is not None
            if image.in_video:
                pixels = video.read(image.path, image.frame or 0)
            else:
                pixels = as_rgb(embedded_image(image.path) if image.is_embedded else image.path)
            _require_size(image, (pixels.shape[1], pixels.shape[0]))
            yield pixels
