import numpy as np
import pytest

from passerby import Model, boxes
from passerby.fdml.network import Window, moved
from passerby.resample import crops_of_each
from passerby.training import mining, staging
from passerby.training.augmentation import Augmentation, augmented
from passerby.training.inria import read_inria
from passerby.training.patches import Patches, patch_window
from passerby.training.scenes import Scene

PATCH = patch_window(0.41, 80)


def flat(count, level):
    return np.full((count, *PATCH.shape, 4), level, np.uint8)


def test_offsets_point_at_the_person():
    patches, window = flat(200, 20), Window(42, 26, 32)
    patches[:, 28:52, 19:29] = 200  # half a person tall, so that it stays inside the window
    plain = Augmentation(hidden=0, cut_off=0, shrunk=0, rotation=0)
    windows, offsets = augmented(
        patches, 48, np.full(200, 48), window, plain, np.random.default_rng(0), np.ones(200, bool)
    )
    green = windows[..., 1].astype(float)
    bright = (
        green > (green.max(axis=(1, 2), keepdims=True) + np.median(green, axis=(1, 2), keepdims=True)) / 2
    )
    centres = np.array([np.argwhere(mask).mean(axis=0)[::-1] + 0.5 for mask in bright])
    expected = moved(np.repeat(window.centre, 200, axis=0), offsets, 0.41)
    assert np.abs(centres - boxes.centres(expected)).mean() < 0.4
    assert np.abs(2 * bright.any(axis=2).sum(axis=1) / boxes.heights(expected) - 1).mean() < 0.06


def test_a_full_pool_gives_up_its_easiest_patches():
    pool = Patches(PATCH, 4)
    for level, loss in ((1, 0.9), (2, 0.1), (3, 0.5)):
        pool.add(flat(2, level), 30, loss=loss)
    assert sorted(pool.pixels[:, 0, 0, 0]) == [1, 1, 3, 3]


def test_drawn_people_look_like_people_and_decoys_do_not():
    backgrounds, rescorer = Patches(PATCH, 1), Model.bundled().rescorer
    backgrounds.add(flat(1, 140), 48)
    shares = []
    for stage in (staging.stage_people, staging.stage_decoys):
        pool = Patches(PATCH, 1000)
        stage(backgrounds, 1000, pool, np.random.default_rng(0))
        windows = crops_of_each(pool.pixels, rescorer.window.around(PATCH.centre)[0], rescorer.window.shape)
        shares.append((rescorer.assess(windows).margin > 0).mean())
    assert shares[0] > 0.85 and shares[1] < 0.1


@pytest.mark.parametrize(
    ("cropped", "expected"), [(False, [False, True, False, True]), (True, [False, True, False, False])]
)
def test_background_is_never_a_person_nor_ignored(cropped, expected):
    scene = Scene(np.array([[30.0, 0, 70, 100]]), np.array([[200.0, 0, 300, 100]]), cropped)
    the_person, their_legs, ignored, beside = (
        [32, 5, 72, 100],
        [42, 60, 58, 100],
        [210, 0, 250, 90],
        [80, 0, 120, 100],
    )
    assert (
        mining.is_background(scene, np.array([the_person, their_legs, ignored, beside], float)).tolist()
        == expected
    )


def test_inria_keeps_each_photograph_on_one_side(data):
    training, held_out = read_inria(data)
    assert len(training.people) + len(held_out.people) == 2416
    seen = {pixels.tobytes() for pixels in training.read(training.where(lambda scene: scene.cropped))}
    assert not any(
        pixels[:, ::-1].tobytes() in seen
        for pixels in held_out.read(held_out.where(lambda scene: scene.cropped))
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_turned_scene_keeps_its_people_covered(seed):
    pixels = np.zeros((60, 100, 3), np.uint8)
    pixels[10:40, 70:82] = 255
    scene, turned = mining._varied(Scene(np.array([[70.0, 10, 82, 40]])), pixels, np.random.default_rng(seed))
    bright = np.argwhere(turned[..., 0] > 127)[:, ::-1]
    np.testing.assert_allclose(
        np.vstack([scene.people, scene.ignored])[0], [*bright.min(0), *bright.max(0) + 1], atol=1
    )
