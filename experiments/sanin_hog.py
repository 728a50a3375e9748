"""The baseline of Dalal and Triggs (2005): OpenCV's HOG descriptor and a linear SVM, retrained once."""

from dataclasses import dataclass

import cv2
import numpy as np
from sklearn.svm import LinearSVC

from passerby.arrays import Floats, Pixels

_PENALTY = 0.01  # Dalal and Triggs's C
_MARGIN = -1.0  # a negative that scores above this would be a support vector


def _descriptor(window: tuple[int, int], cell: int) -> cv2.HOGDescriptor:
    square = (cell, cell)
    return cv2.HOGDescriptor(window[::-1], (2 * cell, 2 * cell), square, square, 9, _gammaCorrection=True)


def _rgb(pixels: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB) if pixels.shape[2] == 4 else pixels, np.uint8)


def describe(windows: Pixels, cell: int) -> Floats:
    descriptor = _descriptor(windows.shape[1:3], cell)
    return np.array([descriptor.compute(_rgb(window)) for window in windows])


@dataclass(frozen=True)
class HogSvm:
    """It scores and scans like a `Cascade`, so that both meet the same windows and the same miner."""

    window: tuple[int, int]
    cell: int
    weights: Floats  # the constant is last

    @classmethod
    def fit(cls, positives: Pixels, negatives: Pixels, cell: int) -> "HogSvm":
        features = np.concatenate([describe(positives, cell), describe(negatives, cell)])
        labels = np.arange(len(features)) < len(positives)
        svm = LinearSVC(C=_PENALTY, dual=True, intercept_scaling=10, random_state=0).fit(features, labels)
        return cls(positives.shape[1:3], cell, np.r_[svm.coef_[0], svm.intercept_].astype(np.float32))

    def score(self, windows: Pixels) -> Floats:
        return describe(windows, self.cell) @ self.weights[:-1] + self.weights[-1]

    def scan(self, image: Pixels, stride: int, *, graded: bool = True) -> Floats:
        descriptor = _descriptor(self.window, self.cell)
        descriptor.setSVMDetector(self.weights)
        least = -np.inf if graded else _MARGIN
        corners, values = descriptor.detect(_rgb(image), least, winStride=(stride, stride), padding=(0, 0))
        scores = np.full(np.subtract(image.shape[:2], self.window) // stride + 1, -np.inf, np.float32)
        columns, rows = np.reshape(corners, (-1, 2)).astype(int).T // stride
        scores[rows, columns] = np.ravel(values)
        return scores
