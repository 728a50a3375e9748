import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate1d

from passerby import PasserbyError
from passerby.covariance import pixel_features, region_covariances


def covariance_of(features, box):
    left, top, right, bottom = box
    return np.cov(features[top:bottom, left:right].reshape(-1, 8).T.astype(float))


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (20, 14), (9, 47)])
def test_pixel_features_are_the_papers(rng, shape):
    grey = rng.integers(0, 256, shape, np.uint8)
    dx, dy, dxx, dyy = (
        np.abs(correlate1d(grey.astype(float), taps, axis, mode="nearest"))
        for taps in ([-1, 0, 1], [1, -2, 1])
        for axis in (1, 0)
    )
    y, x = np.indices(shape)
    expected = np.dstack([x, y, dx, dy, dxx, dyy, np.hypot(dx, dy), np.arctan2(dx, dy)])
    np.testing.assert_allclose(pixel_features(grey), expected, atol=1 / 500)


@given(st.integers(0, 2**32), st.integers(2, 60), st.integers(2, 60))
def test_covariances_agree_with_numpy(seed, rows, columns):
    rng = np.random.default_rng(seed)
    images = rng.integers(0, 256, (2, rows, columns, 3), np.uint8)
    starts = rng.integers(0, (columns - 1, rows - 1), (5, 2))
    boxes = np.hstack([starts, rng.integers(starts + 2, (columns + 1, rows + 1))])
    expected = [[covariance_of(features, box) for box in boxes] for features in pixel_features(images)]
    np.testing.assert_allclose(region_covariances(images, boxes), expected, atol=1e-8)


def test_a_small_region_far_into_a_4k_frame_is_exact(rng):
    image = rng.integers(0, 2, (2160, 3840), np.uint8) * 255
    found = region_covariances(image, [[0, 0, 3840, 2160], [3830, 2150, 3838, 2158]])
    np.testing.assert_array_equal(found[1], region_covariances(image[-11:, -11:], [[1, 1, 9, 9]])[0])
    assert found[0, 0, 0] == pytest.approx((3840**2 - 1) / 12, rel=1e-6)


def test_normalising_removes_contrast(rng):
    dim, boxes = rng.integers(0, 64, (30, 20), np.uint8), [[2, 3, 12, 20], [0, 0, 20, 30]]
    normalised = region_covariances(dim, boxes, normalise=True)
    np.testing.assert_allclose(region_covariances(dim * 4, boxes, normalise=True), normalised, atol=1e-4)
    np.testing.assert_allclose(normalised[1].diagonal(), 1)


def test_a_ridge_makes_a_blank_region_positive_definite():
    found = region_covariances(np.zeros((20, 20), np.uint8), [[0, 0, 9, 9]], normalise=True, ridge=1e-3)
    assert np.linalg.eigvalsh(found).min() == pytest.approx(1e-3)


def test_no_boxes_and_no_images():
    assert region_covariances(np.zeros((5, 5), np.uint8), []).shape == (0, 8, 8)
    assert region_covariances(np.zeros((0, 5, 5, 3), np.uint8), [[0, 0, 2, 2]]).shape == (0, 1, 8, 8)


@pytest.mark.parametrize("box", [[-1, 0, 5, 5], [0, 0, 11, 5], [5, 5, 2, 9], [1, 1, 2, 2], [0, 0, np.nan, 5]])
def test_a_bad_box_is_named(box):
    with pytest.raises(PasserbyError, match="box 1"):
        region_covariances(np.zeros((10, 10), np.uint8), [[0, 0, 5, 5], box])


@pytest.mark.parametrize(
    "image",
    [np.zeros((9, 9)), np.zeros((9, 9, 2), "u1"), np.zeros((0, 9), "u1"), np.zeros((2, 40_000), "u1")],
)
def test_a_bad_image_is_refused(image):
    with pytest.raises(PasserbyError, match="got"):
        region_covariances(image, [[0, 0, 2, 2]])
