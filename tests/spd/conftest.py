import numpy as np
import pytest


@pytest.fixture(scope="session")
def spd():
    """Makes seeded SPD matrices that have the given condition number, in random orientations."""

    def make(batch, size, condition=20.0, seed=0, dtype=np.float64):
        rng = np.random.default_rng(seed)
        batch = (batch,) if isinstance(batch, int) else batch
        turns = np.linalg.qr(rng.normal(size=(*batch, size, size))).Q
        powers = rng.uniform(size=(*batch, 1, size))
        if size > 1:
            powers[..., :2] = 0, 1
        matrices = turns * condition ** (powers - 0.5) @ turns.mT
        return ((matrices + matrices.mT) / 2).astype(dtype)

    return make


@pytest.fixture(scope="session")
def blobs(spd):
    """Makes sample covariances around seeded centres, and says which centre each came from."""

    def make(centres, each, size=4, samples=40, seed=0):
        roots = np.linalg.cholesky(spd(centres, size, 30))
        origins = np.tile(np.arange(centres), each)
        signals = roots[origins] @ np.random.default_rng(seed).normal(size=(len(origins), size, samples))
        return signals @ signals.mT / samples, origins

    return make
