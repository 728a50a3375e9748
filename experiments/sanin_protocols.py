"""How each data set is trained on and tested, for the experiments of Sanin et al. (2012)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from experiments.datasets import Daimler, Inria, Split, centre, read_image
from experiments.plots import miss_rates
from passerby.arrays import Floats, Pixels
from passerby.covariance.cascade import Cascade
from passerby.covariance.integrals import four_channels
from passerby.covariance.mining import ScanMiner, Scanner
from passerby.resample import resized

STRIDE, SCALE_STEP = 8, 1.2
MINING_STRIDE = 24  # sparse, so that a stage's negatives come from many photographs
TIGHT, WIDE = (100, 36), Inria.WINDOW  # a person of 96 by 32, with a margin of 2 and of 16

# Decoding costs as much as a scan, and every run scans these many times. INRIA's take 0.9 GB.
_decoded = cache(read_image)
inria_positives = cache(Inria.positives)


class Classifier(Scanner, Protocol):
    def score(self, windows: Pixels) -> Floats: ...


def inria_backgrounds(root: Path, split: Split) -> list[Pixels]:
    return [_decoded(path) for path in Inria(root).backgrounds(split)]


def _pyramid(image: Pixels, window: tuple[int, int]) -> Iterator[Pixels]:
    size = np.array(image.shape[:2], float)
    while (size >= window).all():
        yield resized(image, tuple(size.astype(int)))
        size /= SCALE_STEP


@dataclass(frozen=True)
class InriaProtocol:
    """Train on Train. Test on Test's people, and on every window of its person-free photographs."""

    root: Path
    window: tuple[int, int]
    every: int = 3  # of the test photographs, one in this many is scanned
    rates = np.logspace(-5, -1, 41)
    reported = (1e-4, 1e-3, 1e-2)
    cell, hog_cell = 4, 8

    @property
    def name(self) -> str:
        return f"inria-{self.window[1]}x{self.window[0]}"

    def positives(self, seed: int) -> Pixels:
        return centre(inria_positives(Inria(self.root), "Train"), self.window)

    def miner(self, seed: int, rng: np.random.Generator, cell: int) -> ScanMiner:
        images = inria_backgrounds(self.root, "Train")
        return ScanMiner(images, self.window, rng, stride=MINING_STRIDE, surplus=1, budget=1_000_000)

    def negative_scores(self, classifier: Classifier) -> Floats:
        images = inria_backgrounds(self.root, "Test")[:: self.every]
        levels = (level for image in images for level in _pyramid(image, self.window))
        return np.concatenate([classifier.scan(level, STRIDE, graded=True).ravel() for level in levels])

    def test(self, classifier: Classifier) -> dict[str, Floats | int]:
        people = classifier.score(centre(inria_positives(Inria(self.root), "Test"), self.window))
        others = self.negative_scores(classifier)
        return {"misses": miss_rates(people, others, self.rates), "negatives": len(others)}


_daimler_positives, _daimler_negatives = cache(Daimler.positives), cache(Daimler.negatives)


@dataclass(frozen=True)
class DaimlerProtocol:
    """Train on two of the three training sets, which the seed picks. Test on both test sets."""

    root: Path
    name, window = "daimler", Daimler.WINDOW
    rates = np.unique(np.r_[np.geomspace(1e-3, 0.3, 40), 0.01, 0.05, 0.1])
    reported = (0.01, 0.05, 0.1)
    cell, hog_cell = 2, 3

    def _sets(self, seed: int) -> list[str]:
        return [name for name in Daimler.TRAINING if name != Daimler.TRAINING[seed % 3]]

    def positives(self, seed: int) -> Pixels:
        return _daimler_positives(Daimler(self.root), *self._sets(seed))

    def miner(self, seed: int, rng: np.random.Generator, cell: int) -> "DaimlerMiner":
        data, sets = Daimler(self.root), self._sets(seed)
        scenes = [_decoded(path) for path in data.backgrounds(*sets)]
        scan = ScanMiner(scenes, self.window, rng, stride=4 * cell, surplus=1, budget=500_000, per_level=100)
        return DaimlerMiner(four_channels(_daimler_negatives(data, *sets)), scan)

    def test(self, classifier: Classifier) -> dict[str, Floats | int]:
        data = Daimler(self.root)
        people = classifier.score(_daimler_positives(data, *Daimler.TEST))
        others = classifier.score(_daimler_negatives(data, *Daimler.TEST))
        return {"misses": miss_rates(people, others, self.rates), "negatives": len(others)}


@dataclass(frozen=True)
class DaimlerMiner:
    """The set's own negatives for as long as they survive a cascade, topped up from its scenes."""

    given: Pixels
    scan: ScanMiner

    def __call__(self, classifier: Scanner | None, count: int) -> Pixels:
        if classifier is None:
            alive = self.given
        elif isinstance(classifier, Cascade):
            alive = self.given[classifier.score(self.given, graded=False) > -np.inf]
        else:  # a classifier that is retrained whole has them already
            alive = self.given[:0]
        if len(alive) >= count:
            return alive[self.scan.rng.permutation(len(alive))[:count]]
        return np.concatenate([alive, self.scan(classifier, count - len(alive))])
