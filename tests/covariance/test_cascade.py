import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load, save

from passerby import PasserbyError
from passerby.covariance import Cascade
from passerby.covariance.learner import Samples
from passerby.spd.rational_kernels import COLUMNS, ROWS, unpacked


@pytest.fixture
def windows(scenes, rng):
    return np.concatenate([scenes.people(rng, 16), scenes.others(rng, 32)])


def learner_outputs(cascade, windows, settings):
    """(learners, windows), by LAPACK in double precision."""
    samples, outputs = Samples(windows, np.ones(len(windows), bool), cascade.grid, settings), []
    for index, region in enumerate(cascade.regions):
        descriptors = samples.describe(region.copy(), np.arange(len(windows))).T.astype(float)
        output = descriptors @ cascade.linear[index, :-1] + cascade.linear[index, -1]
        for pole, weights in zip(cascade.poles[index], cascade.weights[index], strict=True):
            for shift, residue in zip(cascade.shifts[index], cascade.residues[index], strict=True):
                inverses = np.linalg.inv(unpacked(descriptors[:, :36] + shift * pole))
                output -= residue * inverses[:, ROWS, COLUMNS] @ weights
        outputs.append(output)
    return np.array(outputs)


@pytest.mark.parametrize("cumulative", [True, False])
def test_scores_are_the_learners_sum_until_a_stage_rejects(cascade, scenes, windows, cumulative):
    sums = learner_outputs(cascade, windows, scenes.settings).cumsum(axis=0)[cascade.stage_ends - 1]
    tested = sums if cumulative else np.diff(sums, axis=0, prepend=0)
    cascade = replace(
        cascade, cumulative=cumulative, thresholds=np.quantile(tested, [0.2, 0.4, 0.6], axis=1).diagonal()
    )
    failed = tested < cascade.thresholds[:, None]
    last = np.where(failed.any(axis=0), failed.argmax(axis=0), 2)
    expected = [sums[stage, index] + cascade.drifts[stage + 1 :].sum() for index, stage in enumerate(last)]
    assert set(last) == {0, 1, 2}
    np.testing.assert_allclose(cascade.score(windows), expected, atol=1e-3)
    np.testing.assert_allclose(cascade.score(windows, early_rejection=False), sums[-1], atol=1e-3)
    np.testing.assert_array_equal(cascade.score(windows, graded=False) == -np.inf, failed.any(axis=0))


def test_a_score_depends_on_its_window_alone(cascade, windows, rng):
    scores = cascade.score(windows)
    assert scores.dtype == np.float32
    with_junk = np.concatenate([windows, rng.integers(0, 256, (*windows.shape[:3], 1), np.uint8)], axis=3)
    np.testing.assert_array_equal(cascade.score(with_junk[::-1]), scores[::-1])
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(np.concatenate([*pool.map(cascade.score, windows[:, None])]), scores)
    assert cascade.score(windows[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("shape", "stride"), [((50, 40), 1), ((61, 47), 3), ((70, 900), 8), ((700, 30), 4), ((32, 16), 5)]
)
def test_a_scan_equals_scoring_each_window(cascade, scenes, rng, shape, stride):
    image = scenes.background(rng, *shape)
    windows = sliding_window_view(image, (32, 16, 3))[::stride, ::stride, 0]
    expected = cascade.score(windows.reshape(-1, 32, 16, 3)).reshape(windows.shape[:2])
    np.testing.assert_array_equal(cascade.scan(image, stride), expected)


def test_wrapped_sums_leave_a_far_window_exact(cascade, rng):
    wide = replace(cascade, window=(256, 128), cell=16)
    image = rng.integers(0, 2, (1280, 1280, 3), np.uint8) * 255
    assert wide.scan(image, 128)[-1, -1] == wide.score(image[None, -256:, -128:])[0]


def test_an_image_smaller_than_a_window_has_none(cascade):
    assert cascade.scan(np.zeros((31, 100, 3), np.uint8)).size == 0


def test_extreme_windows_score_finitely(cascade):
    y, x = np.indices((32, 16))
    patterns = np.array([0 * x, 0 * x + 1, x % 2, y // 2 % 2, (x + y) % 2, x > 7, (x == 3) & (y == 3)])
    colours = np.array([[255, 255, 255], [255, 0, 0], [0, 0, 255]])
    windows = (patterns[:, None, :, :, None] * colours[:, None, None]).astype(np.uint8).reshape(-1, 32, 16, 3)
    assert np.abs(cascade.score(windows, early_rejection=False)).max() < 100


@pytest.mark.parametrize(
    "bad", [np.zeros((1, 32, 16, 3)), np.zeros((1, 16, 32, 3), "u1"), np.zeros((32, 16), "u1")]
)
def test_wrong_input_is_refused(cascade, bad):
    for method in (cascade.score, cascade.scan):
        with pytest.raises(PasserbyError, match="expected uint8"):
            method(bad)


def test_it_survives_safetensors_and_pickle(cascade, windows):
    for copy in (Cascade.from_arrays(load(save(cascade.arrays()))), pickle.loads(pickle.dumps(cascade))):
        assert copy.window == (32, 16)
        np.testing.assert_array_equal(copy.score(windows), cascade.score(windows))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("window", lambda window: window * 100),
        ("cell", lambda cell: cell * 0),
        ("ridge", np.negative),
        ("banks", lambda banks: banks + 4),
        ("regions", lambda regions: regions + np.array([3, 0, 0, 0, 0])),
        ("regions", lambda regions: regions + np.array([0, 0, 0, 15, 0])),
        ("regions", lambda regions: regions - np.array([0, 0, 7, 0, 0])),
        ("regions", lambda regions: regions + 0.5),
        ("linear", lambda linear: linear * np.nan),
        ("poles", np.negative),
        ("weights", lambda weights: weights[:, :1]),
        ("shifts", np.negative),
        ("residues", lambda residues: residues[1:]),
        ("stage_ends", lambda ends: ends + 1),
        ("thresholds", lambda thresholds: thresholds[:-1]),
    ],
)
def test_damaged_arrays_are_refused(cascade, name, damage):
    arrays = cascade.arrays()
    with pytest.raises(ValueError, match=name):
        Cascade.from_arrays({**arrays, name: damage(arrays.pop(name))})
    with pytest.raises(ValueError, match=f"lacks '{name}'"):
        Cascade.from_arrays(arrays)


def test_scoring_imports_no_training_library():
    code = "import sys; from passerby.covariance import Cascade; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"sklearn", "scipy.optimize", "scipy.linalg"} & set(loaded.split())
