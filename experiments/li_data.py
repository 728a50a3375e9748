"""The windows, baselines and scoring that the experiments of Li et al. (2018) share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from experiments.context import Context
from experiments.datasets import Inria, Split, centre, read_image
from experiments.plots import miss_rates, over_seeds
from passerby import fdml
from passerby.arrays import Flags, Floats, Integers, Pixels
from passerby.errors import import_extra
from passerby.resample import crops, resized

Shape = tuple[int, int]
Scorer = Callable[[Any], Floats]

LOW: Shape = (20, 10)
RATES = np.logspace(-4, -1, 31)
TRAINING_NEGATIVES, TEST_NEGATIVES = 12_180, 200_000
MEASURE = (
    "Log-average miss rate in % over 1e-4..1e-1 false positives per window, lower is better: the mean over "
    "seeds, and their range. INRIA's 1,126 test people against 200,000 windows of its person-free test "
    "photographs. Those photographs were re-encoded as JPEG (quality 88), while the people are lossless."
)
_RUN = 40  # neighbouring people that count as one group; even, so that no mirrored pair is split
_BATCH = 4096


@dataclass(frozen=True)
class Windows:
    pixels: Pixels
    is_person: Flags
    groups: Integers

    def __getitem__(self, rows: Any) -> "Windows":
        return Windows(self.pixels[rows], self.is_person[rows], self.groups[rows])


@lru_cache(maxsize=2)
def windows(context: Context, split: Split, negatives: int, shape: Shape) -> Windows:
    """All of a split's people, then windows 128 to 200 px tall from its person-free photographs.

    One resampler brings both kinds to `shape`. The boxes are the same for every shape and seed.
    """
    inria, random = Inria(context.data), np.random.default_rng(0)
    people = centre(inria.positives(split), Inria.WINDOW)
    parts = [np.stack([resized(person, shape)[..., :3] for person in people])]
    paths = inria.backgrounds(split)
    photographs = np.arange(negatives) * len(paths) // negatives
    for path, count in zip(paths, np.bincount(photographs, minlength=len(paths)), strict=True):
        image = read_image(path)
        room = np.array(image.shape[1::-1])
        sizes = np.minimum(random.uniform(128, 200, (count, 1)), min(room * (2, 1))) * (0.5, 1)
        corners = random.random((count, 2)) * (room - sizes)
        parts.append(crops(image, np.hstack([corners, corners + sizes]), shape)[..., :3])
    groups = np.concatenate([-1 - np.arange(len(people)) // _RUN, photographs])
    return Windows(np.concatenate(parts), groups < 0, groups)


def training(context: Context) -> Windows:
    """The paper's training set, at high resolution."""
    return windows(context, "Train", TRAINING_NEGATIVES, Inria.WINDOW)


def held_apart(context: Context, shape: Shape = LOW) -> Windows:
    """The test set, at low resolution."""
    return windows(context, "Test", TEST_NEGATIVES, shape)


@cache
def shrunk_training(context: Context, shape: Shape = LOW) -> Pixels:
    return fdml.low_resolution(training(context).pixels, shape)


@cache
def hog_luv_teacher(context: Context) -> Floats:
    return fdml.teachers.hog_luv(training(context).pixels)


def fit_dml(context: Context, seed: int, low: Pixels | None = None, **settings: Any) -> Any:
    """One channel, taught by HOG+LUV on the whole training set."""
    features = fdml.raw_pixels(shrunk_training(context) if low is None else low)
    model = fdml.FDMLClassifier(random_state=seed, **settings)
    return model.fit(features, training(context).is_person, hog_luv_teacher(context))


def knn(exemplars: Floats, is_person: Flags) -> Scorer:
    """Eq. 8 under the Euclidean metric, at the bandwidth that suited it best on held-out training windows."""
    scale = 1 / np.sqrt(0.04 * 2 * exemplars.var(axis=0).sum())
    return lambda features: fdml.vote_margin(features * scale, exemplars * scale, is_person)


def svm(features: Floats, is_person: Flags, penalty: float) -> Scorer:
    from sklearn.svm import LinearSVC

    model = LinearSVC(C=penalty, dual=True, tol=0.01, max_iter=10_000, random_state=0).fit(
        features, is_person
    )
    weights = model.coef_[0].astype(np.float32)
    return lambda features: features @ weights


def raw_svm(features: Floats, is_person: Flags) -> Scorer:
    # The best powers of ten on held-out training windows.
    return svm(features, is_person, penalty=0.001 if len(features) > 1000 else 0.01)


def hog_svm(features: Floats, is_person: Flags) -> Scorer:
    return svm(features, is_person, penalty=0.01)


def upscaled_hog(pixels: Pixels) -> Floats:
    """Dalal and Triggs's 3,780 numbers, by OpenCV, after bicubic enlargement to 64x32 with 4 px cells."""
    cv2 = import_extra("cv2", "dev", "The HOG baseline")
    cv2.setNumThreads(1)
    hog = cv2.HOGDescriptor((32, 64), (8, 8), (4, 4), (4, 4), 9)
    return np.stack([hog.compute(cv2.resize(one, (32, 64), interpolation=cv2.INTER_CUBIC)) for one in pixels])


def curves(test: Windows, describe: Callable[[Pixels], Any], scorers: Sequence[Scorer]) -> Floats:
    """Miss rates as (scorers, RATES). Each batch of windows is described once for all of them."""
    batches = (describe(test.pixels[at : at + _BATCH]) for at in range(0, len(test.pixels), _BATCH))
    scores = np.hstack([[score(batch) for score in scorers] for batch in batches])
    return np.array([miss_rates(row[test.is_person], row[~test.is_person], RATES) for row in scores])


def log_average(misses: Floats) -> Floats:
    """The geometric mean of curves. Missing nobody counts as missing one, lest a zero swallow the mean."""
    return np.exp(np.log(np.maximum(misses, 1 / 1126)).mean(axis=-1))


def summary(misses: Floats) -> str:
    return over_seeds(log_average(misses))


def cached_curves(context: Context, key: str, run: Callable[[], dict[str, Floats]]) -> dict[str, Floats]:
    """Labelled curves, (seeds, RATES) each."""
    found = context.cached(f"li-{key}-{len(context.seeds)}-seeds", run)
    return {label: misses for label, misses in found.items() if label != "cpu_seconds"}
