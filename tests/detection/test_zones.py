import pickle

import numpy as np
import pytest
from matplotlib.path import Path as Outline
from PIL import Image

from passerby import PasserbyError
from passerby.detection.zones import Zones

ARROW = [(10, 10), (90, 40), (10, 70), (40, 40)]
LEFT_HALF = np.broadcast_to(np.arange(100) < 50, (80, 100))


def test_a_polygon_agrees_with_matplotlib():
    centres = np.mgrid[:80, :100][::-1].reshape(2, -1).T + 0.5
    inside = Outline(ARROW).contains_points(centres).reshape(80, 100)
    mask = Zones.of(ARROW).mask(80, 100)
    assert mask[inside].mean() > 0.97 and inside[mask].mean() > 0.85  # the outline itself counts as inside


@pytest.mark.parametrize(
    "zones", [[ARROW], np.array(ARROW), np.array([ARROW]), [np.array(ARROW)], Zones.of(ARROW)]
)
def test_ways_to_give_a_polygon(zones):
    assert np.array_equal(
        pickle.loads(pickle.dumps(Zones.of(zones))).mask(80, 100), Zones.of(ARROW).mask(80, 100)
    )


def test_ways_to_give_a_mask(tmp_path):
    red = Image.fromarray((LEFT_HALF[..., None] * [255, 0, 0]).astype(np.uint8))
    red.save(tmp_path / "mask.png")
    for mask in (LEFT_HALF, LEFT_HALF.astype(np.uint8), red, tmp_path / "mask.png", LEFT_HALF[::2, ::2]):
        assert np.array_equal(Zones.of(mask).mask(80, 100), LEFT_HALF)


def test_a_mask_painted_on_a_transparent_layer(tmp_path):
    layer = np.dstack([np.full((80, 100, 3), 255), LEFT_HALF * 255]).astype(np.uint8)
    Image.fromarray(layer).save(tmp_path / "mask.png")
    for mask in (layer, tmp_path / "mask.png"):
        assert np.array_equal(Zones.of(mask).mask(80, 100), LEFT_HALF)


def test_zones_add_up():
    both = Zones.of([ARROW, LEFT_HALF]).mask(80, 100)
    assert np.array_equal(both, Zones.of(ARROW).mask(80, 100) | LEFT_HALF)


def test_people_are_judged_by_their_feet():
    floor = Zones.of([(0, 50), (100, 50), (100, 80), (0, 80)])
    people = np.array([[10, 0, 30, 55], [10, 0, 30, 45], [90, 40, 130, 120.0]])
    assert floor.contains(people, 80, 100).tolist() == [True, False, True]
    assert floor.contains(people[:0], 80, 100).shape == (0,)


@pytest.mark.parametrize(
    ("zones", "message"),
    [
        ([], "must be polygons"),
        ([1, 2, 3, 4], "must be polygons"),
        ([(0, 0), (5, 5)], "three or more"),
        ([(0, 0), (5, 5), (9, 9)], "one line"),
        ([(0, 0), (5, np.nan), (9, 0)], "finite"),
        ([(0.1, 0.1), (0.9, 0.1), (0.5, 0.9)], "fractions"),
        ([(200, 0), (300, 0), (300, 50)], "outside the 100x80"),
        (np.zeros((80, 100)), "all black"),
        (np.ones((100, 80)), "not the shape"),
        ("no such mask.png", "No such file"),
    ],
)
def test_bad_zones(zones, message):
    with pytest.raises(PasserbyError, match=message):
        Zones.of(zones).mask(80, 100)
