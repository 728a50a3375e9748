import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pyriemann.estimation import Covariances
from pyriemann.geometry.tangentspace import tangent_space
from pyriemann.tangentspace import TangentSpace
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from passerby import PasserbyError
from passerby.spd import KTangentBoost, KTangentClassifier, distance, karcher_mean


def test_algorithm_1_step_by_step(blobs):
    points, origins = blobs(3, 30)
    positive, weights = origins > 0, 1.0 + 2 * (origins == 2)
    classifier = KTangentClassifier(Ridge(), n_spaces=2, random_state=0).fit(points, positive, weights)
    expected = 0
    for origin, share in ((1, 0.25), (2, 0.75)):
        pole = karcher_mean(points[origins == origin])
        assert distance(classifier.models_[0].poles, pole).min() < 1e-4
        vectors = tangent_space(points, pole)
        expected += share * Ridge().fit(vectors, 2 * positive - 1, weights).predict(vectors)
    assert_allclose(classifier.decision_function(points), expected, atol=1e-4)


def test_one_space_is_pyriemanns_tangent_space_at_the_positives_mean(blobs):
    points, labels = blobs(2, 30, samples=8)
    vectors = TangentSpace().fit(points[labels == 1]).transform(points)
    ours = KTangentClassifier(LogisticRegression(tol=1e-9), n_spaces=1).fit(points, labels)
    theirs = LogisticRegression(tol=1e-9).fit(vectors, labels)
    assert_allclose(ours.predict_proba(points), theirs.predict_proba(vectors), atol=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "classifier",
    [
        KTangentClassifier(),
        KTangentClassifier(KNeighborsClassifier()),
        KTangentClassifier(RandomForestClassifier(5)),
        KTangentClassifier(PLSRegression(4)),
        KTangentClassifier(make_pipeline(StandardScaler(), SVC())),
        KTangentBoost(n_estimators=4),
        KTangentBoost(make_pipeline(StandardScaler(), DecisionTreeRegressor(max_depth=3)), n_estimators=4),
    ],
)
def test_any_model_and_any_number_of_classes(blobs, classifier, classes):
    names = np.array(["walk", "run", "sit", "stand"])
    (points, labels), (unseen, truth) = blobs(classes, 40), blobs(classes, 40, seed=1)
    classifier.set_params(random_state=0).fit(points.astype(np.float32), names[labels])
    assert classifier.score(unseen, names[truth]) > 0.9
    assert classifier.decision_function(unseen).shape == (len(unseen), classes)[: 1 + (classes > 2)]
    if hasattr(classifier, "predict_proba"):
        probabilities = classifier.predict_proba(unseen)
        assert_allclose(probabilities.sum(axis=1), 1)
        assert_array_equal(classifier.classes_[probabilities.argmax(axis=1)], classifier.predict(unseen))


@pytest.mark.parametrize("classifier", [KTangentClassifier(Ridge()), KTangentBoost(n_estimators=3)])
def test_a_weight_is_a_repetition(blobs, classifier):
    points, labels = blobs(4, 15, samples=10)
    repeats = np.arange(60) % 3 * (labels != 3)
    classifier.set_params(n_spaces=1)
    weighted = classifier.fit(points, labels, repeats).decision_function(points)
    repeated = classifier.fit(points.repeat(repeats, axis=0), labels.repeat(repeats)).decision_function(
        points
    )
    assert_allclose(weighted, repeated, atol=1e-3)


@pytest.mark.parametrize("classifier", [KTangentClassifier(), KTangentBoost(n_estimators=2)])
def test_in_a_grid_search_after_pyriemanns_covariances(classifier):
    signals, labels = np.random.default_rng(0).normal(size=(60, 4, 100)), np.arange(60) % 3
    signals[np.arange(60), labels] *= 2
    pipeline = make_pipeline(Covariances("oas"), classifier.set_params(random_state=0))
    grid = {f"{pipeline.steps[-1][0]}__n_spaces": [1, 2]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc_ovr", error_score="raise")
    assert search.fit(signals, labels).best_score_ > 0.99


def test_boosting_lowers_the_loss_each_round_and_beats_its_learner(blobs):
    (points, origins), (unseen, truth) = blobs(8, 40), blobs(8, 40, seed=1)
    stump = DecisionTreeRegressor(max_depth=1)
    boosted = KTangentBoost(stump, n_estimators=20, random_state=0).fit(points, origins % 2)
    losses = [log_loss(origins % 2, (1 + np.tanh(F)) / 2) for F in boosted.staged_decision_function(points)]
    assert len(losses) == 20
    assert (np.diff(losses) < 0).all()
    assert_allclose(log_loss(origins % 2, boosted.predict_proba(points)), losses[-1])
    alone = KTangentClassifier(stump, random_state=0).fit(points, origins % 2)
    assert boosted.score(unseen, truth % 2) > alone.score(unseen, truth % 2) + 0.1


def test_a_class_smaller_than_k(blobs):
    points, labels = blobs(2, 2)
    assert len(KTangentClassifier(n_spaces=5).fit(points, labels).models_[0].poles) == 2


@pytest.mark.parametrize(
    ("classifier", "labels", "complaint"),
    [
        (KTangentClassifier(), [1] * 6, "two or more classes"),
        (KTangentClassifier(), [0, 1], "6 labels"),
        (KTangentClassifier(), np.linspace(0, 1, 6), "continuous"),
        (KTangentClassifier(n_spaces=0), [0, 1] * 3, "n_spaces"),
        (KTangentClassifier(KNeighborsClassifier()), [0, 1] * 3, "takes no sample weights"),
        (KTangentBoost(SVC()), [0, 1] * 3, "regressor"),
        (KTangentBoost(learning_rate=0), [0, 1] * 3, "learning_rate"),
    ],
)
def test_bad_arguments(spd, classifier, labels, complaint):
    with pytest.raises(PasserbyError, match=complaint):
        classifier.fit(spd(6, 3), labels, np.ones(6))
