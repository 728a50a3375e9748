from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from passerby import Model
from passerby.fdml import scan
from passerby.fdml.vote import vote_margin
from passerby.resample import crops, resized


def in_numpy(network, windows):
    values = windows.astype(float)
    for layer in network.layers:
        patches = sliding_window_view(values, layer.weights.shape[:2], axis=(1, 2))
        sums = np.einsum("nyxcij,ijco->nyxo", patches, layer.weights, optimize=True)
        sums = sliding_window_view(sums, (layer.pool,) * 2, axis=(1, 2))[:, :: layer.pool, :: layer.pool]
        outputs = sums.max(axis=(4, 5)) * layer.scale + layer.bias
        values = np.floor(outputs.clip(0, 255))
    return outputs.reshape(len(windows), -1)


def some_windows(picture, network, count=21):
    corners = np.random.default_rng(0).uniform(100, 400, (count, 2))
    return crops(picture, np.c_[corners, corners + np.array([50, 90])], network.window.shape)


@pytest.mark.parametrize("name", ["proposer", "rescorer"])
def test_the_kernels_compute_the_layers_and_the_shared_vote(name, picture):
    network = getattr(Model.bundled(), name)
    windows = some_windows(picture, network)
    assessed = network.assess(windows)
    expected = in_numpy(network, scan.normalised(windows) if network.normalises else windows)
    np.testing.assert_allclose(
        np.c_[assessed.gate, assessed.offsets, assessed.embedding], expected, atol=0.02
    )
    is_person = np.arange(len(network.exemplars)) < network.people
    np.testing.assert_allclose(
        assessed.margin, vote_margin(assessed.embedding, network.exemplars, is_person), atol=1e-3
    )


def test_the_dense_scan_equals_single_windows(picture):
    network = Model.bundled().proposer
    level = resized(picture, (48, 64))
    places, margins, offsets = network.scan(
        level, np.array([[0.0, 0, 1, 1]]), np.array([[2, 3, 13, 20]]), np.array([-1e9])
    )
    assert len(places) == 11 * 17
    single = network.assess(np.stack([level[2 * y : 2 * y + 20, 2 * x : 2 * x + 10] for _, y, x in places]))
    np.testing.assert_array_equal(margins, single.margin)
    np.testing.assert_array_equal(offsets, single.offsets)


def test_normalising_ignores_the_padding_channel_and_a_change_of_brightness():
    windows = np.random.default_rng(0).integers(20, 200, (3, 42, 26, 4), np.uint8)
    changed = windows + np.uint8(30)
    changed[..., 3] = 0
    difference = scan.normalised(changed).astype(int) - scan.normalised(windows)
    assert np.abs(difference[..., :3]).max() <= 1


def test_parts_that_do_not_fit_are_refused_before_a_kernel_sees_them():
    network = Model.bundled().proposer
    for change in ({"layers": network.layers[1:]}, {"exemplars": network.exemplars[:, 1:]}, {"people": 0}):
        with pytest.raises(ValueError, match="do not fit"):
            replace(network, **change)
    with pytest.raises(ValueError, match="expected windows"):
        network.assess(np.zeros((1, 18, 10, 4), np.uint8))
