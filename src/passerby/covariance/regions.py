"""Region covariance descriptors of any image, over the eight features of Sanin et al. (2012), section 4."""

import numpy as np
from numpy.typing import ArrayLike

from passerby.arrays import Floats, Integers, Pixels
from passerby.covariance.features import MEASURED, PLANES, POSITIONS, paper_features, split_row
from passerby.covariance.integrals import four_channels
from passerby.errors import PasserbyError
from passerby.resample import CHANNELS, frozen
from passerby.simd.jit import inline, kernel
from passerby.simd.lanes import LANES, convert, load, registers, splat, store
from passerby.spd.rational_kernels import SIDE

STEPS = 256  # measured features are rounded to one part in this many, and summed as integers
MAX_SIDE = 2**15
MAX_PIXELS = 2**28  # with MAX_SIDE, what keeps every sum within 64 bits
_UNITS = np.array([1] * POSITIONS + [STEPS] * MEASURED, float)
_SUM_ROWS = SIDE + 1  # of products, then of the features themselves


@inline
def _row_features(images: Pixels, image: int, row: int, planes: Floats, out: Integers) -> None:
    """Fill `out` (6, pitch) for one row of an image that has a border of one pixel."""
    height, width = images.shape[1:3]
    values = registers(splat(np.float32(0), LANES), MEASURED)
    for line in range(3):
        split_row(images, (image * height + row + line) * width * CHANNELS, width, planes, line)
    for column in range(0, width - 2, LANES):
        paper_features(planes, planes.shape[2] + 1 + column, values)
        for k in range(MEASURED):
            store(out, k * out.shape[1] + column, convert(values[k] * STEPS + 0.5, np.int32))


@kernel
def _features(images: Pixels, out: Floats) -> None:
    pitch = images.shape[2] + LANES
    planes, measured = np.zeros((PLANES, 3, pitch), np.float32), np.empty((MEASURED, pitch), np.int32)
    for image in range(out.shape[0]):
        for y in range(out.shape[1]):
            _row_features(images, image, y, planes, measured)
            for x in range(out.shape[2]):
                out[image, y, x, 0], out[image, y, x, 1] = x, y
                for k in range(MEASURED):
                    out[image, y, x, POSITIONS + k] = measured[k, x] / STEPS


@inline
def _add_row(measured: Integers, y: int, edges: Integers, pixels: Integers, integral: Integers) -> None:
    """Advance `integral` (edges, 9, 8) by one row of pixels."""
    running = registers(splat(np.int64(0), SIDE), _SUM_ROWS)
    for k in range(_SUM_ROWS):
        running[k] = splat(np.int64(0), SIDE)
    for x in range(edges[0], edges[-1]):  # a pass of its own: a load must not wait on the stores before it
        pixels[x, 0], pixels[x, 1] = x, y
        for k in range(MEASURED):
            pixels[x, POSITIONS + k] = measured[k, x]
    for edge in range(1, len(edges)):
        for x in range(edges[edge - 1], edges[edge]):
            features = load(pixels, x * SIDE, SIDE)
            for k in range(SIDE):
                running[k] += features * pixels[x, k]
            running[SIDE] += features
        for k in range(_SUM_ROWS):
            at = (edge * _SUM_ROWS + k) * SIDE
            store(integral, at, load(integral, at, SIDE) + running[k])


@kernel
def _moments(images: Pixels, edges: Integers, events: Integers, out: Integers) -> None:
    """Add each box's sums of products (8, 8), and under them its sums (8,), to `out` (images, boxes, 9, 8).

    Only one row of the integral image exists at a time, and only at the columns `edges`. The events, in order
    of rows, are (row, box, sign, left edge, right edge): a box's top, to subtract, or its bottom, to add.
    """
    pitch = images.shape[2] + LANES
    planes, measured = np.zeros((PLANES, 3, pitch), np.float32), np.empty((MEASURED, pitch), np.int32)
    pixels = np.empty((pitch, SIDE), np.int64)
    for image in range(len(images)):
        integral, y = np.zeros((len(edges), _SUM_ROWS, SIDE), np.int64), events[0, 0]
        for event in events:
            while y < event[0]:
                _row_features(images, image, y, planes, measured)
                _add_row(measured, y, edges, pixels, integral)
                y += 1
            for row in range(_SUM_ROWS):
                for column in range(SIDE):
                    strip = integral[event[4], row, column] - integral[event[3], row, column]
                    out[image, event[1], row, column] += event[2] * strip


def _as_batch(images: ArrayLike) -> Pixels:
    """(n, rows, columns, 3 or 4)."""
    given = np.asarray(images)
    pixels = np.broadcast_to(given[..., None], (*given.shape, 3)) if given.ndim == 2 else given
    if pixels.dtype != np.uint8 or pixels.ndim not in (3, 4) or pixels.shape[-1] not in (3, 4):
        raise PasserbyError(
            "expected uint8 (rows, columns), (rows, columns, 3 or 4) or (n, rows, columns, 3 or 4), "
            f"got {given.dtype} {given.shape}"
        )
    rows, columns = pixels.shape[-3:-1]
    if not (0 < rows * columns <= MAX_PIXELS and max(rows, columns) <= MAX_SIDE):
        raise PasserbyError(
            f"an image must have 1 to {MAX_PIXELS} pixels, at most {MAX_SIDE} a side: got {columns}x{rows}"
        )
    return pixels if pixels.ndim == 4 else pixels[None]


