import numpy as np
import pytest

from passerby import PasserbyError
from passerby.fdml import low_resolution, raw_pixels

WINDOWS = np.random.default_rng(0).integers(40, 100, (35, 128, 64, 3), dtype=np.uint8)


def test_a_level_is_a_binomial_blur():
    impulse = np.zeros((1, 8, 8, 3), np.uint8)
    impulse[0, 3, 3] = 64
    assert low_resolution(impulse, (4, 4))[0, 1:3, 1:3, 0].tolist() == [[9, 3], [3, 1]]


@pytest.mark.parametrize("shape", [(20, 10), (16, 8), (10, 5)])
def test_shrinking_keeps_the_picture_centred(shape):
    small, turned = (low_resolution(windows, shape) for windows in (WINDOWS, WINDOWS[:, ::-1, ::-1]))
    assert small.shape == (35, *shape, 3)
    np.testing.assert_allclose(small.astype(int), turned[:, ::-1, ::-1], atol=1)
    assert small.mean() == pytest.approx(WINDOWS.mean(), abs=0.2)


def test_raw_pixels_ignore_brightness_and_contrast():
    np.testing.assert_allclose(raw_pixels(WINDOWS[:2] * 2 + 30), raw_pixels(WINDOWS[:2]), atol=0.04)
    assert not raw_pixels(np.full((1, 20, 10, 4), 9, np.uint8)).any()


def test_enlarging_is_refused():
    with pytest.raises(PasserbyError, match="cannot be shrunk"):
        low_resolution(WINDOWS, (200, 100))
