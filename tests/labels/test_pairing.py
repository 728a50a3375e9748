"""Results, in each format that passerby writes, find their labelled images."""

import numpy as np
import pytest

from passerby import Detections, PasserbyError
from passerby.io.writers import FileWriter
from passerby.labels import read_labels
from passerby.labels.pairing import UNLISTED, results_for
from passerby.labels.results import Result, format_of
from tests.labels import scene
from tests.labels.scene import write

PERFECT = [0, 0, 2]  # the image of each of the scene's people


def written(path, subjects, time=None):
    """The scene's people, found in each (source, id) in turn."""
    writer = FileWriter(path, format_of(path).layout)
    for index, (source, image_id) in enumerate(subjects):
        people = np.reshape(scene.PEOPLE[index % 3], (-1, 4))
        writer.write(
            Result(source, image_id, (160, 120), Detections(people, np.full(len(people), 0.75)), time)
        )
    writer.close()
    return path


def rows(*extras):
    return [{"image_id": 7, "bbox": [5, 5, 9, 20], "score": 1} | extra for extra in extras]


@pytest.mark.parametrize("suffix", [".json", ".txt", ".csv", ".jsonl"])
@pytest.mark.parametrize("writer", [scene.voc, scene.mot, scene.yolo])
def test_every_format_gives_the_same_boxes(tmp_path, suffix, writer):
    labels = read_labels(writer(tmp_path))
    subjects = [(str(image.path), number) for number, image in enumerate(labels.images, 1)]
    image, xywh, confidence, _ = results_for(labels, written(tmp_path / f"out{suffix}", subjects))
    assert image.tolist() == PERFECT
    np.testing.assert_allclose(xywh, [scene.xywh(box) for box in scene.PEOPLE[0] + scene.PEOPLE[2]])
    assert confidence.tolist() == [0.75] * 3


@pytest.mark.parametrize("suffix", [".json", ".csv", ".jsonl"])
def test_names_win_over_ids(tmp_path, suffix):
    labels = read_labels(scene.coco(tmp_path))
    subjects = [(f"=copy\\{stem}.JPG", number) for stem, number in zip(scene.STEMS, (21, 14, 7), strict=True)]
    assert results_for(labels, written(tmp_path / f"out{suffix}", subjects))[0].tolist() == PERFECT


def test_namesakes_in_another_folder_are_left_out(tmp_path):
    labels = read_labels(scene.coco(tmp_path))
    subjects = [("night/cam_002.png", 1), ("night/cam_001.png", 2), ("images/cam_003.png", 3)]
    assert results_for(labels, written(tmp_path / "out.csv", subjects))[0].tolist() == [UNLISTED, UNLISTED, 2]


def test_a_video_is_scored_on_its_labelled_frames(tmp_path):
    path = written(tmp_path / "out.jsonl", [("walk.mp4", frame) for frame in (7, 8, 9, 21)], time=0)
    assert results_for(read_labels(scene.coco(tmp_path)), path)[0].tolist() == [0, 0, UNLISTED, 2, 2]


def test_frame_numbers_may_be_quoted(tmp_path):
    path = written(tmp_path / "out.jsonl", [("walk.mp4", frame) for frame in "123"], time=0)
    assert results_for(read_labels(scene.mot(tmp_path)), path).image.tolist() == PERFECT


def test_several_videos(tmp_path):
    for name in ("a", "b"):
        write(tmp_path / "truth" / name / "gt" / "gt.txt", scene.mot_content())
        written(tmp_path / "out" / f"{name}.txt", [("", frame) for frame in (1, 2, 3)])
    labels = read_labels(tmp_path / "truth")
    together = written(
        tmp_path / "all.csv", [(f"{name}.mp4", frame) for name in "ab" for frame in (1, 2, 3)], 0
    )
    for path in (tmp_path / "out", together):
        assert results_for(labels, path)[0].tolist() == [0, 0, 2, 3, 3, 5]
    assert results_for(labels, tmp_path / "out" / "b.txt")[0].tolist() == [3, 3, 5]
    with pytest.raises(PasserbyError, match="cannot tell which"):
        results_for(labels, (tmp_path / "out" / "b.txt").rename(tmp_path / "c.txt"))


