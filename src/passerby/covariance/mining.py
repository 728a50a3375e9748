"""Hard negatives from a dense scan of images that hold no people."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from passerby.arrays import Boxes, Floats, Pixels
from passerby.covariance.cascade import check_image
from passerby.errors import PasserbyError
from passerby.resample import CHANNELS, crops

_SCALE_STEP = 1.2


class Scanner(Protocol):
    """What the miner asks of a classifier. `Cascade` is one."""

    def scan(self, image: Pixels, stride: int, *, graded: bool) -> Floats: ...


@dataclass(frozen=True, eq=False)
class ScanMiner:
    """A source of negatives for `train_cascade`.

    It scans random pyramid levels, each at a random scale and offset, so no two calls see the same windows.
    It stops at `surplus` times the survivors asked for, or after `budget` windows, and keeps the hardest.
    """

    images: Sequence[Pixels]  # uint8 (rows, columns, 3 or 4); a sequence may load them on demand
    window: tuple[int, int]
    rng: np.random.Generator
    stride: int = 8
    surplus: float = 8.0  # 1 takes survivors as they come, as the paper does
    budget: int = 3_000_000
    least_scale: float = 1.0  # image pixels to a window's pixel
    per_level: int = 32  # neighbouring windows are near copies, so one level gives no more than this

    def __call__(self, cascade: Scanner | None, count: int) -> Pixels:
        found: list[tuple[Floats, ...]] = []
        survivors = scanned = 0
        for index, scale, origin, shape in self._levels():
            if cascade is None:
                scores = self.rng.random((shape - self.window) // self.stride + 1)
            else:
                whole = np.r_[origin, origin + shape[::-1] * scale]
                level = crops(self.images[index], whole[None], tuple(shape))[0]
                scores = cascade.scan(level, self.stride, graded=False)
            cells = self._chosen(scores.ravel())
            corners = (
                origin + np.column_stack(np.unravel_index(cells, scores.shape)[::-1]) * self.stride * scale
            )
            boxes: Boxes = np.hstack([corners, corners + np.multiply(self.window[::-1], scale)])
            found.append((scores.ravel()[cells], np.full(len(cells), index), boxes))
            survivors, scanned = survivors + len(cells), scanned + scores.size
            if survivors >= count * (1 if cascade is None else self.surplus) or scanned >= self.budget:
                break

        scores, sources, boxes = map(np.concatenate, zip(*found, strict=True))
        best = np.argsort(-scores, kind="stable")[:count]
        sources, boxes = sources[best], boxes[best]
        windows = np.empty((len(best), *self.window, CHANNELS), np.uint8)
        for index in np.unique(sources):
            windows[sources == index] = crops(self.images[index], boxes[sources == index], self.window)
        return windows

    def _chosen(self, scores: Floats) -> np.ndarray:
        cells = np.flatnonzero(scores > -np.inf)
        order = (
            np.argsort(-scores[cells], kind="stable")
            if self.surplus > 1
            else self.rng.permutation(len(cells))
        )
        return cells[order[: self.per_level]]

    def _levels(self) -> Iterator[tuple[int, float, Floats, np.ndarray]]:
        """Without end: an image's index, a scale, the level's (x, y) origin in the image, and its shape."""
        while True:
            any_fit = False
            for index in self.rng.permutation(len(self.images)):
                check_image(image := self.images[index])
                size = np.array(image.shape[:2])
                largest = (size / self.window).min()
                if largest < self.least_scale:
                    continue
                any_fit = True
                # A pyramid's first level is sharper than the rest, so some of these are not resampled.
                lowest = self.least_scale / _SCALE_STEP
                scale = max(lowest * (largest / lowest) ** self.rng.random(), self.least_scale)
                slack = np.maximum(size / scale - self.window, 0)
                steps, spare = np.divmod(slack, self.stride)
                shape = steps.astype(int) * self.stride + self.window
                yield int(index), scale, np.floor(self.rng.random(2) * spare * scale)[::-1], shape
            if not any_fit:
                raise PasserbyError(
                    f"no person-free image holds a window of {self.window[0]} by {self.window[1]}"
                )
