"""Every format gives the same scene, however its files were saved."""

import numpy as np
import pytest

from passerby import PasserbyError
from passerby.labels import read_labels
from tests.labels import scene

every_format = pytest.mark.parametrize("writer", scene.WRITERS, ids=lambda writer: writer.__name__)


def text_files(root):
    return [path for path in root.rglob("*") if path.suffix in (".json", ".xml", ".txt", ".yaml", ".names")]


def assert_is_the_scene(labels):
    assert len(labels.images) == 3
    for index, (image, pixels) in enumerate(zip(labels.images, labels.pixels(), strict=True)):
        np.testing.assert_allclose(image.people, np.reshape(scene.PEOPLE[index], (-1, 4)), atol=1e-9)
        assert not len(image.ignored)
        assert image.size == (scene.WIDTH, scene.HEIGHT)
        assert pixels[0, 0, 0] == 10 * index
    assert len({image.sequence for image in labels.images}) == 1
    assert labels.images[0].frame < labels.images[1].frame < labels.images[2].frame
    assert not labels.skipped


@every_format
def test_the_scene_is_read_from_its_file_and_from_the_whole_folder(writer, tmp_path):
    assert_is_the_scene(read_labels(writer(tmp_path)))
    assert_is_the_scene(read_labels(tmp_path))


@every_format
def test_relative_paths(writer, tmp_path, monkeypatch):
    path = writer(tmp_path)
    monkeypatch.chdir(path if path.is_dir() else path.parent)
    assert_is_the_scene(read_labels("." if path.is_dir() else path.name))


@every_format
def test_files_saved_on_windows_and_copied_by_macos(writer, tmp_path):
    path = writer(tmp_path)
    for file in text_files(tmp_path):
        file.write_text(file.read_text() + "\n\n", "utf-8-sig", newline="\r\n")
        file.with_name(f"._{file.name}").write_bytes(b"\0\5\26\7")
    assert_is_the_scene(read_labels(path))


@every_format
def test_images_in_another_place(writer, tmp_path):
    path = writer(tmp_path / "set")
    first = read_labels(path).images[0].path
    moved = tmp_path / "moved"
    moved.mkdir()
    for image in first.parent.glob(f"*{first.suffix}"):
        image.rename(moved / image.name)
    with pytest.raises(PasserbyError, match=r"cannot find.*--images"):
        read_labels(path).check_images()
    assert_is_the_scene(read_labels(path, images=moved))


# With vbb, whichever frames were extracted are the set.
@pytest.mark.parametrize("writer", [writer for writer in scene.WRITERS if writer is not scene.vbb])
def test_one_missing_image_is_named(writer, tmp_path):
    path = writer(tmp_path)
    read_labels(path).images[2].path.unlink()
    with pytest.raises(PasserbyError, match=r"cannot find the image (of )?\S*(3|17)\b"):
        read_labels(path).pixels()


@every_format
def test_another_class_can_be_chosen(writer, tmp_path):
    labels = read_labels(writer(tmp_path), classes="pascar" if writer is scene.pascal else "CAR")
    np.testing.assert_allclose(labels.images[0].people, [scene.CAR])
    np.testing.assert_allclose(labels.images[0].ignored, scene.PEOPLE[0])
    with pytest.raises(PasserbyError, match=r"(?i)no class 'dog'.*car"):
        read_labels(tmp_path, classes=["dog"])


@every_format
def test_damage_anywhere_is_one_line_and_never_a_traceback(writer, tmp_path):
    path, random, refusals = writer(tmp_path), np.random.default_rng(0), 0
    for file in sorted([*text_files(tmp_path), *tmp_path.rglob("*.vbb")]):
        whole = file.read_bytes()
        for at in random.integers(len(whole) + 1, size=4):
            for tail in (
                b"",
                b"x" + whole[at:],
                b"\xff" + whole[at:],
                b"-" + whole[at + 1 :],
                b"e99" + whole[at:],
            ):
                file.write_bytes(whole[:at] + tail)
                try:
                    read_labels(path)
                except PasserbyError as error:
                    assert "\n" not in str(error)
                    refusals += 1
        file.write_bytes(whole)
    assert refusals


@pytest.mark.parametrize(
    "writer", [scene.voc, scene.labelme, scene.pascal, scene.bbgt, scene.kitti, scene.yolo]
)
def test_an_empty_file_is_an_image_without_people(writer, tmp_path):
    path = writer(tmp_path)
    (empty,) = (file for file in text_files(tmp_path) if file.stem == "cam_001" and "calib" not in file.parts)
    empty.write_text("")
    labels = read_labels(path)
    assert [len(image.people) for image in labels.images] == [0, 0, 1]
    labels.check_images()


@pytest.mark.parametrize(
    ("name", "format", "images", "people"),
    [
        ("labels/coco/citypersons_val_gt.json", "COCO", 500, 3157),
        ("labels/coco/instances_v2.json", "COCO", 100, 91),
        ("labels/cvat/annotations.xml", "CVAT", 100, 91),
        ("labels/mot", "MOT", 795 + 600, 4476 + 7141),
        ("labels/kitti", "KITTI", 3, 1),
        ("labels/bbgt", "Caltech bbGt", 5, 31),
        ("labels/visdrone", "VisDrone", 4, 79),
        ("hit-uav", "COCO (train)", 236, 1543),
        ("INRIAPerson", "cropped people (train)", 2416 + 1218, 2416),
    ],
)
def test_real_files(data, name, format, images, people):
    labels = read_labels(data / name)
    assert (labels.format, len(labels.images), labels.people) == (format, images, people)


def test_caltechs_wholly_hidden_people_are_scored_but_not_learned(data):
    path = data / "labels/vbb/set06/V009.vbb"
    assert read_labels(path, verbatim=True).people - read_labels(path).people == 39


def all_boxes(image):
    return np.array(sorted([*image.people.tolist(), *image.ignored.tolist()]))


def test_real_files_of_the_same_images_agree(data, tmp_path):
    drawn = read_labels(data / "labels/labelme")
    for image, pixels in zip(drawn.images, drawn.pixels(), strict=True):
        scene.write_images(tmp_path, [image.name], size=pixels.shape[1::-1])
    for name in ("voc", "yolo", "cvat/annotations.xml", "coco/instances_default.json"):
        others = {
            image.name[:11]: image for image in read_labels(data / "labels" / name, images=tmp_path).images
        }
        for image in drawn.images:
            np.testing.assert_allclose(all_boxes(others[image.name]), all_boxes(image), atol=0.01)


@pytest.mark.parametrize(
    ("original", "converted", "key"),
    [
        ("fudan/Annotation", "fudan/truth.json", lambda image: image.path),
        ("pets/gt.txt", "pets/near/truth.json", lambda image: image.id),
        ("labels/vbb/set06", "caltech-scores/truth.json", lambda image: image.name.removesuffix(".jpg")),
    ],
)
def test_real_files_agree_with_their_coco_conversions(data, original, converted, key):
    originals = {key(image): image for image in read_labels(data / original, verbatim=True).images}
    pairs = [
        (image, originals[key(image)])
        for image in read_labels(data / converted).images
        if key(image) in originals
    ]
    assert sum(len(image.people) for image, _ in pairs) >= 5
    for image, same in pairs:
        np.testing.assert_allclose(same.people, image.people, atol=0.01)
