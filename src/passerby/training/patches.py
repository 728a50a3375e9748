"""Cut-outs of people and of background, with room around them for augmentation."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Floats, Integers, Pixels
from passerby.detection.pyramid import Pyramid
from passerby.fdml.network import Window
from passerby.resample import CHANNELS

# The facts kept with each patch: the person's height in the source image, their width : height (NaN where it
# is not known), and the patch's current loss, which sets how often it is drawn.
FACTS = np.dtype([("height", np.float32), ("aspect", np.float32), ("loss", np.float32)])


def patch_window(aspect: float, rows: int, context: float = 1) -> Window:
    person = 0.6 * rows
    return Window(rows, 2 * round(person * (aspect + 0.6) / 2), person / context)


class Patches:
    """A pool of fixed capacity. Once it is full, new patches replace those with the least loss."""

    def __init__(self, window: Window, capacity: int) -> None:
        self.window, self.count = window, 0
        self._pixels = np.empty((capacity, *window.shape, CHANNELS), np.uint8)
        self._facts = np.empty(capacity, FACTS)

    def __len__(self) -> int:
        return self.count

    @property
    def pixels(self) -> Pixels:
        return self._pixels[: self.count]

    @property
    def facts(self) -> np.ndarray:
        return self._facts[: self.count]

    def add(
        self, pixels: Pixels, heights: Floats | float, aspects: Floats | float = np.nan, loss: float = 1
    ) -> None:
        capacity = len(self._pixels)
        places = np.arange(self.count, min(self.count + len(pixels), capacity))
        if (excess := min(len(pixels) - len(places), self.count)) > 0:
            places = np.r_[places, np.argpartition(self.facts["loss"], excess - 1)[:excess]]
        self.count = min(self.count + len(pixels), capacity)
        self._pixels[places] = pixels[: len(places)]
        for name, values in zip(FACTS.names or (), (heights, aspects, loss), strict=True):
            self._facts[name][places] = np.broadcast_to(values, len(pixels))[: len(places)]

    def cut(self, sources: Iterable[tuple[Pyramid, Boxes, bool]], loss: float = 1) -> None:
        """Add what lies around each image's boxes. The flag says whether their widths are true."""
        for pyramid, people, measured in sources:
            heights = boxes.heights(people)
            aspects = boxes.widths(people) / heights if measured else np.nan
            self.add(pyramid.windows(self.window, people), heights, aspects, loss)

    def draw(self, count: int, rng: np.random.Generator, floor: float) -> Integers:
        """Indices, the harder ones more often. The cap keeps wrong labels from taking over."""
        weights = np.minimum(self.facts["loss"], 1).astype(float) + floor
        return rng.choice(len(self), count, p=weights / weights.sum())


class Source(NamedTuple):
    """A pool's part in each batch."""

    patches: Patches
    per_batch: int
    is_person: bool
