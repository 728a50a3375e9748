"""A frame at every scale. Only the octaves are stored; levels and windows are resampled from them."""

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Integers, Pixels
from passerby.fdml.network import Window
from passerby.resample import CHANNELS, crops, frozen, resample
from passerby.workers import slices, spread

_HALVING = np.array([0.0, 0.0, 2.0, 2.0])


def octaves_for(steps: Floats) -> Integers:
    """The smallest octaves that still have a pixel for every `steps` pixels of the frame."""
    return np.log2(np.maximum(steps, 1)).astype(int)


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
            spread(lambda strip: resample(finer, _HALVING, strip.start, 0, half[strip]), strips, self.threads)
            self._octaves[index] = frozen(half)
        return self._octaves[index]

    def windows(self, window: Window, people: Boxes, mirrored: bool = False) -> Pixels:
        """What a model sees of each person, as (n, rows, columns, 4)."""
        framed, octaves = window.around(people), octaves_for(boxes.heights(people) / window.person)
        out = np.empty((len(people), *window.shape, CHANNELS), np.uint8)
        for octave in set(octaves.tolist()):
            chosen = octaves == octave
            out[chosen] = crops(self.octave(octave), framed[chosen] / 2**octave, window.shape)
        return out.view(np.uint32)[:, :, ::-1].copy().view(np.uint8) if mirrored else out
