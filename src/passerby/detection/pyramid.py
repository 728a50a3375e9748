"""A frame at every scale. Only the octaves are stored; levels and windows are resampled from them."""

from typing import NamedTuple

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Pixels
from passerby.resample import CHANNELS, crops, frozen, halve
from passerby.workers import in_parallel, slices


class Window(NamedTuple):
    """The pixels that a model looks at, and the size of the person in their centre."""

    rows: int
    columns: int
    person: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    def around(self, people: Boxes) -> Boxes:
        """The window that frames each person."""
        height = boxes.sizes(people) * (self.rows / self.person)
        return boxes.around(boxes.centres(people), height, self.columns / self.rows)


def octave_for(step: float) -> int:
    """The smallest octave that still has a pixel for every `step` pixels of the frame."""
    return max(int(step), 1).bit_length() - 1


class Pyramid:
    def __init__(self, image: Pixels, threads: int = 1) -> None:
        self.rows, self.columns = image.shape[:2]
        self.threads = threads
        self._octaves = {0: frozen(image)}

    def octave(self, index: int) -> Pixels:
        """The frame halved `index` times."""
        if index not in self._octaves:
            finer = self.octave(index - 1)
            half = np.empty((-(-finer.shape[0] // 2), -(-finer.shape[1] // 2), CHANNELS), np.uint8)
            strips = slices(len(half), self.threads, 1 + 100_000 // half.shape[1], len(half))
            in_parallel(lambda strip: halve(finer, strip.start, half[strip]), strips, self.threads)
            self._octaves[index] = frozen(half)
        return self._octaves[index]

    def windows(self, window: Window, people: Boxes, mirrored: bool = False) -> Pixels:
        """What a model sees of each person, as (n, rows, columns, 4)."""
        framed = window.around(people)
        octaves = np.array([octave_for(step) for step in (boxes.sizes(people) / window.person).tolist()])
        out = np.empty((len(people), *window.shape, CHANNELS), np.uint8)
        for octave in set(octaves.tolist()):
            chosen = octaves == octave
            out[chosen] = crops(self.octave(octave), framed[chosen] / 2**octave, window.shape)
        return out.view(np.uint32)[:, :, ::-1].copy().view(np.uint8) if mirrored else out
