import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.clustering import Kmeans
from sklearn.metrics import adjusted_rand_score

from passerby import PasserbyError
from passerby.spd import RiemannianKMeans, distance


def test_finds_the_clusters_that_pyriemann_does(blobs):
    points, origins = blobs(3, 30)
    ours, theirs = RiemannianKMeans(3, random_state=0).fit(points), Kmeans(3, random_state=0).fit(points)
    assert (
        adjusted_rand_score(ours.labels_, theirs.labels_) == adjusted_rand_score(ours.labels_, origins) == 1
    )
    assert distance(ours.cluster_centers_[:, None], theirs.centroids()).min(axis=1).max() < 1e-4


def test_methods_agree_with_the_fit(spd):
    points, weights = spd(80, 3), np.arange(80)
    model = RiemannianKMeans(4, random_state=0).fit(points, sample_weight=weights)
    assert_array_equal(model.predict(points), model.labels_)
    assert_allclose(model.transform(points), distance(points[:, None], model.cluster_centers_))
    assert_allclose(model.score(points, sample_weight=weights), -model.inertia_)
    assert_array_equal(model.fit_predict(points, sample_weight=weights), model.predict(points))
    assert len(model.get_feature_names_out()) == 4
    assert model.inertia_ < model.set_params(n_init=1).fit(points, sample_weight=weights).inertia_


def test_a_weight_is_a_repetition(spd):
    points, repeats = spd(40, 3), np.arange(40) % 3
    weighted = RiemannianKMeans(init=points[:3]).fit(points, sample_weight=repeats)
    repeated = RiemannianKMeans(init=points[:3]).fit(points.repeat(repeats, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [({"n_clusters": 2.5}, "whole number"), ({"init": "random"}, "init"), ({"init": np.eye(3)}, "shape")],
)
def test_bad_settings(spd, settings, complaint):
    with pytest.raises(PasserbyError, match=complaint):
        RiemannianKMeans(**settings).fit(spd(9, 3))
