"""A small problem: upright bars stand for people, among blobs."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from passerby.covariance import CascadeSettings, ScanMiner, train_cascade


class Scenes:
    window = (32, 16)
    settings = CascadeSettings(stages=(5, 14, 3), candidates=4, screening=200, negatives=300)

    def background(self, rng, rows=120, columns=150):
        noise = gaussian_filter(rng.normal(size=(rows, columns, 3)), (1.5, 1.5, 0.7))
        return np.clip(128 + 260 * noise, 0, 255).astype(np.uint8)

    def others(self, rng, count):
        return self.background(rng, 32 * count, 16).reshape(count, 32, 16, 3)

    def people(self, rng, count):
        windows = self.others(rng, count)
        windows[:, 5:28, 5:11] = windows[:, 5:28, 5:11] // 2 + rng.integers(
            30, 100, (count, 1, 1, 1), np.uint8
        )
        return windows

    def train(self, settings=settings, seed=0, miner=None, **options):
        rng = np.random.default_rng(seed)
        miner = miner or ScanMiner([self.background(rng) for _ in range(4)], self.window, rng, 2, budget=5000)
        return train_cascade(self.people(rng, 300), self.people(rng, 100), miner, settings, rng, **options)


@pytest.fixture(scope="session")
def scenes():
    return Scenes()


@pytest.fixture(scope="session")
def cascade(scenes):
    return scenes.train()


@pytest.fixture
def rng():
    return np.random.default_rng(99)
