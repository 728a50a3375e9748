import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from passerby import Detector, boxes
from passerby.detection.background import Background
from passerby.detection.fixed_camera import FixedCamera
from passerby.detection.pyramid import Pyramid
from passerby.detection.scope import Scope
from passerby.detection.stillness import Glimpse


def watched(path, **options):
    return [frame.detections for frame in Detector(**options).detect_video(path, fixed_camera=True)]


def share_kept(found, pixels):
    """Of the people whom the plain detector is sure of."""
    expected = Detector(threshold=0.8).detect(pixels)
    assert len(expected) >= 3
    return (boxes.iou(expected.xyxy, found.xyxy).max(axis=1, initial=0) > 0.5).mean()


def test_sure_people_are_found_from_the_first_frame_though_they_never_move(film, clip):
    found = watched(film([clip[0]] * 30))
    assert share_kept(found[0], clip[0]) == share_kept(found[-1], clip[0]) == 1


def test_people_who_stop_walking_stay_detected(film, clip):
    found = watched(film([*clip[:25], *[clip[24]] * 150]))
    assert len(found[-1]) >= len(found[24]) >= 4


def test_static_false_alarms_go(film, clip):
    scenery = np.median(clip[::4], axis=0).astype(np.uint8)
    assert (Detector(threshold=0).detect(scenery).confidence < 0.5).any()
    assert all((found.confidence > 0.5).all() for found in watched(film([scenery] * 3), threshold=0))


@pytest.mark.parametrize(
    "upset",
    [
        lambda pixels: pixels // 2,
        lambda pixels: np.roll(pixels, (7, 12), (0, 1)),
        lambda pixels: np.roll(pixels, 1, 1),
    ],
    ids=["light", "bump", "nudge"],
)
def test_an_upset_costs_no_people(film, clip, upset):
    frames = [*clip[:20], *map(upset, clip[20:30])]
    for found, pixels in zip(watched(film(frames))[20:], frames[20:], strict=True):
        assert share_kept(found, pixels) == 1


@pytest.fixture
def searches(monkeypatch):
    """The areas of each search."""
    asked, candidates = [], Scope.candidates
    monkeypatch.setattr(
        Scope,
        "candidates",
        lambda scope, areas, *rest: asked.append(areas.boxes.tolist()) or candidates(scope, areas, *rest),
    )
    return asked


def test_only_what_changed_is_searched_and_a_new_size_starts_afresh(searches):
    camera, empty = Detector().camera(fixed=True), np.full((288, 384, 3), 90, np.uint8)
    changed = empty.copy()
    changed[200:240, 100:116] = 255
    for pixels in (empty, empty, changed, changed[:200]):
        camera.detect(pixels)
    assert searches == [[[0, 0, 384, 288]], [[100, 200, 116, 240]], [[0, 0, 384, 200]]]


def test_a_noisy_still_scene_is_searched_once_though_its_buffer_is_reused(searches, clip):
    camera, rng, buffer = Detector().camera(fixed=True), np.random.default_rng(0), clip[0].copy()
    first = camera.detect(buffer)
    for _ in range(100):
        buffer[:] = (clip[0] + rng.normal(0, 2.5, buffer.shape)).clip(0, 255)
        np.testing.assert_array_equal(camera.detect(buffer).xyxy, first.xyxy)
    assert len(first) and len(searches) == 1
    buffer[:] = clip[9]
    assert share_kept(camera.detect(buffer), clip[9]) == 1


@given(st.integers(0, 88), st.integers(0, 146), st.sampled_from([12, 40, 100]))
def test_a_glimpse_notices_the_shortest_person_anywhere(top, left, low):
    empty = np.full((88 + low, 150, 3), 90, np.uint8)
    entered = empty.copy()
    entered[top : top + low, left : left + 4, 1] += 20
    assert Glimpse(empty, low).matches(empty) and not Glimpse(empty, low).matches(entered)


def test_flicker_stops_counting_as_change_but_a_person_there_does_not():
    rng, scenery = np.random.default_rng(0), np.full((64, 64, 3), 120, np.uint8)
    background, everything = Background(Pyramid(scenery), 12), np.array([[0.0, 0, 64, 64]])
    shares = []
    for pixels in [*(scenery + rng.integers(-20, 21, (60, 64, 64, 1))), scenery - 80]:
        background.update(Pyramid(pixels.astype(np.uint8)), everything[:0])
        shares.append(background.upheaval or background.changed(everything)[0])
    assert shares[0] > 0.2 and shares[-2] < 0.06 and shares[-1] is np.True_


def test_boxes_are_steadied_by_their_own_past_only():
    camera, person = FixedCamera(), np.array([[100.0, 100, 140, 200]])
    camera._people, camera._ages = person, np.zeros(1, int)
    moved_on, duplicate, stranger = person + np.array([0, 0, 10, 10]), person - 3, person + 100
    steadied = camera._steadied(np.vstack([moved_on, duplicate, stranger]))
    np.testing.assert_allclose(steadied, np.vstack([person + np.array([1, 1, 9, 9]), duplicate, stranger]))


@given(st.integers(0, 1000), st.floats(0.02, 0.2))
def test_patches_are_scipys_connected_components(seed, share):
    changed = np.random.default_rng(seed).random((48, 80)) < share
    background = Background(Pyramid(np.zeros((48, 80, 3), np.uint8)), 1)
    background.update(Pyramid(np.repeat(changed[..., None] * np.uint8(99), 3, axis=2)), np.empty((0, 4)))
    groups = ndimage.label(changed.reshape(12, 4, 20, 4).sum(axis=(1, 3)) >= 2, np.ones((3, 3)))[0]
    expected = [
        [across.start, down.start, across.stop, down.stop] for down, across in ndimage.find_objects(groups)
    ]
    assert (background.patches(1) / 4).tolist() == expected
