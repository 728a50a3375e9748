import json
from pathlib import Path

import pytest
from PIL import Image

from passerby import PasserbyError
from passerby.jobs.destinations import annotation_paths, result_paths
from passerby.jobs.inputs import Kind, list_inputs
from passerby.labels.results import FORMATS


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b/2.JPG", "b/walk.mp4", "b/2.tif", "a/1.png", "a/walk.mp4", "a/walk.AVI", "a/notes.txt"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()


def test_images_are_numbered_in_sorted_order_and_listed_once():
    inputs = list_inputs(["b", "a", "a/1.png", "b/../a/1.png", "b"])
    assert [(item.name, item.image_id) for item in inputs[:3]] == [
        ("a/1.png", 1),
        ("b/2.JPG", 2),
        ("b/2.tif", 3),
    ]
    assert [item.name for item in inputs[3:]] == ["a/walk.AVI", "a/walk.mp4", "b/walk.mp4"]


def test_a_file_without_an_extension_is_known_by_its_content():
    Image.new("RGB", (8, 8)).save("snapshot", "JPEG")
    assert [item.kind for item in list_inputs(["snapshot"])] == [Kind.IMAGE]


def test_each_video_and_camera_gets_a_result_file_of_its_own():
    cameras = ["rtsp://u:secret@cam:554/live?id=secret1", "rtsp://u:secret@cam:554/live?id=secret2", "0"]
    inputs = list_inputs(["a", "b", *cameras])
    assert [path.name for path in result_paths(inputs, Path("out.txt"), FORMATS["mot"])] == [
        *["out.txt"] * 3,
        *("out-a-walk.txt", "out-a-walk-2.txt", "out-b-walk.txt"),
        *("out-cam-554-live.txt", "out-cam-554-live-2.txt", "out-webcam-0.txt"),
    ]
    assert set(result_paths(inputs, Path("out.csv"), FORMATS["csv"])) == {Path("out.csv")}
    assert "secret" not in repr(inputs) + "".join(item.name for item in inputs)


def test_annotated_copies_mirror_the_inputs():
    assert [path.as_posix() for path in annotation_paths(list_inputs(["a", "b"]), Path("seen"))] == [
        *("seen/a/1.png", "seen/b/2.JPG", "seen/b/2.tif.jpg"),
        *("seen/a/walk.AVI.mp4", "seen/a/walk.mp4", "seen/b/walk.mp4"),
    ]


def test_wildcards_that_the_shell_left_are_expanded():
    Path("a/[1].png").touch()
    assert [Path(item.name).name for item in list_inputs(["a/[?].png", "*/*.mp4"])] == [
        *("[1].png", "walk.mp4", "walk.mp4")
    ]
    with pytest.raises(PasserbyError, match="no such file"):
        list_inputs(["*.webp"])


def test_an_image_in_labels_and_in_a_folder_is_listed_once():
    Image.new("RGB", (8, 8)).save("a/1.png")
    labels = {"images": [{"id": 70, "file_name": "a/1.png"}], "categories": [{"id": 1, "name": "person"}]}
    for name in ("labels.json", "again.json"):
        Path(name).write_text(json.dumps(labels))
    Path("link").symlink_to("a")
    inputs = list_inputs(["a", "labels.json", "again.json", "link"])
    assert [item.image_id for item in inputs] == [70, 0, 0]
