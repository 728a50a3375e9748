"""The part that all readers share: they report images and boxes, and this makes `Labels` of them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Integers
from passerby.errors import PasserbyError
from passerby.io.labels.classes import Classes, Role
from passerby.io.labels.labelled import ImageId, LabelledImage, Labels, Size
from passerby.io.labels.locate import Locator, stem_of
from passerby.io.labels.sequences import place_in_sequence

EMPTY, OUTSIDE, ORPHANED = "empty", "outside the image", "of an image that is not listed"


@dataclass(slots=True)
class Entry:
    """An image as a reader knows it. What it leaves as None is worked out here."""

    name: str
    path: Path | None
    size: Size | None = None
    id: ImageId | None = None
    sequence: str | None = None
    frame: int | None = None
    in_video: bool = False


class Collector:
    def __init__(self, source: Path, classes: Classes, locator: Locator, min_confidence: float) -> None:
        self.source = source
        self.classes = classes
        self.locator = locator
        self.min_confidence = min_confidence
        self.entries: list[Entry] = []
        self.skipped: Counter[str] = Counter()
        self.categories: dict[int, bool] = {}
        self.cropped = False
        self._single: list[tuple[float, ...]] = []  # image, role, left, top, right, bottom
        self._batches: list[np.ndarray] = []

    def add_image(self, entry: Entry) -> int:
        """Returns the index by which boxes refer to the image."""
        if entry.size is not None and min(entry.size) <= 0:  # what tools write when they do not know
            entry.size = None
        if entry.size is None and entry.path is not None and not entry.in_video:
            from passerby.io.images import image_size

            with suppress(PasserbyError):  # reported when its pixels are needed, which may be never
                entry.size = image_size(entry.path)
        self.entries.append(entry)
        return len(self.entries) - 1

    def add_box(self, image: int, role: Role, xyxy: Sequence[float], *, ignore: bool = False) -> None:
        if role is not Role.OTHER:
            self._single.append((image, Role.IGNORED if ignore else role, *xyxy))

    def add_outline(self, image: int, role: Role, points: Sequence[float], *, ignore: bool = False) -> None:
        """Add the box around x, y, x, y, ..."""
        across, down = points[0::2] or [0], points[1::2] or [0]
        self.add_box(image, role, (min(across), min(down), max(across), max(down)), ignore=ignore)

    def add_boxes(self, images: Integers, roles: Integers, xyxy: Boxes, *, ignore: Flags) -> None:
        table = np.column_stack([images, np.where(ignore, Role.IGNORED, roles), xyxy])
        self._batches.append(table[roles != Role.OTHER])

    def name_of(self, file: Path) -> str:
        """A label file's path within the source, without its extension."""
        inside = file != self.source and file.is_relative_to(self.source)
        return file.relative_to(self.source).with_suffix("").as_posix() if inside else file.stem

    def labels(self, format_name: str, *, verbatim: bool) -> Labels:
        table = np.concatenate([np.array(self._single).reshape(-1, 6), *self._batches])
        usable = self._usable(table)
        self._require_people(table[:, 1] == Role.PERSON, usable)
        table = table if verbatim else table[usable]

        # One sort puts each image's people, and then its ignore regions, side by side.
        slots = 2 * table[:, 0].astype(np.intp) + (table[:, 1] == Role.IGNORED)
        order = np.argsort(slots, kind="stable")
        xyxy = np.ascontiguousarray(table[order, 2:])
        edges = np.searchsorted(slots[order], np.arange(2 * len(self.entries) + 1)).tolist()
        images = []
        for index, (entry, image_id) in enumerate(zip(self.entries, self._ids(), strict=True)):
            start, middle, end = edges[2 * index : 2 * index + 3]
            known = entry.sequence is not None
            sequence, frame = (entry.sequence, entry.frame) if known else place_in_sequence(entry.name)
            marks = xyxy[start:middle], xyxy[middle:end]
            images.append(
                LabelledImage(
                    image_id, entry.name, entry.path, *marks, entry.size, sequence, frame, entry.in_video
                )
            )
        return Labels(images, self.source, format_name, dict(+self.skipped), self.cropped, self.categories)

    def _usable(self, table: np.ndarray) -> Flags:
        xyxy = table[:, 2:]
        sizes = np.array([entry.size or (np.inf, np.inf) for entry in self.entries]).reshape(-1, 2)
        empty = ~((boxes.widths(xyxy) > 0) & (boxes.heights(xyxy) > 0))
        outside = ~empty & ((xyxy[:, 2:] <= 0) | (xyxy[:, :2] >= sizes[table[:, 0].astype(np.intp)])).any(
            axis=1
        )
        self.skipped.update({EMPTY: int(empty.sum()), OUTSIDE: int(outside.sum())})
        return ~(empty | outside)

    def _require_people(self, is_person: Flags, usable: Flags) -> None:
        classes = self.classes
        if classes.unknown and classes.seen:
            raise PasserbyError(
                f"{self.source} has no class '{classes.unknown[0]}'; it has {classes.listing()}"
            )
        if (is_person & usable).any():
            return
        if is_person.any() or self.skipped[ORPHANED]:
            cause = "their boxes are all " + " or ".join(+self.skipped)
        elif classes.seen:
            cause = f"its classes are {classes.listing()}, and no box counts as a person; choose a class with --class"
        else:
            cause = "it holds no boxes"
        raise PasserbyError(f"{self.source} has no people: {cause}")

    def _ids(self) -> Sequence[ImageId]:
        """The format's own ids, or else file names that are numbers, or else positions from 1."""
        stems = [stem_of(entry.name.rpartition("/")[2]) for entry in self.entries]
        own = [entry.id for entry in self.entries if entry.id is not None]
        numbered = [int(stem) for stem in stems if stem.isdecimal()]
        for ids in (own, numbered):
            if len(set(ids)) == len(self.entries):
                return ids
        return range(1, len(self.entries) + 1)
