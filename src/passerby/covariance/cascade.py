"""A trained cascade: flat arrays, and the ways to run them over windows and images."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import product
from typing import Any, Self

import numpy as np

from passerby.arrays import Floats, Integers, Pixels
from passerby.covariance.descriptors import DESCRIPTOR
from passerby.covariance.features import BANKS
from passerby.covariance.integrals import MOMENTS, Grid, empty_integrals, four_channels, integrate
from passerby.covariance.scoring import in_lanes, score_windows
from passerby.errors import PasserbyError
from passerby.spd.rational_kernels import PACKED, unpacked

_BATCH_BYTES = 400_000  # of integral images at a time, so that they stay in cache beside the model
_TILE_BYTES = 16_000_000
_TILE_SIDE = 4096  # pixels; positions must fit in 16 bits

# Each field's type and shape, where a name stands for a length that fields share.
_LAYOUT: dict[str, tuple[type, tuple[int | str, ...]]] = {
    "window": (np.int64, (2,)),
    "cell": (np.int64, ()),
    "floor": (np.float64, ()),
    "ridge": (np.float64, ()),
    "cumulative": (np.bool_, ()),
    "banks": (np.int64, ("banks",)),
    "regions": (np.int64, ("learners", 5)),
    "linear": (np.float32, ("learners", DESCRIPTOR + 1)),
    "poles": (np.float32, ("learners", "spaces", PACKED)),
    "weights": (np.float32, ("learners", "spaces", PACKED)),
    "shifts": (np.float32, ("learners", "nodes")),
    "residues": (np.float32, ("learners", "nodes")),
    "stage_ends": (np.int64, ("stages",)),
    "thresholds": (np.float32, ("stages",)),
    "drifts": (np.float32, ("stages",)),
}


@dataclass(frozen=True, eq=False)
class Cascade:
    """Boosted k-tangent learners (Sanin et al. 2012, eq. 8) in stages that reject windows early.

    A score is LogitBoost's F, half the log-odds of a person. A rejected window gets its sum so far plus what
    the remaining stages gave the average negative in training, so all scores lie on one scale.
    """

    window: tuple[int, int]  # rows, columns
    cell: int  # regions are made of square cells of this many pixels a side
    floor: float  # added to a window's variances
    ridge: float  # added to a descriptor's diagonal
    cumulative: bool  # thresholds apply to the sum over all stages so far, not to each stage's own
    banks: Integers  # indices into features.BANKS
    regions: Integers  # each learner's index into `banks`, then its top, left, bottom and right in cells
    linear: Floats  # its weights on the descriptor itself, then a constant
    poles: Floats  # packed
    weights: Floats  # on each pole's resolvents, with the mixing coefficients of eq. 9 folded in
    shifts: Floats  # of its rational logarithm
    residues: Floats
    stage_ends: Integers  # how many learners have run when each stage ends
    thresholds: Floats
    drifts: Floats  # each stage's mean output on its negatives

    def __post_init__(self) -> None:
        lengths: dict[str, int] = {}
        for name, (dtype, shape) in _LAYOUT.items():
            array = _conforming(name, getattr(self, name), dtype, shape, lengths)
            object.__setattr__(self, name, array if array.ndim else array.item())
        object.__setattr__(self, "window", tuple(map(int, self.window)))
        self._check_ranges()

    def _check_ranges(self) -> None:
        """The kernels check no bounds, and divide by pivots."""
        bank, starts, ends = self.regions[:, 0], self.regions[:, 1:3], self.regions[:, 3:]
        stages = np.diff(self.stage_ends, prepend=0)
        for name, sound in {
            "banks": (self.banks >= 0) & (self.banks < len(BANKS)) & (len(self.banks) <= len(BANKS)),
            "regions": np.r_[
                (bank >= 0) & (bank < len(self.banks)),
                ((starts >= 0) & (starts < ends) & (ends <= self.grid.cells)).ravel(),
            ],
            "stage_ends": len(stages) and (stages > 0).all() and self.stage_ends[-1] == len(self),
            "floor": self.floor > 0,
            "ridge": self.ridge > 0,
            "shifts": self.shifts >= 0,
            "poles": np.linalg.eigvalsh(unpacked(self.poles)) >= 0,
        }.items():
            if not np.all(sound):
                raise PasserbyError(f"the cascade's '{name}' is out of range")

    def __len__(self) -> int:
        """The number of learners."""
        return len(self.regions)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_arrays, (self.arrays(),)

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that `from_arrays` needs, as C-contiguous arrays."""
        return {name: np.array(getattr(self, name), dtype) for name, (dtype, _) in _LAYOUT.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        """Raises `PasserbyError`, a `ValueError`, unless the arrays make a sound cascade."""
        if missing := [name for name in _LAYOUT if name not in arrays]:
            raise PasserbyError(f"the cascade lacks '{missing[0]}'")
        return cls(**{field.name: arrays[field.name] for field in fields(cls)})

    def score(self, windows: Pixels, *, early_rejection: bool = True, graded: bool = True) -> Floats:
        """Scores (n,) of uint8 RGB windows (n, rows, columns, 3 or 4). A fourth channel is ignored.

        Without `early_rejection` every learner sees every window. Unless `graded`, the rejected get -inf.
        """
        check_windows(windows, self.window)
        scores = np.empty((len(windows), 1, 1), np.float32)
        integrals = None
        for start in range(0, len(windows), self._batch):
            batch = four_channels(windows[start : start + self._batch])
            if integrals is None or integrals.shape[2] != len(batch):
                integrals = empty_integrals(self.grid.cells, len(batch), len(self.banks))
            self._run(
                batch, integrals, 1, self._stages[early_rejection, graded], scores[start : start + len(batch)]
            )
        return scores.ravel()

    def scan(
        self, image: Pixels, stride: int = 8, *, early_rejection: bool = True, graded: bool = True
    ) -> Floats:
        """Scores of every window in an image (rows, columns, 3 or 4), exactly as `score` gives them.

        Entry (i, j) is for the window at row i * stride and column j * stride. A stride that is a multiple
        of `cell` is the fastest, since all windows then share one integral image.
        """
        check_image(image)
        if stride < 1:
            raise PasserbyError(f"the stride must be at least 1 pixel, got {stride}")
        shape = np.maximum(np.subtract(image.shape[:2], self.window) // stride + 1, 0)
        scores = np.empty(shape, np.float32)
        step = math.lcm(stride, self.cell)
        phases = step // stride
        for row, column in product(range(min(phases, shape[0])), range(min(phases, shape[1]))):
            shifted, out = image[row * stride :, column * stride :], scores[row::phases, column::phases]
            self._scan_tiles(shifted, step, self._stages[early_rejection, graded], out)
        return scores

    def _scan_tiles(self, image: Pixels, step: int, stages: Floats, out: Floats) -> None:
        """Tiles bound the memory, whatever the image's size."""
        side = min(self.cell * math.isqrt(_TILE_BYTES // (len(self.banks) * MOMENTS * 4)), _TILE_SIDE)
        tile = max(side // step, 1)
        for top, left in product(range(0, out.shape[0], tile), range(0, out.shape[1], tile)):
            part = out[top : top + tile, left : left + tile]
            tall, wide = ((length - 1) * step for length in part.shape)
            pixels = image[top * step :, left * step :][: tall + self.window[0], : wide + self.window[1]]
            cells = (tall // self.cell + self.grid.cells[0], wide // self.cell + self.grid.cells[1])
            integrals, scores = empty_integrals(cells, 1, len(self.banks)), np.empty((1, *part.shape), "f4")
            self._run(four_channels(pixels[None]), integrals, step // self.cell, stages, scores)
            part[...] = scores[0]

    def _run(self, images: Pixels, integrals: Integers, step: int, stages: Floats, out: Floats) -> None:
        integrate(images, *self.grid.margin, self.cell, self.banks, integrals)
        window = (*self.grid.cells, self.cell, step)
        score_windows(integrals, window, self.regions, (self.floor, self.ridge), *self._lanes, stages, out)

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.window, self.cell)

    @cached_property
    def _batch(self) -> int:
        return max(_BATCH_BYTES // empty_integrals(self.grid.cells, 1, len(self.banks)).nbytes, 1)

    @cached_property
    def _lanes(self) -> tuple[Floats, Floats, Floats, Integers]:
        """The learners as `score_windows` takes them."""
        spaces = in_lanes(np.stack([self.poles, self.weights], axis=2))
        nodes = in_lanes(np.stack([self.shifts, self.residues], axis=2))
        used = spaces[:, :, 1].any(axis=(2, 3)), nodes[:, :, 1].any(axis=2)
        work = [(flags * np.arange(1, flags.shape[1] + 1)).max(axis=1, initial=0) for flags in used]
        return in_lanes(self.linear), spaces, nodes, np.column_stack(work)

    @cached_property
    def _stages(self) -> dict[tuple[bool, bool], Floats]:
        """The stages as `score_windows` takes them, for each choice of (early_rejection, graded)."""
        tables = {}
        for early_rejection, graded in product((False, True), repeat=2):
            table = np.tile(np.array([-np.inf, -np.inf, 1], np.float32), (len(self), 1))
            last = self.stage_ends - 1
            table[last, 2] = self.cumulative
            if early_rejection:
                table[last, 0] = self.thresholds
            if graded:
                table[last, 1] = self.drifts[::-1].cumsum()[::-1] - self.drifts
            tables[early_rejection, graded] = table
        return tables


def check_image(image: Pixels) -> None:
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] not in (3, 4):
        raise PasserbyError(f"expected uint8 (rows, columns, 3 or 4), got {image.dtype} {image.shape}")


def check_windows(windows: Pixels, window: tuple[int, int]) -> None:
    if windows.dtype != np.uint8 or windows.shape[1:] not in ((*window, 3), (*window, 4)):
        raise PasserbyError(
            f"expected uint8 (n, {window[0]}, {window[1]}, 3 or 4), got {windows.dtype} {windows.shape}"
        )


def _conforming(
    name: str, value: Any, dtype: type, shape: tuple[int | str, ...], lengths: dict[str, int]
) -> np.ndarray:
    """A read-only copy of a field. The first field to use a named length fixes it in `lengths`."""
    given = np.asarray(value)
    if given.ndim == len(shape) and np.can_cast(given.dtype, dtype, "same_kind"):
        expected = tuple(
            lengths.setdefault(want, got) if isinstance(want, str) else want
            for want, got in zip(shape, given.shape, strict=True)
        )
        with np.errstate(over="ignore"):
            array: np.ndarray = np.array(given, dtype, order="C")
        if given.shape == expected and np.isfinite(array).all():
            array.flags.writeable = False
            return array
    raise PasserbyError(
        f"the cascade's '{name}' must be finite {np.dtype(dtype)} {shape}, got {given.dtype} {given.shape}"
    )
