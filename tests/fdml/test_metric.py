import tracemalloc

import numpy as np
import pytest
from scipy.optimize import minimize

from passerby.fdml import affinity_loss, learn_metric, log_affinities, teacher_affinities
from passerby.fdml.metric import loss_and_gradient, project_psd, shrunk

POINTS = np.random.default_rng(0).normal(size=(25, 4))
TARGET = teacher_affinities(POINTS[:, :2] + np.random.default_rng(1).normal(0, 0.3, (25, 2)))


def test_gradient_matches_finite_differences():
    random = np.random.default_rng(2)
    factor = random.normal(size=(6, 4)) / 2
    gradient = loss_and_gradient(TARGET, POINTS, factor)[1]
    for row, column in zip(*np.triu_indices(4), strict=True):
        nudge = np.zeros((4, 4))
        nudge[row, column] = nudge[column, row] = 1e-6
        above, below = (
            loss_and_gradient(TARGET, POINTS, project_psd(factor.T @ factor + step))[0]
            for step in (nudge, -nudge)
        )
        assert (above - below) / 2 == pytest.approx(np.vdot(gradient, nudge), rel=1e-5)


def test_gradient_is_equation_6():
    differences = POINTS[:, None] - POINTS
    expected = (
        np.einsum("ij,ijk,ijl->kl", TARGET - np.exp(log_affinities(POINTS)), differences, differences) / 2
    )
    np.testing.assert_allclose(loss_and_gradient(TARGET, POINTS, np.eye(4))[1], expected)


def test_projection_drops_negative_eigenvalues():
    rotation = np.linalg.qr(POINTS[:4])[0]
    factor = project_psd(rotation * [3, -1, 2, -5] @ rotation.T)
    np.testing.assert_allclose(factor.T @ factor, rotation * [3, 0, 2, 0] @ rotation.T, atol=1e-12)


def test_recovers_the_metric_that_made_the_affinities():
    truth = np.array([[1.0, 0.5, 0, 0], [0, 0, 2, 0]])
    factor, _ = learn_metric(np.exp(log_affinities(POINTS @ truth.T)), POINTS, max_steps=500, tolerance=1e-12)
    np.testing.assert_allclose(factor.T @ factor, truth.T @ truth, atol=1e-3)


@pytest.mark.parametrize("start", [None, np.full((1, 30), 3.0)])
def test_any_start_reaches_the_minimum_over_the_whole_space(start):
    points = np.random.default_rng(3).normal(size=(12, 30))  # more dimensions than points
    target = teacher_affinities(points[:, :3], 3)

    def objective(flat):
        factor = flat.reshape(-1, 30)
        loss, gradient = loss_and_gradient(target, points, factor)
        return loss + flat @ flat, 2 * (factor @ gradient + factor).ravel()

    factor, _ = learn_metric(target, points, start, decay=1, max_steps=1000, tolerance=1e-10)
    best = minimize(objective, np.eye(30).ravel(), jac=True, method="L-BFGS-B").fun
    assert 12 * affinity_loss(target, points @ factor.T) + np.sum(factor**2) == pytest.approx(best, rel=1e-4)


def test_shrinkage_gives_the_euclidean_metric_its_share():
    embedded = POINTS @ shrunk(np.array([[7.0, 0, 0, 0]]), POINTS, 0.6).T
    assert [embedded[:, 0].var(), embedded[:, 1:].var(axis=0).sum()] == pytest.approx([0.4, 0.6])


def test_memory_is_n_by_n():
    points = np.random.default_rng(0).normal(size=(300, 100))
    target = teacher_affinities(points[:, :5])
    tracemalloc.start()
    learn_metric(target, points, max_steps=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * target.nbytes
