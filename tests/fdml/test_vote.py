import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.neighbors import KNeighborsClassifier

from passerby.fdml import fuse, vote_margin
from passerby.fdml.channel import fit_fusion
from passerby.fdml.vote import log_votes

EXEMPLARS, QUERIES = np.random.default_rng(0).normal(size=(2, 30, 4))
LABELS = np.arange(30) % 3


def weighted_knn(neighbours, labels):
    return KNeighborsClassifier(neighbours, weights=lambda d: np.exp(-(d**2) / 2)).fit(EXEMPLARS, labels)


@pytest.mark.parametrize("neighbours", [1, 7, 30])
def test_votes_are_a_gaussian_weighted_knn(neighbours):
    votes = log_votes(QUERIES, EXEMPLARS, np.arange(3)[:, None] == LABELS, neighbours=neighbours)
    np.testing.assert_allclose(
        softmax(votes, axis=1), weighted_knn(neighbours, LABELS).predict_proba(QUERIES)
    )


def test_margin_is_the_log_odds_of_the_score():
    expected = weighted_knn(30, LABELS == 0).predict_proba(QUERIES)[:, 1]
    np.testing.assert_allclose(expit(vote_margin(QUERIES, EXEMPLARS, LABELS == 0)), expected)


def test_margin_ranks_where_the_score_saturates():
    margins = vote_margin(np.array([[100.0], [200.0]]), np.array([[1.0], [-1.0]]), np.array([True, False]))
    np.testing.assert_allclose(margins, [200, 400])


def test_leave_one_out_drops_only_the_point_itself():
    margins = vote_margin(EXEMPLARS, EXEMPLARS, LABELS == 0, leave_one_out=True)
    assert margins[0] == pytest.approx(vote_margin(EXEMPLARS[:1], EXEMPLARS[1:], LABELS[1:] == 0)[0])


def test_fusion_is_a_weighted_sum():
    np.testing.assert_allclose(fuse([np.array([1.0, 0]), np.array([3.0, 4])], [0.75, 0.25]), [1.5, 1])


def test_fusion_weights_have_the_greatest_likelihood():
    likelihoods = np.random.default_rng(0).random((2, 200)) ** [[1], [1.3]]
    grid = np.linspace(0, 1, 1001)
    best = grid[np.log(np.column_stack([grid, 1 - grid]) @ likelihoods).sum(axis=1).argmax()]
    np.testing.assert_allclose(fit_fusion(likelihoods), [best, 1 - best], atol=2e-3)


def test_fusion_survives_a_point_that_every_channel_gets_wrong():
    np.testing.assert_allclose(fit_fusion(np.array([[0, 1.0], [0, 0]])), [1, 0], atol=1e-4)
