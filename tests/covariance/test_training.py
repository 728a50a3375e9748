from dataclasses import replace

import numpy as np
import pytest
from pyriemann.geometry.tangentspace import tangent_space
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from passerby import PasserbyError
from passerby.covariance import CascadeSettings, ScanMiner, train_cascade
from passerby.covariance.integrals import Grid
from passerby.covariance.learner import RegionSearch, Samples
from passerby.covariance.sampling import draw, inclusion_chances
from passerby.spd import clustering
from passerby.spd.rational_kernels import unpacked


def separation(cascade, scenes, rng, change=lambda windows: windows):
    windows = change(np.concatenate([scenes.people(rng, 200), scenes.others(rng, 200)]))
    return roc_auc_score(np.arange(400) < 200, cascade.score(windows))


def test_it_learns_and_keeps_unseen_positives(cascade, scenes, rng):
    assert separation(cascade, scenes, rng) > 0.99
    assert np.isfinite(cascade.score(scenes.people(rng, 300), graded=False)).mean() > 0.93
    assert np.isfinite(cascade.score(scenes.others(rng, 300), graded=False)).mean() < 0.1
    assert separation(cascade, scenes, rng, lambda windows: windows[..., [1, 1, 1]] // 2) > 0.95


@pytest.mark.parametrize(
    ("mapping", "spaces"), [("raw", 0), ("identity", 1), ("karcher", 1), ("k-tangent", 5)]
)
def test_the_papers_preset(scenes, rng, mapping, spaces):
    settings = CascadeSettings.paper(5, mapping, cell=2, candidates=3, negatives=2000, stages=(30, 30))

    def survivors(cascade, count):
        windows = scenes.others(rng, count)
        return windows if cascade is None else windows[np.isfinite(cascade.score(windows, graded=False))]

    cascade = scenes.train(settings, miner=survivors)
    assert cascade.poles.shape[1] == spaces
    assert not cascade.linear[:, 36:48].any()
    assert len(cascade) < 60  # the rule ended a stage
    assert separation(cascade, scenes, rng) > 0.95
    assert len(survivors(cascade, 1000)) / 1000 == pytest.approx(0.65**2, abs=0.07)


def test_a_learner_is_equation_9(scenes, rng, monkeypatch):
    clusterings, cluster = [], clustering.riemannian_kmeans
    monkeypatch.setattr(
        clustering,
        "riemannian_kmeans",
        lambda *a, **k: clusterings.append(cluster(*a, **k)) or clusterings[-1],
    )
    settings = CascadeSettings.paper(3, candidates=2, nodes=8, penalty=1e-7, ridge=0.05)
    labels = np.arange(320) < 160
    samples = Samples(
        np.concatenate([scenes.people(rng, 160), scenes.others(rng, 160)]),
        labels,
        Grid((32, 16), 2),
        settings,
    )
    responses, weights = np.where(labels, 2.0, -2.0), rng.dirichlet(np.full(320, 5))
    learner, outputs = RegionSearch(samples, settings, rng)(responses, weights)

    points, expected = unpacked(samples.describe(learner.region, np.arange(320))[:36].T), 0
    ((poles, clusters),) = clusterings
    for k, pole in enumerate(poles):
        vectors = tangent_space(points, pole)
        expected += np.mean(clusters == k) * LinearRegression().fit(vectors, responses, weights).predict(
            vectors
        )
    np.testing.assert_allclose(outputs, expected, atol=0.02)


def test_a_seed_fixes_the_result(cascade, scenes):
    calls = []
    again = scenes.train(progress=lambda *done: calls.append(done))
    np.testing.assert_equal(again.arrays(), cascade.arrays())
    assert calls == [(1, 3), (2, 3), (3, 3)]
    assert not np.array_equal(scenes.train(seed=1).regions, cascade.regions)


def test_it_goes_on_when_the_miner_runs_dry(scenes, rng):
    batches = [scenes.others(rng, 200)]
    cascade = scenes.train(miner=lambda *_: batches.pop() if batches else np.empty(0))
    assert len(cascade) == sum(scenes.settings.stages)
    assert separation(cascade, scenes, rng) > 0.98


def test_it_learns_from_a_sample_when_memory_is_short(scenes, rng):
    assert separation(scenes.train(replace(scenes.settings, memory=12_000_000)), scenes, rng) > 0.97


@pytest.mark.parametrize("settings", [CascadeSettings(), CascadeSettings.paper()])
@pytest.mark.parametrize("counts", [(1, 1), (1, 3000), (3000, 1)])
def test_blank_and_lopsided_training_sets(rng, settings, counts):
    people, others = (np.full((count, 32, 16, 3), 7, np.uint8) for count in counts)
    settings = replace(settings, stages=(2, 2), candidates=2, memory=1)
    cascade = train_cascade(people, people[:1], lambda *_: others, settings, rng)
    assert np.isfinite(cascade.score(people[:1])).all()


def test_missing_samples_are_named(scenes, rng):
    people = scenes.people(rng, 10)
    for positives, held_out, negatives, message in [
        (people[:0], people, people, "positive windows"),
        (people, people[:0], people, "held-out"),
        (people, people, people[:0], "negative windows"),
        (people, people, people[:, :20], "expected uint8"),
    ]:
        with pytest.raises(PasserbyError, match=message):
            train_cascade(positives, held_out, lambda *_, given=negatives: given, scenes.settings, rng)


@pytest.mark.parametrize(
    "change", [{"banks": ("hog",)}, {"mapping": "log"}, {"spaces": 0}, {"stages": ()}, {"degraded": 2}]
)
def test_bad_settings_are_named(change):
    with pytest.raises(PasserbyError, match=next(iter(change))):
        CascadeSettings(**change)


def test_draws_are_unbiased(rng):
    importance, totals = rng.lognormal(0, 2, 50) + 0.5, np.zeros(50)
    for _ in range(3000):
        picks, stands_for = draw(inclusion_chances(importance, 20), rng)
        assert len(picks) == 20
        totals[picks] += stands_for
    np.testing.assert_allclose(totals / 3000, 1, atol=0.25)


def test_the_miner_gives_survivors_hardest_first(cascade, scenes, rng):
    lenient = replace(cascade, thresholds=cascade.thresholds - 4)
    images = [scenes.background(rng), scenes.background(rng, 20, 20), scenes.background(rng, 32, 16)]
    miner = ScanMiner(images, scenes.window, rng, 2, budget=20_000)
    scores = lenient.score(miner(lenient, 20))
    assert len(scores) == 20
    assert (np.diff(scores) < 0.05).all()
    assert scores.min() > np.quantile(lenient.score(miner(None, 200)), 0.9)
    assert len(miner(replace(cascade, thresholds=cascade.thresholds + 100), 20)) == 0


def test_the_miner_refuses_images_it_cannot_use(scenes, rng):
    with pytest.raises(PasserbyError, match="expected uint8"):
        ScanMiner([np.zeros((99, 99))], scenes.window, rng)(None, 5)
    with pytest.raises(PasserbyError, match="no person-free image"):
        ScanMiner([scenes.background(rng, 20, 20)], scenes.window, rng)(None, 5)
