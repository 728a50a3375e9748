"""YOLO's rows, in each layout that Ultralytics writes, and its data.yaml."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from passerby import PasserbyError
from passerby.labels import read_labels
from passerby.labels.yolo_rows import boxes_of
from tests.labels.scene import write, write_images

BOX = "0 .5 .5 .1 .4"
DIAMOND = "0 .45 .5 .5 .3 .55 .5 .5 .7"


def people(labels):
    return [len(image.people) for image in labels.images]


@pytest.mark.parametrize("tail", ["", " .9", " 3", " .9 1", " .9 41"])
@pytest.mark.parametrize(
    "shape",
    [BOX, BOX + " .5 .5 .97" * 17, BOX + " .4 .4 2" * 5, BOX + " 0 0 0" * 17],
    ids=["box", "predicted pose", "labelled pose", "unmarked pose"],
)
def test_a_box_whatever_follows_it(tmp_path, shape, tail):
    write(write_images(tmp_path, ["a"], size=(200, 100)) / "a.txt", shape + tail)
    np.testing.assert_allclose(read_labels(tmp_path).images[0].people, [[90, 30, 110, 70]])


@pytest.mark.parametrize(
    ("row", "box"),
    [
        ("0 0,5 0,5 0,1 0,4", [90, 30, 110, 70]),
        ("0.0\t.5\t.5\t.1\t4e-1", [90, 30, 110, 70]),
        (DIAMOND + " .9", [90, 30, 110, 70]),
        (DIAMOND + " .9 2", [90, 30, 110, 70]),
        ("0 .45 .5 .5 .3 .55 .5 .5 1", [90, 30, 110, 100]),
    ],
    ids=[
        "decimal commas",
        "tabs",
        "outline and confidence",
        "tracked outline",
        "outline that ends on the edge",
    ],
)
def test_other_rows(tmp_path, row, box):
    write(write_images(tmp_path, ["a"], size=(200, 100)) / "a.txt", row)
    np.testing.assert_allclose(read_labels(tmp_path).images[0].people, [box])


@given(st.integers(0, 2**32 - 1), st.integers(5, 30), st.sampled_from([0, 1, 2]), st.booleans())
def test_poses_and_outlines_of_any_length_are_told_apart(seed, points, tail_length, is_pose):
    random = np.random.default_rng(seed)
    centres, sizes = random.uniform(0.2, 0.8, (12, 1, 2)), random.uniform(0.02, 0.3, (12, 1, 2))
    if is_pose:
        places = centres + sizes * random.uniform(-0.5, 0.5, (12, points, 2))
        keypoints = np.dstack([places, random.uniform(0.8, 1, (12, points))])
        shapes = np.hstack([centres[:, 0], sizes[:, 0], keypoints.reshape(12, -1)])
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).reshape(12, 4)
    else:
        angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
        places = centres + sizes / 2 * np.column_stack([np.cos(angles), np.sin(angles)])
        shapes, corners = places.reshape(12, -1), np.hstack([places.min(axis=1), places.max(axis=1)])
    rows = [row + [0.3, 1.0][:tail_length] for row in shapes.tolist()]
    table = boxes_of(rows, [""] * 12, None)
    np.testing.assert_allclose(table[:, :4], corners)
    assert (table[:, 4] == (0.3 if tail_length else 1)).all()


def test_kpt_shape_says_where_the_keypoints_end(tmp_path):
    write(write_images(tmp_path, ["a"]) / "a.txt", f"{BOX}{' .5 .5' * 17} .9\n{BOX}{' .5 .5' * 17} .3 2")
    settings = write(tmp_path / "data.yaml", "train: .\nnames: [person]\nkpt_shape: [17, 2]")
    (image,) = read_labels(settings).images
    assert (len(image.people), len(image.ignored)) == (1, 1)
    with pytest.raises(PasserbyError, match="line 1: by kpt_shape, expected 15 numbers, found 40"):
        read_labels(write(settings, settings.read_text().replace("17", "5")))


@pytest.mark.parametrize("key", ["val", "validation", "Valid"])
def test_parts_lists_and_backgrounds(tmp_path, key):
    for part, count in (("train", 1), ("valid", 2)):
        write_images(tmp_path / part / "images")
        write(tmp_path / part / "labels" / "cam_001.txt", f"{BOX}\n" * count)
    write(tmp_path / "test.txt", "D:\\data\\valid\\images\\cam_001.png\n")
    parts = f"train: ../train/images\n{key}: ../valid/images\ntest: test.txt\n"
    write(tmp_path / "data.yaml", parts + "names: ['person']")
    assert people(read_labels(tmp_path)) == [1, 0, 0]
    assert people(read_labels(tmp_path, split=("val", "train"))) == [2, 0, 0]
    assert people(read_labels(tmp_path, split="test")) == [2]


@pytest.mark.parametrize("entry", [None, "images", "list.txt"])
@pytest.mark.parametrize("stem", ["entrée", "entre\u0301e"], ids=["composed", "from macOS"])
def test_label_studios_percent_encoded_names(tmp_path, entry, stem):
    write_images(tmp_path / "images", [stem])
    write(tmp_path / "labels" / "entr%C3%A9e.txt", BOX)
    if entry:
        write(tmp_path / "list.txt", f"images/{stem}.png")
        write(tmp_path / "data.yaml", f"train: {entry}\nnames: [person]")
    (image,) = read_labels(tmp_path).images
    assert (image.path.stem, len(image.people)) == (stem, 1)
