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
