import csv
import errno
import io
import json
from datetime import UTC, datetime

import numpy as np
import pytest

from passerby import Detections
from passerby.io.writers import FileWriter, StreamWriter
from passerby.labels.results import FORMATS, Result

PEOPLE = Detections(np.array([[10, 20, 30.5, 70], [0, 0, 5, 12]]), np.array([0.9999999999951, 2e-9]))
TRACKED = Detections(PEOPLE.xyxy, PEOPLE.confidence, np.array([4, 9]))
RESULTS = [
    Result("empty.jpg", 1, (100, 80), Detections.empty()),
    Result('a "b", д.jpg', 2, (100, 80), PEOPLE),
    Result("rtsp://cam/door", 3, (100, 80), TRACKED, 0.08, datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)),
]


def written(name, results=RESULTS):
    writer = StreamWriter(stream := io.BytesIO(), FORMATS[name].layout)
    for result in results:
        writer.write(result)
    writer.close()
    return stream.getvalue().decode()


def test_coco_scores_perfectly_in_pycocotools(tmp_path):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    truth = COCO()
    boxes = [(image, box) for image in (2, 3) for box in ([10, 20, 20.5, 50], [0, 0, 5, 12])]
    truth.dataset = {
        "info": {},
        "images": [{"id": image} for image in (1, 2, 3)],
        "categories": [{"id": 1, "name": "person"}],
        "annotations": [
            {"id": number, "image_id": image, "category_id": 1, "bbox": box, "area": 60, "iscrowd": 0}
            for number, (image, box) in enumerate(boxes, 1)
        ],
    }
    truth.createIndex()
    (path := tmp_path / "out.json").write_text(written("coco"))
    scoring = COCOeval(truth, truth.loadRes(str(path)), "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_mot_counts_from_one_and_loads_in_trackers(tmp_path):
    from trackers import load_mot_file

    (path := tmp_path / "out.txt").write_text(written("mot", RESULTS[2:]))
    frame = load_mot_file(path)[3]
    assert frame.ids.tolist() == [4, 9] and frame.boxes.tolist() == [[11, 21, 20.5, 50], [1, 1, 5, 12]]


def test_json_lines_has_a_line_for_every_image():
    empty, still, live = map(json.loads, written("jsonl").splitlines())
    assert empty == {"source": "empty.jpg", "image_id": 1, "width": 100, "height": 80, "people": []}
    assert still["people"][0] == {"xyxy": [10, 20, 30.5, 70], "confidence": 0.9999999999951}
    assert (live["frame"], live["time"], live["people"][1]["track_id"]) == (3, 0.08, 9)
    assert datetime.fromisoformat(live["clock"]) == RESULTS[2].clock


def test_csv():
    rows = list(csv.DictReader(io.StringIO(written("csv"))))
    assert [row["source"] for row in rows] == [RESULTS[1].source] * 2 + [RESULTS[2].source] * 2
    assert [row["track_id"] for row in rows] == ["", "", "4", "9"]
    assert (rows[2]["frame"], rows[2]["right"], float(rows[3]["confidence"])) == ("3", "30.50", 2e-9)


@pytest.mark.parametrize("name", ["=1+1.jpg", "+1.jpg", "-1.jpg", "@SUM(1).jpg", "\t=1.jpg"])
def test_names_stay_text_in_a_spreadsheet(name):
    row = next(csv.DictReader(io.StringIO(written("csv", [Result(name, name, (9, 9), PEOPLE)]))))
    assert row["source"] == row["image_id"] == f"'{name}"


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_is_whole_after_every_image(tmp_path, name):
    writer = FileWriter(path := tmp_path / "out", FORMATS[name].layout)
    for count, result in enumerate(RESULTS, 1):
        writer.write(result)
        assert path.read_text("utf-8") == written(name, RESULTS[:count])
    writer.close()


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("name", FORMATS)
def test_a_write_that_fails_half_way_is_undone(tmp_path, name, failure):
    class Filling(io.FileIO):
        def write(self, data):
            if self.tell() >= limit:
                raise failure
            return super().write(data[: limit - self.tell()])

    writer = FileWriter(path := tmp_path / "out", FORMATS[name].layout)
    writer.write(RESULTS[1])
    limit = path.stat().st_size + 30
    writer.close()
    writer._stream = Filling(path, "r+")
    with pytest.raises(type(failure)):
        writer.write(RESULTS[2])
    writer.close()
    assert path.read_text("utf-8") == written(name, RESULTS[1:2])


def test_a_pipe_closed_as_on_windows_is_a_broken_pipe():
    class Closed(io.BytesIO):
        def write(self, data):
            raise OSError(errno.EINVAL, "Invalid argument")

    with pytest.raises(BrokenPipeError):
        StreamWriter(Closed(), FORMATS["csv"].layout).write(Result("a.jpg", 1, (8, 8), Detections.empty()))