@pytest.mark.parametrize("image_id", [21, "21", 21.0, "cam_003"])
def test_ids_as_other_tools_write_them(tmp_path, image_id):
    path = write(tmp_path / "out.json", rows({"image_id": image_id}))
    assert results_for(read_labels(scene.coco(tmp_path)), path)[0].tolist() == [2]


def test_categories(tmp_path):
    labels = read_labels(scene.coco(tmp_path))

    def kept(*numbers, chosen=None):
        path = write(
            tmp_path / "out.json", rows(*({"category_id": number, "score": number} for number in numbers))
        )
        return results_for(labels, path, chosen)[2].tolist()

    assert (kept(1, 2), kept(1, 2, 80), kept(0), kept(0, 1, chosen=0)) == ([1], [1], [0], [0])
    for doubtful in ((0, 1), (2,)):
        with pytest.raises(PasserbyError, match="--category"):
            kept(*doubtful)


def test_visdrone_video_results_keep_only_people_and_count_pixels_from_0(tmp_path):
    path = write(tmp_path / "out.txt", "7,-1,5,6,9,20,0.9,2,-1,-1\n7,-1,50,60,30,20,0.8,4,-1,-1\n")
    assert results_for(read_labels(scene.coco(tmp_path)), path).xywh.tolist() == [[5, 6, 9, 20]]


def test_results_for_a_percent_encoded_name(tmp_path):
    content = scene.coco_content()
    content["images"][2]["file_name"] = "entr%C3%A9e.png"
    labels = read_labels(write(tmp_path / "truth.json", content))
    path = write(tmp_path / "out.json", rows({"file_name": "entrée.png"}))
    assert results_for(labels, path).image.tolist() == [2]


@pytest.mark.parametrize("above", ["", "sep=;\r\n", "People, by frame\r\n\r\n"])
def test_a_csv_from_a_spreadsheet(tmp_path, above):
    header = "Source;Image ID;Left;Top;Right;Bottom;Confidence"
    content = f"\ufeff{above}{header}\r\ncam_003.png;1;1,5;2;3;4;0,5\r\n;;;;;;\r\n"
    image, xywh, confidence, _ = results_for(
        read_labels(scene.coco(tmp_path)), write(tmp_path / "out.csv", content)
    )
    assert (image.tolist(), xywh.tolist(), confidence.tolist()) == ([2], [[1.5, 2, 1.5, 2]], [0.5])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("out.json", rows({"image_id": 1}), "no result in .* is for a labelled image"),
        ("out.json", rows({"file_name": "other.png"}), "no result in .* is for a labelled image"),
        ("out.json", rows({"score": float("nan")}), "NaN"),
        ("out.json", scene.coco_content(), "`score`"),
        ("out.json", "", "is empty"),
        ("out.csv", "a,b\n", "no 'source' column"),
        ("out.jsonl", '{"image_id": 7, "people": [', "truncated"),
        ("out.json", rows({"category_id": 10**20}), "<= 9223372036854775807.*category_id"),
        ("out.json", rows({"bbox": [0, 0, 1e308, 1e308]}), "past the limit"),
        ("out.txt", "5,5,9,20,0.9,1,-1,-1", "VisDrone rows"),
        ("out.txt", "0 .5 .5 .1 .4 .9 7", "YOLO rows"),
        ("out.csv", "source,image_id,left,top,right,bottom,confidence\nTotal,,1,2,3,4,5", "line 2.*totals"),
        ("out.xlsx", "", "must end in"),
    ],
)
def test_faults_are_named(tmp_path, name, content, message):
    with pytest.raises(PasserbyError, match=message):
        results_for(read_labels(scene.coco(tmp_path)), write(tmp_path / name, content))
