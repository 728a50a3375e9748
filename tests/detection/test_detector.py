import json
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from passerby import Detector, Model, PasserbyError, boxes, evaluate, sample
from passerby.detection.perspective import Perspective


@pytest.fixture(scope="module")
def everyone(picture):
    return Detector().detect(picture)


@pytest.fixture(scope="module")
def person(picture, everyone):
    """The surest of the near people."""
    return everyone.xyxy[boxes.heights(everyone.xyxy) > 70][0].round().astype(int)


def assert_same(first, second):
    np.testing.assert_array_equal(first.xyxy, second.xyxy)
    np.testing.assert_array_equal(first.confidence, second.confidence)


def test_near_and_far_people_are_found_best_first(everyone):
    heights = boxes.heights(everyone.xyxy)
    assert (heights > 60).sum() >= 6 and (heights < 30).sum() >= 7 and len(everyone) <= 22
    assert (np.diff(everyone.confidence) <= 0).all() and 0.5 <= everyone.confidence.min() <= 1


def test_threads_do_not_change_the_result(picture):
    first, *others = (Detector(threads=count, threshold=0).detect(picture) for count in (1, 2, 5))
    for other in others:
        assert_same(first, other)


def test_one_detector_serves_threads_and_processes(picture, everyone):
    detector = Detector(threads=2)
    with (
        ThreadPoolExecutor(3) as threads,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as processes,
    ):
        for found in [
            *threads.map(detector.detect, [picture] * 6),
            processes.submit(detector.detect, picture).result(),
        ]:
            assert_same(found, everyone)


def test_a_path_an_image_and_an_array_agree(everyone):
    for image in (sample.PICTURE, str(sample.PICTURE), Image.open(sample.PICTURE)):
        assert_same(Detector().detect(image), everyone)


@pytest.mark.parametrize("zoom", [1, 6])
def test_a_person_who_fills_the_frame_is_found(picture, person, zoom):
    left, top, right, bottom = person
    tight = Image.fromarray(picture[top:bottom, left - 2 : right + 2])
    found = Detector().detect(tight.resize((tight.width * zoom, tight.height * zoom)))
    assert boxes.heights(found.xyxy)[0] > 0.9 * tight.height * zoom


@pytest.mark.parametrize("edge", range(4))
def test_a_person_who_touches_an_edge_is_found(picture, person, edge):
    bounds = np.array([0, 0, 768, 576])
    bounds[edge] = person[edge] + (3 if edge < 2 else -3)
    found = Detector().detect(picture[bounds[1] : bounds[3], bounds[0] : bounds[2]])
    assert boxes.iou(found.xyxy + np.tile(bounds[:2], 2), person[None]).max() > 0.6


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([None, 5, 40, 500]))
def test_any_size_gives_boxes_inside_the_image(rows, columns, min_height):
    image = np.random.default_rng(rows).integers(0, 256, (rows, columns, 3), np.uint8)
    found = Detector(min_height=min_height, threshold=0).detect(image)
    assert found.xyxy.shape == (len(found.confidence), 4)
    assert ((found.xyxy >= 0) & (found.xyxy <= [columns, rows] * 2)).all()


def test_the_height_range_is_kept(picture):
    tall, short = (
        boxes.heights(Detector(**limit).detect(picture).xyxy)
        for limit in ({"min_height": 50}, {"max_height": 35})
    )
    assert tall.min() > 40 > short.max()
    assert Detector().height_range(3000) == (12, 3000)
    assert [Detector().height_range(rows, video=True) for rows in (480, 1080)] == [(12, 480), (18, 1080)]
    assert Detector(max_height=30).height_range(6000, video=True) == (12, 30)


def test_a_large_jpeg_decoded_small_gives_full_size_boxes(tmp_path, picture):
    Image.fromarray(picture).resize((3073, 2305)).save(tmp_path / "large.jpg", quality=95)
    detector = Detector(min_height=260, threshold=0.9)
    reduced, full = (
        detector.detect(tmp_path / "large.jpg"),
        detector.detect(Image.open(tmp_path / "large.jpg")),
    )
    assert len(full) >= 4 and np.median(boxes.iou(full.xyxy, reduced.xyxy).max(axis=1)) > 0.85


