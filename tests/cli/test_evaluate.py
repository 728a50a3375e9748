import json
import shutil
from importlib.resources import files

import pytest

from passerby import Detector, Model, evaluate
from passerby.cli import run
from tests.io.labels import scene


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene.coco(tmp_path)
    people = [row | {"score": 0.9} for row in scene.coco_content()["annotations"] if row["category_id"] == 1]
    scene.write(tmp_path / "all" / "[b].json", people)
    scene.write(tmp_path / "one" / "[b].json", [people[0], people[0] | {"image_id": 99}])
    return tmp_path


def figures(capsys, *arguments):
    assert run(["evaluate", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_results_need_no_images(folder, capsys):
    shutil.rmtree("images")
    scored = figures(capsys, "truth.json", "--results", "one/[b].json", "--min-height", "40")
    assert (scored["lamr"], scored["people"], scored["unlisted_detections"]) == (pytest.approx(0.5), 2, 1)


def test_side_by_side_with_a_report(folder, capsys):
    arguments = ["truth.json", "--results", "all/[b].json", "--results", "one/[b].json"]
    assert run(["evaluate", *arguments, "--report", "out/report.html"]) == 0
    printed, said = capsys.readouterr()
    rows = [" ".join(line.split()) for line in printed.splitlines()]
    assert "all/[b].json one/[b].json" in rows
    assert "Log-average miss rate 16.67% 66.67%" in rows
    assert "left out 1 detection" in said
    assert "66.7%" in (folder / "out" / "report.html").read_text()
    assert [one["name"] for one in figures(capsys, *arguments)] == ["all/[b].json", "one/[b].json"]


def test_results_for_only_some_images_get_a_warning(folder, capsys):
    scene.write(folder / "none.json", [])
    assert run(["evaluate", "truth.json", "--results", "none.json", "--results", "all/[b].json"]) == 0
    said = capsys.readouterr().err
    assert "none.json has no detection in 100% of the images" in said
    assert said.count("warning") == 1


def test_a_model_scores_as_its_saved_results_do(folder, capsys):
    shutil.copy(files("passerby.sample") / "campus.jpg", "campus.jpg")
    detector = Detector(min_height=50, threshold=0)
    found = detector.detect("campus.jpg")
    people = found[found.confidence >= min(0.5, found.confidence[0])].xyxy.round().tolist()
    annotations = [{"image_id": 5, "bbox": scene.xywh(box)} for box in [*people, (0, 0, 30, 70)]]
    scene.write(
        folder / "campus.json", {"images": [{"id": 5, "file_name": "campus.jpg"}], "annotations": annotations}
    )
    Model.bundled().save("copy.safetensors")
    common = ["campus.json", "--min-height", "50"]
    assert run(["detect", *common, "--threshold", "0", "-o", "found.json"]) == 0

    default = figures(capsys, *common)
    assert default["name"] == "bundled"
    assert default["lamr"] == evaluate("campus.json", detector, min_height=50).lamr < 1
    others = figures(
        capsys, *common, "--results", "found.json", "--model", "bundled", "--model", "copy.safetensors"
    )
    assert [one["lamr"] for one in others] == [default["lamr"]] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere.json"], "no such file"),
        (["truth.json", "--results", "nowhere.json"], "nowhere.json"),
        (["truth.json", "--model", "nowhere.safetensors"], "nowhere.safetensors"),
        (["truth.json", "--report", "truth.json"], "ends in .html"),
        (["truth.json", "--iou", "2"], "overlap"),
        (["truth.json", "--min-height", "500"], "no people in this height range"),
        (["truth.json", "--class", "dog"], "it has person, car"),
        (["truth.json", "--images", "all"], "cannot find the image images/cam_001.png and 2 more"),
    ],
)
def test_bad_input_is_one_line(folder, capsys, arguments, message):
    assert run(["evaluate", *arguments]) == 1
    printed, said = capsys.readouterr()
    assert not printed
    assert said.count("\n") == 1
    assert message in said
