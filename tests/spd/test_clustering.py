import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.geometry.distance import distance_riemann
from pyriemann.geometry.mean import mean_riemann

from passerby import PasserbyError
from passerby.spd import distance
from passerby.spd.clustering import riemannian_kmeans


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("size", "condition"), [(2, 10), (8, 10), (5, 1e4), (24, 10)])
def test_poles_are_the_weighted_means_of_their_nearest_points(spd, size, condition, dtype):
    points, rng = spd(120, size, condition, dtype=dtype), np.random.default_rng(0)
    weights = rng.uniform(size=120)
    poles, assignment = riemannian_kmeans(points, 4, weights=weights, rng=rng)
    assert poles.dtype == dtype
    points, poles = points.astype(float), poles.astype(float)
    assert_array_equal(assignment, np.argmin([distance_riemann(points, pole) for pole in poles], axis=0))
    for k, pole in enumerate(poles):
        mean = mean_riemann(points[assignment == k], sample_weight=weights[assignment == k], maxiter=500)
        assert distance(pole, mean) < 2e-4


@pytest.mark.parametrize("iterations", [0, 1, 4])
def test_an_early_stop_still_gives_the_nearest_poles(spd, iterations):
    points = spd(300, 3)
    poles, assignment = riemannian_kmeans(points, 5, rng=np.random.default_rng(0), max_iterations=iterations)
    assert_array_equal(assignment, distance(points[:, None], poles).argmin(axis=1))


def test_weightless_points_do_not_pull_on_poles(spd):
    points = np.concatenate([spd(2, 3), 1e6 * spd(50, 3, seed=1)])
    poles, assignment = riemannian_kmeans(points, 2, weights=np.arange(52) < 2, rng=np.random.default_rng(0))
    assert_allclose(poles[assignment[:2]], points[:2])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_identical_points(dtype):
    poles, assignment = riemannian_kmeans([np.eye(3, dtype=dtype)] * 9, 3, rng=np.random.default_rng(0))
    assert_allclose(poles, [np.eye(3)] * 3)
    assert not assignment.any()


def test_more_clusters_than_points(spd):
    with pytest.raises(PasserbyError, match="3 clusters from 2"):
        riemannian_kmeans(spd(2, 3), 3, rng=np.random.default_rng(0))
