from itertools import islice

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

from passerby.spd.boosting import MAX_RESPONSE, logitboost, probability, working_responses


def linear_learner(inputs):
    def fit(responses, weights):
        model = LinearRegression().fit(inputs, responses, weights)
        return model, model.predict(inputs)

    return fit


def noisy_classes():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(300, 3))
    return inputs, rng.random(300) < expit(inputs @ [2.0, -1.0, 0.5] + 0.3)


def test_probability_is_the_logistic_of_twice_the_score():
    scores = np.array([-1e6, -3.0, 0.0, 0.2, 1e6])
    np.testing.assert_allclose(probability(scores), expit(2 * scores), atol=1e-15)


def test_a_badly_misjudged_sample_keeps_its_whole_pull():
    scores = np.linspace(-30, 30, 61)
    for label in (False, True):
        responses, weights = working_responses(np.full(61, label), scores)
        assert np.abs(responses).max() == MAX_RESPONSE
        np.testing.assert_allclose(responses * weights, label - expit(2 * scores), atol=1e-11)


def test_linear_learners_converge_to_weighted_logistic_regression():
    inputs, labels = noisy_classes()
    weights = np.random.default_rng(1).uniform(0.1, 3, len(labels))
    *_, (_, scores) = islice(logitboost(linear_learner(inputs), labels, weights), 40)
    oracle = LogisticRegression(C=1e12, tol=1e-10).fit(inputs, labels, weights)
    np.testing.assert_allclose(2 * scores, oracle.decision_function(inputs), atol=1e-4)


def test_scores_grow_from_their_start_by_the_learning_rate():
    inputs, labels = noisy_classes()
    start = inputs[:, 0].copy()
    model, scores = next(logitboost(linear_learner(inputs), labels, scores=start, learning_rate=0.4))
    np.testing.assert_allclose(scores, inputs[:, 0] + 0.2 * model.predict(inputs))
    np.testing.assert_array_equal(start, inputs[:, 0])


def test_separated_classes_stay_finite():
    inputs = np.array([[-1.0], [1.0]])
    *_, (_, scores) = islice(logitboost(linear_learner(inputs), np.array([False, True])), 100)
    assert np.isfinite(scores).all()
    assert scores[0] < -10 < 10 < scores[1]
