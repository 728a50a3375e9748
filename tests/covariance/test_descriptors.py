"""The integer pipeline, against the features' definitions in plain NumPy."""

import numpy as np
import pytest

from passerby.covariance import CascadeSettings, pixel_features
from passerby.covariance.features import BANKS, GAINS
from passerby.covariance.integrals import Grid
from passerby.covariance.learner import Samples
from passerby.spd.rational_kernels import unpacked


def defined_features(window, bank):
    red, green, blue = np.moveaxis(window.astype(float), 2, 0)
    planes = np.array([0.299 * red + 0.587 * green + 0.114 * blue, red - green, blue - (red + green) / 2])
    dy, dx = 2 * np.array(np.gradient(planes, axis=(1, 2)))
    magnitude = np.hypot(dx, dy)
    position, paper = np.split(np.moveaxis(pixel_features(window), 2, 0).astype(float), [2])
    strongest = magnitude.argmax(axis=0)
    angle, root = strongest.choose(np.arctan2(dy, dx)), np.sqrt(magnitude[0]) + 1e-9
    measured = {
        "paper": paper,
        "edges": [*np.sqrt(paper[:5]), paper[5]],
        "orientations": [
            np.sqrt(magnitude.max(axis=0)) * np.maximum(2 * np.cos(2 * (angle - k * np.pi / 6)) - 1, 0)
            for k in range(6)
        ],
        "colour": [planes[0] - 128, planes[1], planes[2], dx[0] / root, dy[0] / root, root],
    }[bank]
    lowest = -128 if bank == "colour" else 0
    scaled = np.floor(measured * GAINS[BANKS.index(bank), :, None, None] + 0.5)
    return np.concatenate([position, np.clip(scaled, lowest, lowest + 255)])


@pytest.mark.parametrize("bank", range(len(BANKS)))
@pytest.mark.parametrize(("shape", "cell"), [((36, 18), 1), ((41, 37), 3), ((256, 128), 8)])
def test_descriptors_follow_their_definition(rng, bank, shape, cell):
    windows, grid = rng.integers(0, 256, (2, *shape, 3), np.uint8), Grid(shape, cell)
    settings = CascadeSettings(banks=BANKS)
    samples = Samples(windows, np.ones(2, bool), grid, settings)
    found = samples.describe(np.array([bank, 2, 1, 12, 10]), np.arange(16) % 2)[:, 1]

    features = defined_features(windows[1], BANKS[bank])[:, grid.margin[0] :, grid.margin[1] :]
    whole = features[:, : grid.cells[0] * cell, : grid.cells[1] * cell].reshape(8, -1)
    region = features[:, 2 * cell : 12 * cell, cell : 10 * cell].reshape(8, -1)
    deviations = np.sqrt(whole.var(axis=1) + np.r_[1 / 12, 1 / 12, [settings.floor] * 6])
    covariance = np.cov(region / deviations[:, None], bias=True) + settings.ridge * np.eye(8)
    means = (np.array([region.mean(axis=1), region.mean(axis=1) - whole.mean(axis=1)]) / deviations)[:, 2:]
    np.testing.assert_allclose(unpacked(found[:36]), covariance, atol=3e-3)
    np.testing.assert_allclose(found[36:], np.r_[means[0].clip(-4, 4), means[1]], atol=3e-3)