def test_a_zone_gives_the_people_whose_feet_are_in_it(picture, everyone):
    found = Detector().detect(picture, zones=[(0, 0), (768, 0), (768, 400), (0, 400)])
    expected = everyone[everyone.xyxy[:, 3] < 400]
    assert 0 < len(found) < len(everyone)
    np.testing.assert_allclose(found.xyxy, expected.xyxy, atol=1)


def test_perspective_rules_out_other_heights_in_its_own_camera_only(picture, everyone):
    model = Model.bundled()
    model = replace(model, settings=replace(model.settings, perspective=Perspective(0.22, 0.06, 1.5, 4 / 3)))
    assert len(Detector(model).detect(picture)) == (boxes.heights(everyone.xyxy) > 50).sum()
    assert_same(Detector(model).detect(picture[:, :600]), Detector().detect(picture[:, :600]))


@pytest.mark.parametrize(("name", "parts"), [("k-tangent", "cascade"), ("f-dml", "proposer, rescorer")])
def test_each_papers_half_runs_alone(picture, person, name, parts):
    detector = Detector(name, min_height=64, threshold=0)
    assert repr(detector.model).endswith(f": {parts}>")
    assert boxes.iou(detector.detect(picture)[:10].xyxy, person[None]).max() > 0.6


@pytest.mark.parametrize("turns", [1, 3])
def test_someone_who_lies_down_is_as_tall_as_they_are_long(picture, turns):
    found = Detector(min_height=60, threshold=0.3).detect(np.rot90(picture, turns))
    assert (boxes.widths(found.xyxy) > 1.5 * boxes.heights(found.xyxy)).sum() >= 4


def test_a_half_length_person_who_fills_a_doorway_is_found(picture, person):
    left, top, right, bottom = person
    upper = Image.fromarray(picture[top - 6 : (top + bottom) // 2, left - 12 : right + 12])
    found = Detector().detect(upper.resize((3 * upper.width, 3 * upper.height), Image.Resampling.BICUBIC))
    assert boxes.heights(found.xyxy)[0] > 2 * upper.height


@pytest.mark.parametrize(
    "options",
    [
        {"min_height": 0},
        {"min_height": float("nan")},
        {"min_height": float("inf")},
        {"min_height": 50, "max_height": 20},
        {"threshold": 50},
        {"threads": 0},
    ],
    ids=json.dumps,
)
def test_bad_options_are_refused(options):
    with pytest.raises(PasserbyError):
        Detector(**options)


def test_detection_imports_nothing_slow():
    code = (
        "import sys, passerby, passerby.sample as s; passerby.Detector().detect(s.PICTURE); "
        "print([name for name in ('sklearn', 'torch', 'matplotlib', 'av') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_kernels_run_where_no_cache_can_be_written():
    code = (
        "import numpy as np; from passerby.detection import merging; "
        "print(merging._leaders.stats.cache_path, merging.leaders(np.array([[0, 0, 5, 5]] * 2), 0.5))"
    )
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserWideCacheLocator",
        "HOME": os.devnull,
        "XDG_CACHE_HOME": os.devnull,
    }
    assert (
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | nowhere, text=True)
        == "None [0 0]\n"
    )


@pytest.mark.parametrize(
    ("scene", "min_height", "iou", "most"),
    [("fudan", 100, 0.5, 0.03), ("pets/near", 50, 0.5, 0.11), ("pets/far", 10, 0.25, 0.08)],
)
def test_miss_rates_on_the_public_scenes(data, scene, min_height, iou, most):
    detector = Detector(min_height=min_height, threshold=0)
    assert evaluate(data / scene / "truth.json", detector, iou=iou, min_height=min_height).lamr <= most


def test_frames_shared_among_threads_come_in_order_with_the_same_people():
    one, three = (list(Detector(threads=count).detect_video(sample.CLIP, every=6)) for count in (1, 3))
    assert [frame.number for frame in three] == list(range(1, 61, 6))
    for first, second in zip(one, three, strict=True):
        assert_same(first.detections, second.detections)
