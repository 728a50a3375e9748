import numpy as np
import pytest

from passerby import Detector, boxes
from passerby.detection.exposure import brighten, gain_for


@pytest.mark.parametrize(("level", "expected"), [(20, 100), (60, 100), (99, 99), (200, 200), (0, 0)])
def test_only_dark_frames_are_brightened_and_white_stays_white(level, expected):
    pixels = np.full((61, 63, 3), level, np.uint8)
    pixels[-1, -1] = 255
    brighten(pixels, gain_for(pixels, 100))
    assert np.abs(pixels[:-1].astype(int) - expected).max() <= 4 and (pixels[-1, -1] == 255).all()


def test_people_are_found_in_a_frame_that_is_nearly_black(clip):
    expected, found = Detector(threshold=0.9).detect(clip[0]), Detector().detect(clip[0] // 14)
    assert len(expected) >= 3 and (boxes.iou(expected.xyxy, found.xyxy).max(axis=1) > 0.6).all()
