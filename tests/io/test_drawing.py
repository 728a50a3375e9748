import numpy as np
import pytest

from passerby import Detections
from passerby.io.drawing import PICTURE_SUFFIXES, annotated, save_picture
from passerby.io.images import image_size

GREY = np.full((116, 154, 3), 100, np.uint8)
FAR = Detections(np.array([[60.0, 50, 64, 61]]), np.array([0.9]))


def test_a_far_person_is_enlarged_framed_and_not_covered():
    picture = np.asarray(annotated(GREY, FAR))
    assert picture.shape == (580, 770, 3)
    assert (picture[250:305, 300:320] == 100).all()
    assert (picture[250:305, [299, 320]] != 100).all() and (picture[[249, 305], 300:320] != 100).all()
    assert (GREY == 100).all()


def test_a_person_who_fills_the_frame_still_has_a_box():
    whole = Detections(np.array([[0.0, 0, 154, 116]]), np.array([0.9]))
    picture = np.asarray(annotated(GREY, whole))
    assert (picture[300, [0, -1], 0] == 255).all() and picture[-1, 400, 0] == 255


def test_tracks_differ_in_colour():
    first, second = (annotated(GREY, Detections(FAR.xyxy, FAR.confidence, np.array([id]))) for id in (1, 2))
    assert first.getpixel((299, 280)) != second.getpixel((299, 280))


def test_outside_the_zone_is_dimmed():
    zone = np.zeros((116, 154), bool)
    zone[:, :77] = True
    picture = annotated(GREY, Detections.empty(), zone=zone)
    assert picture.getpixel((10, 10)) == (100,) * 3 and picture.getpixel((700, 10)) == (60,) * 3


@pytest.mark.parametrize("suffix", [*PICTURE_SUFFIXES, ".JPG"])
def test_saving(tmp_path, suffix):
    save_picture(annotated(GREY, FAR), path := tmp_path / "new" / f"out{suffix}")
    assert image_size(path) == (770, 580)
