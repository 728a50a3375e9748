"""Sketch Tokens (Lim, Zitnick and Dollar, 2013): the chance of each kind of contour at each place."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.io import loadmat
from scipy.ndimage import binary_dilation, gaussian_filter
from sklearn.cluster import KMeans
from sklearn.ensemble import ExtraTreesClassifier

from passerby.arrays import Flags, Floats, Integers, Pixels
from passerby.errors import PasserbyError
from passerby.fdml.teachers.channels import MAGNITUDE, channel_maps
from passerby.fdml.teachers.windows import checked_windows
from passerby.io.images import as_rgb

STRIDE = 4  # between patches, and the side of their coarse cells
_CELLS = 8  # across a patch, which is thus 32 px
_SIDE = (_CELLS + 2) * STRIDE  # a patch with the cell of context that its channels are normalised by
_BATCH_PATCHES = 1 << 12


@dataclass(frozen=True)
class SketchTokens:
    """A teacher: call it on windows. Class 0 of the forest is "no contour", and the others are tokens."""

    forest: ExtraTreesClassifier

    @classmethod
    def fit(
        cls, folder: str | Path, *, tokens: int = 150, patches: int = 15_000, trees: int = 25, seed: int = 0
    ) -> Self:
        """Learn from BSDS500's `folder`, which holds images/ and groundTruth/.

        About `patches` patches on drawn contours are clustered into tokens. As many more lie off any contour.
        """
        drawings = sorted(Path(folder, "groundTruth").rglob("*.mat"))
        if not drawings:
            raise PasserbyError(f"{Path(folder, 'groundTruth')} holds no .mat files: unpack BSDS500 there")
        random = np.random.default_rng(seed)
        shapes, on_contour, elsewhere = [], [], []
        for path in drawings:
            image = as_rgb(
                Path(folder, "images", path.relative_to(Path(folder, "groundTruth"))).with_suffix(".jpg")
            )
            sketches = [person["Boundaries"].item() > 0 for person in loadmat(path)["groundTruth"].flat]
            each = -(-patches // (len(drawings) * len(sketches)))
            for sketch in sketches:
                corners = _corners(sketch, each, random)
                shapes.append(_shape_descriptors(_cut(sketch, corners)))
                on_contour.append(_patch_features(_cut(image, corners)))
            blank = ~binary_dilation(np.any(sketches, axis=0), iterations=STRIDE)
            elsewhere.append(_patch_features(_cut(image, _corners(blank, each * len(sketches), random))))

        features = np.vstack(on_contour + elsewhere)
        kinds = KMeans(tokens, max_iter=30, random_state=seed).fit_predict(np.vstack(shapes))
        labels = np.pad(kinds + 1, (0, len(features) - len(kinds)))
        return cls(ExtraTreesClassifier(trees, min_samples_leaf=5, random_state=seed).fit(features, labels))

    def maps(self, windows: Pixels) -> Floats:
        """Each class's probability at every fourth pixel, as (n, rows // 4, columns // 4, 1 + tokens)."""
        count, rows, columns, _ = checked_windows(windows, STRIDE).shape
        margin = ((_SIDE - STRIDE) // 2,) * 2
        padded = np.pad(windows, [(0, 0), margin, margin, (0, 0)], mode="reflect")
        return self.forest.predict_proba(_patch_features(padded)).reshape(
            count, rows // STRIDE, columns // STRIDE, -1
        )

    def __call__(self, windows: Pixels, cell: int = 16) -> Floats:
        """The maps averaged over squares of `cell` pixels, as float32 (n, d)."""
        if cell < STRIDE or cell % STRIDE:
            raise PasserbyError(f"a cell must be a multiple of {STRIDE} px, not {cell}")
        windows = checked_windows(windows, cell)
        rows, columns, span = windows.shape[1] // cell, windows.shape[2] // cell, cell // STRIDE
        out = np.empty((len(windows), rows * columns * self.forest.n_classes_), np.float32)
        step = max(1, _BATCH_PATCHES // (rows * columns * span**2))
        for start in range(0, len(windows), step):
            maps = self.maps(windows[start : start + step])[:, : rows * span, : columns * span]
            pooled = maps.reshape(len(maps), rows, span, columns, span, -1).mean(axis=(2, 4))
            out[start : start + step] = pooled.reshape(len(maps), -1)
        return out


def _corners(centres: Flags, count: int, random: np.random.Generator) -> Integers:
    """The top left of up to `count` patches that lie within the image, each centred on a flagged pixel."""
    return random.permutation(np.argwhere(centres[_SIDE // 2 : -_SIDE // 2, _SIDE // 2 : -_SIDE // 2]))[
        :count
    ]


def _cut(image: Pixels | Flags, corners: Integers) -> Pixels:
    patches = sliding_window_view(np.atleast_3d(image), (_SIDE, _SIDE), (0, 1))[tuple(corners.T)]
    return np.moveaxis(patches, 1, 3)


def _shape_descriptors(sketches: Pixels) -> Floats:
    """Blurred orientation histograms of drawn patches, so that slightly shifted strokes look alike."""
    drawn = np.repeat(sketches * np.uint8(255), 3, axis=3)
    orientations = channel_maps(drawn, STRIDE, normalise=False)[:, MAGNITUDE + 1 :]
    cells = gaussian_filter(orientations, 0.7, axes=(2, 3))[..., 1:-1, 1:-1]
    return np.sqrt(cells).reshape(len(cells), np.prod(cells.shape[1:]))


def _patch_features(images: Pixels) -> Floats:
    """One row for each patch that fits `images` at the stride, image by image.

    It has the channels in 4 px cells, those of the patch's middle in 2 px cells, and the self-similarity
    of its 8 px cells, which shows the edges of textures.
    """
    coarse = sliding_window_view(channel_maps(images, STRIDE)[..., 1:-1, 1:-1], (_CELLS, _CELLS), (2, 3))
    inset = 2 + _CELLS // 2
    fine = channel_maps(images, STRIDE // 2)[..., inset:-inset, inset:-inset]
    fine = sliding_window_view(fine, (_CELLS, _CELLS), (2, 3))[:, :, ::2, ::2]
    coarse, fine = (
        np.moveaxis(view, 1, 5).reshape(-1, _CELLS, _CELLS, view.shape[1]) for view in (coarse, fine)
    )

    blocks = coarse[:, ::2, ::2] + coarse[:, 1::2, ::2] + coarse[:, ::2, 1::2] + coarse[:, 1::2, 1::2]
    blocks = blocks.reshape(len(blocks), (_CELLS // 2) ** 2, blocks.shape[3])
    first, second = np.triu_indices(blocks.shape[1], 1)
    differences = np.abs(blocks[:, first] - blocks[:, second])
    return np.hstack(
        [part.reshape(len(part), np.prod(part.shape[1:])) for part in (coarse, fine, differences)]
    )
