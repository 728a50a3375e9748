"""What a camera that does not move tells the detector: where something has changed."""

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Floats, Integers, Pixels
from passerby.detection.proposal import Areas, whole_frame
from passerby.detection.pyramid import Pyramid, octaves_for
from passerby.resample import CHANNELS, resized
from passerby.simd.jit import kernel

CHANGE = 15  # grey levels, in any channel
MOVING = 0.2  # the share of a box that must have changed
UPHEAVAL = 0.4  # when this share of the frame changes, the light or the camera did
SURE, STILL_THERE = 2.2, 0.0  # log-odds for an unmoving person to be believed at first, and from then on
MOST_CREDIT = 3.0  # log-odds that motion can add
MEMORY = 20  # frames that a person is looked for, and kept out of the background, after they were last seen
SWEEP = 64  # frames between searches of the whole frame
CELL = 4  # background pixels a side in the grid where changes are grouped


@kernel
def _compare(frame: Pixels, background: Pixels, shielded: Flags, sums: Integers) -> None:
    """Fill `sums` with the integral image of the changed pixels, and move the background toward the frame."""
    rows, columns = shielded.shape
    changed = np.empty(columns, np.int32)
    for row in range(rows):
        new, old, shield = frame[row].reshape(-1), background[row].reshape(-1), shielded[row]
        for column in range(columns):
            largest = 0
            for at in range(CHANNELS * column, CHANNELS * column + 3):
                difference = np.int32(new[at]) - np.int32(old[at])
                largest = max(largest, abs(difference))
                # A step of one level follows the median; the small share on top clears ghosts sooner.
                step = 1 + (abs(difference) >> 6)
                old[at] += 0 if shield[column] else min(max(difference, -step), step)
            changed[column] = largest > CHANGE
        running = 0
        for column in range(columns):
            running += changed[column]
            sums[row + 1, column + 1] = sums[row, column + 1] + running


class Background:
    """A running median of the frames, at the least resolution that still shows the shortest people."""

    def __init__(self, pyramid: Pyramid, low: float) -> None:
        self.frame_size = pyramid.rows, pyramid.columns
        self.octave = int(octaves_for(np.array(min(low / 6, pyramid.rows / 240))))
        self.pixels = self._reduced(pyramid).copy()
        self._sums = np.zeros((self.pixels.shape[0] + 1, self.pixels.shape[1] + 1), np.int32)

    def _reduced(self, pyramid: Pyramid) -> Pixels:
        frame = pyramid.octave(self.octave)
        return frame if self.octave else resized(frame, self.frame_size)

    def _cells(self, people: Boxes) -> Integers:
        return boxes.clipped((people / 2**self.octave).round(), *self.pixels.shape[1::-1]).astype(int)

    def update(self, pyramid: Pyramid, people: Boxes) -> None:
        """Note what differs in this frame, and learn it, except where `people` stand."""
        frame, shielded = self._reduced(pyramid), np.zeros(self.pixels.shape[:2], bool)
        for left, top, right, bottom in self._cells(people).tolist():
            shielded[top:bottom, left:right] = True
        _compare(frame, self.pixels, shielded, self._sums)
        self.upheaval = self.changed_share > UPHEAVAL
        if self.upheaval:
            # Start again from this frame. What lies behind people is unknown, so it is made to differ.
            self.pixels = np.where(shielded[..., None], frame ^ 128, frame)
            _compare(frame, self.pixels, shielded, self._sums)

    @property
    def changed_share(self) -> float:
        return self._sums[-1, -1] / (self.pixels.shape[0] * self.pixels.shape[1])

    def changed(self, people: Boxes) -> Floats:
        """The share of each box that differs from the background."""
        cells, sums = self._cells(people), self._sums
        left, top, right, bottom = cells.T
        inside = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return inside / np.maximum(boxes.areas(cells), 1)

    def patches(self, low: float) -> Boxes:
        """The bounds of each connected patch of change that could be part of a person."""
        from scipy import ndimage

        rows, columns = (np.r_[0 : size - 1 : CELL, size - 1] for size in self._sums.shape)
        counts = np.diff(np.diff(self._sums[rows][:, columns], axis=0), axis=1)
        labels, _ = ndimage.label(counts >= 2, np.ones((3, 3)))
        bounds = [
            (across.start, down.start, across.stop, down.stop)
            for down, across in ndimage.find_objects(labels)
        ]
        pixels = np.bincount(labels.ravel(), counts.ravel())[1:] * 4**self.octave
        return (np.array(bounds, float).reshape(-1, 4) * CELL * 2**self.octave)[pixels >= 0.08 * low**2]


