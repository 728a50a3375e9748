import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.geometry.base import invsqrtm, logm

from passerby.spd.rational import TangentSpace, fit_logarithm
from passerby.spd.rational_kernels import COLUMNS, ROWS, resolvent_sums, unpacked

ISOMETRIC = np.where(ROWS == COLUMNS, 1, np.sqrt(2))
seeds = st.integers(0, 2**32)


def random_points(rng, count):
    samples = rng.normal(size=(count, 8, 24))
    return samples @ samples.mT / 24


def in_columns(points):
    return np.ascontiguousarray(points[:, ROWS, COLUMNS].T, np.float32)


@pytest.mark.parametrize(("nodes", "error"), [(2, 0.5), (3, 0.1), (5, 5e-3), (8, 1e-4)])
def test_the_fit_follows_the_logarithm(nodes, error):
    logarithm, values = fit_logarithm(nodes, 0.005, 50), np.geomspace(0.005, 50, 1000)
    assert np.abs(logarithm(values) - np.log(values)).max() < error
    assert (logarithm.shifts > 0).all() and (logarithm.residues > 0).all()


@given(seeds)
def test_the_sweep_inverts(seed):
    points, out = random_points(np.random.default_rng(seed), 32), np.empty((36, 32), np.float32)
    resolvent_sums(in_columns(points), np.zeros(36, "f4"), np.zeros(1, "f4"), np.ones(1, "f4"), out)
    np.testing.assert_allclose(-unpacked(out.T), np.linalg.inv(points), atol=2e-4)


@given(seeds)
def test_tangent_vectors_agree_with_pyriemann(seed):
    pole, *points = random_points(np.random.default_rng(seed), 17)
    exact = logm(invsqrtm(pole) @ points @ invsqrtm(pole))[:, ROWS, COLUMNS] * ISOMETRIC
    vectors = TangentSpace(pole, fit_logarithm(8, 0.005, 50)).vectors(in_columns(np.array(points)))
    np.testing.assert_allclose(vectors.T, exact, atol=2e-4)


@given(seeds, st.sampled_from([1e-5, 1.0, 1e5]))
def test_a_folded_model_equals_the_model_even_beyond_the_fitted_range(seed, scale):
    rng = np.random.default_rng(seed)
    points, pole, coefficients = random_points(rng, 16) * scale, random_points(rng, 1)[0], rng.normal(size=36)
    logarithm = fit_logarithm(3, 0.005, 50)
    space = TangentSpace(pole, logarithm)
    weights, constant = space.fold(coefficients)
    nodes = zip(logarithm.residues, logarithm.shifts, strict=True)
    sums = sum(residue * np.linalg.inv(points + shift * pole) for residue, shift in nodes)
    folded = constant - sums[:, ROWS, COLUMNS] @ weights
    np.testing.assert_allclose(coefficients @ space.vectors(in_columns(points)), folded, atol=2e-3)
