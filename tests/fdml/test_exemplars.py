import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from passerby.fdml.exemplars import from_errors, quotas, representatives

BLOBS = np.repeat(np.eye(4) * 10, [100, 10, 10, 10], axis=0) + np.random.default_rng(0).normal(
    0, 0.1, (130, 4)
)


@given(st.lists(st.integers(1, 60), min_size=2, max_size=5), st.integers(1, 200))
def test_quotas_are_feasible_and_only_grow(sizes, total):
    shares = quotas(np.array(sizes), total)
    assert shares.sum() == np.clip(total, len(sizes), sum(sizes))
    assert np.all((shares >= 1) & (shares <= sizes) & (shares <= quotas(np.array(sizes), total + 1)))


def test_quotas_follow_the_square_root():
    assert quotas(np.array([4000, 1000]), 150).tolist() == [100, 50]


def test_small_clusters_are_represented():
    chosen = representatives(BLOBS, 4, np.random.RandomState(0))
    assert sorted(BLOBS[chosen].argmax(axis=1)) == [0, 1, 2, 3]


def test_identical_points_give_distinct_exemplars():
    assert len(set(representatives(np.ones((20, 2)), 5, np.random.RandomState(0)))) == 5


def test_errors_are_chosen_and_then_the_narrowest_successes():
    margins = np.linspace(11, -1.9, 130)  # the last two blobs are wrong
    assert sorted(BLOBS[from_errors(BLOBS, margins, 2, np.random.RandomState(0))].argmax(axis=1)) == [2, 3]
    assert sorted(from_errors(BLOBS, margins, 25, np.random.RandomState(0))) == list(range(105, 130))