def _bordered(batch: Pixels) -> Pixels:
    """Edge pixels repeated outwards, to at least one vector's width."""
    words = four_channels(batch).view(np.uint32)
    right = max(1, LANES - 1 - batch.shape[2])
    return frozen(np.pad(words, [(0, 0), (1, 1), (1, right), (0, 0)], mode="edge").view(np.uint8))


def _whole_boxes(boxes: ArrayLike, rows: int, columns: int) -> Integers:
    given = np.asarray(boxes, float)
    if given.size == 0:
        return np.empty((0, 4), np.int64)
    if given.ndim != 2 or given.shape[1] != 4:
        raise PasserbyError(f"expected boxes as (m, 4): left, top, right, bottom; got shape {given.shape}")
    corners = np.rint(given)
    starts, ends = corners[:, :2], corners[:, 2:]
    inside = ((starts >= 0) & (starts < ends) & (ends <= (columns, rows))).all(axis=1)
    sound = inside & (ends > starts + 1).any(axis=1)
    if not sound.all():
        raise PasserbyError(
            f"box {sound.argmin()}, {given[sound.argmin()].tolist()}, must hold at least two pixels and lie "
            f"within the {columns}x{rows} image, as left, top, right, bottom"
        )
    return corners.astype(np.int64)


def _covariances(batch: Pixels, boxes: Integers) -> Floats:
    edges, sides = np.unique(boxes[:, ::2], return_inverse=True)
    numbers, sides = np.arange(len(boxes)), sides.reshape(-1, 2)
    tops = np.column_stack([boxes[:, 1], numbers, -np.ones_like(numbers), sides])
    bottoms = np.column_stack([boxes[:, 3], numbers, np.ones_like(numbers), sides])
    events = np.concatenate([tops, bottoms])
    moments = np.zeros((len(batch), len(boxes), _SUM_ROWS, SIDE), np.int64)
    _moments(_bordered(batch), edges, events[events[:, 0].argsort()], moments)

    # Move to the nearest whole mean while the sums are still integers, so that floats have nothing to cancel.
    counts = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)[:, None, None]
    products, sums = moments[..., :SIDE, :], moments[..., SIDE:, :]
    centres = (sums + counts // 2) // counts
    rests = sums - centres * counts
    scatter = products - centres.mT * sums - rests.mT * centres - rests.mT * rests / counts
    return scatter / (counts - 1) / np.outer(_UNITS, _UNITS)


def pixel_features(images: ArrayLike) -> Floats:
    """[x, y, |dx|, |dy|, |dxx|, |dyy|, hypot(dx, dy), arctan(|dx| / |dy|)] as ([n,] rows, columns, 8).

    Derivatives are [-1, 0, 1] and [1, -2, 1] on brightness in 0..255, with edge pixels repeated outwards.
    Values are rounded to 1/256. `images` is as for `region_covariances`.
    """
    batch = _as_batch(images)
    features = np.empty((*batch.shape[:3], SIDE), np.float32)
    _features(_bordered(batch), features)
    return features if np.ndim(images) == 4 else features[0]


def region_covariances(
    images: ArrayLike, boxes: ArrayLike, *, normalise: bool = False, ridge: float = 0.0
) -> Floats:
    """The sample covariance of `pixel_features` in each box, as float64 ([n,] m, 8, 8).

    `images` is uint8: grey (rows, columns), RGB (rows, columns, 3 or 4), or n such RGB images. `boxes` is
    (m, 4): left, top, right, bottom, rounded to whole pixels. Sums are exact, in 64-bit integers.

    `normalise` divides entry (i, j) by the deviations of features i and j over the whole image, which
    removes its contrast. `ridge` is then added to the diagonal: without one, a flat region is singular.
    """
    batch = _as_batch(images)
    rows, columns = batch.shape[1:3]
    if not 0 <= ridge < np.inf:
        raise PasserbyError(f"the ridge must be finite and not negative, got {ridge}")
    corners = _whole_boxes(boxes, rows, columns)
    if len(corners) == 0:
        covariances: Floats = np.empty((len(batch), 0, SIDE, SIDE))
    elif normalise:
        covariances = _covariances(batch, np.vstack([corners, (0, 0, columns, rows)]))
        deviations = np.sqrt(covariances[:, -1:].diagonal(axis1=2, axis2=3))[..., None]
        deviations[deviations == 0] = 1  # a feature that is constant over the image is so in every box
        covariances = covariances[:, :-1] / (deviations * deviations.mT)
    else:
        covariances = _covariances(batch, corners)
    covariances += ridge * np.eye(SIDE)
    return covariances if np.ndim(images) == 4 else covariances[0]
