"""The part that all readers share: they report images and boxes, and this makes `Labels` of them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Floats, Integers
from passerby.errors import PasserbyError
from passerby.io.images import image_size
from passerby.labels.classes import Classes, Role, listing
from passerby.labels.labelled import ImageId, LabelledImage, Labels, Size
from passerby.labels.locate import Locator, folded, stem_of, steps_of
from passerby.labels.plausibility import MAX_COORDINATE, check_coordinates, whole_number
from passerby.labels.sequences import places_in_sequences

EMPTY, OUTSIDE, ORPHANED = "empty", "outside the image", "of an image that is not listed"
NO_AREA, UNLIKELY = "drawn as points or lines", "of very low confidence"
# A detector's box with this share of the least confidence is too likely a person to be background.
DOUBT = 0.2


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
    def __init__(
        self, source: Path, classes: Classes, locator: Locator, min_confidence: float, *, verbatim: bool
    ) -> None:
        self.source = source
        self.classes = classes
        self.locator = locator
        self.min_confidence = min_confidence
        self.verbatim = verbatim
        self.entries: list[Entry] = []
        self.skipped: Counter[str] = Counter()
        self.categories: dict[int, bool] = {}
        self.cropped = self.has_frames = False
        self.why_missing = ""
        self.stated_sizes: list[Floats] = []  # of every box added, if the format gives sizes and not corners
        self._single: list[tuple[float, ...]] = []  # image, role, left, top, right, bottom
        self._batches: list[np.ndarray] = []

    def add_image(self, entry: Entry) -> int:
        """Returns the index by which boxes refer to the image."""
        if entry.size is not None and min(entry.size) <= 0:  # what tools write when they do not know
            entry.size = None
        if entry.size is not None and max(entry.size) > MAX_COORDINATE:
            raise PasserbyError(f"{self.source}: {entry.name} is past the limit of {MAX_COORDINATE:,} px")
        if entry.size is None and entry.path is not None and not entry.in_video:
            with suppress(PasserbyError):  # reported when its pixels are needed, which may be never
                entry.size = image_size(entry.path)
        self.entries.append(entry)
        return len(self.entries) - 1

    def add_image_of(self, file: Path, stated: str = "", size: Size | None = None) -> int:
        """Add the image that a label file is named after, or else the one that it states.

        The file's own name comes first, because renaming both files leaves the stated name stale.
        """
        is_current = steps_of(stated)[-1] == folded(file.stem)  # then its extension settles a tie
        path = self.locator.image(stated, file.parent) if is_current else None
        path = path or self.locator.image(file.stem, file.parent)
        if path is None and stated:
            path = self.locator.image(stated, file.parent)
        name = self.name_of(file)
        named_after = path is not None and folded(path.stem) == folded(file.stem)
        return self.add_image(Entry(name + path.suffix if path and named_after else name, path, size))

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

    def add_detections(self, images: Integers, roles: Integers, xyxy: Boxes, confidence: Floats) -> None:
        """Add a detector's boxes: people if it is sure, ignore regions if in doubt, and otherwise nothing."""
        unlikely = (confidence < DOUBT * self.min_confidence) & (roles != Role.OTHER)
        self.skipped[UNLIKELY] += int(unlikely.sum())
        self.add_boxes(
            images, np.where(unlikely, Role.OTHER, roles), xyxy, ignore=confidence < self.min_confidence
        )

    def name_of(self, file: Path) -> str:
        """A label file's path within the source, without its extension."""
        inside = file != self.source and file.is_relative_to(self.source)
        return file.relative_to(self.source).with_suffix("").as_posix() if inside else file.stem

    def labels(self, format_name: str, *, need_people: bool) -> Labels:
        self._drop_namesakes()
        table = np.concatenate([np.array(self._single).reshape(-1, 6), *self._batches])
        check_coordinates(table[:, 2:], self.source)
        usable = self._usable(table) | self.verbatim
        if need_people:
            self._require_people(table[:, 1] == Role.PERSON, usable)
        table = table[usable]

        # One sort puts each image's people, and then its ignore regions, side by side.
        slots = 2 * table[:, 0].astype(np.intp) + (table[:, 1] == Role.IGNORED)
        order = np.argsort(slots, kind="stable")
        xyxy = np.ascontiguousarray(table[order, 2:])
        edges = np.searchsorted(slots[order], np.arange(2 * len(self.entries) + 1)).tolist()
        marks = [xyxy[start:end] for start, end in pairwise(edges)]
        self._place_in_sequences()
        images = [
            LabelledImage(key, it.name, it.path, people, ignored, it.size, it.sequence, it.frame, it.in_video)
            for key, it, people, ignored in zip(
                self._ids(), self.entries, marks[::2], marks[1::2], strict=True
            )
        ]
        stated = {}
        if self.stated_sizes and self.verbatim:
            xywh = np.column_stack([xyxy[:, :2], np.concatenate(self.stated_sizes)[order]])
            stated = {
                image: xywh[start:end]
                for image, (start, end) in zip(images, pairwise(edges[::2]), strict=True)
            }
        has_ids = all(entry.id is not None for entry in self.entries)
        return Labels(
            images,
            self.source,
            format_name,
            skipped=dict(+self.skipped),
            cropped=self.cropped,
            other_classes=tuple(self.classes.others),
            categories=self.categories,
            stated_xywh=stated,
            why_missing=self.why_missing,
            numbering="frames" if self.has_frames else "ids" if has_ids else "none",
        )

    def _place_in_sequences(self) -> None:
        loose = [entry for entry in self.entries if entry.sequence is None]
        for entry, place in zip(loose, places_in_sequences([entry.name for entry in loose]), strict=True):
            entry.sequence, entry.frame = place

    def _drop_namesakes(self) -> None:
        """If night/1.jpg is missing, the search for it ends at the 1.jpg that another label already has."""
        uses = Counter(path for path, _ in {(it.path, it.name) for it in self.entries if not it.in_video})
        for entry in self.entries:
            if entry.path and uses[entry.path] > 1:
                found, named = steps_of(str(entry.path.absolute())), steps_of(entry.name)
                entry.path = entry.path if found[-len(named) :] == named else None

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
                f"{self.source} has no class '{classes.unknown[0]}'; it has {listing(classes.seen)}"
            )
        if (is_person & usable).any():
            return
        has_people = Role.PERSON in classes.seen.values()
        if is_person.any() or self.skipped[ORPHANED] or self.skipped[NO_AREA]:
            cause = "their boxes are all " + " or ".join(+self.skipped)
        elif has_people and (len(usable) or self.skipped[UNLIKELY]):
            cause = "every box is an ignore region, or has less than --min-confidence"
        elif classes.seen:
            cause = (
                f"no box is of a person's class; its classes are {listing(classes.seen)}; choose with --class"
            )
        else:
            cause = "it holds no boxes"
        raise PasserbyError(f"{self.source} has no people: {cause}")

    def _ids(self) -> Sequence[ImageId]:
        """The format's own ids, or else file names that are numbers, or else positions from 1."""
        stems = [stem_of(entry.name.rpartition("/")[2]) for entry in self.entries]
        own = [entry.id for entry in self.entries if entry.id is not None]
        numbered = [number for number in map(whole_number, stems) if number is not None]
        for ids in (own, numbered):
            if len(set(ids)) == len(self.entries):
                return ids
        return range(1, len(self.entries) + 1)
