import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from passerby.fdml import fit_plsr


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("shape", [(80, 12), (30, 100)])
def test_agrees_with_nipals(classes, shape):
    features, fresh = np.random.default_rng(0).normal(3, 1, (2, *shape))
    labels = np.arange(len(features)) % classes
    oracle = PLSRegression(5, scale=False, tol=1e-22, max_iter=5000).fit(features, np.eye(classes)[labels])
    found, expected = fit_plsr(features, labels, 5).transform(fresh), oracle.transform(fresh)
    np.testing.assert_allclose(found * np.sign(found[0] * expected[0]), expected, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_directions_past_the_rank_are_zero(dtype):
    features = np.random.default_rng(0).normal(size=(50, 2)).astype(dtype)
    projected = fit_plsr(features, features[:, 0] > 0, 6).transform(features)
    assert projected.dtype == dtype
    assert projected[:, :2].all() and not projected[:, 2:].any()
