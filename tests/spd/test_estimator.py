import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks

from passerby import PasserbyError
from passerby.spd import KTangentBoost, KTangentClassifier, RiemannianKMeans


@pytest.fixture(
    params=[RiemannianKMeans(n_init=1), KTangentClassifier(), KTangentBoost(n_estimators=2)], ids=repr
)
def estimator(request):
    return clone(request.param).set_params(random_state=0)


# scikit-learn's other checks make up data of shape (n, features).
@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
        "check_valid_tag_types",
    ],
)
def test_scikit_learn_conventions(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_a_seed_and_a_pickle_keep_predictions(estimator, spd):
    points, labels, unseen = spd(60, 3), np.arange(60) % 3, spd(200, 3, seed=1)
    expected = clone(estimator).fit(points, labels).predict(unseen)
    assert_array_equal(pickle.loads(pickle.dumps(estimator.fit(points, labels))).predict(unseen), expected)


def test_bad_matrices(estimator, blobs):
    points, labels = blobs(2, 10)
    with pytest.raises(NotFittedError):
        estimator.predict(points)
    with pytest.raises(PasserbyError, match="4x4 matrices, as in fit, not 3x3"):
        estimator.fit(points, labels).predict(points[:, :3, :3])
    with pytest.raises(PasserbyError, match=r"\(n, d, d\)"):
        estimator.predict(points[0])
    points[13] = 1
    with pytest.raises(PasserbyError, match=r"\[13\] is singular"):
        estimator.predict(points)
    with pytest.raises(PasserbyError, match=r"X\[13\] is singular"):
        estimator.fit(points, labels)


def test_geometry_does_not_import_scikit_learn():
    script = "import sys, passerby.spd.geometry, passerby.spd.clustering; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
