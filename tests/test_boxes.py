import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask

from passerby import Detections, boxes


@given(st.integers(0, 2**16))
def test_iou_agrees_with_pycocotools(seed):
    first, second = np.random.default_rng(seed).uniform(1, 50, (2, 6, 4))
    expected = mask.iou(first, second, [0] * 6)
    np.testing.assert_allclose(boxes.iou(boxes.from_xywh(first), boxes.from_xywh(second)), expected)


def test_another_aspect_keeps_centres_and_heights():
    np.testing.assert_allclose(boxes.with_aspect(np.array([[0.0, 10, 100, 30]]), 0.5), [[45, 10, 55, 30]])


def test_detections_index_like_an_array():
    found = Detections(np.arange(12.0).reshape(3, 4), np.array([0.9, 0.6, 0.2]), np.array([7, 8, 9]))
    assert found[found.confidence > 0.5].track_id.tolist() == [7, 8]
    assert found[-1].xyxy.tolist() == [[8, 9, 10, 11]]
    assert [len(one) for one in found] == [1, 1, 1]
