"""What the experiments' figures rest on."""

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_curve

from experiments.context import Context
from experiments.datasets import Daimler, Inria, centre
from experiments.plots import miss_rates
from experiments.sanin_hog import HogSvm
from passerby import PasserbyError


def test_miss_rates_agree_with_scikit_learn(rng):
    scores, labels = rng.normal(size=1300).round(1), np.arange(1300) < 300
    scores[labels] += 2
    false, found, _ = roc_curve(labels, scores, drop_intermediate=False)
    rates = [0, 0.001, 0.01, 0.1, 0.35]
    expected = [1 - found[false <= rate].max() for rate in rates]
    np.testing.assert_allclose(miss_rates(scores[labels], scores[~labels], rates), expected)


def test_the_published_layouts_are_read(tmp_path, rng):
    rgba, grey = rng.integers(0, 256, (134, 70, 4), np.uint8), rng.integers(0, 256, (36, 18), np.uint8)
    files = {"INRIAPerson/70X134H96/Test/pos/a.png": rgba, "daimler/T1/ped_examples/a.pgm": grey}
    for name, pixels in files.items():
        (tmp_path / name).parent.mkdir(parents=True)
        Image.fromarray(pixels).save(tmp_path / name)
    np.testing.assert_array_equal(
        centre(Inria(tmp_path).positives("Test"), (128, 64))[0], rgba[3:-3, 3:-3, :3]
    )
    np.testing.assert_array_equal(Daimler(tmp_path).positives("T1")[0], np.dstack([grey] * 3))
    with pytest.raises(PasserbyError, match="holds no images"):
        Inria(tmp_path).backgrounds("Train")


def test_a_finished_run_is_not_repeated(tmp_path):
    context, values = Context(tmp_path, tmp_path, tmp_path / "cache", range(1)), iter([1, 2])
    assert [context.cached("run", lambda: {"value": next(values)})["value"] for _ in range(2)] == [1, 1]


def test_the_hog_baseline_scans_as_it_scores(scenes, rng):
    svm, image = HogSvm.fit(scenes.people(rng, 100), scenes.others(rng, 100), 4), scenes.background(rng)
    image[40:72, 80:96] = scenes.people(rng, 1)[0]
    scores = svm.scan(image, 8)
    assert np.isfinite(scores).all()
    assert scores[5, 10] == pytest.approx(svm.score(image[None, 40:72, 80:96])[0], abs=0.3)
    assert scores[5, 10] > np.quantile(scores, 0.9)
