from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from passerby import Model
from passerby.fdml.network import Window
from passerby.resample import crops
from passerby.training import trainable
from passerby.training.recipe import proposer_for, rescorer_for


def some_windows(picture, window, count):
    corners = np.random.default_rng(0).uniform(50, 450, (count, 2))
    return crops(picture, np.c_[corners, corners + np.array([40, 80])], window.shape)


def outputs_of(network, windows):
    assessed = network.assess(windows)
    return np.c_[assessed.gate, assessed.offsets, assessed.embedding]


def in_jax(architecture, parameters, values):
    for index, (shape, (weights, shift)) in enumerate(zip(architecture.shapes, parameters, strict=True)):
        weights = weights.reshape(*shape[:2], -1, shape.channels)
        values = jax.lax.conv_general_dilated(
            values, weights, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        count, rows, _, depth = values.shape
        values = values.reshape(count, rows // shape.pool, shape.pool, -1, shape.pool, depth).max(axis=(2, 4))
        if index == len(parameters) - 1:
            return (values + shift).reshape(count, -1)
        values = jax.nn.relu(jax.nn.standardize(values, (0, 1, 2), epsilon=1e-5) + shift)


def test_gradients_agree_with_jax():
    rng = np.random.default_rng(0)
    shapes = [(3, 3, 2, 16), (3, 2, 1, 48), (2, 2, 2, 32), (2, 1, 1, 16)]
    architecture = trainable.Architecture(
        Window(16, 10, 12), tuple(trainable.Shape(*shape) for shape in shapes), False
    )
    parameters = [
        (trainable._rounded(w), rng.normal(0, 0.3, len(s)).astype("f4")) for w, s in architecture.random(rng)
    ]
    inputs, slopes = (
        rng.standard_normal((37, 16, 10, 4), np.float32),
        rng.standard_normal((37, 16), np.float32),
    )
    outputs, backward = architecture.forward(parameters, inputs)
    expected, pull_back = jax.vjp(
        lambda parameters: in_jax(architecture, parameters, jnp.asarray(inputs)), parameters
    )
    np.testing.assert_allclose(outputs, expected, atol=1e-4)
    for ours, theirs in zip(
        jax.tree.leaves(backward(slopes)), jax.tree.leaves(pull_back(slopes)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-3 * np.abs(theirs).max())


@pytest.mark.parametrize(("name", "design"), [("proposer", proposer_for), ("rescorer", rescorer_for)])
def test_a_network_survives_the_way_to_floats_and_back(picture, name, design):
    network, architecture = getattr(Model.bundled(), name), design(0.41)
    windows = some_windows(picture, network.window, 300)
    inputs, expected = architecture.inputs(windows), outputs_of(network, windows)
    parameters = architecture.restored(network, inputs)
    again = replace(network, layers=architecture.quantised(parameters, inputs))
    for outputs in (architecture.forward(parameters, inputs)[0], outputs_of(again, windows)):
        assert np.abs(outputs - expected).mean() < 0.1 * expected.std(axis=0).mean()


@pytest.mark.parametrize("aspect", [0.3, 0.5, 0.8, 1.2])
def test_wider_windows_can_start_from_the_bundled_networks(picture, aspect):
    for network, architecture in (
        (Model.bundled().proposer, proposer_for(aspect)),
        (Model.bundled().rescorer, rescorer_for(aspect)),
    ):
        inputs = architecture.inputs(some_windows(picture, architecture.window, 20))
        layers = architecture.quantised(architecture.restored(network, inputs), inputs)
        wider = replace(network, window=architecture.window, layers=layers)
        assert wider.window.columns > aspect * wider.window.person
