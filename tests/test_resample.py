import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from passerby.resample import crops, frozen, halve, resample, resized

sides = st.integers(1, 40)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@given(sides, sides, st.integers(1, 5), st.sampled_from([3, 4]))
def test_shrinking_averages_areas(rows, columns, factor, channels):
    image = noise(rows * factor, columns * factor, channels)
    means = image.reshape(rows, factor, columns, factor, channels).mean(axis=(1, 3))
    assert np.abs(resized(image, (rows, columns))[..., :3] - means[..., :3]).max() <= 0.501


@given(sides, sides, st.integers(0, 30))
def test_enlarging_agrees_with_pillow(rows, columns, more):
    image = noise(rows, columns, 3)
    expected = Image.fromarray(image).resize((columns + more, rows + more), Image.Resampling.BILINEAR)
    assert np.abs(resized(image, (rows + more, columns + more))[..., :3].astype(int) - expected).max() <= 1


@given(sides, sides, st.floats(-30, 30), st.floats(-30, 30), st.floats(1, 40))
def test_edge_pixels_repeat_outwards(rows, columns, left, top, size):
    image, box = noise(rows, columns, 3), np.array([[left, top, left + size, top + size]])
    padded = np.pad(image, [(80, 80), (80, 80), (0, 0)], "edge")
    assert np.abs(crops(image, box, (9, 7)).astype(int) - crops(padded, box + 80, (9, 7)))[..., :3].max() <= 1


def test_a_tile_is_exactly_part_of_its_grid():
    image, grid = frozen(noise(60, 80, 3)), np.array([-3.3, -2.1, 1.37, 1.37])
    whole, tile = np.empty((40, 50, 4), np.uint8), np.empty((11, 9, 4), np.uint8)
    resample(image, grid, 0, 0, whole)
    resample(image, grid, 17, 23, tile)
    np.testing.assert_array_equal(tile[..., :3], whole[17:28, 23:32, :3])


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([3, 4]))
def test_halving_is_resampling(rows, columns, channels):
    image = frozen(np.random.default_rng(0).integers(0, 256, (rows, columns, channels), np.uint8))
    quick, general = np.empty((2, -(-rows // 2), -(-columns // 2), 4), np.uint8)
    halve(image, 0, quick)
    resample(image, np.array([0.0, 0, 2, 2]), 0, 0, general)
    np.testing.assert_array_equal(quick[..., :channels], general[..., :channels])
