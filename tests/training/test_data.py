from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from passerby import Detector, Model, boxes
from passerby.labels.labelled import LabelledImage, Labels, no_boxes
from passerby.nets.heads import Band
from passerby.resample import frozen
from passerby.training import mining
from passerby.training.assignment import assign
from passerby.training.data import corpus, drawn, pasting
from passerby.training.data.augmentation import Augmentation
from passerby.training.data.crops import Composer, Crop
from passerby.training.data.pool import Pool
from passerby.training.data.sources import Source
from passerby.training.data.views import View
from passerby.training.progress import Progress

PERSON = np.array([[130.0, 80, 170, 180]])
PLAIN = Augmentation(pasted=0, hidden=0, colour=0, grey=0, night=0, inverted=0, blurred=0, compressed=0)


def oval():
    """A white person on black."""
    down, across = np.mgrid[:260, :300] + 0.5
    inside = np.abs((across - 150) / 20) ** 2.5 + np.abs((down - 130) / 50) ** 2.5 < 1
    return frozen(np.repeat(inside[..., None] * np.uint8(255), 3, axis=2))


@pytest.fixture
def source(tmp_path):
    Image.fromarray(oval()).save(path := tmp_path / "oval.png")
    return lambda count: Source(
        Labels([LabelledImage(index, "oval", path, PERSON) for index in range(count)])
    )


def bounds(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@given(st.floats(0.3, 1.2), st.floats(0.7, 1.4), st.booleans(), st.floats(-3, 3), st.floats(0, 0.004))
def test_a_views_boxes_follow_its_pixels(zoom, widening, mirrored, angle, tilt):
    view = View((140, 120), (zoom * widening, zoom), mirrored, angle, tilt)
    seen = bounds(view.of(oval(), 240, 250)[..., 0] > 127)
    np.testing.assert_allclose(view.boxes(PERSON, 240, 250)[0], seen, atol=2)
    if not (tilt or angle):
        np.testing.assert_allclose(view.origins(view.boxes(PERSON, 240, 250), 240, 250), PERSON, atol=0.01)


def test_everyone_in_a_crop_is_labelled_and_every_label_holds_someone(source):
    composer, rng = (
        Composer(Pool([source(2)], 10**9), (), replace(PLAIN, whole=0.3)),
        np.random.default_rng(0),
    )
    composer.pool.refill(rng, 1)
    crops = [composer.crop((155, 222), rng) for _ in range(60)]
    assert sum(len(crop.people) for crop in crops) > 100
    for crop in crops:
        bright = crop.pixels[..., 1] > 160
        assert crop.pixels.shape == (155, 222, 4)
        for left, top, right, bottom in crop.people.round().astype(int):
            assert bright[top:bottom, left:right].mean() > 0.1
        for left, top, right, bottom in np.vstack([crop.people, crop.doubtful]).astype(int):
            bright[max(top - 2, 0) : bottom + 3, max(left - 2, 0) : right + 3] = False
        assert not bright.any()


@given(st.integers(0, 1000))
def test_pasted_people_lie_in_their_boxes(seed):
    rng, tile = np.random.default_rng(seed), np.zeros((120, 150, 4), np.uint8)
    white = [frozen(np.repeat(each[..., 3:], 4, axis=2)) for each in drawn.people(3, rng)]
    sprites = pasting.Sprites(white, white, [frozen(np.zeros((9, 9, 4), np.uint8))])
    everyone = np.vstack(pasting.populate(tile, no_boxes(), sprites, Augmentation(), rng))
    painted = tile[..., 0] > tile[..., 0].max() / 2
    for left, top, right, bottom in boxes.clipped(everyone, 150, 120).astype(int):
        painted[top:bottom, left:right] = False
    assert len(everyone) and not painted.any()


def test_the_pool_keeps_within_its_memory_and_in_time_reads_everything(source):
    pool, held = Pool([source(50)], 10 * oval().nbytes), set()
    for seed in range(40):
        pool.refill(np.random.default_rng(seed), 1)
        assert len(pool._decoded[0]) == 10
        held |= pool._decoded[0].keys()
    assert held == set(range(50))


def test_an_unlabelled_person_is_mined_and_tiles_are_then_cut_around_them(clip, tmp_path):
    people = Detector(threshold=0.9).detect(clip[0]).xyxy
    Image.fromarray(clip[0]).save(path := tmp_path / "frame.png")
    sources = [Source(Labels([LabelledImage(1, "frame", path, people[1:])]))]
    alarms = mining.false_alarms(Model.bundled(), sources, 30, 1, Progress())
    assert (
        boxes.iou(people[:1], alarms[:, 2:]).max() > 0.6 and boxes.iou(people[1:], alarms[:, 2:]).max() < 0.3
    )
    composer = Composer(
        Pool(mining.with_decoys(sources, alarms), 10**9), (), replace(PLAIN, anywhere=0, decoys=1)
    )
    composer.pool.refill(rng := np.random.default_rng(0), 1)
    assert all(composer._shot(192, 1, rng).subject.tolist() in alarms[:, 2:].tolist() for _ in range(9))


def test_each_band_answers_for_its_own_people_and_learns_nothing_from_the_doubtful():
    tiny, near_the_band, tall = [9, 9, 11, 17], [40, 2, 55, 38], [2, 30, 30, 95]
    crop = Crop(
        None, np.array([tiny, near_the_band, tall], float), no_boxes(), np.array([[64.0, 64, 96, 96]])
    )
    assigned = assign(np.zeros((1, 24, 24, 16), np.float32), [crop], Band("small", 18, 0, 32), 4)
    counted = assigned.counted.reshape(24, 24)
    assert len(assigned.cells) and (assigned.people == tiny).all()
    assert np.flatnonzero(assigned.targets).tolist() == sorted(assigned.cells)
    assert not counted[5, 12] and not counted[16:, 16:].any() and counted[15, 4]


def test_a_box_around_a_group_is_no_person():
    members = [[10 + 30 * index, 10, 35 + 30 * index, 90] for index in range(3)]
    scene = corpus._without_groups(
        LabelledImage(1, "group", people=np.array([[8, 8, 100, 92], *members], float))
    )
    assert scene.people.tolist() == members and len(scene.ignored) == 1


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_picture_with_a_near_copy_is_not_held_out(picture, tmp_path, mirrored):
    shown = picture, picture[:, :: -1 if mirrored else 1][4:, 4:] // 2, picture[300:, :300]
    paths = [tmp_path / f"{index}.jpg" for index in range(3)]
    for pixels, path in zip(shown, paths, strict=True):
        Image.fromarray(pixels).save(path)
    assert corpus._unique(paths, np.array([True, False, True])).tolist() == [False, False, True]