class FixedCamera:
    """Steers the search through one camera's frames: call `focus`, search with `admit`, `weigh`, `remember`."""

    def __init__(self) -> None:
        self.background: Background | None = None
        self._people, self._ages, self._moved = np.empty((0, 4)), np.empty(0, int), np.empty(0, bool)
        self._frames = 0

    def focus(self, pyramid: Pyramid, low: float, high: float) -> Areas:
        """Take in a frame, and say where to search it."""
        if self.background is None or self.background.frame_size != (pyramid.rows, pyramid.columns):
            if self.background is not None:
                rows, columns = self.background.frame_size
                self._people = self._people * ([pyramid.columns / columns, pyramid.rows / rows] * 2)
            self.background, self._frames = Background(pyramid, low), 0
        self.background.update(pyramid, self._people[self._moved])
        self._frames = 1 if self.background.upheaval else self._frames + 1
        if self._sweeping:
            return whole_frame(pyramid.rows, pyramid.columns, low, high)
        patches = self.background.patches(low)
        tallest = np.minimum(2 * boxes.heights(patches), high)
        still = self._people[self.background.changed(self._people) < MOVING]
        heights = boxes.heights(still)
        centres = boxes.around(boxes.centres(still), 0.3 * heights, 1)
        areas = np.vstack(
            [
                np.c_[patches, np.full(len(patches), low), tallest],
                np.c_[centres, heights / 1.2, heights * 1.2],
            ]
        )
        # Many small areas cost more than the frame that they cover.
        crowded = (
            boxes.areas(areas[:, :4] + np.array([-1, -1, 1, 1]) * low / 2).sum()
            > pyramid.rows * pyramid.columns
        )
        return whole_frame(pyramid.rows, pyramid.columns, low, high) if crowded else areas

    @property
    def _sweeping(self) -> bool:
        return self._frames % SWEEP == 1

    def _known(self, people: Boxes, overlap: float) -> Flags:
        return (boxes.iou(people, self._people) > overlap).any(axis=1)

    def admit(self, people: Boxes) -> Flags:
        """Which proposals deserve a closer look."""
        assert self.background is not None
        admitted = (self.background.changed(people) >= MOVING) | self._sweeping
        rest = np.flatnonzero(~admitted)
        admitted[rest] = self._known(people[rest], 0.4)
        return admitted

    def weigh(self, people: Boxes, odds: Floats) -> Floats:
        """The log-odds with motion taken into account; minus infinity for part of the scenery."""
        assert self.background is not None
        # False alarms fall anywhere, so the less of the frame has changed, the more it means to be there.
        credit = min(-np.log(self.background.changed_share + 1e-9), MOST_CREDIT)
        believed = odds >= np.where(self._known(people, 0.5), STILL_THERE, SURE)
        return np.where(
            self.background.changed(people) >= MOVING, odds + credit, np.where(believed, odds, -np.inf)
        )

    def remember(self, people: Boxes, odds: Floats) -> None:
        """Take in the frame's merged results."""
        assert self.background is not None
        people = people[odds >= STILL_THERE]
        missing = (self._ages < MEMORY) & ~(boxes.iou(self._people, people) > 0.2).any(axis=1)
        self._moved = np.r_[self.background.changed(people) >= MOVING, self._moved[missing]]
        self._ages = np.r_[np.zeros(len(people), int), self._ages[missing] + 1]
        self._people = np.vstack([people, self._people[missing]])
